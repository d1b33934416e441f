#include "programs.h"

#include <stdlib.h>

#include "common/base/report.h"
#include "common/base/waiting.h"

static void check_program(struct target *target, struct program_queue *programs)
{
    const int32_t state = target_call(target, KTRACE_FRAME_JOB, programs->job, NULL);
    programs->running = state > 0;
    programs->failed = state < 0;
    const long status = state == 0 ? strtol(target->reply, NULL, 10) : 0;
    if (status != 0) {
        report("'%s' failed with exit status %ld", programs->commands[programs->started - 1],
               status);
        programs->failed = true;
    }
}

bool programs_exist(struct target *target, const char *const *commands, size_t count)
{
    for (size_t i = 0; target->facts.checks_programs && i < count; i++) {
        if (target_request(target, KTRACE_FRAME_RUN, KTRACE_RUN_CHECK, commands[i]) < 0) {
            return report("cannot run a program: %s", target->reply);
        }
    }
    return true;
}

bool programs_advance(struct target *target, struct program_queue *programs)
{
    if (programs->running) {
        check_program(target, programs);
    }
    if (!programs->running && !programs->failed && programs->started < programs->count) {
        const char *command = programs->commands[programs->started++];
        programs->job = target_request(target, KTRACE_FRAME_RUN, 0, command);
        programs->running = programs->job >= 0;
        programs->failed = !programs->running;
        if (programs->failed) {
            report("cannot run a program: %s", target->reply);
        }
    }
    return programs->running;
}

bool target_run(struct target *target, const char *command)
{
    struct program_queue program = {.commands = &command, .count = 1};

    while (programs_advance(target, &program) && !interrupted()) {
        target_wait(target, NEVER);
        target->activity = false;
    }
    return !program.failed;
}
