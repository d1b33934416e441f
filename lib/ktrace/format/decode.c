#include "decode.h"

#include "../base/bytes.h"

void ktrace_decode_block(struct ktrace_decoder *decoder)
{
    decoder->start = decoder->walk.at;
    decoder->has_thread = false;
    ktrace_zero(decoder->threads, sizeof(decoder->threads));
    ktrace_zero(decoder->constants, sizeof(decoder->constants));
}

/* The two below return NULL, also if given it, when the record ends too soon. */
static const uint8_t *decode_number(const uint8_t *at, const uint8_t *end, uint64_t *number)
{
    const uint8_t *last = at;

    while (last != NULL && last != end && *last >= 0x80) {
        last++;
    }
    if (last == NULL || last == end) {
        return NULL;
    }
    *number = 0;
    for (size_t i = (size_t)(last - at) + 1; i > 0; i--) {
        *number = *number << 7 | (at[i - 1] & 0x7fU);
    }
    return last + 1;
}

static const uint8_t *decode_name(const uint8_t *at, const uint8_t *end, union ktrace_name *name)
{
    name->words[0] = name->words[1] = 0;
    for (size_t i = 0; at != NULL && at != end && i < sizeof(name->text); i++) {
        if ((name->text[i] = (char)*at++) == '\0') {
            return at;
        }
    }
    return NULL;
}

/* The description that `places` has for a handle, after that handle; or NULL. */
static const uint8_t *decode_find(const struct ktrace_decoder *decoder, const uint16_t *places,
                                  uint32_t handle, const uint8_t **end)
{
    uint32_t size = 0;

    if (handle >= KTRACE_HANDLE_LIMIT || places[handle] == 0) {
        return NULL;
    }
    const uint8_t *at =
        ktrace_own_length(decoder->start + places[handle], decoder->walk.end, &size);
    *end = at + size;
    return at + 1;
}

bool ktrace_decode_thread(const struct ktrace_decoder *decoder, uint32_t handle,
                          struct ktrace_thread *thread)
{
    struct ktrace_thread_record *record = &thread->record;
    const uint8_t *end = NULL;
    const uint8_t *at = decode_find(decoder, decoder->threads, handle, &end);
    uint64_t priority = 0;

    at = decode_number(decode_number(at, end, &record->id), end, &priority);
    at = decode_name(at, end, &record->name);
    thread->priority = (int32_t)priority;
    thread->key = thread->handle = 0;
    ktrace_zero(&record->process, sizeof(record->process) + sizeof(record->process_name));
    if (at != NULL && at != end) {
        at = decode_number(at, end, &record->process);
        record->process ^= record->id;
        record->process_name.words[0] = record->name.words[0];
        record->process_name.words[1] = record->name.words[1];
        at = at != end ? decode_name(at, end, &record->process_name) : at;
    }
    return at != NULL;
}

const char *ktrace_decode_constant(const struct ktrace_decoder *decoder, const uint8_t **at,
                                   const uint8_t *end)
{
    if (*at == end) {
        return NULL;
    }
    const uint32_t handle = *(*at)++;
    const uint8_t *const text =
        handle == KTRACE_NO_HANDLE ? *at : decode_find(decoder, decoder->constants, handle, &end);

    for (const uint8_t *last = text; last != NULL && last != end; last++) {
        if (*last == '\0') {
            *at = handle == KTRACE_NO_HANDLE ? last + 1 : *at;
            return (const char *)text;
        }
    }
    return NULL;
}

static void decode_store(void *to, uint64_t value, size_t size, bool big_endian)
{
    for (size_t i = 0; i < size; i++, value >>= 8) {
        ((uint8_t *)to)[big_endian ? size - 1 - i : i] = (uint8_t)value;
    }
}

void ktrace_thread_to_fields(const struct ktrace_thread *thread, uint32_t state, bool big_endian,
                             struct ktrace_thread_fields *fields)
{
    fields->name.words[0] = thread->record.name.words[0];
    fields->name.words[1] = thread->record.name.words[1];
    fields->id = thread->record.id;
    fields->priority = thread->priority;
    fields->state = state;
    if (big_endian != (__BYTE_ORDER__ == __ORDER_BIG_ENDIAN__)) {
        decode_store(&fields->id, thread->record.id, 8, big_endian);
        decode_store(&fields->priority, (uint32_t)thread->priority, 4, big_endian);
        decode_store(&fields->state, state, 4, big_endian);
    }
}

void ktrace_finish_switch(struct ktrace_decoder *decoder)
{
    ktrace_copy(&decoder->thread, &decoder->next, sizeof(decoder->thread));
    decoder->switching = false;
    decoder->thread_named = decoder->resumed = true;
}

static int32_t decode_switch(struct ktrace_decoder *decoder, struct ktrace_record *record)
{
    const uint32_t stored = ktrace_load_16(record->payload);

    if (!decoder->has_thread ||
        !ktrace_decode_thread(decoder, stored % KTRACE_HANDLE_LIMIT, &decoder->next)) {
        return -1;
    }
    ktrace_thread_to_fields(&decoder->thread, stored / KTRACE_HANDLE_LIMIT, decoder->big_endian,
                            &decoder->expanded[0]);
    ktrace_thread_to_fields(&decoder->next, 0, decoder->big_endian, &decoder->expanded[1]);
    decoder->switching = true;
    record->id = decoder->codebook->switch_event % KTRACE_ID_LIMIT;
    record->payload = (const uint8_t *)decoder->expanded;
    record->size = KTRACE_SWITCH_SIZE;
    return 1;
}

static int32_t decode_call(struct ktrace_decoder *decoder, struct ktrace_record *record,
                           uint32_t id)
{
    const uint32_t stored = ktrace_load_32(record->payload);
    const uint64_t function = ktrace_decode_function(decoder->codebook, stored >> 8);

    if (decoder->big_endian || __BYTE_ORDER__ == __ORDER_BIG_ENDIAN__) {
        decode_store(decoder->expanded, function, 6, decoder->big_endian);
        decode_store((uint8_t *)decoder->expanded + 6, stored & 0xff, 2, decoder->big_endian);
    } else {
        decoder->expanded->name.words[0] = function << 16 >> 16 | (uint64_t)(stored & 0xff) << 48;
    }
    record->id = id;
    record->payload = (const uint8_t *)decoder->expanded;
    record->size = 8;
    return 1;
}

int32_t ktrace_decode_code(struct ktrace_decoder *decoder, struct ktrace_record *record)
{
    const uint32_t code = record->id - KTRACE_ID_LIMIT;

    if (code == KTRACE_CODE_SWITCH) {
        return decode_switch(decoder, record);
    }
    if (code > KTRACE_CODE_SWITCH) {
        return decode_call(decoder, record,
                           code == KTRACE_CODE_CALL ? KTRACE_ID_ENTRY : KTRACE_ID_EXIT);
    }
    if (code == KTRACE_CODE_RUNNING) {
        decoder->resumed = decoder->resumed || decoder->has_thread;
        decoder->has_thread = decoder->thread_named = true;
        return ktrace_decode_thread(decoder, record->payload[0], &decoder->thread) ? 0 : -1;
    }
    if (code == KTRACE_CODE_RESTART) {
        decoder->restarted = record->time;
    } else if (code != KTRACE_CODE_TIME) {
        uint16_t *places = code == KTRACE_CODE_THREAD ? decoder->threads : decoder->constants;
        places[record->payload[0] % KTRACE_HANDLE_LIMIT] =
            (uint16_t)(record->start + 1 - decoder->start);
    }
    return 0;
}
