/*
 * Port 0 would need no control queue, but it is a console, and QEMU throws away what a console
 * writes while the host is slow. Each queue here has one buffer in flight at most.
 */
#include "link.h"

#include "boot.h"
#include "page.h"
#include "sched.h"
#include "string.h"
#include "vm.h"

enum virtio_register {
    VIRTIO_MAGIC = 0x00,
    VIRTIO_VERSION = 0x04,
    VIRTIO_DEVICE = 0x08,
    VIRTIO_DRIVER_FEATURES = 0x20,
    VIRTIO_DRIVER_FEATURES_PAGE = 0x24,
    VIRTIO_QUEUE_SELECT = 0x30,
    VIRTIO_QUEUE_SIZE = 0x38,
    VIRTIO_QUEUE_READY = 0x44,
    VIRTIO_QUEUE_NOTIFY = 0x50,
    VIRTIO_INTERRUPT_STATUS = 0x60,
    VIRTIO_INTERRUPT_ACKNOWLEDGE = 0x64,
    VIRTIO_STATUS = 0x70,
    VIRTIO_QUEUE_DESCRIPTORS = 0x80,
    VIRTIO_QUEUE_AVAILABLE = 0x90,
    VIRTIO_QUEUE_USED = 0xa0,
};

#define VIRTIO_MAGIC_VALUE 0x74726976U
#define VIRTIO_SERIAL_DEVICE 3U
#define STATUS_DRIVER 0x03U
#define STATUS_FEATURES_OK 0x08U
#define STATUS_DRIVER_OK 0x04U
#define FEATURE_MULTIPORT 0x2U /* on page 0 */
#define FEATURE_VERSION_1 0x1U /* on page 1 */
#define DESCRIPTOR_DEVICE_WRITES 2U
#define PORT 1U
#define RECEIVE_SIZE 16384U

enum port_event {
    DEVICE_READY = 0,
    PORT_READY = 3,
    PORT_OPEN = 6,
};

struct port_message {
    uint32_t port;
    uint16_t event;
    uint16_t value;
};

struct virtqueue {
    struct {
        uint64_t address;
        uint32_t size;
        uint16_t flags;
        uint16_t next;
    } descriptor;
    struct {
        uint16_t flags;
        uint16_t index;
        uint16_t ring[2];
    } available;
    struct {
        uint16_t flags;
        uint16_t index;
        uint32_t id;
        uint32_t size;
        uint32_t event;
    } used;
    uint32_t number;
} __attribute__((aligned(64)));

struct link {
    struct virtqueue control;
    struct virtqueue receive;
    struct virtqueue send;
    size_t taken;
    uint8_t receive_buffer[RECEIVE_SIZE];
    uint8_t send_buffer[MAX_LINK_WRITE];
};

static struct link *link;
static struct queue link_waiters;
static struct mutex read_mutex = {.name = "link_read"};
static struct mutex write_mutex = {.name = "link_write"};

INLINE volatile uint32_t *register_of(uint64_t device, enum virtio_register offset)
{
    return physical_to_kernel(device + offset);
}

INLINE void set_register(enum virtio_register offset, uint64_t value)
{
    *register_of(boot_info.link, offset) = (uint32_t)value;
}

bool link_probe(uint64_t address)
{
    return *register_of(address, VIRTIO_MAGIC) == VIRTIO_MAGIC_VALUE &&
           *register_of(address, VIRTIO_VERSION) == 2 &&
           *register_of(address, VIRTIO_DEVICE) == VIRTIO_SERIAL_DEVICE;
}

void link_interrupt(void)
{
    set_register(VIRTIO_INTERRUPT_ACKNOWLEDGE,
                 *register_of(boot_info.link, VIRTIO_INTERRUPT_STATUS));
    const uintptr_t saved = sched_lock();
    sched_wake_all(&link_waiters);
    sched_unlock(saved);
}

INLINE bool queue_busy(const struct virtqueue *queue)
{
    return KTRACE_ACQUIRE(queue->used.index) != queue->available.index;
}

/* False if the thread is killed first; the buffer then stays in flight, for the next caller. */
static bool link_wait(const struct virtqueue *queue)
{
    const uintptr_t saved = sched_lock();

    while (queue_busy(queue) && sched_wait(&link_waiters, KTRACE_ASLEEP, NEVER)) {
    }
    sched_unlock(saved);
    return !queue_busy(queue);
}

static void link_submit(struct virtqueue *queue, const void *buffer, size_t size)
{
    queue->descriptor.address = kernel_to_physical(buffer);
    queue->descriptor.size = (uint32_t)size;
    arch_device_fence();
    KTRACE_STORE(queue->available.index, (uint16_t)(queue->available.index + 1));
    arch_device_fence();
    set_register(VIRTIO_QUEUE_NOTIFY, queue->number);
}

