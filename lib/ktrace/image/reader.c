/* Produces one chunk per step. A buffer may be freed between steps, so each looks it up again. */
#include "../include/reader.h"

#include "../base/bytes.h"
#include "../format/record.h"
#include "../include/text.h"
#include "../ring/ring.h"

#define READER_METADATA_CHUNK 512U /* small, so that one damaged console line costs little */

enum reader_step {
    READER_DONE,
    READER_HEADER,
    READER_METADATA,
    READER_NEXT_EXTENT,
    READER_RING_BEGIN,
    READER_BLOCKS,
    READER_ROWS,
};

static void *reader_extent_at(const struct ktrace_root *root, const struct ktrace_root_entry *entry)
{
    return (void *)((uintptr_t)root + (uintptr_t)entry->offset);
}

/* The extent with the lowest serial number from `serial` up, among those that the pass covers. */
static struct ktrace_extent *reader_find(const struct ktrace_reader *reader, uint32_t serial)
{
    struct ktrace_extent *found = NULL;

    for (size_t i = 1; i < KTRACE_MAX_EXTENTS; i++) {
        const struct ktrace_root_entry *entry = &reader->root->entries[i];
        if (entry->serial < serial || entry->serial > reader->newest_serial ||
            (found != NULL && entry->serial > found->serial)) {
            continue;
        }
        /* Buffers and histograms both have their instance's name next. */
        struct ktrace_extent *extent = reader_extent_at(reader->root, entry);
        if (reader->instance[0] == '\0' ||
            ktrace_same_text(reader->instance, (const char *)(extent + 1))) {
            found = extent;
        }
    }
    return found;
}

static void *reader_payload(struct ktrace_reader *reader)
{
    return (struct ktrace_chunk *)reader->staged + 1;
}

static void reader_seal(struct ktrace_reader *reader, uint32_t type, const void *payload,
                        size_t size)
{
    struct ktrace_chunk *chunk = (struct ktrace_chunk *)reader->staged;
    const bool staged = payload == reader_payload(reader);

    chunk->magic = KTRACE_CHUNK_MAGIC;
    chunk->type = type;
    chunk->length = (uint32_t)size;
    chunk->check = ktrace_checksum(type, payload, size);
    reader->staged_size = sizeof(*chunk) + (staged ? size : 0);
    reader->text = payload;
    reader->text_size = staged ? 0 : size;
}

static const struct ktrace_metadata *reader_metadata(const struct ktrace_reader *reader)
{
    return reader_extent_at(reader->root, reader->root->entries);
}

static const struct ktrace_codebook *reader_codebook(const struct ktrace_reader *reader)
{
    const struct ktrace_metadata *metadata = reader_metadata(reader);

    return (const struct ktrace_codebook *)((uintptr_t)metadata + metadata->codebook);
}

/*
 * Stages a piece of the metadata that is not yet sent. The codebook follows the last piece, and
 * also precedes the first, since no block can be read without it.
 */
static bool reader_stage_news(struct ktrace_reader *reader)
{
    const struct ktrace_metadata *metadata = reader_metadata(reader);
    const char *text = (const char *)(metadata + 1) + reader->metadata_read;
    const uint32_t left = KTRACE_ACQUIRE(metadata->used) - reader->metadata_read;
    uint32_t size = left < READER_METADATA_CHUNK ? left : READER_METADATA_CHUNK;

    while (size < left && size < KTRACE_CHUNK_LIMIT && text[size - 1] != '\n') {
        size++;
    }
    if (size > 0 && !reader->codebook_due) {
        reader_seal(reader, KTRACE_CHUNK_METADATA, text, size);
        reader->metadata_read += size;
        reader->codebook_due = size == left;
        return true;
    }
    const bool due = reader->codebook_due;
    if (due && metadata->codebook != 0) {
        const struct ktrace_codebook *codebook = reader_codebook(reader);
        reader_seal(reader, KTRACE_CHUNK_CODEBOOK, codebook, sizeof(*codebook) + codebook->ids);
    }
    reader->codebook_due = false;
    return due;
}

