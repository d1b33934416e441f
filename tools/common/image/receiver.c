#include "receiver.h"

#include <inttypes.h>
#include <stdlib.h>
#include <sys/param.h>

#include "records.h"
#include "stream_frames.h"

#define CPU_LIMIT 1024U
#define METADATA_LIMIT (16U << 20)
#define WAITING_LIMIT (64U << 20) /* bytes of blocks that may wait for the descriptions */
#define FLUSH_BYTES (1U << 20)
#define BUFFER_ID 1U

/* A copy of a block so far, from its `sequence` on; or, for `is_drops`, two counts. */
struct piece {
    uint16_t cpu;
    bool is_drops;
    bool after_damage;
    struct buffer bytes;
};

struct cpu_stream {
    struct buffer block;
    struct ktrace_guesses guesses;
    uint32_t sequence;
    bool has_news;        /* `block` has grown since it was last queued */
    bool after_damage;    /* frames went missing before `block` began */
    uint64_t damage_seen; /* the boot's count of missing frames at this CPU's last sound one */
    bool announced;       /* the sink has had a chunk of this ring */
    struct ktrace_counts reached;
};

struct boot {
    bool began;
    bool joined_late;
    bool big_endian;
    bool described; /* the sink has had the descriptions */
    uint32_t last_number;
    uint64_t frames;
    uint64_t missing_frames;
    uint64_t missed_events; /* before the host joined */
    bool ends_in_damage;

    struct buffer parts[KTRACE_STREAM_METADATA]; /* the bodies of the kinds before that */
    bool new_codebook;
    struct codebook codebook;
    uint32_t ring_blocks;
    uint32_t metadata_needed;
    struct buffer metadata; /* with a zero for each byte that has not come */
    size_t metadata_given;

    ARRAY(struct cpu_stream) cpus;
    ARRAY(struct piece) waiting;
    size_t waiting_bytes;
};

struct receiver {
    struct receiver_client client;
    struct frame_splitter splitter;
    uint32_t resets;
    bool had_frame;
    struct boot boot;
};

static bool must_swap(const struct boot *boot)
{
    return boot->big_endian != (BYTE_ORDER == BIG_ENDIAN);
}

static void queue(struct boot *boot, struct piece piece, const struct buffer *bytes)
{
    if (boot->waiting_bytes < WAITING_LIMIT) {
        put_bytes(&piece.bytes, bytes->data, bytes->size);
        boot->waiting_bytes += piece.bytes.capacity;
        ARRAY_PUSH(boot->waiting, piece);
    }
}

static void queue_block(struct boot *boot, struct cpu_stream *cpu)
{
    if (cpu->has_news) {
        queue(boot,
              (struct piece){.cpu = (uint16_t)(cpu - boot->cpus.items),
                             .after_damage = cpu->after_damage},
              &cpu->block);
        cpu->has_news = cpu->after_damage = false;
    }
}

static void give(const struct receiver *receiver, enum ktrace_chunk_type type, const void *payload,
                 size_t size)
{
    sink_new_chunk(receiver->client.sink, type, payload, size, receiver->boot.big_endian);
}

static struct ktrace_header header_of(const struct receiver *receiver)
{
    struct ktrace_header header;

    memcpy(&header, receiver->boot.parts[KTRACE_STREAM_HEADER].data, sizeof header);
    swap_fields(&header, must_swap(&receiver->boot) ? "4442118" : "");
    header.boot_id += receiver->resets; /* firmware often gives every boot the same */
    return header;
}

static void give_ring(const struct receiver *receiver, const struct cpu_stream *cpu, uint16_t flags)
{
    const struct boot *const boot = &receiver->boot;
    struct ktrace_ring_info ring = {.buffer = BUFFER_ID,
                                    .cpu = (uint16_t)(cpu - boot->cpus.items),
                                    .flags = flags,
                                    .bytes = (uint64_t)boot->ring_blocks *
                                             header_of(receiver).block_size,
                                    .consumed = ktrace_counts_total(&cpu->reached),
                                    .at = cpu->reached,
                                    .info = {.instance = "main", .flags = KTRACE_BUFFER_ENABLED}};

    if (boot->parts[KTRACE_STREAM_BUFFER].size > 0) {
        memcpy(&ring.info, boot->parts[KTRACE_STREAM_BUFFER].data, sizeof ring.info);
        swap_fields(&ring.info, must_swap(boot) ? "n4444" : "");
    }
    give(receiver, KTRACE_CHUNK_RING, &ring, sizeof ring);
}

