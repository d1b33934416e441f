#include "expand.h"

#include "log_format.h"

/* The rest of a payload. */
struct stored {
    const uint8_t *at;
    const uint8_t *end;
};

static bool copy_stored(struct buffer *out, struct stored *stored, size_t size)
{
    const size_t there = MIN(size, (size_t)(stored->end - stored->at));

    put_bytes(out, stored->at, there);
    stored->at += there;
    return there == size;
}

static bool expand_lead(struct buffer *out, struct stored *stored, const struct trace_event *event,
                        const struct ktrace_decoder *decoder)
{
    struct ktrace_thread_fields fields;
    struct ktrace_thread thread;

    if (event->schema->lead == LEAD_FUNCTION) {
        if (stored->end - stored->at < KTRACE_FUNCTION_SIZE) {
            return false;
        }
        const uint64_t address = ktrace_decode_function(
            decoder->codebook, (uint32_t)load_integer(stored->at, KTRACE_FUNCTION_SIZE, false));
        stored->at += KTRACE_FUNCTION_SIZE;
        const uint64_t word = event->big_endian ? htobe64(address) : htole64(address);
        put_bytes(out, &word, sizeof(word));
    } else if (event->schema->lead == LEAD_THREAD) {
        if (stored->at == stored->end || !ktrace_decode_thread(decoder, *stored->at++, &thread)) {
            return false;
        }
        ktrace_thread_to_fields(&thread, 0, event->big_endian, &fields);
        put_bytes(out, &fields, KTRACE_THREAD_FIELDS_SIZE);
    }
    return true;
}

static bool expand_bytes(struct buffer *out, struct stored *stored)
{
    if (stored->end - stored->at < 2) {
        return false;
    }
    const uint32_t length = ktrace_load_16(stored->at);
    uint32_t left = length & ~KTRACE_BYTES_CUT;
    for (stored->at += 2; left > 0 && stored->at != stored->end; left--, stored->at++) {
        put_char(out, "0123456789abcdef"[*stored->at >> 4]);
        put_char(out, "0123456789abcdef"[*stored->at & 15]);
    }
    put_text(out, (length & KTRACE_BYTES_CUT) != 0 ? "..." : "");
    return left == 0;
}

static bool expand_string(struct buffer *out, struct stored *stored, enum stored_form form,
                          const struct trace_event *event, const struct ktrace_decoder *decoder)
{
    if (form == STORED_BYTES) {
        return expand_bytes(out, stored);
    }
    if (form == STORED_PLAIN) {
        copy_stored(out, stored,
                    strnlen((const char *)stored->at, (size_t)(stored->end - stored->at)));
        stored->at += stored->at != stored->end;
        return true;
    }
    const char *const text = ktrace_decode_constant(decoder, &stored->at, stored->end);
    if (text != NULL && form == STORED_FORMAT) {
        const struct log_arguments arguments = {stored->at, stored->end, event->big_endian,
                                                event->trace->header.word_bytes == 4 ? 4 : 8};
        put_log_message(out, text, arguments);
    } else if (text != NULL) {
        put_text(out, text);
    }
    return text != NULL;
}

bool expand_payload(struct buffer *out, const struct trace_event *event,
                    const struct ktrace_decoder *decoder)
{
    const struct schema *const schema = event->schema;
    struct stored stored = {event->payload, event->payload + event->size};

    if (schema->ready_size != SIZE_MAX) {
        return copy_stored(out, &stored, event->size);
    }
    bool sound = expand_lead(out, &stored, event, decoder) && out->size <= schema->fixed_size &&
                 copy_stored(out, &stored, schema->fixed_size - out->size);
    ARRAY_FOR (field, schema->fields) {
        if (sound && field->type == FIELD_STRING) {
            sound = expand_string(out, &stored, field->stored, event, decoder);
            put_char(out, '\0');
        }
    }
    return sound;
}
