#include "encode.h"

uint8_t *ktrace_encode_bytes(uint8_t *to, const uint8_t *end, const void *data, size_t size)
{
    if (size >= (size_t)(end - to)) {
        return to + (end - to);
    }
    for (size_t i = 0; i < size; i++) {
        ((volatile uint8_t *)to)[i] = ((const uint8_t *)data)[i];
    }
    return to + size;
}

uint8_t *ktrace_encode_number(uint8_t *to, const uint8_t *end, uint32_t value, size_t size)
{
    if (size >= (size_t)(end - to)) {
        return to + (end - to);
    }
    for (const uint8_t *const last = to + size; to != last; value >>= 8) {
        *(volatile uint8_t *)to++ = (uint8_t)value;
    }
    return to;
}

uint8_t *ktrace_encode_string(uint8_t *to, const uint8_t *end, const char *text, size_t room)
{
    const uint8_t *const last = room <= (size_t)(end - to) ? to + room - 1 : end;

    for (text = text != NULL ? text : "(null)"; *text != '\0' && to != last; text++) {
        *(volatile uint8_t *)to++ = (uint8_t)*text;
    }
    if (*text != '\0' && to != end) {
        ktrace_encode_number(to - 3, end, 0x2e2e2e, 3);
    }
    return ktrace_encode_byte(to, end, 0);
}

uint8_t *ktrace_encode_part(uint8_t *to, const uint8_t *end, const struct ktrace_part *part,
                            size_t room)
{
    if (part->kind >= KTRACE_PART_BYTES) {
        const size_t most = part->data == NULL              ? 0
                            : part->kind == KTRACE_PART_RAW ? room
                                                            : room - 2;
        const size_t size = part->size < most ? part->size : most;
        if (part->kind == KTRACE_PART_BYTES) {
            const uint32_t cut = size < part->size ? KTRACE_BYTES_CUT : 0;
            to = ktrace_encode_number(to, end, (uint32_t)size | cut, 2);
        }
        return ktrace_encode_bytes(to, end, part->data, size);
    }
    if (part->kind != KTRACE_PART_STRING) {
        to = ktrace_encode_byte(to, end, part->handle);
        if (part->handle != KTRACE_NO_HANDLE) {
            return to;
        }
        room--;
    }
    return ktrace_encode_string(to, end, part->data, room);
}

uint8_t *ktrace_encode_time(uint8_t *to, const uint8_t *end, enum ktrace_code code, uint64_t time)
{
    to = ktrace_encode_number(ktrace_encode_byte(to, end, code), end, (uint32_t)time, 4);
    return ktrace_encode_number(to, end, (uint32_t)(time >> 32), 4);
}

uint8_t *ktrace_encode_length(uint8_t *to, const uint8_t *end, uint8_t *place)
{
    const size_t length = (size_t)(to - place) - 1;

    if (to == end) {
        return to;
    }
    if (length < KTRACE_VARIABLE) {
        *place = (uint8_t)length;
        return to;
    }
    if (end - to <= 2) {
        return to + (end - to);
    }
    for (size_t i = length; i > 0; i--) {
        ((volatile uint8_t *)place)[i + 2] = place[i];
    }
    ktrace_encode_number(place, end, (uint32_t)length << 8 | KTRACE_VARIABLE, 3);
    return to + 2;
}

/* Seven bits to a byte, lowest first. The top bit says that more follow. */
static inline uint8_t *encode_short_number(uint8_t *to, uint64_t number)
{
    for (; number >= 0x80; number >>= 7) {
        *(volatile uint8_t *)to++ = (uint8_t)(number | 0x80);
    }
    *(volatile uint8_t *)to = (uint8_t)number;
    return to + 1;
}

static inline uint8_t *encode_name(uint8_t *to, const union ktrace_name *name)
{
    size_t size = 0;

#if !defined(__OPTIMIZE_SIZE__) && (defined(__clang__) || __GNUC__ >= 8)
#pragma GCC unroll 15
#endif
    for (; size < sizeof(*name) - 1; size++) {
        const char character = name->text[size];
        if (character == '\0') {
            break;
        }
        ((volatile uint8_t *)to)[size] = (uint8_t)character;
    }
    ((volatile uint8_t *)to)[size] = 0;
    return to + size + 1;
}

uint8_t *ktrace_encode_thread(uint8_t *to, uint32_t handle, const struct ktrace_thread *thread)
{
    const struct ktrace_thread_record *record = &thread->record;
    volatile uint8_t *const start = to;

    start[0] = KTRACE_CODE_THREAD;
    start[2] = (uint8_t)handle;
    to = encode_short_number(to + 3, record->id);
    to = encode_name(encode_short_number(to, (uint32_t)thread->priority), &record->name);
    if (record->process != 0) {
        to = encode_short_number(to, record->process ^ record->id);
        if (!ktrace_same_name(&record->name, &record->process_name)) {
            to = encode_name(to, &record->process_name);
        }
    }
    start[1] = (uint8_t)(to - start - 2);
    return to;
}

uint8_t *ktrace_encode_constant(uint8_t *to, const uint8_t *end, uint32_t handle, const char *text)
{
    uint8_t *const start = to;

    to = ktrace_encode_number(to, end, handle << 16 | KTRACE_CODE_CONSTANT, 3);
    return ktrace_encode_length(ktrace_encode_string(to, end, text, KTRACE_MAX_PAYLOAD), end,
                                start + 1);
}