static void raise_counts(struct ktrace_counts *counts, const struct ktrace_counts *least)
{
    *counts =
        (struct ktrace_counts){MAX(counts->events, least->events), MAX(counts->full, least->full),
                               MAX(counts->nested, least->nested)};
}

/* Opens the ring so that a reader puts the distance to `start` down to its true cause. */
static void open_ring(struct receiver *receiver, struct cpu_stream *cpu,
                      const struct ktrace_counts *start, bool after_damage)
{
    if (!cpu->announced && receiver->boot.joined_late) {
        cpu->reached = *start;
        receiver->boot.missed_events += ktrace_counts_total(start);
    } else if (!cpu->announced && after_damage) {
        give_ring(receiver, cpu, 0);
        give_ring(receiver, cpu, KTRACE_RING_END);
    }
    cpu->announced = true;
    if (after_damage) {
        raise_counts(&cpu->reached, start);
    }
    give_ring(receiver, cpu, after_damage ? KTRACE_RING_AFTER_DAMAGE : 0);
}

static void give_block(struct receiver *receiver, const struct piece *piece)
{
    struct boot *const boot = &receiver->boot;
    struct cpu_stream *const cpu = &boot->cpus.items[piece->cpu];
    const uint8_t *const records = (const uint8_t *)piece->bytes.data + KTRACE_BLOCK_HEAD;
    struct ktrace_walk walk = {records, records + (piece->bytes.size - KTRACE_BLOCK_HEAD),
                               boot->codebook.lengths, boot->codebook.head.ids, 0};
    struct ktrace_record record;
    struct ktrace_block head;
    struct buffer bytes = {0};
    struct buffer payload = {0};
    struct chunk chunk;

    memcpy((uint8_t *)&head + KTRACE_BLOCK_SKIPPED, piece->bytes.data, KTRACE_BLOCK_HEAD);
    swap_fields(&head.sequence, must_swap(boot) ? "48888" : "");
    struct ktrace_block_info info = {BUFFER_ID, piece->cpu, 0, head.time, head.at};
    while (ktrace_walk_next(&walk, &record)) {
        info.events += ktrace_is_event(&record);
    }
    open_ring(receiver, cpu, &info.at, piece->after_damage);
    const uint64_t repeated = cpu->reached.events - MIN(cpu->reached.events, info.at.events);
    raise_counts(&cpu->reached, &info.at);
    if (repeated < info.events) {
        put_bytes(&payload, &info, sizeof info);
        put_bytes(&payload, records, (size_t)(walk.end - records));
        put_new_chunk(&bytes, KTRACE_CHUNK_BLOCK, payload.data, payload.size, boot->big_endian);
        chunk_in(bytes.data, bytes.size, 0, &chunk);
        info.at = cpu->reached;
        info.events -= (uint16_t)repeated;
        sink_cut_block(receiver->client.sink, &chunk, &boot->codebook, info, (uint32_t)repeated);
        cpu->reached.events += info.events;
    }
    give_ring(receiver, cpu, KTRACE_RING_END);
    buffer_free(&payload);
    buffer_free(&bytes);
}

static void give_drops(struct receiver *receiver, const struct piece *piece)
{
    struct cpu_stream *const cpu = &receiver->boot.cpus.items[piece->cpu];
    const uint8_t *const counts = (const uint8_t *)piece->bytes.data;

    if (cpu->announced) {
        give_ring(receiver, cpu, 0);
        raise_counts(&cpu->reached,
                     &(struct ktrace_counts){0, load_word(counts, receiver->boot.big_endian),
                                             load_word(counts + 8, receiver->boot.big_endian)});
        give_ring(receiver, cpu, KTRACE_RING_END);
    }
}

