/*
 * Sends the ring's blocks as they fill, straight from the ring, a few bits at a time. A frame is a
 * head, a body of plain bytes, any records, and a check.
 */
#include "../base/bytes.h"
#include "../core/state.h"
#include "../format/record.h"
#include "../format/stream_code.h"

#define STREAM_RECORD_BYTES 512U /* after this many, a frame ends */
#define STREAM_TEXT_BYTES 128U
#define STREAM_TURNS 7U /* frames of records for each that repeats a description */
#define STREAM_USUAL_HZ (1U << 26)

enum stream_phase {
    STREAM_IDLE,
    STREAM_HEAD,
    STREAM_BODY,
    STREAM_CHECK,
};

static struct ktrace_stream_cursor *stream_cursor(struct ktrace_stream *stream)
{
    return &stream->cursors[KTRACE_MAX_CPUS > 1 ? stream->head.cpu : 0];
}

static struct ktrace_ring *stream_ring(const struct ktrace_stream *stream)
{
    return ktrace_buffer_ring(ktrace_live_buffer(0), KTRACE_MAX_CPUS > 1 ? stream->head.cpu : 0);
}

static __attribute__((noinline)) const struct ktrace_block *
stream_block(struct ktrace_stream *stream)
{
    return ktrace_ring_slot(stream_ring(stream), stream_cursor(stream)->slot);
}

static void stream_send_from_start(struct ktrace_stream_cursor *cursor)
{
    ktrace_zero(&cursor->sent, sizeof(cursor->sent) + sizeof(cursor->guesses));
}

static bool stream_frame(struct ktrace_stream *stream, uint32_t kind, uint32_t place,
                         const void *body, size_t size)
{
    stream->head.kind = (uint8_t)kind;
    stream->head.place = place;
    stream->body = body;
    stream->body_size = (uint16_t)size;
    return true;
}

/* Moves to the next block, and frees the last unless the ring would overwrite it anyway. */
static void stream_next_block(struct ktrace_stream *stream, struct ktrace_ring *ring)
{
    struct ktrace_stream_cursor *const cursor = stream_cursor(stream);
    const bool frees = ring->tail.sequence == cursor->sequence && !KTRACE_LOAD(ring->overwrite);

    cursor->slot = ktrace_ring_next_slot(ring, cursor->slot);
    cursor->sequence = ktrace_next_sequence(cursor->sequence);
    stream_send_from_start(cursor);
    if (frees) {
        struct ktrace_position start;

        ktrace_copy(&start.at, &stream_block(stream)->at, sizeof(start.at));
        start.sequence = cursor->sequence;
        start.fill = sizeof(struct ktrace_block);
        start.slot = cursor->slot;
        ktrace_ring_consume(ring, &start);
    }
}

/* Prepares a frame of what is new in one CPU's ring, if anything is. */
static bool stream_choose_records(struct ktrace_stream *stream)
{
    struct ktrace_stream_cursor *const cursor = stream_cursor(stream);
    struct ktrace_ring *const ring = stream_ring(stream);

    /* Drops first, and the head before the fill: what is read later then covers them. */
    stream->drops[0] = ktrace_counter_read(&ring->full);
    stream->drops[1] = ktrace_counter_read(&ring->nested);
    for (uint32_t tries = 0; tries < 3; tries++) {
        const uint32_t head = KTRACE_ACQUIRE(ring->head); /* [fresh] */
        const struct ktrace_block *const block = stream_block(stream);
        const uint32_t sequence = KTRACE_ACQUIRE(block->sequence);
        const uint32_t end =
            (KTRACE_ACQUIRE(block->fill) & KTRACE_FILL_BYTES) - KTRACE_BLOCK_SKIPPED;
        const uint32_t sent = cursor->sent;

        if (sequence != cursor->sequence || sequence == 0) {
            /* The writer has lapped us. Only the newest block will last long enough to be sent. */
            cursor->slot = head;
            cursor->sequence = KTRACE_ACQUIRE(stream_block(stream)->sequence);
            stream_send_from_start(cursor);
        } else if (sent < end) {
            stream->limit = (uint16_t)end;
            cursor->sent = sent > 0 ? sent : KTRACE_BLOCK_HEAD;
            return stream_frame(stream, KTRACE_STREAM_RECORDS, (sequence & 0xff) << 16 | sent,
                                &block->sequence, cursor->sent - sent);
        } else if (head != cursor->slot) {
            stream_next_block(stream, ring);
        } else {
            const uint32_t former = cursor->drops;

            cursor->drops = (uint32_t)(stream->drops[0] + stream->drops[1]);
            return cursor->drops != former && stream_frame(stream, KTRACE_STREAM_DROPS, 0,
                                                           stream->drops, sizeof(stream->drops));
        }
    }
    return false;
}

