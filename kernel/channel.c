#include "channel.h"

#include "page.h"
#include "sched.h"
#include "vm.h"

#define MAX_QUEUED 64

struct message {
    struct message *next;
    uint64_t flow;
    uint32_t size;
    uint8_t data[];
};

/* Under the scheduler's lock. */
struct channel_end {
    struct object object;
    struct channel_end *peer;
    struct message *first;
    struct message *last;
    struct queue readers;
    uint32_t queued;
    uint32_t channel;
};

static uint32_t last_channel;
static uint64_t last_flow;

static void message_free(struct message *message)
{
    kfree(message, sizeof(*message) + message->size);
}

static void channel_destroy(struct object *object)
{
    struct channel_end *end = (struct channel_end *)object;
    const uintptr_t saved = sched_lock();

    if (end->peer != NULL) {
        end->peer->peer = NULL;
        sched_wake_all(&end->peer->readers);
    }
    sched_unlock(saved);
    while (end->first != NULL) {
        struct message *message = end->first;
        end->first = message->next;
        message_free(message);
    }
    kfree(end, sizeof(*end));
}

const struct object_type channel_type = {.destroy = channel_destroy};

enum status channel_create(struct object **first, struct object **second)
{
    *first = object_create(&channel_type, sizeof(struct channel_end));
    *second = *first != NULL ? object_create(&channel_type, sizeof(struct channel_end)) : NULL;
    if (*second == NULL) {
        object_release(*first);
        return ERR_NO_MEMORY;
    }
    struct channel_end *one = (struct channel_end *)*first;
    struct channel_end *other = (struct channel_end *)*second;
    one->peer = other;
    other->peer = one;
    one->channel = other->channel = __atomic_add_fetch(&last_channel, 1, __ATOMIC_RELAXED);
    return OK;
}

static enum status channel_deliver(const struct channel_end *from, struct message *message)
{
    const uintptr_t saved = sched_lock();
    struct channel_end *to = from->peer;
    const enum status status = to == NULL                 ? ERR_PEER_CLOSED
                               : to->queued == MAX_QUEUED ? ERR_SHOULD_WAIT
                                                          : OK;

    if (status == OK) {
        message->flow = ++last_flow;
        KTRACE(channel_write, message->flow, to->channel, message->size);
        *(to->first != NULL ? &to->last->next : &to->first) = message;
        to->last = message;
        to->queued++;
        sched_wake_all(&to->readers);
    }
    sched_unlock(saved);
    return status;
}

enum status channel_write(struct object *end, uintptr_t data, size_t size)
{
    if (size > MAX_MESSAGE_SIZE) {
        return ERR_INVALID_ARGS;
    }
    struct message *message = kmalloc(sizeof(*message) + size);
    if (message == NULL) {
        return ERR_NO_MEMORY;
    }
    message->size = (uint32_t)size;
    const enum status status = copy_from_user(message->data, data, size)
                                   ? channel_deliver((struct channel_end *)end, message)
                                   : ERR_INVALID_ARGS;
    if (status != OK) {
        message_free(message);
    }
    return status;
}

int64_t channel_read(struct object *end, uintptr_t data, size_t capacity)
{
    struct channel_end *self = (struct channel_end *)end;

    if (!user_range_writable(data, capacity)) {
        return ERR_INVALID_ARGS;
    }
    const uintptr_t saved = sched_lock();
    while (self->first == NULL && self->peer != NULL &&
           sched_wait(&self->readers, KTRACE_ASLEEP, NEVER)) {
    }
    struct message *message = self->first;
    if (message == NULL || message->size > capacity) {
        const enum status status = message != NULL      ? ERR_BUFFER_TOO_SMALL
                                   : self->peer == NULL ? ERR_PEER_CLOSED
                                                        : ERR_CANCELED;
        sched_unlock(saved);
        return status;
    }
    self->first = message->next;
    self->queued--;
    KTRACE(channel_read, message->flow, self->channel, message->size);
    sched_unlock(saved);

    const int64_t result = copy_to_user(data, message->data, message->size) ? (int64_t)message->size
                                                                            : ERR_INVALID_ARGS;
    message_free(message);
    return result;
}
