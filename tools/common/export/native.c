/* The image itself, byte for byte, so that any damage stays visible. */
#include <sys/param.h>

#include "views.h"

void export_native(struct export_job *job)
{
    static const char mark[] = "deterministic 1\n";
    struct window window = window_on(job->trace->fd, job->trace->size, EXPORT_PIECE);
    uint64_t offset = 0;
    struct chunk first;

    if (job->deterministic && chunk_at(&window, 0, &first) && chunk_is_whole(&first)) {
        offset = first.end;
        put_chunk(&job->out, &first);
        put_new_chunk(&job->out, KTRACE_CHUNK_METADATA, mark, strlen(mark), first.big_endian);
    }
    for (; offset < window.limit && export_flush(job); offset += EXPORT_PIECE) {
        const size_t size = MIN(EXPORT_PIECE, window.limit - offset);

        put_bytes(&job->out, window_get(&window, offset, size), size);
    }
    window_free(&window);
}
