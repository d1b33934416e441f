#include "chunks.h"

#include <byteswap.h>
#include <string.h>

#include "common/base/report.h"

bool image_next_chunk(const char *image, size_t size, size_t *offset, struct image_chunk *chunk)
{
    struct ktrace_chunk header;
    if (size - *offset < sizeof header) {
        return false;
    }
    memcpy(&header, image + *offset, sizeof header);
    const bool swapped = header.magic == bswap_32(KTRACE_CHUNK_MAGIC);
    const size_t length = swapped ? bswap_32(header.length) : header.length;
    if ((!swapped && header.magic != KTRACE_CHUNK_MAGIC) || length > KTRACE_CHUNK_LIMIT ||
        length > size - *offset - sizeof header) {
        return false;
    }
    *chunk = (struct image_chunk){.type = swapped ? bswap_32(header.type) : header.type,
                                  .swapped = swapped,
                                  .bytes = image + *offset,
                                  .size = sizeof header + length};
    *offset += chunk->size;
    return true;
}

bool image_chunk_holds(const struct image_chunk *chunk, uint32_t type, void *info, size_t size)
{
    if (chunk->type != type || chunk->swapped || chunk->size < sizeof(struct ktrace_chunk) + size) {
        return false;
    }
    memcpy(info, chunk->bytes + sizeof(struct ktrace_chunk), size);
    return true;
}

static void add_to_buffer(void *context, const struct image_chunk *chunk)
{
    put_bytes(context, chunk->bytes, chunk->size);
}

struct chunk_sink sink_to_buffer(struct buffer *buffer)
{
    return (struct chunk_sink){add_to_buffer, buffer};
}

static void add_to_live_text(void *context, const struct image_chunk *chunk)
{
    live_text_add(context, chunk->bytes, chunk->size);
}

struct chunk_sink sink_to_live_text(struct live_text *live)
{
    return (struct chunk_sink){add_to_live_text, live};
}

void write_live_text(struct live_text *live)
{
    if (!live_text_pass(live, "", 0)) {
        report("warning: part of the trace was damaged");
    }
}

void sink_make_chunk(struct chunk_sink sink, uint32_t type, const void *payload, size_t size)
{
    const struct ktrace_chunk header = {KTRACE_CHUNK_MAGIC, type, (uint32_t)size,
                                        ktrace_checksum(type, payload, size)};
    struct buffer bytes = {0};

    put_bytes(&bytes, &header, sizeof header);
    put_bytes(&bytes, payload, size);
    sink.take(sink.context, &(struct image_chunk){type, false, bytes.data, bytes.size});
    buffer_free(&bytes);
}
