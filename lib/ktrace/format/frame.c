#include "../include/frame.h"

#include "../base/bytes.h"
#include "../include/format.h"

enum frame_offset {
    FRAME_VERSION = 2,
    FRAME_TYPE = 3,
    FRAME_CHANNEL = 4,
    FRAME_TAG = 6,
    FRAME_ARGUMENT = 8,
    FRAME_LENGTH = 12,
    FRAME_PAYLOAD_CHECK = 16,
    FRAME_HEADER_CHECK = 20,
};

static void frame_put(uint8_t *at, uint32_t value, size_t size)
{
    for (size_t i = 0; i < size; i++, value >>= 8) {
        at[i] = (uint8_t)value;
    }
}

static uint32_t frame_get(const uint8_t *at, size_t size)
{
    uint32_t value = 0;
    while (size > 0) {
        value = value << 8 | at[--size];
    }
    return value;
}

void ktrace_frame_encode(const struct ktrace_frame *frame, uint8_t *header)
{
    header[0] = 'K';
    header[1] = 'L';
    header[FRAME_VERSION] = frame->version;
    header[FRAME_TYPE] = frame->type;
    frame_put(header + FRAME_CHANNEL, frame->channel, 2);
    frame_put(header + FRAME_TAG, frame->tag, 2);
    frame_put(header + FRAME_ARGUMENT, (uint32_t)frame->argument, 4);
    frame_put(header + FRAME_LENGTH, frame->length, 4);
    const uint8_t *payload = frame->length > 0 ? frame->payload : header;
    frame_put(header + FRAME_PAYLOAD_CHECK, ktrace_checksum(0, payload, frame->length), 4);
    frame_put(header + FRAME_HEADER_CHECK, ktrace_checksum(0, header, FRAME_HEADER_CHECK), 4);
}

static bool frame_header_valid(const uint8_t *header)
{
    return header[0] == 'K' && header[1] == 'L' &&
           frame_get(header + FRAME_HEADER_CHECK, 4) ==
               ktrace_checksum(0, header, FRAME_HEADER_CHECK);
}

/* Slides along the stream one byte at a time until it holds a valid header. */
static bool frame_find_header(struct ktrace_frame_parser *parser, const uint8_t **data,
                              size_t *size)
{
    while (*size > 0 && parser->have < KTRACE_FRAME_HEADER_SIZE) {
        parser->header[parser->have++] = *(*data)++;
        (*size)--;
        if (parser->have == KTRACE_FRAME_HEADER_SIZE && !frame_header_valid(parser->header)) {
            parser->have--;
            parser->skipped++;
            ktrace_copy(parser->header, parser->header + 1, parser->have);
        }
    }
    return parser->have >= KTRACE_FRAME_HEADER_SIZE;
}

bool ktrace_frame_parse(struct ktrace_frame_parser *parser, const uint8_t **data, size_t *size,
                        struct ktrace_frame *frame)
{
    const uint8_t *header = parser->header;

    while (frame_find_header(parser, data, size)) {
        const uint32_t length = frame_get(header + FRAME_LENGTH, 4);
        /* An oversized frame is reported at once, and its payload is then skipped as noise. */
        const bool fits = length <= parser->capacity;
        if (fits) {
            const size_t held = parser->have - KTRACE_FRAME_HEADER_SIZE;
            const size_t take = length - held < *size ? length - held : *size;
            ktrace_copy(parser->buffer + held, *data, take);
            *data += take;
            *size -= take;
            parser->have += take;
            if (held + take < length) {
                return false;
            }
        }
        parser->have = 0;
        if (fits && frame_get(header + FRAME_PAYLOAD_CHECK, 4) !=
                        ktrace_checksum(0, parser->buffer, length)) {
            parser->skipped += KTRACE_FRAME_HEADER_SIZE + length;
            continue;
        }
        frame->version = header[FRAME_VERSION];
        frame->type = header[FRAME_TYPE];
        frame->channel = (uint16_t)frame_get(header + FRAME_CHANNEL, 2);
        frame->tag = (uint16_t)frame_get(header + FRAME_TAG, 2);
        frame->argument = (int32_t)frame_get(header + FRAME_ARGUMENT, 4);
        frame->length = length;
        frame->payload = fits ? parser->buffer : NULL;
        return true;
    }
    return false;
}
