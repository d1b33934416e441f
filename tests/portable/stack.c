/* Prints the bytes of stack that ktrace_set() takes for each line of its input. */
#include <stdio.h>
#include <string.h>
#include <ucontext.h>

#include "ktrace.h"

#define STACK_EVENTS(GROUP, EVENT) KTRACE_STANDARD_EVENTS(EVENT) KTRACE_SYSCALL_EVENTS(EVENT)
KTRACE_DECLARE_EVENTS(STACK_EVENTS);
KTRACE_DEFINE_EVENTS(STACK_EVENTS);

#define PAINT 0xa5

static char line[2048];
static uintptr_t top;

uintptr_t ktrace_port_mask_interrupts(void)
{
    return 0;
}

void ktrace_port_restore_interrupts(uintptr_t saved)
{
    (void)saved;
}

uint32_t ktrace_port_cpu(void)
{
    return 0;
}

uint64_t ktrace_port_clock(void)
{
    return 1;
}

static void patch(const uint8_t *kinds)
{
    (void)kinds;
}

static void set_line(void)
{
    static char characters[4096];
    static struct ktrace_text messages = {characters, 0, sizeof(characters)};

    top = (uintptr_t)__builtin_frame_address(0);
    messages.size = 0;
    ktrace_set(line, strlen(line), 0, &messages);
}

int main(void)
{
    static uint64_t memory[1 << 15];
    static uint64_t heap[1 << 22];
    static uint8_t stack[1 << 16];
    static const uintptr_t sites[] = {0x1000};
    static const struct ktrace_symbol symbols[] = {{0x1000, 64, "leaf", "a.c"}};
    static const struct ktrace_patcher patcher = {
        .sites = sites, .site_count = 1, .patch = patch, .result_register = "ax"};
    static const struct ktrace_config config = {.events = &ktrace_events,
                                                .memory = memory,
                                                .size = sizeof(memory),
                                                .metadata_size = 65536,
                                                .cpus = 1,
                                                .groups = KTRACE_GRP_ALL};
    ucontext_t here;
    ucontext_t there;

    ktrace_init(&config);
    ktrace_use_array_as_heap(heap, sizeof(heap), NULL);
    ktrace_use_symbols(symbols, 1);
    ktrace_use_patcher(&patcher);
    ktrace_name_syscall(0, "read");
    while (fgets(line, sizeof(line), stdin) != NULL) {
        size_t untouched = 0;
        memset(stack, PAINT, sizeof(stack));
        getcontext(&there);
        there.uc_stack = (stack_t){.ss_sp = stack, .ss_size = sizeof(stack)};
        there.uc_link = &here;
        makecontext(&there, set_line, 0);
        KTRACE(mark, "to be counted", 0);
        swapcontext(&here, &there);
        while (stack[untouched] == PAINT) {
            untouched++;
        }
        printf("%zu %s", (size_t)(top - (uintptr_t)(stack + untouched)), line);
    }
    return 0;
}
