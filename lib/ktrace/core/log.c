/* KTRACE_LOG(): the format by its handle, the arguments as they are, and then their strings. */
#include "../base/conversion.h"
#include "../format/encode.h"
#include "dispatch.h"

/* The room that one string leaves to others. */
#define LOG_LATER_STRINGS (9 * KTRACE_LEAST_STRING)

union log_argument {
    uint32_t halves[2];
    const char *string;
    int32_t number;
};

/* Takes the next argument of `size` bytes. Past the last, it gives zeros. */
static void log_take(const struct ktrace_part *stored, size_t *at, size_t size,
                     union log_argument *argument)
{
    typedef uint32_t __attribute__((may_alias)) half;

    for (size_t i = 0; 4 * i < size; i++, *at += 4) {
        argument->halves[i] = *at < stored->size ? ((const half *)stored->data)[*at / 4] : 0;
    }
}

static uint8_t *log_put_string(uint8_t *to, const uint8_t *end, const char *string,
                               int32_t precision, size_t room)
{
    size_t size = 0;

    if (string == NULL || precision < 0 || (size_t)precision >= room) {
        return ktrace_encode_string(to, end, string, room);
    }
    /* With a precision, it need not end in a zero. */
    while (size < (size_t)precision && ((const volatile char *)string)[size] != '\0') {
        size++;
    }
    return ktrace_encode_byte(ktrace_encode_bytes(to, end, string, size), end, 0);
}

static uint8_t *log_append_strings(uint8_t *to, const uint8_t *end, const struct ktrace_hit *hit,
                                   size_t room)
{
    const uint8_t *const start = to;
    struct ktrace_conversion conversion;
    union log_argument argument;
    size_t at = 0;

    argument.string = NULL; /* an initializer may become a call of memset */
    for (const char *format = hit->parts[0].data; *format != '\0';) {
        if (*format++ != '%') {
            continue;
        }
        format = ktrace_read_conversion(format, sizeof(uintptr_t), &conversion);
        if (conversion.letter == 0) {
            break;
        }
        at += conversion.width == KTRACE_FROM_ARGUMENT ? 4 : 0;
        if (conversion.precision == KTRACE_FROM_ARGUMENT) {
            log_take(&hit->parts[1], &at, 4, &argument);
            conversion.precision = argument.number;
        }
        log_take(&hit->parts[1], &at, conversion.size, &argument);
        if (conversion.letter == 's') {
            const size_t taken = (size_t)(to - start) + LOG_LATER_STRINGS;
            to = log_put_string(to, end, argument.string, conversion.precision,
                                KTRACE_LEAST_STRING + (room > taken ? room - taken : 0));
        }
    }
    return to;
}

static __attribute__((noinline)) void
log_emit(const char *format, const uint64_t *arguments, uint32_t size, uintptr_t saved,
         uint8_t *(*append)(uint8_t *, const uint8_t *, const struct ktrace_hit *, size_t))
{
    const uint32_t id = ktrace_state.library_events[KTRACE_WRITES_LOG];
    struct ktrace_part parts[2];
    struct ktrace_hit hit;

    ktrace_add_part(ktrace_add_part(parts, KTRACE_PART_CONSTANT, format, 0), KTRACE_PART_RAW,
                    arguments, size);
    ktrace_hit_init(&hit, ktrace_this_cpu(), id, arguments, 0);
    hit.parts = parts;
    hit.part_count = 2;
    hit.append = append;
    ktrace_emit(&hit, ktrace_has_rules(id), saved);
    ktrace_port_restore_interrupts(saved);
}

void ktrace_log_strings(const char *format, const uint64_t *arguments, uint32_t size)
{
    log_emit(format, arguments, size, ktrace_port_mask_interrupts(), log_append_strings);
}

/* Writes all but the arguments, if that is simple. It leaves room for `most` bytes of them. */
KTRACE_INLINE struct ktrace_ring *log_begin(struct ktrace_reservation *room, const char *format,
                                            uint32_t most)
{
    struct ktrace_ring *ring = KTRACE_LOAD(ktrace_this_cpu()->routes[KTRACE_WRITES_LOG]);

    if (!KTRACE_IS_RING(ring) ||
        !ktrace_reserve(room, ring, ktrace_state.library_events[KTRACE_WRITES_LOG], 2 + most)) {
        return NULL;
    }
    uint8_t *to = room->payload + 1;
    if (!ktrace_put_constant(&to, ring, format)) {
        ktrace_give_up(room, ring);
        return NULL;
    }
    return ring;
}

void ktrace_log(const char *format, const uint64_t *arguments, uint32_t size)
{
    const uintptr_t saved = ktrace_port_mask_interrupts();
    struct ktrace_reservation room;
    struct ktrace_ring *const ring = log_begin(&room, format, size);

    if (ring == NULL) {
        log_emit(format, arguments, size, saved, NULL);
        return;
    }
    *room.payload = (uint8_t)(1 + size);
    ktrace_copy_words(room.payload + 2, arguments, size);
    ktrace_publish(&room, ring);
    ktrace_port_restore_interrupts(saved);
}

static __attribute__((noinline)) void log_emit_word(const char *format, uint64_t arguments,
                                                    uint32_t size, uintptr_t saved)
{
    log_emit(format, &arguments, size, saved, NULL);
}

void ktrace_log_word(const char *format, uint64_t arguments, uint32_t size)
{
    const uintptr_t saved = ktrace_port_mask_interrupts();
    struct ktrace_reservation room;
    struct ktrace_ring *const ring = log_begin(&room, format, sizeof(arguments));

    if (ring == NULL) {
        log_emit_word(format, arguments, size, saved);
        return;
    }
    ktrace_at(room.payload + 2)->wide = arguments;
    ktrace_publish_to(&room, ring, room.payload + 2 + size);
    ktrace_port_restore_interrupts(saved);
}
