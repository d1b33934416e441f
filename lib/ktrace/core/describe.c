/* What the core tells the metadata: events, groups, the clock's rate and a panic. */
#include "schema.h"

#define DESCRIBE_GROUP_NAME(name, mask) #name "\0"

static void describe_clock_rate(void)
{
    if (ktrace_state.clock_hz != 0) {
        ktrace_add_line("clock_hz 0x", ktrace_state.clock_hz, "");
    }
}

void ktrace_describe_events(void)
{
    const struct ktrace_event_list *list = ktrace_state.list;
    const char *name = KTRACE_STANDARD_GROUPS(DESCRIBE_GROUP_NAME);

    describe_clock_rate();
    ktrace_add_line("anchor 0x", (uintptr_t)ktrace_describe_events, "ktrace_describe_events");
    for (uint32_t i = 0; i < list->count; i++) {
        if (list->events[i].schema != NULL) {
            ktrace_add_line("event 0x", KTRACE_FIRST_EVENT + i, list->events[i].schema);
        }
    }
    /* The standard groups have the lowest bits, in order. */
    for (uint32_t mask = 1; *name != '\0'; mask <<= 1) {
        ktrace_add_line("group 0x", mask, name);
        /* Volatile, or the loop may become a call of strlen. */
        while (*(const volatile char *)name++ != '\0') {
        }
    }
    for (const struct ktrace_group *group = list->groups; group->name != NULL; group++) {
        ktrace_add_line("group 0x", group->mask, group->name);
    }
    if (KTRACE_INSTRUMENT) {
        ktrace_describe_builtin(KTRACE_ID_ENTRY, KTRACE_ENTRY_SCHEMA(""));
        ktrace_describe_builtin(KTRACE_ID_EXIT, KTRACE_EXIT_SCHEMA(""));
        ktrace_describe_builtin(KTRACE_ID_OVERRUN, KTRACE_OVERRUN_SCHEMA);
    }
}

void ktrace_set_clock_rate(uint64_t hz)
{
    const uint64_t former = ktrace_state.clock_hz;

    if (hz == 0 || hz == former) {
        return;
    }
    ktrace_state.clock_hz = hz;
    if (former == 0) {
        describe_clock_rate();
    } else {
        ktrace_describe("clock_hz 0x%llx %llu", (unsigned long long)hz,
                        (unsigned long long)ktrace_now());
    }
}

void ktrace_panic(const char *message, const uintptr_t *backtrace, size_t depth)
{
    if (ktrace_image.root != NULL) {
        const uintptr_t saved = ktrace_port_mask_interrupts();
        const uint32_t cpu = (uint32_t)ktrace_cpu_index();

        ktrace_freeze();
        ktrace_add_panic(ktrace_clock(), cpu, ktrace_running(&ktrace_state.cpus[cpu])->id, message,
                         backtrace, depth);
        ktrace_port_restore_interrupts(saved);
    }
}