static bool stream_choose_description(struct ktrace_stream *stream)
{
    const struct ktrace_codebook *const codebook = ktrace_state.codebook;
    const uint32_t used = KTRACE_ACQUIRE(ktrace_image.metadata->used);
    const uint32_t sent = stream->metadata_sent;
    const uint32_t part = stream->part;

    stream->part = (uint8_t)(part + (part < KTRACE_STREAM_METADATA));
    stream->turns_owed = stream->rounds == 0 ? 1 : STREAM_TURNS;
    if (part == KTRACE_STREAM_HEADER) {
        return stream_frame(stream, part, used, &ktrace_image.root->header,
                            sizeof(struct ktrace_header));
    }
    if (part == KTRACE_STREAM_BUFFER) {
        return stream_frame(stream, part, stream_ring(stream)->slots, &ktrace_live_buffer(0)->info,
                            sizeof(struct ktrace_buffer_info));
    }
    if (part == KTRACE_STREAM_CODEBOOK) {
        stream->codebook_ids = codebook->ids;
        return stream_frame(stream, part, 0, codebook, sizeof(*codebook) + codebook->ids);
    }
    stream->metadata_sent = used - sent < STREAM_TEXT_BYTES ? used : sent + STREAM_TEXT_BYTES;
    return sent != used &&
           stream_frame(stream, part, sent, (const char *)(ktrace_image.metadata + 1) + sent,
                        stream->metadata_sent - sent);
}

/*
 * Every two seconds the descriptions start again. So does each block that is being filled, if the
 * line has time: a quiet target might otherwise give a late host no block's start for hours.
 */
static void stream_consider_round(struct ktrace_stream *stream, bool idle)
{
    const uint32_t now = (uint32_t)(ktrace_now() >> 8);
    const uint64_t hz = ktrace_state.clock_hz != 0 ? ktrace_state.clock_hz : STREAM_USUAL_HZ;

    if (now - stream->round_began > (uint32_t)(hz >> 7)) {
        stream->round_began = now;
        stream->rounds = 1;
        stream->part = KTRACE_STREAM_HEADER;
        stream->metadata_sent = 0;
        for (uint32_t cpu = 0; idle && cpu < KTRACE_CPUS(ktrace_state.cpu_count); cpu++) {
            stream->cursors[cpu].drops = 0;
            stream_send_from_start(&stream->cursors[cpu]);
        }
    }
}

static bool stream_choose_frame(struct ktrace_stream *stream)
{
    const uint32_t cpus = KTRACE_CPUS(ktrace_state.cpu_count);

    /* No record may go before its length, which a new probe adds to the codebook. */
    if (KTRACE_SETTINGS && stream->part == KTRACE_STREAM_METADATA &&
        stream->codebook_ids != ktrace_state.codebook->ids) {
        stream->part = KTRACE_STREAM_CODEBOOK;
        stream->turns_owed = 0;
    }
    if (stream->turns_owed == 0) {
        if (stream_choose_description(stream)) {
            return true;
        }
        stream_consider_round(stream, false);
    }
    for (uint32_t i = 0; i < cpus; i++) {
        stream->head.cpu = (uint16_t)(stream->head.cpu + 1U < cpus ? stream->head.cpu + 1 : 0);
        if (stream_choose_records(stream)) {
            stream->turns_owed--;
            return true;
        }
    }
    if (stream_choose_description(stream)) {
        return true;
    }
    stream_consider_round(stream, true);
    return false;
}

/* A right guess is a 0 bit. Otherwise a 1 bit comes before the value. */
static __attribute__((noinline)) void stream_put(struct ktrace_stream *stream, uint32_t value,
                                                 uint32_t guess, uint32_t width)
{
    if (value != guess) {
        stream->bits |= (value << 1 | 1) << stream->bit_count;
        stream->bit_count += (uint8_t)width;
    }
    stream->bit_count++;
}

static void stream_start_bytes(struct ktrace_stream *stream, const void *from, size_t size)
{
    stream->from = from;
    stream->like = NULL;
    stream->done = 0;
    stream->size = (uint16_t)size;
}

/* Flattened, so that the compiler drops the walker's work on times and ids. */
static __attribute__((flatten, noinline)) uint32_t stream_record_size(const uint8_t *start,
                                                                      const uint8_t *end)
{
    const struct ktrace_codebook *const codebook = ktrace_state.codebook;
    struct ktrace_walk walk = {start, end, (const uint8_t *)(codebook + 1), codebook->ids, 0};
    struct ktrace_record record;

    /* A block that is being overwritten makes no sense, and its frame will be spoilt. */
    return (uint32_t)((ktrace_walk_next(&walk, &record) ? walk.at : end) - start);
}

