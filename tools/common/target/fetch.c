#include "fetch.h"

#include <stdlib.h>
#include <string.h>

#include "common/base/user_input.h"

/* Searching the memory of a large guest takes a while. */
#define RECOVER_TIMEOUT_MS 300000
#define MOST_TRIES 8

/*
 * Stops at the end chunk, as each further request would add events to the trace; or, for
 * `metadata_only`, before the first ring.
 */
static int32_t read_chunks(struct target *target, bool metadata_only, struct chunk_sink sink)
{
    struct buffer pending = {0};
    struct chunk chunk;
    uint32_t last_type = 0;
    bool big_endian = false;
    int32_t status = KTRACE_OK;
    bool enough = false;

    while (!enough) {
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
        for (; !enough && chunk_in(pending.data, pending.size, offset, &chunk) && !chunk.cut;
             offset = chunk.end) {
            const bool wanted = !metadata_only || chunk_describes_trace(&chunk);

            enough = !wanted || chunk.type == KTRACE_CHUNK_END;
            big_endian = chunk.big_endian;
            if (wanted) {
                last_type = chunk.type;
                sink.take(sink.context, &chunk);
            }
        }
        buffer_drop(&pending, offset);
    }
    if (last_type != 0 && last_type != KTRACE_CHUNK_END) {
        sink_new_chunk(sink, KTRACE_CHUNK_END, "", 0, big_endian);
    }
    buffer_free(&pending);
    return status < 0 ? status : KTRACE_OK;
}

static int32_t read_pass(struct target *target, const char *instance, uint32_t flags,
                         struct chunk_sink sink)
{
    const int32_t status =
        target_request(target, KTRACE_FRAME_READ_BEGIN, (int32_t)flags, instance);
    return status < 0 ? status : read_chunks(target, false, sink);
}

/* The instance is gone, and the metadata says how many events went with it. */
static void fetch_last_counts(struct fetch *fetch, struct chunk_sink sink)
{
    struct target *const target = fetch->target;

    if (target_request(target, KTRACE_FRAME_READ_BEGIN, KTRACE_READ_CONTINUE, "main") >= 0) {
        read_chunks(target, true, sink);
    }
    if (target->fault == 0) {
        target_fail(target, KTRACE_ERR_NOT_FOUND, "another client removed the instance '%s'",
                    fetch->instance);
    }
}

int32_t fetch_pass(struct fetch *fetch, uint32_t flags)
{
    struct resumed_pass resumed = {.reached = &fetch->reached, .sink = fetch->sink};
    const bool consume = flags & KTRACE_READ_CONSUME;
    const bool hold = consume && fetch->target->facts.holds;
    int32_t status = TARGET_ERR_REPLY_LOST;

    flags |= hold ? KTRACE_READ_HOLD : 0;
    flags |= consume && fetch->has_metadata ? KTRACE_READ_CONTINUE : 0;
    for (int tries = 0; status == TARGET_ERR_REPLY_LOST && tries < MOST_TRIES; tries++) {
        status = read_pass(fetch->target, fetch->instance, flags, resume_sink(&resumed));
        flags &= ~(uint32_t)KTRACE_READ_CONTINUE; /* the lost reply may have held metadata */
    }
    if (status == KTRACE_ERR_NOT_FOUND && fetch->reached.rings.count > 0) {
        fetch_last_counts(fetch, resume_sink(&resumed));
    }
    fetch->has_metadata = status >= 0;
    fetch->holding = hold && status >= 0 && resumed.had_rings;
    return status;
}

int32_t fetch_release(struct fetch *fetch)
{
    const bool holding = fetch->holding;

    fetch->holding = false;
    return holding ? target_request(fetch->target, KTRACE_FRAME_READ_BEGIN,
                                    KTRACE_READ_RELEASE | KTRACE_READ_CONTINUE, NULL)
                   : KTRACE_OK;
}

int32_t fetch_note_start(struct fetch *fetch)
{
    return read_pass(fetch->target, fetch->instance, KTRACE_READ_NO_HISTOGRAMS,
                     resume_start_sink(&fetch->reached));
}

void fetch_end(struct fetch *fetch)
{
    free(fetch->reached.rings.items);
    *fetch =
        (struct fetch){.target = fetch->target, .instance = fetch->instance, .sink = fetch->sink};
}

bool fetch_once(struct target *target, const char *instance, uint32_t flags, struct chunk_sink sink)
{
    struct fetch fetch = {.target = target, .instance = instance, .sink = sink};
    const bool whole = fetch_pass(&fetch, flags) >= 0 || target_report(target);

    fetch_end(&fetch);
    return whole;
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

int32_t fetch_recovered(struct fetch *fetch, uint32_t flags)
{
    struct target *const target = fetch->target;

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
        struct resumed_pass resumed = {
            .reached = &fetch->reached, .sink = fetch->sink, .has_freed = flags != 0};
        struct instance_filter filter = {fetch->instance, resume_sink(&resumed), true};
        const struct chunk_sink filtered = {filter_instance, &filter};
        status = read_chunks(target, false, fetch->instance != NULL ? filtered : filter.sink);
    }
    return status;
}

bool fetch_salvage(struct fetch *fetch)
{
    struct target *const target = fetch->target;
    const uint32_t flags = fetch->reached.rings.count > 0 ? KTRACE_READ_FREED : 0;
    struct resumed_pass resumed = {
        .reached = &fetch->reached, .sink = fetch->sink, .has_freed = flags != 0};

    fetch->holding = false;
    if (target->fault == HOST_ERR_REBOOTED) {
        return (target_hello(target) &&
                read_pass(target, fetch->instance, KTRACE_READ_PREVIOUS | flags,
                          resume_sink(&resumed)) >= 0) ||
               target_report(target);
    }
    if (target->fault == HOST_ERR_CLOSED || !target->facts.served) {
        return report("the recording is incomplete: what the target still held is lost, and "
                      "cannot be counted");
    }
    /* The server reads no more from a client whose request the guest has yet to answer. */
    struct target another;
    fetch->target = &another;
    const bool recovered = (target_connect(&another, target->path, target->timeout_ms) &&
                            fetch_recovered(fetch, flags) >= 0) ||
                           target_report(&another);
    target_close(&another);
    fetch->target = target;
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
