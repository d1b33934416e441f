#include "actions.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "common/base/user_input.h"
#include "common/base/waiting.h"
#include "common/target/capture.h"
#include "common/target/control.h"
#include "common/target/programs.h"
#include "functions.h"

#define INSTANCE "ktracer"
#define DEFAULT_RECORDS 2048
#define MOST_RECORDS 6000000
/* A record with a change of thread before it, and the blocks being filled and overwritten. */
#define RECORD_BYTES 160
#define SPARE_BYTES 8192
#define LIGHT_FUNCTIONS "syscall_dispatch __schedule irq_dispatch idle_wait"

#define ADD(settings, ...) add_setting(settings, INSTANCE, __VA_ARGS__)

struct state {
    bool exists;
    bool installed;
    bool on;
    bool allocated;
    bool list_is_empty;
};

static bool value_is(struct buffer *settings, const char *key, const char *expected)
{
    char *value = setting_value(settings, INSTANCE, key);
    const bool same = value != NULL && strcmp(value, expected) == 0;
    free(value);
    return same;
}

static struct state state_in(struct buffer *settings)
{
    struct state state = {.installed = value_is(settings, "tracer", "function")};
    const bool on = value_is(settings, "tracing_on", "1");

    state.exists = on || value_is(settings, "tracing_on", "0");
    state.allocated = state.exists && !value_is(settings, "buffer_size", "0");
    state.on = on && state.installed && state.allocated;
    state.list_is_empty = !state.exists || value_is(settings, "ftrace.filters", "!*");
    return state;
}

static void add_halt(struct buffer *settings)
{
    ADD(settings, "tracing_on=0");
    ADD(settings, "tracer=nop");
}

static void add_creation(struct buffer *settings)
{
    add_halt(settings);
    ADD(settings, "buffer_size=0");
    ADD(settings, "options=func-args");
    ADD(settings, "ftrace.filters=!*");
}

static void add_size(struct buffer *settings, uint64_t records)
{
    ADD(settings, "buffer_size=%" PRIu64, records * RECORD_BYTES + SPARE_BYTES);
}

static void add_list(struct buffer *settings, const char *functions)
{
    ADD(settings, "ftrace.filters=%s", functions);
    ADD(settings, "ftrace.stops=");
}

static void add_begin(struct buffer *settings, const struct state *state, bool afresh)
{
    if (!state->allocated) {
        add_size(settings, DEFAULT_RECORDS);
    }
    ADD(settings, "zero=%d", afresh);
    ADD(settings, "tracer=function");
    ADD(settings, "tracing_on=1");
}

static void add_removals(struct buffer *settings, const char *items)
{
    char *const copy = copy_text(items);
    for (char *rest = copy; *rest != '\0';) {
        const char *item = take_word(&rest);
        ADD(settings, "ftrace.filters+=!%s", item);
        ADD(settings, "ftrace.stops+=!%s", item);
    }
    free(copy);
}

static bool is_one_of(int flag, const char *letters)
{
    return flag < FLAG_LINEAR && strchr(letters, flag) != NULL;
}

static void translate(struct action *action, const struct state *state, struct buffer *settings)
{
    const char *items = buffer_text(&action->items);

    if (!state->exists) {
        add_creation(settings);
    }
    if (is_one_of(action->flag, "almSrzZhU")) {
        add_halt(settings);
    }
    if (is_one_of(action->flag, "almS")) {
        ADD(settings, "ftrace.filters+=%s", items);
    }
    switch (action->flag) {
    case 'S':
        ADD(settings, "ftrace.stops+=%s", items);
        break;
    case 'r':
        add_removals(settings, items);
        break;
    case 'z':
        add_list(settings, "!*");
        break;
    case 'A':
        add_size(settings, action->number);
        ADD(settings, "tracing_on=0");
        ADD(settings, "zero");
        break;
    case 'Z':
        ADD(settings, "zero");
        break;
    case 'I':
        ADD(settings, "tracer=function");
        break;
    case 'R':
    case 'L':
        add_list(settings, action->flag == 'R' ? "*" : LIGHT_FUNCTIONS);
        add_begin(settings, state, true);
        break;
    case 'g':
    case 'w':
        if (state->list_is_empty) {
            add_list(settings, LIGHT_FUNCTIONS);
        }
        add_begin(settings, state, !state->on);
        break;
    case 'b':
    case 'B':
        add_begin(settings, state, action->flag == 'B');
        break;
    case 'p':
        ADD(settings, "ftrace.pids=%s", strcmp(action->argument, "all") ? action->argument : "");
        break;
    case FLAG_LINEAR:
    case FLAG_CIRCULAR:
        ADD(settings, "mode=%s", action->flag == FLAG_LINEAR ? "oneshot" : "circular");
        break;
    default:
        break;
    }
}

/* The notes only say how much a zeroing discarded, which is what was asked for. */
static bool apply(struct target *target, struct buffer *settings, uint32_t flags)
{
    const int32_t result =
        target_request(target, KTRACE_FRAME_SET, (int32_t)flags, buffer_text(settings));
    if (result < 0 || strstr(target->reply, "warning: ") != NULL) {
        show_messages(target->reply, NULL, false);
    }
    buffer_free(settings);
    return result >= 0;
}

static bool check_records(struct target *target, uint64_t records)
{
    const uint32_t cpus = target_cpus(target);
    return cpus > 0 && (records <= MOST_RECORDS / cpus ||
                        report("-A takes at most %u records on %u CPUs: 6 million over all of them",
                               MOST_RECORDS / cpus, cpus));
}