/* Gives whole lines up to the first hole or, at the `last`, every line that has none. */
static void give_metadata(struct receiver *receiver, bool last)
{
    struct boot *const boot = &receiver->boot;
    struct buffer lines = {0};
    const char *end;

    while (boot->metadata_given < boot->metadata.size &&
           (end = memchr(boot->metadata.data + boot->metadata_given, '\n',
                         boot->metadata.size - boot->metadata_given)) != NULL) {
        const char *const line = boot->metadata.data + boot->metadata_given;
        const size_t size = (size_t)(end + 1 - line);
        const bool whole = memchr(line, '\0', size) == NULL && size <= KTRACE_CHUNK_LIMIT / 2;

        if (!whole && !last) {
            break;
        }
        put_bytes(&lines, line, whole ? size : 0);
        boot->metadata_given += size;
        if (lines.size >= KTRACE_CHUNK_LIMIT / 2) {
            give(receiver, KTRACE_CHUNK_METADATA, lines.data, lines.size);
            lines.size = 0;
        }
    }
    if (lines.size > 0) {
        give(receiver, KTRACE_CHUNK_METADATA, lines.data, lines.size);
    }
    buffer_free(&lines);
}

static void take_codebook(void *context, const struct chunk *chunk)
{
    struct receiver *const receiver = context;

    codebook_take(&receiver->boot.codebook, chunk);
    receiver->client.sink.take(receiver->client.sink.context, chunk);
}

static void give_codebook(struct receiver *receiver)
{
    struct boot *const boot = &receiver->boot;
    const struct buffer *const part = &boot->parts[KTRACE_STREAM_CODEBOOK];
    char *const copy = memcpy(alloc_resized(NULL, part->size, 1), part->data, part->size);

    swap_fields(copy, must_swap(boot) ? "8224" : "");
    sink_new_chunk((struct chunk_sink){take_codebook, receiver}, KTRACE_CHUNK_CODEBOOK, copy,
                   part->size, boot->big_endian);
    free(copy);
    boot->new_codebook = false;
}

static bool has_all_metadata(const struct boot *boot)
{
    return boot->metadata.size >= boot->metadata_needed &&
           (boot->metadata_given >= boot->metadata.size ||
            memchr(boot->metadata.data + boot->metadata_given, '\0',
                   boot->metadata.size - boot->metadata_given) == NULL);
}

static bool can_decode(const struct boot *boot)
{
    return boot->parts[KTRACE_STREAM_HEADER].size > 0 &&
           boot->parts[KTRACE_STREAM_CODEBOOK].size > 0;
}

static void give_pass(struct receiver *receiver, bool last)
{
    struct boot *const boot = &receiver->boot;

    if (!can_decode(boot) || !(last || boot->described || has_all_metadata(boot))) {
        return;
    }
    ARRAY_FOR (cpu, boot->cpus) {
        queue_block(boot, cpu);
    }
    if (boot->waiting.count == 0 && (!last || boot->metadata_given == boot->metadata.size)) {
        return;
    }
    const struct ktrace_header header = header_of(receiver);
    const uint64_t missed = boot->missed_events;
    give(receiver, KTRACE_CHUNK_HEADER, &header, sizeof header);
    give_metadata(receiver, last);
    if (boot->new_codebook) {
        give_codebook(receiver);
    }
    ARRAY_FOR (piece, boot->waiting) {
        (piece->is_drops ? give_drops : give_block)(receiver, piece);
        buffer_free(&piece->bytes);
    }
    boot->waiting.count = boot->waiting_bytes = 0;
    boot->described = true;
    if (boot->missed_events != missed) {
        notes_add(receiver->client.notes, "joined late, and missed the first %" PRIu64 " events",
                  boot->missed_events);
    }
    give(receiver, KTRACE_CHUNK_END, "", 0);
}

void receiver_flush(struct receiver *receiver)
{
    give_pass(receiver, false);
}

