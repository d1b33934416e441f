/*
 * The threads and processes of a timeline. A target's ids may be 64 bits wide and may be reused, so
 * each lifetime also gets a small number of its own, which is the id itself wherever that will do.
 */
#ifndef TOOLS_ANALYSIS_THREADS_H
#define TOOLS_ANALYSIS_THREADS_H

#include <sys/queue.h>

#include "common/read/selection.h"

#define FIRST_INVENTED_ID 5000000U
#define NO_PRIORITY INT64_MIN

/* A thread's spans are kept by lane, since a program's span may begin inside a syscall. */
enum lane {
    LANE_KERNEL, /* stages, syscalls, lock waits and timer callbacks */
    LANE_SPANS,
    LANE_CALLS,
    LANE_INTERRUPTS, /* of a CPU, kept with its idle thread */
    LANE_HOLDS,      /* from here on, spans need not nest */
    LANE_LOOSE,      /* requests, and spans that overlap others or end on another thread */
    LANES,
};

enum thread_state {
    THREAD_UNKNOWN,
    THREAD_RUNNING,
    THREAD_RUNNABLE,
    THREAD_BLOCKED,
    THREAD_ABSENT, /* not yet born, or dead */
    THREAD_STATES,
};

/* A time, and how long the thread had been off the CPUs by then within the selected window. */
struct moment {
    uint64_t time;
    uint64_t off_cpu;
};

TAILQ_HEAD(span_list, span);

/* Spans that need not nest are spread over numbered slots, in each of which they do not overlap. */
struct slots {
    ARRAY(uint32_t) free;
    uint32_t count;
};

struct process {
    uint32_t pid;
    char *name; /* printable */
    bool declared;
};

struct thread {
    size_t index;
    uint64_t id;
    uint32_t tid; /* 0 for an idle thread */
    uint32_t cpu; /* where it ran last */
    char *name;   /* printable */
    char recorded_name[sizeof(union ktrace_name)];
    char given_name[sizeof(union ktrace_name)]; /* by the last event that was about it */
    struct process *process;                    /* or NULL */
    uint64_t process_id;
    int64_t priority;
    bool unknown; /* stands for whatever ran while events were lost */
    bool selected;
    bool had_selected_name;
    bool born;
    bool exited;
    bool replaced; /* its id now belongs to another */
    bool has_run;

    /* Its spans. */
    bool away; /* off the CPUs since `left_at` */
    uint64_t left_at;
    uint64_t off_cpu;
    struct moment last;            /* its open spans are certain until then */
    uint64_t complete_since;       /* after a gap, when its events are all there again; else 0 */
    uint64_t outer_time[LANES];    /* in spans with no parent, since then */
    uint32_t kinds_seen;           /* a bit for each kind of span that began or ended since then */
    uint32_t event_cpu;            /* of its latest event */
    struct span_list lanes[LANES]; /* the open spans, oldest first */
    struct slots slots[LANES - LANE_HOLDS];

    /* Its state. */
    enum thread_state state;
    bool woken;  /* since it last began to run */
    bool active; /* working on what woke it, and all of that was seen */
    bool activation_shown;
    uint64_t state_since;
    uint64_t woken_at;
    uint64_t active_since;
    LIST_ENTRY(thread) waiting; /* linked while it is runnable or blocked */
    struct buffer waits_on;     /* a name, while it is blocked or about to be */
    const char *wait_kind;      /* NULL if `waits_on` is not set */
    struct wake *last_wake;

    uint32_t marks; /* these two are for the view that is being made */
    void *view;
};

struct threads {
    ARRAY(struct thread *) all;
    struct map by_id;
    struct map processes;
    uint32_t invented;
    const struct globs *selected_names;
    bool *selected; /* by index, or NULL for all */
    size_t selected_count;
};

void threads_free(struct threads *threads);

/* A number that no thread has. */
uint32_t threads_invent_id(struct threads *threads);
/* A thread that no id leads to. */
struct thread *threads_add(struct threads *threads, uint32_t tid, const char *name);
struct thread *threads_find(const struct threads *threads, uint64_t id);
/* Starts a new lifetime for an id. */
struct thread *threads_start(struct threads *threads, uint64_t id) __attribute__((returns_nonnull));

void threads_rename(struct threads *threads, struct thread *thread, const char *name, size_t size);
/* Whether the thread is known by some name, and neither its records nor other events used this. */
bool thread_has_other_name(const struct thread *thread, const char *name, size_t size);
void threads_set_process(struct threads *threads, struct thread *thread, uint64_t id,
                         const char *name);

/* Such as "init-1", or "swapper/0". */
void put_thread(struct buffer *out, const struct thread *thread);

static inline bool thread_is_real(const struct thread *thread)
{
    return thread->tid != 0 && !thread->unknown;
}

static inline uint32_t thread_pid(const struct thread *thread)
{
    return thread->process != NULL ? thread->process->pid : thread->tid;
}

static inline struct span *innermost(const struct thread *thread, enum lane lane)
{
    return TAILQ_EMPTY(&thread->lanes[lane]) ? NULL : TAILQ_LAST(&thread->lanes[lane], span_list);
}

#endif
