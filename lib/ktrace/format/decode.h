/* Turns a block's records into events as their schemas describe them, each with its thread. */
#ifndef KTRACE_DECODE_H
#define KTRACE_DECODE_H

#include "record.h"

struct ktrace_decoder {
    struct ktrace_walk walk;
    const struct ktrace_codebook *codebook; /* in this machine's byte order */
    bool big_endian;                        /* the target is */
    bool has_thread;
    bool switching; /* the last event was a switch to `next` */
    /* The caller clears these three. */
    bool thread_named;  /* `thread` was stored anew */
    bool resumed;       /* and not only because a block began */
    uint64_t restarted; /* when tracing came back on, or 0 */
    struct ktrace_thread thread;
    struct ktrace_thread next;
    const uint8_t *start;
    /* For each handle, where the length of its description is, or 0. */
    uint16_t threads[KTRACE_HANDLE_LIMIT];
    uint16_t constants[KTRACE_HANDLE_LIMIT];
    struct ktrace_thread_fields expanded[2]; /* the payload of a short record */
};

/* Begins a block. The caller zeroed the decoder once, and has set its first three members. */
KTRACE_PRIVATE void ktrace_decode_block(struct ktrace_decoder *decoder);

/* Takes a record that is not a plain event. Returns 1 if it is an event, 0 if not, -1 if bad. */
KTRACE_PRIVATE int32_t ktrace_decode_code(struct ktrace_decoder *decoder,
                                          struct ktrace_record *record);
KTRACE_PRIVATE void ktrace_finish_switch(struct ktrace_decoder *decoder);

/* Gives the next event. False at the end, and at a bad record. */
static inline bool ktrace_decode_next(struct ktrace_decoder *decoder, struct ktrace_record *record)
{
    int32_t outcome = 0;

    if (decoder->switching) {
        ktrace_finish_switch(decoder);
    }
    while (outcome == 0 && ktrace_walk_next(&decoder->walk, record)) {
        outcome = record->id < KTRACE_ID_LIMIT ? 1 : ktrace_decode_code(decoder, record);
    }
    return outcome > 0;
}

/* The function whose address has these low bits. */
static inline uint64_t ktrace_decode_function(const struct ktrace_codebook *codebook, uint32_t low)
{
    return codebook->text + (low - codebook->text) % KTRACE_TEXT_SPAN;
}

/* Gives the thread that a handle stands for. False if the block has not described it. */
KTRACE_PRIVATE bool ktrace_decode_thread(const struct ktrace_decoder *decoder, uint32_t handle,
                                         struct ktrace_thread *thread);

/* Stores a thread's name, id and priority at the start of a payload of this machine. */
static inline void ktrace_lead_with_thread(void *payload, const struct ktrace_thread *thread)
{
    struct __attribute__((may_alias)) lead {
        uint64_t name[2];
        uint64_t id;
        int32_t priority;
    } *const lead = payload;

    lead->name[0] = thread->record.name.words[0];
    lead->name[1] = thread->record.name.words[1];
    lead->id = thread->record.id;
    lead->priority = thread->priority;
}

/* The same with a state after them, and in either byte order. */
KTRACE_PRIVATE void ktrace_thread_to_fields(const struct ktrace_thread *thread, uint32_t state,
                                            bool big_endian, struct ktrace_thread_fields *fields);

/*
 * Reads the constant string at *at in an event's payload, which ends at `end`, and steps over it.
 * Returns its text, or NULL if it is bad.
 */
KTRACE_PRIVATE const char *ktrace_decode_constant(const struct ktrace_decoder *decoder,
                                                  const uint8_t **at, const uint8_t *end);

#endif