static void end_boot(struct receiver *receiver)
{
    struct boot *const boot = &receiver->boot;
    struct notes *const notes = receiver->client.notes;

    if (boot->began && !can_decode(boot)) {
        notes_damage(notes,
                     "%" PRIu64 " frames came, but not those that describe the trace; "
                     "the target repeats them, so listen for longer",
                     boot->frames);
    } else if (boot->began && !has_all_metadata(boot)) {
        notes_damage(
            notes,
            "some names and schemas did not come; the target repeats them, so listen for longer");
    }
    give_pass(receiver, true);
    if (boot->missing_frames > 0) {
        notes_damage(notes, "the line lost or damaged %" PRIu64 " of %" PRIu64 " frames",
                     boot->missing_frames, boot->missing_frames + boot->frames);
    }
    ARRAY_FOR (cpu, boot->cpus) {
        boot->ends_in_damage |= cpu->announced && cpu->damage_seen != boot->missing_frames;
        buffer_free(&cpu->block);
    }
    if (boot->ends_in_damage) {
        notes_damage(
            notes,
            "the stream ends soon after damage, so its last events may be missing uncounted");
    }
    ARRAY_FOR (piece, boot->waiting) {
        buffer_free(&piece->bytes);
    }
    for (size_t i = 0; i < COUNT_OF(boot->parts); i++) {
        buffer_free(&boot->parts[i]);
    }
    buffer_free(&boot->metadata);
    free(boot->waiting.items);
    free(boot->cpus.items);
    *boot = (struct boot){0};
}

static void take_records(struct boot *boot, struct cpu_stream *cpu, struct stream_frame *frame)
{
    const uint32_t offset = frame->head.place & 0xffff;

    if (offset == 0) {
        queue_block(boot, cpu);
        cpu->block.size = 0;
        cpu->guesses = (struct ktrace_guesses){0};
        cpu->sequence = frame->head.place >> 16;
        cpu->after_damage = cpu->damage_seen != boot->missing_frames;
        frame_take_bytes(frame, &cpu->block, KTRACE_BLOCK_HEAD);
    } else if (offset != cpu->block.size || frame->head.place >> 16 != cpu->sequence ||
               boot->missing_frames - cpu->damage_seen >= 256) {
        return; /* it builds on a frame that did not come */
    }
    if (cpu->block.size >= KTRACE_BLOCK_HEAD) {
        cpu->has_news = true;
        if (frame_take_records(frame, &cpu->block, &cpu->guesses)) {
            cpu->damage_seen = boot->missing_frames;
        }
    }
}

static void take_metadata(struct boot *boot, uint32_t offset, const struct buffer *text)
{
    if (offset < METADATA_LIMIT && text->size > 0) {
        put_repeated(&boot->metadata, '\0',
                     MAX(offset + text->size, boot->metadata.size) - boot->metadata.size);
        memcpy(boot->metadata.data + offset, text->data, text->size);
    }
}

static void take_part(struct boot *boot, const struct ktrace_stream_head *head,
                      const struct buffer *body)
{
    static const size_t least[] = {sizeof(struct ktrace_header), sizeof(struct ktrace_buffer_info),
                                   sizeof(struct ktrace_codebook)};
    struct buffer *const part = &boot->parts[head->kind];

    if (body->size < least[head->kind]) {
        return;
    }
    if (head->kind == KTRACE_STREAM_HEADER) {
        boot->metadata_needed = head->place;
    } else if (head->kind == KTRACE_STREAM_BUFFER) {
        boot->ring_blocks = head->place;
    } else {
        boot->new_codebook |=
            part->size != body->size || memcmp(part->data, body->data, body->size) != 0;
    }
    part->size = 0;
    put_bytes(part, body->data, body->size);
}

static void take_body(struct boot *boot, struct stream_frame *frame)
{
    const struct ktrace_stream_head *const head = &frame->head;
    struct buffer body = {0};

    while (boot->cpus.count <= head->cpu) {
        ARRAY_PUSH(boot->cpus, (struct cpu_stream){0});
    }
    struct cpu_stream *const cpu = &boot->cpus.items[head->cpu];
    if (head->kind == KTRACE_STREAM_RECORDS) {
        take_records(boot, cpu, frame);
        return;
    }
    frame_take_bytes(frame, &body, KTRACE_CHUNK_LIMIT);
    if (head->kind < KTRACE_STREAM_METADATA) {
        take_part(boot, head, &body);
    } else if (head->kind == KTRACE_STREAM_METADATA) {
        take_metadata(boot, head->place, &body);
    } else if (head->kind == KTRACE_STREAM_DROPS && body.size >= 16 &&
               cpu->damage_seen == boot->missing_frames) {
        queue_block(boot, cpu);
        queue(boot, (struct piece){.cpu = head->cpu, .is_drops = true}, &body);
    }
    buffer_free(&body);
}