static bool stream_start_record(struct ktrace_stream *stream)
{
    struct ktrace_stream_cursor *const cursor = stream_cursor(stream);
    struct ktrace_guesses *const guesses = &cursor->guesses;
    const uint8_t *const block = (const uint8_t *)&stream_block(stream)->sequence;
    const uint8_t *const start = block + cursor->sent;

    if (cursor->sent >= stream->limit ||
        cursor->sent - (stream->head.place & 0xffff) > STREAM_RECORD_BYTES) {
        return false;
    }
    const uint32_t size = stream_record_size(start, block + stream->limit);
    const uint32_t slot = *start % KTRACE_GUESS_SLOTS;

    stream_put(stream, *start, block[guesses->follower], 8);
    stream_put(stream, size, guesses->sizes[slot], KTRACE_SIZE_BITS);
    stream->from = start;
    stream->time_like = block + guesses->previous;
    stream->like = block + guesses->latest[slot];
    stream->done = 1;
    stream->size = (uint16_t)size;
    ktrace_learn(guesses, slot, cursor->sent, size);
    cursor->sent += size;
    return true;
}

/* Adds at least one bit, or moves on to the next phase. Returns false after the frame's last. */
static bool stream_advance(struct ktrace_stream *stream)
{
    const uint32_t at = stream->done;

    if (at < stream->size) {
        const uint8_t *const like = at < KTRACE_HEADER_SIZE ? stream->time_like : stream->like;

        stream->done++;
        stream_put(stream, stream->from[at], stream->like != NULL ? like[at] : 0, 8);
        return true;
    }
    if (stream->phase == STREAM_HEAD) {
        stream->phase = STREAM_BODY;
        stream_start_bytes(stream, stream->body, stream->body_size);
        return true;
    }
    return stream->head.kind == KTRACE_STREAM_RECORDS && stream_start_record(stream);
}

static void stream_start_check(struct ktrace_stream *stream)
{
    KTRACE_FENCE(__ATOMIC_ACQUIRE); /* [intact] */
    const bool overwritten =
        stream->head.kind == KTRACE_STREAM_RECORDS &&
        KTRACE_LOAD(stream_block(stream)->sequence) != stream_cursor(stream)->sequence;

    /* The inverse tells the host to ignore a frame that the line did not damage. */
    stream->bits = overwritten ? ~stream->check : stream->check;
    stream->bit_count = KTRACE_CHECK_SYMBOLS * KTRACE_SYMBOL_BITS;
    stream->phase = STREAM_CHECK;
}

/* Returns the next byte, or 0 if there is none. */
static uint32_t stream_next_byte(struct ktrace_stream *stream)
{
    if (stream->phase == STREAM_IDLE) {
        if (!stream_choose_frame(stream)) {
            return 0;
        }
        stream->phase = STREAM_HEAD;
        stream->bits = stream->check = 0;
        stream_start_bytes(stream, &stream->head, sizeof(stream->head));
        return KTRACE_STREAM_OPEN;
    }
    while (stream->bit_count < KTRACE_SYMBOL_BITS) {
        if (stream->phase == STREAM_CHECK) {
            stream->phase = STREAM_IDLE;
            stream->head.number++;
            return KTRACE_STREAM_CLOSE;
        }
        if (stream_advance(stream)) {
            continue;
        }
        if (stream->bit_count == 0) {
            stream_start_check(stream);
        } else {
            /* Ones, which are too few for a value. */
            stream->bits |= ~0U << stream->bit_count & 0x7f;
            stream->bit_count = KTRACE_SYMBOL_BITS;
        }
    }
    const uint32_t symbol = stream->bits & 0x7f;

    stream->bits >>= KTRACE_SYMBOL_BITS;
    stream->bit_count = (uint8_t)(stream->bit_count - KTRACE_SYMBOL_BITS);
    stream->check = ktrace_check_symbol(stream->check, symbol);
    return symbol | KTRACE_SYMBOL_MARK;
}

/* A buffer that a setting has replaced starts a new trace, as a reset does. */
static void stream_begin(struct ktrace_stream *stream, const struct ktrace_buffer *buffer)
{
    ktrace_zero(stream, sizeof(*stream));
    stream->serial = buffer->extent.serial;
    stream->round_began = (uint32_t)(ktrace_now() >> 8);
    stream->head.big_endian = __BYTE_ORDER__ == __ORDER_BIG_ENDIAN__;
    for (uint32_t cpu = 0; cpu < KTRACE_CPUS(buffer->cpus); cpu++) {
        stream->cursors[cpu].sequence = ktrace_buffer_ring(buffer, cpu)->tail.sequence;
        stream->cursors[cpu].slot = ktrace_buffer_ring(buffer, cpu)->tail.slot;
    }
}

size_t ktrace_stream_pull(struct ktrace_stream *stream, void *data, size_t size)
{
    const struct ktrace_buffer *const buffer = ktrace_live_buffer(0);
    size_t done = 0;
    uint32_t byte = 0;

    if (buffer != NULL && buffer->extent.serial != stream->serial) {
        stream_begin(stream, buffer);
    }
    while (buffer != NULL && done < size && (byte = stream_next_byte(stream)) != 0) {
        ((uint8_t *)data)[done++] = (uint8_t)byte;
    }
    return done;
}
