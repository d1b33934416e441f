/*
 * A simulated target for tests of the library: two CPUs, a clock that moves only when told, a heap
 * that counts, and three functions with sites. `outer` calls `inner`, which calls `leaf`.
 */
#ifndef TESTS_RIG_H
#define TESTS_RIG_H

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "ktrace/include/ktrace.h"

/* `straddling` and `wide` each lie across two payload words. */
#define RIG_EVENTS(GROUP, EVENT)                                                      \
    KTRACE_STANDARD_EVENTS(EVENT)                                                     \
    KTRACE_SYSCALL_EVENTS(EVENT)                                                      \
    GROUP(computed, 1U << 20)                                                         \
    EVENT(probe, test, numbers, "", (u8, byte), (s16, half), (s8, tiny), (u16, port), \
          (s32, straddling), (s64, wide))                                             \
    EVENT(probe, test, strings, "", (str, first), (u8, between), (str, second))       \
    EVENT(computed, test, call, "names=id:call", (u32, id), (sym, func))              \
    EVENT(probe, test, sent, "", (u32, target), (x32, targets))
KTRACE_DECLARE_EVENTS(RIG_EVENTS);

#define COUNT(array) (sizeof(array) / sizeof((array)[0]))
#define RIG_HEAP_SIZE (4U << 20)
#define RIG_OUTER 0x1000
#define RIG_INNER 0x2000
#define RIG_LEAF 0x3000
#define RIG_DATA 0x8000 /* the symbol `data`: a pointer to the text "hello", which follows it */

struct rig {
    uint32_t cpu;
    uint64_t clock; /* nanoseconds */
    bool in_interrupt;
    size_t heap_used;
    uint8_t site_kinds[3];
    void (*on_synchronize)(void);
    char messages[4096];
};

extern struct rig rig;

/* Starts with one CPU and all groups, as a kernel does before it has read its options. */
void rig_start_early(void);
/* The same if that was not called, and then gives the library all that a port can. */
void rig_equip(void);
/* The same, and then applies these settings at boot. */
void rig_boot(const char *settings);

int32_t try_set(const char *format, ...) __attribute__((format(printf, 1, 2)));
#define set(...)                                   \
    do {                                           \
        if (try_set(__VA_ARGS__) != KTRACE_OK) {   \
            fail_msg("refused: %s", rig.messages); \
        }                                          \
    } while (0)
void assert_refused(const char *settings, const char *reason);
void assert_has(const char *text, const char *part);

/* Texts last until the next call. */
const char *query(enum ktrace_query what);
/* The trace as `ktrace-dump COMMAND -f FORMAT` shows it, with runs of blanks made one. */
const char *shown(const char *command, const char *format);
/* One field of each of an instance's events, with blanks between. "event" is the event's name. */
const char *values(const char *instance, const char *field);
/* The events that `main` took in since the last call. */
uint64_t take_count(void);

void run_thread(uint64_t id, const char *name);
/* Each function takes 1000 ns by itself, gets (RIG_DATA, its level, -1), and returns -level. */
void call_outer(void);

/* Runs each test in a process of its own, since the library starts only once. */
int rig_run(const struct CMUnitTest *tests, size_t count);
#define TEST(name) static void name(void **state __attribute__((unused)))

#endif
