#include "threads.h"

#include <stdlib.h>
#include <sys/param.h>

uint32_t threads_invent_id(struct threads *threads)
{
    return FIRST_INVENTED_ID + threads->invented++;
}

struct thread *threads_add(struct threads *threads, uint32_t tid, const char *name)
{
    struct thread *const thread = alloc_zeroed(1, sizeof(*thread));

    thread->index = threads->all.count;
    thread->tid = tid;
    thread->name = copy_text(name);
    thread->priority = NO_PRIORITY;
    thread->selected = threads->selected == NULL || (thread->index < threads->selected_count &&
                                                     threads->selected[thread->index]);
    for (size_t lane = 0; lane < LANES; lane++) {
        TAILQ_INIT(&thread->lanes[lane]);
    }
    ARRAY_PUSH(threads->all, thread);
    return thread;
}

struct thread *threads_find(const struct threads *threads, uint64_t id)
{
    return map_get(&threads->by_id, id);
}

struct thread *threads_start(struct threads *threads, uint64_t id)
{
    struct thread *const former = threads_find(threads, id);
    const bool fits = former == NULL && id != 0 && id < FIRST_INVENTED_ID;
    struct thread *const thread =
        threads_add(threads, fits ? (uint32_t)id : threads_invent_id(threads), "<...>");

    if (former != NULL) {
        former->replaced = true;
    }
    thread->id = id;
    map_put(&threads->by_id, id, thread);
    return thread;
}

void threads_rename(struct threads *threads, struct thread *thread, const char *name, size_t size)
{
    char padded[sizeof(thread->recorded_name)] = {0};

    memcpy(padded, name, MIN(size, sizeof(padded)));
    if (size != 0 && memcmp(padded, thread->recorded_name, sizeof(padded)) != 0) {
        memcpy(thread->recorded_name, padded, sizeof(padded));
        free(thread->name);
        thread->name = alloc_printable(name, size);
        thread->had_selected_name |= globs_match(threads->selected_names, thread->name);
    }
}

bool thread_has_other_name(const struct thread *thread, const char *name, size_t size)
{
    char padded[sizeof(thread->recorded_name)] = {0};
    const size_t kept = sizeof(padded) - 1;

    memcpy(padded, name, MIN(size, kept));
    return size != 0 && thread->recorded_name[0] != '\0' &&
           memcmp(padded, thread->recorded_name, kept) != 0 &&
           memcmp(padded, thread->given_name, kept) != 0;
}

void put_thread(struct buffer *out, const struct thread *thread)
{
    put_text(out, thread->name);
    if (thread_is_real(thread)) {
        put_char(out, '-');
        put_id(out, thread->id);
    }
}

/* Viewers take the thread whose id is a process's for a part of it, so the two must not clash. */
static uint32_t choose_pid(struct threads *threads, uint64_t id)
{
    const struct thread *const namesake = threads_find(threads, id);

    if (namesake != NULL && (namesake->process_id == id || namesake->process_id == 0)) {
        return namesake->tid;
    }
    return namesake == NULL && id < FIRST_INVENTED_ID ? (uint32_t)id : threads_invent_id(threads);
}

void threads_set_process(struct threads *threads, struct thread *thread, uint64_t id,
                         const char *name)
{
    struct process *process = map_get(&threads->processes, id);

    thread->process_id = id;
    if (process == NULL) {
        process = alloc_zeroed(1, sizeof(*process));
        process->pid = choose_pid(threads, id);
        map_put(&threads->processes, id, process);
    }
    if (process->name == NULL || (*name != '\0' && strcmp(process->name, name) != 0)) {
        free(process->name);
        process->name =
            *name != '\0' ? alloc_printable(name, strlen(name)) : copy_text(thread->name);
    }
    thread->process = process;
}

static void free_process(void *process)
{
    free(((struct process *)process)->name);
    free(process);
}

void threads_free(struct threads *threads)
{
    ARRAY_FOR (thread, threads->all) {
        for (size_t i = 0; i < COUNT_OF((*thread)->slots); i++) {
            free((*thread)->slots[i].free.items);
        }
        buffer_free(&(*thread)->waits_on);
        free((*thread)->name);
        free(*thread);
    }
    free(threads->all.items);
    free(threads->selected);
    map_clear(&threads->by_id, NULL);
    map_clear(&threads->processes, free_process);
}
