/*
 * A record of version 1 is a 64-bit header and a payload of whole 64-bit words, all in the target's
 * byte order. From its lowest bit, the header has 12 bits of id, 4 of the payload's words, and the
 * low 48 of the clock, to be read as a signed distance from the block's time. 15 words means that
 * the count is in one more word before the payload.
 *
 * Id 0 is no event. With a payload it is a struct ktrace_thread_record, which may end before
 * `process`, and names the thread whose events follow. With none it is a restart.
 */
#include "version1.h"

#include <sys/param.h>

#include "chunk.h"

#define WORD sizeof(uint64_t)
#define ID_MASK 0xfffU
#define WORDS_SHIFT 12
#define LONG_FORM 15U
#define TIME_SHIFT 16
#define THREAD_ID 0U

static inline bool step(struct ktrace_walk *walk, bool big_endian, struct ktrace_record *record)
{
    size_t words_left = (size_t)(walk->end - walk->at) / WORD;

    if (words_left-- == 0) {
        return false;
    }
    const uint64_t header = load_word(walk->at, big_endian);
    const uint8_t *payload = walk->at + WORD;
    uint64_t words = header >> WORDS_SHIFT & LONG_FORM;
    if (words == LONG_FORM) {
        if (words_left-- == 0) {
            return false;
        }
        words = load_word(payload, big_endian);
        payload += WORD;
    }
    if (words > words_left) {
        return false;
    }
    const int64_t distance = (int64_t)(header - (walk->base << TIME_SHIFT));
    record->id = header & ID_MASK;
    record->time = walk->base + (uint64_t)(distance >> TIME_SHIFT);
    record->payload = payload;
    record->size = (uint32_t)(words * WORD);
    walk->at = payload + record->size;
    return true;
}

static void take_thread(struct ktrace_decoder *decoder, const struct ktrace_record *record)
{
    struct ktrace_thread_record *const thread = &decoder->thread.record;

    memset(thread, 0, sizeof(*thread));
    memcpy(thread, record->payload, MIN(record->size, sizeof(*thread)));
    thread->id = load_word((const uint8_t *)&thread->id, decoder->big_endian);
    thread->process = load_word((const uint8_t *)&thread->process, decoder->big_endian);
    decoder->resumed |= decoder->has_thread;
    decoder->has_thread = decoder->thread_named = true;
}

bool version1_next(struct ktrace_decoder *decoder, struct ktrace_record *record)
{
    while (step(&decoder->walk, decoder->big_endian, record)) {
        if (record->id != THREAD_ID) {
            return true;
        }
        if (record->size == 0) {
            decoder->restarted = record->time;
        } else {
            take_thread(decoder, record);
        }
    }
    return false;
}

size_t version1_cut(struct ktrace_walk *walk, uint32_t events, bool big_endian)
{
    uint8_t *const start = (uint8_t *)walk->at;
    struct ktrace_record record;
    size_t kept = 0;

    for (const uint8_t *at = start; events > 0 && step(walk, big_endian, &record); at = walk->at) {
        events -= record.id != THREAD_ID;
        if (record.id == THREAD_ID && record.size > 0) {
            kept = (size_t)(walk->at - at);
            memmove(start, at, kept);
        }
    }
    memmove(start + kept, walk->at, (size_t)(walk->end - walk->at));
    return kept + (size_t)(walk->end - walk->at);
}

static size_t cut_in_host_order(struct ktrace_walk *walk, uint32_t events)
{
    return version1_cut(walk, events, BYTE_ORDER == BIG_ENDIAN);
}

void version1_prepare_reader(struct ktrace_reader *reader)
{
    if (reader->root->header.version == 1) {
        reader->block_type = VERSION1_CHUNK_BLOCK;
        reader->cut = cut_in_host_order;
    }
}