static bool can_write(const char *path)
{
    struct output_file output;
    struct stat status;

    /* Opening and closing a named pipe would end its reader. */
    if (stat(path, &status) == 0 && S_ISFIFO(status.st_mode)) {
        return true;
    }
    const bool opened = output_file_open(&output, path);
    output_file_discard(&output);
    return opened;
}

bool action_prepare(struct target *target, struct action *action)
{
    struct buffer settings = {0};
    struct buffer *items = &action->items;

    if ((action->flag == 'w' && !programs_exist(target, &action->argument, 1)) ||
        (action->flag == 'o' && !can_write(action->argument)) ||
        (action->flag == 'A' && !check_records(target, action->number)) ||
        (action->flag == 'm' && !functions_of_module(target, action->argument, items)) ||
        (action->flag == 'l' && !functions_in_file(target, action->argument, items)) ||
        (is_one_of(action->flag, "arS") && !functions_named(target, action->argument, items))) {
        return false;
    }
    if (!is_one_of(action->flag, "almrSpA")) {
        return true;
    }
    translate(action, &(struct state){0}, &settings);
    return apply(target, &settings, KTRACE_SET_CHECK);
}

static enum trace_status save(struct target *target, const char *path, const char *format)
{
    struct capture capture;
    const enum trace_status opened = capture_open(&capture, path, format);

    if (opened != TRACE_DONE) {
        return opened;
    }
    capture.quiet = strcmp(path, "-") == 0;
    struct fetch fetch = {.target = target, .instance = INSTANCE, .sink = capture_sink(&capture)};
    const bool well = target->fault == 0 && (fetch_pass(&fetch, 0) >= 0 || target_report(target));
    if (target->fault != 0) {
        fetch_salvage(&fetch);
    }
    fetch_end(&fetch);
    return capture_finish(&capture, well);
}

static bool wait_out(struct target *target, int64_t duration_ms)
{
    const int64_t deadline = now_ms() + duration_ms;

    while (now_ms() < deadline && !interrupted() && target->fault == 0 && !target->closing) {
        target->activity = false;
        target_wait(target, deadline);
    }
    return target->fault == 0 || target_report(target);
}

/* -g and -w. */
static enum trace_status trace_a_while(struct target *target, const struct action *action,
                                       struct buffer *begin)
{
    struct buffer halt = {0};

    catch_interrupts(0);
    add_halt(&halt);
    if (!target_claim(target, INSTANCE, buffer_text(&halt)) || !apply(target, begin, 0)) {
        target_release(target);
        buffer_free(&halt);
        return TRACE_FAILED;
    }
    bool well = action->flag == 'w' ? target_run(target, action->argument)
                                    : wait_out(target, action->duration_ms);
    well &= target->fault == 0 && apply(target, &halt, 0);
    buffer_free(&halt);
    const enum trace_status saved =
        action->flag == 'w' ? save(target, "-", "ktracedump") : TRACE_DONE;
    target_release(target);
    return well ? saved : TRACE_FAILED;
}

static void print_status(const struct state *state)
{
    printf("%s; Funcs %s; %s;\n", state->on ? "ON; Trace ACTIVE" : "OFF; Trace NOT active",
           state->installed ? "INSTALLED" : "NOT installed",
           state->allocated ? "ALLOCATED" : "NOT allocated");
}

static bool print_list(struct target *target, struct buffer *in_force)
{
    char *const listed = setting_value(in_force, INSTANCE, "ftrace.filters");
    struct buffer names = {0};
    const bool all = listed == NULL || strcmp(listed, "*") == 0;
    const bool answered = !all || target_query(target, KTRACE_QUERY_FUNCTIONS, &names);

    for (char *rest = all ? names.data : listed; rest != NULL && *rest != '\0';) {
        char *item = strsep(&rest, all ? "\n" : ", ");
        print_plain(stdout, take_word(&item));
        putchar('\n');
    }
    free(listed);
    buffer_free(&names);
    return answered;
}

static enum trace_status perform_in(struct target *target, struct action *action,
                                    struct buffer *in_force, struct buffer *settings)
{
    const struct state state = state_in(in_force);

    if (action->flag == 't') {
        print_status(&state);
        return TRACE_DONE;
    }
    if (action->flag == 'F') {
        return status_of(state.list_is_empty || print_list(target, in_force));
    }
    if (action->flag == 'o') {
        return state.allocated ? save(target, action->argument, "ktracedump")
                               : status_of(report("there are no buffers, and so no trace to save"));
    }
    if (is_one_of(action->flag, "IbB") && state.list_is_empty) {
        return status_of(report("the function list is empty; fill it with -a, -m or -l, or "
                                "trace with -L or -R"));
    }
    if (is_one_of(action->flag, "hUZf") && !state.exists) {
        return TRACE_DONE;
    }
    if (action->flag == 'f') {
        ADD(settings, "remove");
    }
    translate(action, &state, settings);
    return is_one_of(action->flag, "gw") ? trace_a_while(target, action, settings)
                                         : status_of(apply(target, settings, 0));
}

enum trace_status action_perform(struct target *target, struct action *action)
{
    struct buffer in_force = {0};
    struct buffer settings = {0};
    const enum trace_status status = target_query(target, KTRACE_QUERY_SETTINGS, &in_force)
                                         ? perform_in(target, action, &in_force, &settings)
                                         : TRACE_FAILED;
    buffer_free(&in_force);
    buffer_free(&settings);
    return status;
}
