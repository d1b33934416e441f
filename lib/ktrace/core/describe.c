/* What the core tells the metadata: events, groups, the clock's rate and a panic. */
#include "state.h"

#define DESCRIBE_GROUP_NAME(name, mask) #name "\0"

void ktrace_describe_events(void)
{
    const struct ktrace_event_list *list = ktrace_state.list;
    const char *name = KTRACE_STANDARD_GROUPS(DESCRIBE_GROUP_NAME);

    ktrace_set_clock_rate(ktrace_state.clock_hz);
    for (uint32_t i = 0; i < list->count; i++) {
        ktrace_add_line("event 0x", KTRACE_FIRST_EVENT + i, list->events[i].schema);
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
        ktrace_describe_builtin(KTRACE_ID_INSTRUMENTED_ENTRY,
                                "funcgraph_entry func:sym role=begin kind=call label=func");
        ktrace_describe_builtin(KTRACE_ID_INSTRUMENTED_EXIT,
                                "funcgraph_exit func:sym role=end kind=call label=func");
        ktrace_describe("anchor 0x%llx ktrace_describe",
                        (unsigned long long)(uintptr_t)ktrace_describe);
    }
}

void ktrace_set_clock_rate(uint64_t hz)
{
    ktrace_state.clock_hz = hz;
    if (hz != 0) {
        ktrace_add_line("clock_hz 0x", hz, "");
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
