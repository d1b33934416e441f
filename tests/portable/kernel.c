/*
 * Stands for a user's kernel in tests/system/test_library_builds.py. It is linked, never run, and
 * is C++ as well as C. Its port is a pack, or else its own.
 */
#ifdef OWN_TYPES /* as in a kernel that is built with -nostdinc */
typedef unsigned char uint8_t, u8;
typedef unsigned int uint32_t, u32;
typedef unsigned long long uint64_t, u64;
typedef unsigned long uintptr_t, size_t;
typedef enum {
    false,
    true
} bool;
#define NULL 0
#endif

#include "ktrace.h"

/* clang-format off */
#define PACKET_FIELDS (u32, length), (bool, whole)
#define KERNEL_EVENTS(GROUP, EVENT) \
    KTRACE_STANDARD_EVENTS(EVENT) \
    GROUP(own, 0x1000) \
    EVENT(own, own, narrow, "", (u8, a), (s8, b), (x8, c), (u16, d), (s16, e), (x16, f)) \
    EVENT(own, own, wide, "", (u32, a), (s32, b), (x32, c), (u64, d), (s64, e), (x64, f), \
          (sym, g), (comm, h), (str, i), (str, j)) \
    EVENT(own, own, bare, "") \
    EVENT(own, own, sent, "", PACKET_FIELDS) \
    KTRACE_EVENT_AS(EVENT, radio_sent, own, radio, sent, "", PACKET_FIELDS, (bool, late))
/* clang-format on */
KTRACE_DECLARE_EVENTS(KERNEL_EVENTS);
KTRACE_DEFINE_EVENTS(KERNEL_EVENTS);

KTRACE_EXTERN void kernel_entry(void);

static volatile uint32_t device;

#ifndef KTRACE_ARCH
ktrace_u64 ktrace_port_clock(void)
{
    return device;
}

uintptr_t ktrace_port_mask_interrupts(void)
{
    return device;
}

void ktrace_port_restore_interrupts(uintptr_t saved)
{
    device = (uint32_t)saved;
}

uint32_t ktrace_port_cpu(void)
{
    return device % KTRACE_MAX_CPUS;
}
#endif

static void put(void *context, char byte)
{
    (void)context;
    device = (uint8_t)byte;
}

void kernel_entry(void)
{
    static uint64_t memory[KTRACE_MEMORY_SIZE(1, 2 * KTRACE_BLOCK_SIZE, 2048) / 8];
    static uint64_t heap[512];
    static struct ktrace_config config;
    static struct ktrace_thread_record thread;
    static struct ktrace_reader reader;
    static struct ktrace_link link;
    const uint8_t byte = (uint8_t)device;

    config.events = &ktrace_events;
    config.memory = memory;
    config.size = sizeof(memory);
    config.metadata_size = 2048;
    config.cpus = 1;
    config.groups = KTRACE_GRP_ALL;
    ktrace_init(&config);
    ktrace_describe("arch %s", "any");
    ktrace_make_name(&thread.name, "first");
    ktrace_set_thread(&thread);
    KTRACE(narrow, byte, -2, 3, 4, -5, 6);
    KTRACE(wide, device, -2, 3, 4, -5, 6, (uintptr_t)kernel_entry, &thread.name, "i", "j");
    KTRACE(sched_switch, &thread.name, 1, 0, KTRACE_ASLEEP, &thread.name, 2, 0);
    KTRACE(bare, ); /* the comma is for -Wpedantic */
    KTRACE(sent, device, 1);
    KTRACE(radio_sent, device, 1, true);
    KTRACE_LOG("no arguments");
    KTRACE_LOG("%u %s %llx %p", (unsigned)byte, "text", 1ULL << 40, (void *)memory);
    ktrace_rewind();
    ktrace_panic("the end", NULL, 0);
    if (KTRACE_SETTINGS) {
        ktrace_use_array_as_heap(heap, sizeof(heap), NULL);
        static char characters[32];
        KTRACE_TEXT_IN(line, characters);
        ktrace_print(&line, "ftrace.grpmask=%x", (unsigned)byte);
        ktrace_set(line.data, line.size, 0, NULL);
        link.answer = ktrace_link_answer;
        ktrace_link_serve(&link, &byte, 1);
    }
    if (KTRACE_CONSOLE) {
        ktrace_dump_to_console(&reader, put, NULL);
    }
}
