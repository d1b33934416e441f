/*
 * ktrace: a tracer for kernels, hypervisors and firmware. This header is its manual.
 *
 * 1. Write the port: four functions, declared under "The port".
 *
 * 2. List your groups and events in a header. Each event is declared once, and that gives its
 *    trace point and the schema that travels in the trace:
 *
 *        #define MY_EVENTS(GROUP, EVENT)                                             \
 *            KTRACE_STANDARD_EVENTS(EVENT)                                           \
 *            GROUP(net, 0x1000)                                                      \
 *            EVENT(net, ethernet, frame_sent, "", (u32, length), (x16, protocol))
 *        KTRACE_DECLARE_EVENTS(MY_EVENTS);
 *
 *    EVENT takes a group, a subsystem, a unique name, attributes (the roles of
 *    docs/image-format.md) and up to 10 fields. Write KTRACE_DEFINE_EVENTS(MY_EVENTS); in one
 *    source file. A field's type is one of these:
 *
 *        u8 to u64, s8 to s64, bool
 *        x8 to x64, ptr     shown in hex
 *        f32, f64           the number's bits, as a u32 or a u64, so that no FPU is touched
 *        sym                a code address
 *        str                a C string
 *        literal            a C string that never changes or goes away; a block stores it once
 *        bytes              two arguments: an address and a size
 *        comm               a const union ktrace_name *
 *        thread             a struct ktrace_thread *, shown as comm, pid and prio; only first
 *
 *    To show two events under one name, give one of them another in C:
 *
 *            KTRACE_EVENT_AS(EVENT, wifi_sent, net, wifi, frame_sent, "", (u32, length))
 *
 * 3. Call ktrace_init() with some memory, and emit events:
 *
 *        KTRACE(frame_sent, length, protocol);
 *        KTRACE_LOG("dropped %u frames from %s", count, name);
 *
 *    The arguments are evaluated only while the event is on. KTRACE_LOG() takes a literal format
 *    and up to 10 arguments, which the host formats. It is the standard event log/message.
 *
 * 4. Get the trace out with ktrace_dump_to_console(), ktrace_read(), ktrace_stream_pull() or
 *    ktrace_link_serve(), or let the host take it from RAM.
 *
 * Contexts. KTRACE() and the calls marked "any context" may run anywhere, on all CPUs at once, and
 * never wait. The other calls, reads included, are *control calls*: make them one at a time, and
 * after ktrace_init(). Calls that can fail return an enum ktrace_status and then change nothing.
 */
#ifndef KTRACE_H
#define KTRACE_H

#include "internal/log.h"
#include "reader.h"
#include "standard_events.h"
#include "text.h"

