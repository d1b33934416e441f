/* Who has each lock, as far as holds, the ends of waits and the owners that waiters name tell. */
#include <stdlib.h>

#include "parts.h"

struct lock *lock_of(struct timeline *timeline, const struct trace_event *event)
{
    const uint64_t id = event_attribute(event, ATTRIBUTE_ID);
    struct lock *lock = map_get(&timeline->locks, id);

    if (event->schema->attributes[ATTRIBUTE_ID] == NULL) {
        return TEXT_MAP_ITEM(timeline->named_locks, event_label(event, &timeline->scratch));
    }
    if (lock == NULL) {
        lock = alloc_zeroed(1, sizeof(*lock));
        map_put(&timeline->locks, id, lock);
    }
    return lock;
}

void lock_set_owner(struct lock *lock, struct thread *owner, uint64_t time)
{
    if (lock->owner != owner) {
        lock->owner = owner;
        lock->owner_since = MAX(time, lock->owner_since);
        if (lock->waiters != 0) {
            ARRAY_PUSH(lock->owners, (struct ownership){lock->owner_since, owner});
        }
    }
}

void lock_add_waiter(struct timeline *timeline, struct span *wait, const struct trace_event *event)
{
    const struct field *const field = event->schema->attributes[ATTRIBUTE_OWNER];
    const uint64_t id = event_number(event, field);
    struct lock *const lock = wait->lock;

    /* All ones, in a field of any size, mean that the target does not know. */
    if (field != NULL && field->type <= FIELD_HEX && id != UINT64_MAX &&
        id != UINT64_MAX >> (64 - 8 * field->size) % 64 &&
        !is_idle_id(&timeline->trace->metadata, id)) {
        lock_set_owner(lock, living_thread(timeline, id, event->cpu), event->time);
    } else if (!timeline->has_ends[KIND_HOLD] && !timeline->has_begins[KIND_HOLD]) {
        lock_set_owner(lock, NULL, event->time); /* it may have changed hands with no wait */
    }
    if (lock->waiters++ == 0) {
        ARRAY_PUSH(lock->owners, (struct ownership){event->time, lock->owner});
    }
    wait->first_owner = lock->owners.count - 1;
}

static void free_lock(void *lock)
{
    free(((struct lock *)lock)->owners.items);
    free(lock);
}

void locks_free(struct timeline *timeline)
{
    ARRAY_FOR (lock, timeline->named_locks) {
        free((*lock)->owners.items);
    }
    text_map_clear(&timeline->named_locks.map);
    map_clear(&timeline->locks, free_lock);
}