/* If the reset came while the line was down, the frame's number may not show it; its time does. */
static bool is_of_new_boot(const struct boot *boot, struct stream_frame frame)
{
    const struct cpu_stream *const cpu =
        frame.head.cpu < boot->cpus.count ? &boot->cpus.items[frame.head.cpu] : NULL;
    struct buffer head = {0};
    bool goes_back = false;

    if (frame.head.kind == KTRACE_STREAM_RECORDS && (frame.head.place & 0xffff) == 0 &&
        !frame.spoilt && cpu != NULL && cpu->block.size >= KTRACE_BLOCK_HEAD) {
        const size_t events = offsetof(struct ktrace_block, at) - KTRACE_BLOCK_SKIPPED;

        frame_take_bytes(&frame, &head, KTRACE_BLOCK_HEAD);
        goes_back = head.size == KTRACE_BLOCK_HEAD &&
                    load_word((const uint8_t *)head.data + events, boot->big_endian) <
                        load_word((const uint8_t *)cpu->block.data + events, boot->big_endian);
    }
    buffer_free(&head);
    return goes_back || frame.head.number - boot->last_number - 1 > INT32_MAX ||
           frame.head.big_endian != boot->big_endian;
}

static void take_frame(struct receiver *receiver, struct stream_frame *frame)
{
    struct boot *const boot = &receiver->boot;

    if (boot->began && is_of_new_boot(boot, *frame)) {
        boot->ends_in_damage = false; /* the reset cut a frame, as it did all that was not sent */
        end_boot(receiver);
        notes_add(receiver->client.notes,
                  "the target was reset; what it had not yet sent is lost, and a new trace begins");
        receiver->resets++;
        if (receiver->client.end_boot != NULL) {
            receiver->client.end_boot(receiver->client.sink.context);
        }
    }
    if (!boot->began) {
        boot->began = receiver->had_frame = true;
        boot->joined_late = frame->head.number != 0;
        boot->big_endian = frame->head.big_endian;
    } else {
        boot->missing_frames += frame->head.number - boot->last_number - 1;
    }
    boot->last_number = frame->head.number;
    boot->ends_in_damage = false;
    boot->frames++;
    if (!frame->spoilt && frame->head.cpu < CPU_LIMIT) {
        take_body(boot, frame);
    }
    if (boot->described ? boot->waiting_bytes >= FLUSH_BYTES
                        : frame->head.kind == KTRACE_STREAM_HEADER) {
        receiver_flush(receiver);
    }
}

struct receiver *receiver_create(const struct receiver_client *client)
{
    struct receiver *const receiver = alloc_zeroed(1, sizeof *receiver);

    receiver->client = *client;
    return receiver;
}

static void give_text(struct receiver *receiver)
{
    if (receiver->client.take_text != NULL) {
        receiver->client.take_text(receiver->client.sink.context,
                                   buffer_text(&receiver->splitter.text));
    }
    receiver->splitter.text.size = 0;
}

void receiver_add(struct receiver *receiver, const void *bytes, size_t size)
{
    struct stream_frame frame;

    for (size_t i = 0; i < size; i++) {
        const enum stream_piece piece =
            splitter_take(&receiver->splitter, ((const uint8_t *)bytes)[i], &frame);

        if (piece == PIECE_FRAME) {
            take_frame(receiver, &frame);
        } else if (piece == PIECE_DAMAGE) {
            receiver->boot.ends_in_damage = receiver->boot.began;
        } else if (piece == PIECE_TEXT) {
            give_text(receiver);
        }
    }
}

bool receiver_finish(struct receiver *receiver)
{
    const bool had_frame = receiver->had_frame;

    if (receiver->splitter.text.size > 0) {
        give_text(receiver);
    }
    end_boot(receiver);
    splitter_free(&receiver->splitter);
    free(receiver);
    return had_frame;
}