#ifdef __cplusplus
extern "C" {
#endif

/* ---- Starting ---- */

struct ktrace_config {
    const struct ktrace_event_list *events; /* &ktrace_events */
    /*
     * Holds the whole trace, in any state; 8-byte aligned. To have it survive a warm reset, keep it
     * where start-up code does not clear it.
     */
    void *memory;
    size_t size;
    size_t metadata_size; /* for schemas and names. If the events need more, the rings give it up */
    uint32_t cpus;
    uint32_t groups; /* to record from the start */
    uint32_t mode;   /* enum ktrace_mode */
    uint32_t boot_id;
    uint64_t clock_zero; /* the clock at the first instruction, if it was read then */
    uint64_t clock_hz;   /* 0 if not yet known */
    bool pin_boot;       /* a circular ring keeps what precedes ktrace_end_of_boot() */
    bool aligned_only;   /* unaligned stores trap until ktrace_allow_unaligned() */
};

/* The memory for `ring_bytes` of blocks on each CPU. */
#define KTRACE_MEMORY_SIZE(cpus, ring_bytes, metadata_size)                                      \
    (sizeof(struct ktrace_root) + sizeof(struct ktrace_metadata) + (metadata_size) +             \
     KTRACE_METADATA_SLACK + KTRACE_CODEBOOK_SIZE + KTRACE_LINE + sizeof(struct ktrace_buffer) + \
     (cpus) * (sizeof(struct ktrace_ring) + sizeof(struct ktrace_handles) + (ring_bytes)))

/*
 * Call once, before other CPUs emit events. Trace points do nothing until then. It refuses events
 * that were built with other switches than the library, and memory that is too small for their
 * schemas and two blocks a CPU.
 */
int32_t ktrace_init(const struct ktrace_config *config);

/* ktrace_init() in two halves, for an event before the second's thousands of instructions. */
int32_t ktrace_init_rings(const struct ktrace_config *config);
void ktrace_describe_events(void);

/* For arm64 built without -mstrict-align: call it once all CPUs have their MMU on. */
void ktrace_allow_unaligned(void);

/* A second call says that the rate changes now. */
void ktrace_set_clock_rate(uint64_t hz);

/* Adds a line of metadata (docs/image-format.md), such as "arch %s" or "name syscall %u %s". */
void ktrace_describe(const char *format, ...) __attribute__((format(printf, 1, 2)));

/* Ends the part of the trace that `pin_boot` keeps: at most half of each ring. */
void ktrace_end_of_boot(void);

/* The extended clock. Any context. */
uint64_t ktrace_now(void);

/* ---- Threads ---- */

/* Makes a name of the first 15 bytes of `text`. Any context. */
void ktrace_make_name(union ktrace_name *name, const char *text);

/*
 * There are two ways to say whose events follow. Ids may be pointers, and may be reused; leave
 * `process` 0 if there are no processes. A system with no threads uses neither. These calls may run
 * in any context but an NMI.
 *
 * The faster: keep a struct ktrace_thread for each thread, zeroed but for `record` and `priority`,
 * and call this at each context switch. It records sched_switch, where `state` is why the running
 * thread leaves. A CPU's first call only names its thread. `next` is kept until the next call.
 */
void ktrace_switch(struct ktrace_thread *next, uint32_t state);
/* Call it after changing a thread's names or priority, or reusing its memory. */
void ktrace_thread_changed(struct ktrace_thread *thread);

/* Or call this after each KTRACE(sched_switch) or renaming of the running thread. */
void ktrace_set_thread(const struct ktrace_thread_record *thread);

/* ---- Control of the instance `main` ---- */

/* Records exactly these groups from now on, after what the rings hold. */
int32_t ktrace_start(uint32_t groups, enum ktrace_mode mode);

/* An event already under way on another CPU may still land, unless the heap has `synchronize`. */
void ktrace_stop(void);

/* Discards what the rings hold. Tracing stays on or off. */
void ktrace_rewind(void);

/* Stops every instance, trigger and histogram, until ktrace_start() or ktrace_set(). */
void ktrace_freeze(void);

/* Freezes the trace and ends it with the message. Any context, once the other CPUs are stopped. */
void ktrace_panic(const char *message, const uintptr_t *backtrace, size_t depth);

/* ---- Sampling ---- */

#define KTRACE_MAX_PROFILE_HZ 100000U
#define KTRACE_NEVER UINT64_MAX

/*
 * Call it in the timer's interrupt on each CPU, with the interrupted code's program counter and its
 * frame pointer, or 0. It records a sample if one is due. Returns the clock at which this CPU's
 * next one is, or KTRACE_NEVER, which a kernel with a periodic tick can ignore. Any context.
 */
uint64_t ktrace_sample(uintptr_t pc, uintptr_t frame);

/* Whether any instance wants samples. A tickless kernel starts its timers then. Any context. */
bool ktrace_is_sampling(void);

/* The same as the setting `ktrace.profile_hz`. */
int32_t ktrace_set_profile_rate(uint32_t hz);

/* ---- Bytes out ---- */

/* For ktrace_read_begin(). */
struct ktrace_root *ktrace_live_root(void);

/*
 * Prints the trace as checksummed text lines, which `ktrace-dump` finds in a console log. Other
 * output may come between the lines. `reader` is scratch space. The trace is retained.
 */
void ktrace_dump_to_console(struct ktrace_reader *reader, void (*put)(void *context, char byte),
                            void *context);

/* ---- Settings in: instances, filters, triggers (KTRACE_SETTINGS) ---- */

/*
 * Applies a text of settings (docs/settings.md). `flags` are enum ktrace_set_flag. Errors, warnings
 * and notes are appended to `messages`, which may be NULL.
 */
int32_t ktrace_set(const char *text, size_t size, uint32_t flags, struct ktrace_text *messages);

/*
 * For a kernel that traces before it has parsed its options or counted its CPUs. Start with one
 * CPU, a small ring and all groups; then call this, before the other CPUs run. It applies the
 * settings leniently, and replays the early events through them into the new rings.
 */
void ktrace_set_at_boot(uint32_t cpus, const char *text, size_t size, struct ktrace_text *messages);

/* Appends the answer to an enum ktrace_query (docs/link.md). */
int32_t ktrace_query(uint32_t query, struct ktrace_text *answer);

/* Whether a ring of this CPU that is being drained is an eighth full again. Any context. */
bool ktrace_backlog(void);

/* Instances, filters, triggers and new sizes need memory. Events and modes do not. */
struct ktrace_heap {
    void *(*allocate)(size_t size); /* 8-byte aligned, or NULL */
    void (*release)(void *memory, size_t size);
    size_t (*largest)(void); /* the most that one buffer may take now */
    /*
     * Returns once every other CPU has been seen with interrupts unmasked, so that none still uses
     * what was just unlinked. May be NULL with one CPU.
     */
    void (*synchronize)(void);
};

int32_t ktrace_use_heap(const struct ktrace_heap *heap);

/* A heap made of one array. */
int32_t ktrace_use_array_as_heap(void *memory, size_t size, void (*synchronize)(void));

struct ktrace_symbol {
    uintptr_t address;
    uint32_t size;
    const char *name;
    const char *source; /* a function's file; NULL for data */
};

/* Puts the functions' names in the trace, and lets settings name them. Sorted by address; kept. */
void ktrace_use_symbols(const struct ktrace_symbol *symbols, size_t count);

/* The symbol that covers an address, or NULL. Any context. */
const struct ktrace_symbol *ktrace_symbol_at(uintptr_t address);

enum ktrace_context_flag {
    KTRACE_INTERRUPTS_OFF = 0x01,
    KTRACE_IN_INTERRUPT = 0x08,
};

/* What filters and triggers can learn about the code that emitted an event. Either may be NULL. */
struct ktrace_inspector {
    /* enum ktrace_context_flag, plus the spinlocks held times 256. `saved` is from the port. */
    uint32_t (*context)(uintptr_t saved);
    /* Stores return addresses, innermost first and without the tracer's own. Returns how many. */
    size_t (*backtrace)(uintptr_t *addresses, size_t capacity);
};

void ktrace_use_inspector(const struct ktrace_inspector *inspector);

/* ---- Latency tracers (KTRACE_TRIGGERS) ---- */

/* A bit for each enum ktrace_tracer in use. Make the calls below only while theirs is set. */
extern uint32_t ktrace_tracers_in_use;

/* Offers the tracers `irqsoff` and `wakeup`. */
void ktrace_use_latency_tracers(void);

/* Call just after masking interrupts, and just before unmasking them. */
void ktrace_interrupts_masked(uintptr_t where);
void ktrace_interrupts_unmasking(uintptr_t where);

struct ktrace_wakeup {
    uint64_t since; /* 0 unless a wake-up is being timed */
    uint64_t waker;
    uint32_t waker_cpu;
};

/* Keep one for each thread. Call when it is woken and, if `since` is set, when it then runs. */
void ktrace_thread_woken(struct ktrace_wakeup *wakeup);
void ktrace_thread_running(struct ktrace_wakeup *wakeup);

#ifdef __cplusplus
}
#endif

#include "functions.h"
#include "link.h"
#include "stream.h"

#include "internal/disabled.h"
#include "kernel.h"

/* This must come last. */
#include "internal/types_end.h"

#endif