static void reader_end_metadata(struct ktrace_reader *reader)
{
    const uint32_t lost_lines = reader_metadata(reader)->lost_lines;

    if (lost_lines > 0) {
        struct ktrace_text line = {reader_payload(reader), 0, 64};
        ktrace_print(&line, "metadata_lost %u\n", (unsigned)lost_lines);
        reader_seal(reader, KTRACE_CHUNK_METADATA, line.data, line.size);
    }
    reader->step = READER_NEXT_EXTENT;
}

static void reader_stage_ring(struct ktrace_reader *reader, const struct ktrace_buffer *buffer,
                              const struct ktrace_counts *at, uint32_t flags)
{
    const struct ktrace_ring *ring = ktrace_buffer_ring(buffer, reader->item);
    struct ktrace_ring_info *info = reader_payload(reader);

    if (reader->root->dead && ring->room == 0) {
        flags |= KTRACE_RING_HALF_WRITTEN;
    }
    info->buffer = reader->serial;
    info->cpu = (uint16_t)reader->item;
    info->flags = (uint16_t)flags;
    info->bytes = (size_t)ring->slots * ring->block_size;
    info->consumed = ktrace_counts_total(&ring->tail.at) - ring->rewound;
    ktrace_copy(&info->at, at, sizeof(info->at));
    ktrace_copy(&info->info, &buffer->info, sizeof(info->info));
#if KTRACE_SETTINGS
    info->info.flags ^= (info->info.flags ^ reader->ring.info.flags) & KTRACE_BUFFER_SNAPSHOT;
#endif
    reader_seal(reader, KTRACE_CHUNK_RING, info, sizeof(*info));
}

static struct ktrace_buffer_ends *reader_ends(struct ktrace_reader *reader)
{
    return &reader->ends[KTRACE_SETTINGS && reader->ends[0].held != 0];
}

#if KTRACE_SETTINGS
/* An instance's two buffers may swap during a pass, so the one that is read first decides for both.
 */
static void reader_note_snapshot(struct ktrace_reader *reader, const struct ktrace_buffer *buffer)
{
    bool snapshot = reader->ring.info.flags & KTRACE_BUFFER_SNAPSHOT;
    size_t own = 0;

    for (size_t i = 0; i < KTRACE_MAX_EXTENTS; i++) {
        const struct ktrace_root_entry *entry = &reader->root->entries[i];
        const struct ktrace_buffer *other =
            (const void *)((uintptr_t)reader->root + (uintptr_t)entry->offset);
        own = entry->serial == reader->serial ? i : own;
        if (entry->serial - 1 < reader->serial - 1 && entry->kind == KTRACE_EXTENT_BUFFER &&
            ktrace_same_text(other->info.instance, buffer->info.instance)) {
            snapshot = !reader->snapshots[i];
        }
    }
    reader->snapshots[own] = snapshot;
    reader->ring.info.flags &= ~(uint32_t)KTRACE_BUFFER_SNAPSHOT;
    reader->ring.info.flags |= snapshot ? KTRACE_BUFFER_SNAPSHOT : 0;
}

static void reader_note_starts(struct ktrace_reader *reader, const struct ktrace_buffer *buffer)
{
    const struct ktrace_ring *first = ktrace_buffer_ring(buffer, 0);

    reader->cpus = buffer->cpus;
    reader->ring.buffer = reader->serial;
    reader->ring.bytes = buffer->cpus > 0 ? (size_t)first->slots * first->block_size : 0;
    ktrace_copy(&reader->ring.info, &buffer->info, sizeof(buffer->info));
    reader_note_snapshot(reader, buffer);
    for (uint32_t cpu = 0; cpu < buffer->cpus; cpu++) {
        ktrace_copy(&reader->starts[cpu], &ktrace_buffer_ring(buffer, cpu)->tail.at,
                    sizeof(reader->starts[cpu]));
    }
}

/* Gives the remaining rings of a freed buffer with no blocks. Returns false after the last. */
static bool reader_stage_freed_ring(struct ktrace_reader *reader)
{
    const bool closing = reader->step == READER_BLOCKS;
    struct ktrace_ring_info *info = reader_payload(reader);

    if ((!closing && reader->step != READER_RING_BEGIN) || reader->item == reader->cpus) {
        return false;
    }
    ktrace_copy(info, &reader->ring, sizeof(*info));
    info->cpu = (uint16_t)reader->item;
    info->flags = closing ? KTRACE_RING_END : 0;
    info->consumed = 0;
    ktrace_copy(&info->at,
                closing ? &reader_ends(reader)->at[reader->item].at : &reader->starts[reader->item],
                sizeof(info->at));
    reader_seal(reader, KTRACE_CHUNK_RING, info, sizeof(*info));
    reader->item += closing;
    reader->step = closing ? READER_RING_BEGIN : READER_BLOCKS;
    return true;
}
#else
static void reader_note_starts(struct ktrace_reader *reader, const struct ktrace_buffer *buffer)
{
    (void)reader;
    (void)buffer;
}

