/* The image itself, byte for byte, so that any damage stays visible. */
#include <sys/param.h>

#include "export.h"

static void put_metadata(struct buffer *out, const char *text, bool big_endian)
{
    const uint32_t size = (uint32_t)strlen(text);
    const uint32_t header[] = {KTRACE_CHUNK_MAGIC, KTRACE_CHUNK_METADATA, size,
                               ktrace_checksum(KTRACE_CHUNK_METADATA, text, size)};

    for (size_t i = 0; i < COUNT_OF(header); i++) {
        const uint32_t word = big_endian ? htobe32(header[i]) : htole32(header[i]);

        put_bytes(out, &word, sizeof(word));
    }
    put_text(out, text);
}

void export_native(struct export_job *job)
{
    struct window window = window_on(job->trace->fd, job->trace->size, EXPORT_PIECE);
    uint64_t offset = 0;
    struct chunk first;

    if (job->deterministic && chunk_at(&window, 0, &first) && chunk_is_whole(&first)) {
        offset = first.end;
        put_bytes(&job->out, window_get(&window, 0, (size_t)offset), (size_t)offset);
        put_metadata(&job->out, "deterministic 1\n", first.big_endian);
    }
    for (; offset < window.limit && export_flush(job); offset += EXPORT_PIECE) {
        const size_t size = MIN(EXPORT_PIECE, window.limit - offset);

        put_bytes(&job->out, window_get(&window, offset, size), size);
    }
    window_free(&window);
}