/* All memory is below 4 GiB, so the upper halves of the addresses stay 0. */
static void link_add_queue(struct virtqueue *queue, uint32_t number)
{
    queue->number = number;
    set_register(VIRTIO_QUEUE_SELECT, number);
    set_register(VIRTIO_QUEUE_SIZE, 1);
    set_register(VIRTIO_QUEUE_DESCRIPTORS, kernel_to_physical(&queue->descriptor));
    set_register(VIRTIO_QUEUE_AVAILABLE, kernel_to_physical(&queue->available));
    set_register(VIRTIO_QUEUE_USED, kernel_to_physical(&queue->used));
    set_register(VIRTIO_QUEUE_READY, 1);
}

static void link_tell_device(enum port_event event)
{
    const struct port_message message = {PORT, (uint16_t)event, 1};

    memcpy(link->send_buffer, &message, sizeof(message));
    link_submit(&link->control, link->send_buffer, sizeof(message));
    link_wait(&link->control);
}

/* Needs the write mutex. */
static enum status link_open(void)
{
    if (link != NULL || boot_info.link == 0) {
        return link != NULL ? OK : ERR_NOT_SUPPORTED;
    }
    link = page_alloc(pages_for(sizeof(*link)));
    if (link == NULL) {
        return ERR_NO_MEMORY;
    }
    memset(link, 0, offsetof(struct link, receive_buffer));
    link->receive.descriptor.flags = DESCRIPTOR_DEVICE_WRITES;
    set_register(VIRTIO_STATUS, 0);
    set_register(VIRTIO_STATUS, STATUS_DRIVER);
    set_register(VIRTIO_DRIVER_FEATURES_PAGE, 0);
    set_register(VIRTIO_DRIVER_FEATURES, FEATURE_MULTIPORT);
    set_register(VIRTIO_DRIVER_FEATURES_PAGE, 1);
    set_register(VIRTIO_DRIVER_FEATURES, FEATURE_VERSION_1);
    set_register(VIRTIO_STATUS, STATUS_DRIVER | STATUS_FEATURES_OK);
    link_add_queue(&link->control, 3);
    link_add_queue(&link->receive, 2 * PORT + 2);
    link_add_queue(&link->send, 2 * PORT + 3);
    set_register(VIRTIO_STATUS, STATUS_DRIVER | STATUS_FEATURES_OK | STATUS_DRIVER_OK);
    arch_enable_link_interrupt(boot_info.link_irq);
    link_tell_device(DEVICE_READY);
    link_tell_device(PORT_READY);
    link_tell_device(PORT_OPEN);
    link_submit(&link->receive, link->receive_buffer, RECEIVE_SIZE);
    return OK;
}

static int64_t link_take(uintptr_t data, size_t capacity)
{
    if (!link_wait(&link->receive)) {
        return ERR_CANCELED;
    }
    const size_t left = link->receive.used.size - link->taken;
    const size_t size = left < capacity ? left : capacity;
    if (!copy_to_user(data, link->receive_buffer + link->taken, size)) {
        return ERR_INVALID_ARGS;
    }
    link->taken += size;
    if (size == left) {
        link->taken = 0;
        link_submit(&link->receive, link->receive_buffer, RECEIVE_SIZE);
    }
    return (int64_t)size;
}

int64_t link_read(uintptr_t data, size_t capacity)
{
    if (capacity == 0 || !user_range_writable(data, capacity)) {
        return ERR_INVALID_ARGS;
    }
    mutex_lock(&write_mutex);
    int64_t result = link_open();
    mutex_unlock(&write_mutex);
    if (result == OK) {
        mutex_lock(&read_mutex);
        result = link_take(data, capacity);
        mutex_unlock(&read_mutex);
    }
    return result;
}

enum status link_write(uintptr_t header, uintptr_t payload, size_t size)
{
    if (size > MAX_LINK_WRITE - KTRACE_FRAME_HEADER_SIZE) {
        return ERR_INVALID_ARGS;
    }
    mutex_lock(&write_mutex);
    enum status status = link_open();
    if (status == OK && !link_wait(&link->send)) {
        status = ERR_CANCELED;
    }
    if (status == OK &&
        !(copy_from_user(link->send_buffer, header, KTRACE_FRAME_HEADER_SIZE) &&
          copy_from_user(link->send_buffer + KTRACE_FRAME_HEADER_SIZE, payload, size))) {
        status = ERR_INVALID_ARGS;
    }
    if (status == OK) {
        link_submit(&link->send, link->send_buffer, KTRACE_FRAME_HEADER_SIZE + size);
        link_wait(&link->send);
    }
    mutex_unlock(&write_mutex);
    return status;
}