static bool reader_stage_freed_ring(struct ktrace_reader *reader)
{
    (void)reader;
    return false;
}
#endif

/* A rewind or another reader may have freed more already. */
static void reader_release(const struct ktrace_reader *reader,
                           const struct ktrace_buffer_ends *ends)
{
    const struct ktrace_buffer *buffer = (struct ktrace_buffer *)reader_find(reader, ends->held);

    for (uint32_t cpu = 0;
         buffer != NULL && buffer->extent.serial == ends->held && cpu < buffer->cpus; cpu++) {
        struct ktrace_ring *ring = ktrace_buffer_ring(buffer, cpu);
        if (ktrace_counts_total(&ends->at[cpu].at) > ktrace_counts_total(&ring->tail.at)) {
            ktrace_ring_consume(ring, &ends->at[cpu]);
        }
    }
}

static void reader_begin_ring(struct ktrace_reader *reader, const struct ktrace_buffer *buffer)
{
    if (reader->item == buffer->cpus) {
        if (reader->flags & KTRACE_READ_HOLD) {
            reader_ends(reader)->held = reader->serial;
        }
        reader->step = READER_NEXT_EXTENT;
        return;
    }
    struct ktrace_ring *ring = ktrace_buffer_ring(buffer, reader->item);
    struct ktrace_position *end = &reader_ends(reader)->at[reader->item];
    const struct ktrace_counts *start = &reader->cursor.next.at;

    if (reader->flags & KTRACE_READ_CONSUME) {
        KTRACE_STORE(ring->drained, 1);
    }
    ktrace_ring_seek(ring, &reader->cursor, end);
    if ((reader->flags & KTRACE_READ_CONTINUE) &&
        ktrace_counts_total(start) == ktrace_counts_total(&end->at)) {
        reader->item++;
        return;
    }
    reader_stage_ring(reader, buffer, start, 0);
    if ((reader->flags & KTRACE_READ_FREED) && reader->root->dead) {
        ktrace_ring_seek_freed(ring, &reader->cursor, end);
    }
    reader->step = READER_BLOCKS;
}

/* Leaves out the events before the cursor, and stages the rest. */
static void reader_seal_block(struct ktrace_reader *reader, const struct ktrace_ring_piece *piece)
{
    const struct ktrace_codebook *codebook = reader_codebook(reader);
    struct ktrace_block_info *info = reader_payload(reader);
    struct ktrace_walk walk;

    info->buffer = reader->serial;
    info->cpu = (uint16_t)reader->item;
    walk.at = (const uint8_t *)(info + 1);
    walk.end = walk.at + piece->size;
    walk.lengths = (const uint8_t *)(codebook + 1);
    walk.ids = reader_metadata(reader)->codebook != 0 ? codebook->ids : 0;
    walk.base = info->time;
    const size_t size = piece->skipped > 0 ? reader->cut(&walk, piece->skipped) : piece->size;
    info->time = walk.base;
    reader_seal(reader, reader->block_type, info, sizeof(*info) + size);
}

static void reader_stage_block(struct ktrace_reader *reader, const struct ktrace_buffer *buffer)
{
    struct ktrace_ring *ring = ktrace_buffer_ring(buffer, reader->item);
    const struct ktrace_position *end = &reader_ends(reader)->at[reader->item];
    struct ktrace_block_info *info = reader_payload(reader);
    const bool consume =
        (reader->flags & (KTRACE_READ_CONSUME | KTRACE_READ_HOLD)) == KTRACE_READ_CONSUME;

    if (consume && reader->cursor.tail_moves != ring->tail_moves) {
        reader->step = READER_RING_BEGIN; /* a rewind or another consumer took what was next */
        return;
    }
    struct ktrace_ring_piece piece;
    const bool found = ktrace_ring_read(ring, &reader->cursor, end, info, &piece, info + 1);
    if (found) {
        reader_seal_block(reader, &piece);
    } else {
        reader_stage_ring(reader, buffer, &end->at, KTRACE_RING_END);
        reader->item++;
        reader->step = READER_RING_BEGIN;
    }
    if (consume) {
        ktrace_ring_consume(ring, found ? &reader->cursor.next : end);
        reader->cursor.tail_moves = ring->tail_moves;
    }
}

