#include "pass.h"

#include <string.h>

#include "common/base/user_input.h"

/* Dumping the memory of a large guest takes a while. */
#define RECOVER_TIMEOUT_MS 300000

/* Stops at the end chunk, as each further request would add events to the trace. */
static int32_t read_chunks(struct target *target, uint32_t flags, struct chunk_sink sink)
{
    struct buffer pending = {0};
    struct chunk chunk;
    uint32_t last_type = 0;
    bool big_endian = false;
    int32_t status = KTRACE_OK;

    while (last_type != KTRACE_CHUNK_END) {
        status = target_request(target, KTRACE_FRAME_READ, (int32_t)target->facts.max_reply, NULL);
        if (status >= 0 && (target->reply_size == 0 ||
                            pending.size > sizeof(struct ktrace_chunk) + KTRACE_CHUNK_LIMIT)) {
            target->reply = "what the target sent is not a whole trace";
            status = KTRACE_ERR_BAD_STATE;
        }
        if (status < 0) {
            break;
        }
        put_bytes(&pending, target->reply, target->reply_size);
        size_t offset = 0;
        for (; chunk_in(pending.data, pending.size, offset, &chunk) && !chunk.cut;
             offset = chunk.end) {
            last_type = chunk.type;
            big_endian = chunk.big_endian;
            if (flags & KTRACE_READ_CONSUME) {
                resume_note(&target->reached, &chunk);
            }
            sink.take(sink.context, &chunk);
        }
        buffer_drop(&pending, offset);
    }
    if (status < 0 && last_type != 0) {
        sink_new_chunk(sink, KTRACE_CHUNK_END, "", 0, big_endian);
    }
    buffer_free(&pending);
    return status < 0 ? status : KTRACE_OK;
}

int32_t target_read_pass(struct target *target, const char *instance, uint32_t flags,
                         struct chunk_sink sink)
{
    const int32_t status =
        target_request(target, KTRACE_FRAME_READ_BEGIN, (int32_t)flags, instance);
    return status < 0 ? status : read_chunks(target, flags, sink);
}

struct instance_filter {
    const char *instance;
    struct chunk_sink sink;
    bool wanted;
};

static void filter_instance(void *context, const struct chunk *chunk)
{
    struct instance_filter *filter = context;
    struct ktrace_ring_info ring;

    if (chunk_holds(chunk, KTRACE_CHUNK_RING, &ring)) {
        filter->wanted =
            strncmp(ring.info.instance, filter->instance, KTRACE_INSTANCE_NAME_SIZE) == 0;
    } else if (chunk->type == KTRACE_CHUNK_HISTOGRAM) {
        struct buffer line = {0};
        put_format(&line, "instance %s\n", filter->instance);
        filter->wanted = memmem(chunk->payload, chunk->length, line.data, line.size) != NULL;
        buffer_free(&line);
    } else if (chunk->type != KTRACE_CHUNK_BLOCK && chunk->type != KTRACE_CHUNK_ROWS) {
        filter->wanted = true;
    }
    if (filter->wanted) {
        filter->sink.take(filter->sink.context, chunk);
    }
}

int32_t target_recover_pass(struct target *target, const char *instance, uint32_t flags,
                            struct chunk_sink sink)
{
    if (!target->facts.served) {
        target->reply = "only a guest of `ktrace-ctl boot --serve` gives its memory over the link; "
                        "for any other QEMU use `ktrace-ctl recover --qmp SOCKET`";
        return KTRACE_ERR_NOT_SUPPORTED;
    }
    const int64_t timeout_ms = target->timeout_ms;
    target->timeout_ms = RECOVER_TIMEOUT_MS;
    int32_t status = target_request(target, HOST_FRAME_RECOVER, (int32_t)flags, NULL);
    target->timeout_ms = timeout_ms;
    if (status >= 0) {
        struct instance_filter filter = {instance, sink, true};
        const struct chunk_sink filtered = {filter_instance, &filter};
        status = read_chunks(target, flags, instance != NULL ? filtered : sink);
    }
    return status;
}

bool target_salvage_pass(struct target *target, const char *instance, struct chunk_sink sink)
{
    struct resumed_pass resumed = {.reached = &target->reached, .sink = sink};
    const uint32_t flags = target->reached.rings.count > 0 ? KTRACE_READ_FREED : 0;

    sink = flags != 0 ? resume_sink(&resumed) : sink;
    if (target->fault == HOST_ERR_REBOOTED) {
        return (target_hello(target) &&
                target_read_pass(target, instance, KTRACE_READ_PREVIOUS | flags, sink) >= 0) ||
               target_report(target);
    }
    if (target->fault == HOST_ERR_CLOSED || !target->facts.served) {
        return false;
    }
    /* The server reads no more from a client whose request the guest has yet to answer. */
    struct target another;
    const bool recovered = (target_connect(&another, target->path, target->timeout_ms) &&
                            target_recover_pass(&another, instance, flags, sink) >= 0) ||
                           target_report(&another);
    target_close(&another);
    return recovered;
}

static void add_to_live_text(void *context, const struct chunk *chunk)
{
    live_text_add(context, chunk_bytes(chunk), chunk_size(chunk));
}

struct chunk_sink sink_to_live_text(struct live_text *live)
{
    return (struct chunk_sink){add_to_live_text, live};
}

void write_live_text(struct live_text *live)
{
    if (!live_text_pass(live, "", 0)) {
        report("warning: part of the trace was damaged");
    }
}

uint32_t target_cpus(struct target *target)
{
    struct ktrace_header header = {0};
    struct chunk chunk;

    if (target_call(target, KTRACE_FRAME_READ_BEGIN, 0, NULL) < 0 ||
        target_call(target, KTRACE_FRAME_READ, sizeof(struct ktrace_chunk) + sizeof header, NULL) <
            0) {
        return 0;
    }
    if (!chunk_in(target->reply, target->reply_size, 0, &chunk) ||
        !chunk_holds(&chunk, KTRACE_CHUNK_HEADER, &header) || header.cpus == 0) {
        report("the target's trace does not start with a header");
    }
    return header.cpus;
}
