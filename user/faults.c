/* Touches N fresh pages. */
#include "lib/user.h"

int32_t program_main(size_t count, const char *const *words)
{
    const uint64_t pages = count_argument(count, words, "faults N");
    const uint64_t size = pages < UINT32_MAX ? (pages + 1) * PAGE_SIZE : UINT64_MAX;
    volatile uint8_t *memory = (uint8_t *)require(SYSCALL(vm_map, size), "vm_map");

    trace_event(KTRACE_USER_BEGIN, "faults", (int64_t)pages);
    for (uint64_t page = 0; page < pages; page++) {
        memory[page * PAGE_SIZE] = 1;
    }
    trace_event(KTRACE_USER_END, "faults", (int64_t)pages);
    return 0;
}
