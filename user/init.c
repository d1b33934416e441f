/* The first process: runs the programs that came with the boot, and then the agent. */
#include "lib/user.h"

static void print_arguments(size_t count, const char *const *words)
{
    char line[MAX_CONSOLE_LINE] = "";
    struct ktrace_text text = {line, 0, sizeof(line)};

    for (size_t i = 1; i < count; i++) {
        ktrace_print(&text, " \"%s\"", words[i]);
    }
    if (count > 1) {
        print("arguments:%s", line);
    }
}

static bool run(const char *line)
{
    const int64_t handle = spawn_line(line, strlen(line), 0);
    const int64_t status = handle >= 0 ? finish(handle) : handle;

    if (status == ERR_NOT_FOUND) {
        warn("'%s': there is no such program", line);
    } else if (status != 0) {
        warn("'%s' failed with status %d", line, (int)status);
    }
    return status == 0;
}

static bool has_word(size_t count, const char *const *words, const char *word)
{
    while (count > 1 && !ktrace_same_text(words[count - 1], word)) {
        count--;
    }
    return count > 1;
}

int32_t program_main(size_t count, const char *const *words)
{
    static const char run_prefix[] = "run=";
    const size_t skip = sizeof(run_prefix) - 1;
    /* After a reset the same arguments come again, and would cause the same reset. */
    const bool first_boot = SYSCALL(system_info, SYSTEM_BOOT_ID) == 1;
    char agent[32];
    struct ktrace_text agent_line = {agent, 0, sizeof(agent)};
    uint32_t failed = 0;

    print_arguments(count, words);
    for (size_t i = 1; first_boot && i < count; i++) {
        if (strlen(words[i]) >= skip && memcmp(words[i], run_prefix, skip) == 0) {
            failed += !run(words[i] + skip);
        }
    }
    if (has_word(count, words, "freeze")) {
        SYSCALL(ktrace_control, HANDLE_TRACER, KTRACE_ACTION_FREEZE);
    }
    SYSCALL(ktrace_control, HANDLE_TRACER, KTRACE_ACTION_BOOT_DONE);
    if (has_word(count, words, "poweroff")) {
        SYSCALL(system_stop, HANDLE_TRACER, STOP_POWER_OFF);
    }
    ktrace_print(&agent_line, "agent %u", failed);
    /* It ends with 0 only where there is no link. */
    require(-finish(require(spawn_line(agent, agent_line.size, SPAWN_URGENT), agent)), agent);
    for (;;) {
        SYSCALL(sleep, UINT32_MAX);
    }
}