static void reader_begin_table(struct ktrace_reader *reader, const struct ktrace_table *table)
{
    struct ktrace_histogram_info *info = reader_payload(reader);
    const char *text = (const char *)(table + 1);
    size_t size = table->text_size;

    while (size > 0 && text[size - 1] == '\0') {
        size--;
    }
    info->histogram = reader->serial;
    info->row_words = (uint16_t)table->row_words;
    info->paused = (uint16_t)KTRACE_LOAD(table->paused);
    info->dropped = KTRACE_LOAD(table->dropped);
    ktrace_copy(info + 1, text, size);
    reader_seal(reader, KTRACE_CHUNK_HISTOGRAM, info, sizeof(*info) + size);
    reader->step = READER_ROWS;
}

static void reader_stage_rows(struct ktrace_reader *reader, const struct ktrace_table *table)
{
    const size_t row_size = 8 * (size_t)table->row_words;
    const uint8_t *rows = (const uint8_t *)(table + 1) + table->text_size;
    struct ktrace_rows_info *info = reader_payload(reader);
    size_t size = 0;

    info->histogram = reader->serial;
    info->first_row = reader->item;
    while (reader->item < KTRACE_LOAD(table->rows) && reader->item < table->row_capacity &&
           size + row_size <= KTRACE_BLOCK_SIZE) {
        /* The hit count is a row's first word, and is raised only after the key is stored. */
        const uint8_t *row = rows + row_size * reader->item++;
        uint8_t *copy = (uint8_t *)(info + 1) + size;
        ktrace_copy(copy, row, 8);
        KTRACE_FENCE(__ATOMIC_ACQUIRE);
        ktrace_copy(copy + 8, row + 8, row_size - 8);
        size += row_size;
    }
    if (size > 0) {
        reader_seal(reader, KTRACE_CHUNK_ROWS, info, sizeof(*info) + size);
    } else {
        reader->step = READER_NEXT_EXTENT;
    }
}

static void reader_stage_cut_table(struct ktrace_reader *reader)
{
    struct ktrace_rows_info *info = reader_payload(reader);

    info->histogram = reader->serial;
    info->first_row = KTRACE_ROWS_CUT;
    reader_seal(reader, KTRACE_CHUNK_ROWS, info, sizeof(*info));
    reader->step = READER_NEXT_EXTENT;
}

static void reader_next_extent(struct ktrace_reader *reader)
{
    const struct ktrace_extent *extent = reader_find(reader, reader->serial + 1);

    if (extent == NULL) {
        reader_seal(reader, KTRACE_CHUNK_END, reader_payload(reader), 0);
        reader->step = READER_DONE;
        return;
    }
    reader->serial = extent->serial;
    reader->item = 0;
    if (extent->kind == KTRACE_EXTENT_BUFFER) {
        /* All ends are noted together, so that the CPUs' traces stop at nearly one moment. */
        const struct ktrace_buffer *buffer = (const struct ktrace_buffer *)extent;
        for (uint32_t cpu = 0; cpu < buffer->cpus; cpu++) {
            ktrace_ring_end(ktrace_buffer_ring(buffer, cpu), &reader_ends(reader)->at[cpu]);
        }
        reader_note_starts(reader, buffer);
        reader->step = READER_RING_BEGIN;
    } else if (KTRACE_MAX_HISTOGRAMS > 0 && !(reader->flags & KTRACE_READ_NO_HISTOGRAMS)) {
        reader_begin_table(reader, (const struct ktrace_table *)extent);
    }
}

