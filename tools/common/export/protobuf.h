/* The protobuf wire format. */
#ifndef TOOLS_EXPORT_PROTOBUF_H
#define TOOLS_EXPORT_PROTOBUF_H

#include <endian.h>

#include "common/base/buffer.h"

#define PROTO_VARINT_SIZE 10U
#define PROTO_PAIR_SIZE (2 * PROTO_VARINT_SIZE)

enum proto_wire {
    PROTO_VARINT = 0,
    PROTO_FIXED64 = 1,
    PROTO_BYTES = 2
};

static inline char *proto_varint(char *at, uint64_t value)
{
    for (; value >= 0x80; value >>= 7) {
        *at++ = (char)(value | 0x80);
    }
    *at++ = (char)value;
    return at;
}

/* A tag and its number or length, where there is room for PROTO_PAIR_SIZE bytes. */
static inline char *proto_at(char *at, uint32_t field, enum proto_wire wire, uint64_t value)
{
    return proto_varint(proto_varint(at, field << 3 | wire), value);
}

static inline void proto_pair(struct buffer *out, uint32_t field, enum proto_wire wire,
                              uint64_t value)
{
    char *const start = buffer_room(out, PROTO_PAIR_SIZE);

    out->size += (size_t)(proto_at(start, field, wire, value) - start);
}

static inline void proto_number(struct buffer *out, uint32_t field, uint64_t value)
{
    proto_pair(out, field, PROTO_VARINT, value);
}

static inline void proto_bytes(struct buffer *out, uint32_t field, const char *data, size_t size)
{
    proto_pair(out, field, PROTO_BYTES, size);
    put_bytes(out, data, size);
}

static inline void proto_text(struct buffer *out, uint32_t field, const char *text)
{
    proto_bytes(out, field, text, strlen(text));
}

static inline void proto_fixed64(struct buffer *out, uint32_t field, uint64_t value)
{
    const uint64_t stored = htole64(value);
    char *const start = buffer_room(out, PROTO_VARINT_SIZE);

    out->size += (size_t)(proto_varint(start, field << 3 | PROTO_FIXED64) - start);
    put_bytes(out, &stored, sizeof(stored));
}

/* Opens a message with one byte for its length, which nearly always suffices. */
static inline size_t proto_open(struct buffer *out, uint32_t field)
{
    proto_pair(out, field, PROTO_BYTES, 0);
    return out->size;
}

static inline void proto_close(struct buffer *out, size_t start)
{
    const size_t size = out->size - start;
    char length[PROTO_VARINT_SIZE];

    if (size < 0x80) {
        out->data[start - 1] = (char)size;
        return;
    }
    const size_t extra = (size_t)(proto_varint(length, size) - length) - 1;
    buffer_room(out, extra);
    memmove(out->data + start + extra, out->data + start, size);
    memcpy(out->data + start - 1, length, extra + 1);
    out->size += extra;
}

#endif
