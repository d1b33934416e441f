/*
 * The threads and processes of a timeline. A target's ids may be 64 bits wide and may be reused, so
 * each lifetime also gets a small number of its own, which is the id itself wherever that will do.
 */
#ifndef TOOLS_ANALYSIS_THREADS_H
#define TOOLS_ANALYSIS_THREADS_H

#include "common/read/event.h"

/* Spans nest within a lane. Lanes may overlap: a program's span begins inside a syscall. */
enum lane {
    LANE_KERNEL, /* stages, syscalls and lock waits */
    LANE_SPANS,
    LANE_CALLS,
    LANE_INTERRUPTS, /* of a CPU, kept with its idle thread */
    LANES,
};

struct span {
    const struct schema *schema; /* of its begin */
    struct thread *thread;
    const char *label;
    char *owned_label;
    uint64_t label_value; /* where the label is a number or an address */
    uint64_t number;      /* counts the timeline's spans from 1 */
    uint64_t start;
    uint64_t child_time;
    uint64_t instances; /* a bit for each that has seen all of it so far */
    uint64_t recorded_depth;
    const struct trace_buffer *buffer;
    uint32_t cpu;
    uint32_t depth;
    void *view; /* for the view that is being made */
};

struct span_stack {
    struct span *items;
    size_t count;
    size_t capacity;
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
    uint32_t cpu; /* of its latest event */
    char *name;   /* printable */
    char recorded_name[sizeof(union ktrace_name)];
    struct process *process; /* or NULL */
    uint64_t process_id;
    uint64_t last_time;
    bool unknown; /* stands for whatever ran while events were lost */
    bool born;
    bool exited;
    bool dead;
    bool replaced;
    uint32_t too_deep[LANES];
    struct span_stack lanes[LANES];
    uint32_t marks; /* these two are for the view that is being made */
    void *view;
};

struct threads {
    ARRAY(struct thread *) all;
    struct map by_id;
    struct map processes;
    uint32_t invented;
};

void threads_free(struct threads *threads);

/* A number that no thread has. */
uint32_t threads_invent_id(struct threads *threads);
/* A thread that no id leads to. */
struct thread *threads_add(struct threads *threads, uint32_t tid, const char *name);
struct thread *threads_find(const struct threads *threads, uint64_t id);
/* Starts a new lifetime for an id. */
struct thread *threads_start(struct threads *threads, uint64_t id) __attribute__((returns_nonnull));

void thread_rename(struct thread *thread, const char *name, size_t size);
void threads_set_process(struct threads *threads, struct thread *thread, uint64_t id,
                         const char *name);

static inline uint32_t thread_pid(const struct thread *thread)
{
    return thread->process != NULL ? thread->process->pid : thread->tid;
}

#endif