static void reader_step(struct ktrace_reader *reader)
{
    if (reader->step == READER_HEADER) {
        reader_seal(reader, KTRACE_CHUNK_HEADER, &reader->root->header,
                    sizeof(reader->root->header));
        reader->step = READER_METADATA;
        return;
    }
    /* Once a buffer's ends are noted, all that its records need is in the metadata. */
    if ((reader->step == READER_METADATA || reader->step == READER_RING_BEGIN) &&
        reader_stage_news(reader)) {
        return;
    }
    if (reader->step == READER_METADATA) {
        reader_end_metadata(reader);
        return;
    }
    const struct ktrace_extent *extent =
        reader->step == READER_NEXT_EXTENT ? NULL : reader_find(reader, reader->serial);
    if (extent == NULL || extent->serial != reader->serial) {
        if (KTRACE_MAX_HISTOGRAMS > 0 && reader->step == READER_ROWS) {
            reader_stage_cut_table(reader);
        } else if (!reader_stage_freed_ring(reader)) {
            reader->step = READER_NEXT_EXTENT;
            reader_next_extent(reader);
        }
    } else if (reader->step == READER_RING_BEGIN) {
        reader_begin_ring(reader, (const struct ktrace_buffer *)extent);
    } else if (reader->step == READER_BLOCKS) {
        reader_stage_block(reader, (const struct ktrace_buffer *)extent);
    } else if (KTRACE_MAX_HISTOGRAMS > 0) {
        reader_stage_rows(reader, (const struct ktrace_table *)extent);
    }
}

int32_t ktrace_read_begin(struct ktrace_reader *reader, struct ktrace_root *root,
                          const char *instance, uint32_t flags)
{
    struct ktrace_text name = {reader->instance, 0, sizeof(reader->instance)};

    for (size_t i = 0; i < sizeof(reader->ends) / sizeof(reader->ends[0]); i++) {
        if (KTRACE_SETTINGS && flags & KTRACE_READ_RELEASE && reader->root == root &&
            reader->ends[i].held != 0) {
            reader_release(reader, &reader->ends[i]);
        }
        reader->ends[i].held = 0;
    }
    if (flags & KTRACE_READ_HOLD && (!KTRACE_SETTINGS || instance == NULL || *instance == '\0')) {
        return KTRACE_ERR_INVALID_ARGS;
    }
    if (!(flags & KTRACE_READ_CONTINUE) || reader->root != root) {
        reader->metadata_read = 0;
    }
    reader->root = root;
    reader->codebook_due = reader->metadata_read == 0;
    reader->block_type = KTRACE_CHUNK_BLOCK;
    reader->cut = ktrace_cut_records;
    /* A stream's first pass lists every ring, even the empty ones. */
    reader->flags = reader->metadata_read > 0 ? flags : flags & ~(uint32_t)KTRACE_READ_CONTINUE;
    reader->step = READER_DONE;
    reader->serial = 0;
    reader->staged_size = reader->text_size = reader->sent = 0;
    /* Extents made later are left out, so that the pass ends. */
    reader->newest_serial = 0;
    for (size_t i = 0; i < KTRACE_MAX_EXTENTS; i++) {
        if (root->entries[i].serial > reader->newest_serial) {
            reader->newest_serial = root->entries[i].serial;
        }
    }
    ktrace_print(&name, "%s", instance != NULL ? instance : "");
    /* `main` exists even when it has no buffer. */
    if (!ktrace_text_fits(&name) ||
        (name.size > 0 && !ktrace_same_text(name.data, "main") && reader_find(reader, 1) == NULL)) {
        return KTRACE_ERR_NOT_FOUND;
    }
    reader->step = READER_HEADER;
    return KTRACE_OK;
}

size_t ktrace_read(struct ktrace_reader *reader, void *data, size_t size)
{
    size_t done = 0;

    while (done < size) {
        const uint8_t *from = (const uint8_t *)reader->staged + reader->sent;
        size_t left = reader->staged_size - reader->sent;
        if (reader->sent >= reader->staged_size) {
            left = reader->staged_size + reader->text_size - reader->sent;
            from = left > 0 ? reader->text + (reader->sent - reader->staged_size) : NULL;
        }
        if (left > 0) {
            const size_t take = left < size - done ? left : size - done;
            ktrace_copy((uint8_t *)data + done, from, take);
            reader->sent += take;
            done += take;
        } else if (reader->step != READER_DONE) {
            reader->staged_size = reader->text_size = reader->sent = 0;
            reader_step(reader);
        } else {
            break;
        }
    }
    return done;
}
