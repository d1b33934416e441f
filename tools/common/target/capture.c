#include "capture.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdlib.h>
#include <unistd.h>

#include "common/base/progress.h"
#include "common/base/spool.h"

#define BATCH_BYTES (256U << 10)
#define SPOOL_EXTENSION ".ktrace"

enum trace_status capture_open(struct capture *capture, const char *path, const char *fallback)
{
    *capture = (struct capture){
        .path = path, .format = trace_format_for_path(path, fallback), .spool = -1};
    if (capture->format == NULL) {
        return TRACE_USAGE;
    }
    if (!output_file_open(&capture->output, path)) {
        return TRACE_FAILED;
    }
    /* Beside the output, since /tmp may be memory. */
    capture->is_regular = capture->output.temporary != NULL;
    put_format(&capture->spool_path, "%s%s.part-XXXXXX" SPOOL_EXTENSION,
               capture->is_regular ? capture->output.path : temporary_folder(),
               capture->is_regular ? "" : "/trace");
    /* The path is good. Opening it again later means that not even SIGKILL leaves a file behind. */
    if (capture->is_regular) {
        output_file_discard(&capture->output);
    }
    return TRACE_DONE;
}

static void open_spool(struct capture *capture)
{
    struct buffer *const path = &capture->spool_path;

    memset(path->data + path->size - strlen("XXXXXX" SPOOL_EXTENSION), 'X', strlen("XXXXXX"));
    capture->spool = mkostemps(path->data, strlen(SPOOL_EXTENSION), O_CLOEXEC);
    if (capture->spool >= 0 && !capture->only_copy) {
        unlink(path->data);
    }
}

/* Of the pending chunks, only `written` bytes fitted. Keeps the whole ones, and ends their pass. */
static void end_at_full_disk(struct capture *capture, size_t written)
{
    struct buffer *const pending = &capture->pending;
    struct ktrace_block_info block;
    struct chunk chunk = {0};
    size_t kept = 0;

    for (size_t at = 0; chunk_in(pending->data, pending->size, at, &chunk); at = chunk.end) {
        if (chunk.end + sizeof(struct ktrace_chunk) <= written) {
            kept = chunk.end;
        } else if (chunk_holds(&chunk, KTRACE_CHUNK_BLOCK, &block)) {
            capture->events -= block.events;
            capture->unsaved += block.events;
        }
    }
    capture->full = true;
    capture->bytes -= pending->size - kept;
    pending->size = 0;
    put_new_chunk(pending, KTRACE_CHUNK_END, "", 0, chunk.big_endian);
    if (ftruncate(capture->spool, (off_t)capture->bytes) == 0 &&
        pwrite(capture->spool, pending->data, pending->size, (off_t)capture->bytes) > 0) {
        capture->bytes += pending->size;
    }
}

bool capture_flush(struct capture *capture)
{
    struct buffer *const pending = &capture->pending;

    if (capture->spool < 0 && pending->size > 0) {
        open_spool(capture);
    }
    const size_t written =
        capture->spool >= 0 ? write_all(capture->spool, pending->data, pending->size) : 0;
    if (written < pending->size) {
        report("cannot write the trace for %s: %m", capture->path);
        end_at_full_disk(capture, written);
    }
    pending->size = 0;
    return !capture->full;
}

static void spool_chunk(void *context, const struct chunk *chunk)
{
    struct capture *capture = context;
    struct ktrace_block_info block = {0};

    chunk_holds(chunk, KTRACE_CHUNK_BLOCK, &block);
    if (capture->full) {
        capture->unsaved += block.events;
        return;
    }
    if (chunk->type == KTRACE_CHUNK_HEADER) {
        capture->header.size = 0;
        put_chunk(&capture->header, chunk);
    }
    put_chunk(&capture->pending, chunk);
    capture->bytes += chunk_size(chunk);
    capture->events += block.events;
    if (capture->pending.size >= BATCH_BYTES) {
        capture_flush(capture);
    }
}

struct chunk_sink capture_sink(struct capture *capture)
{
    return (struct chunk_sink){spool_chunk, capture};
}

void capture_describe(struct capture *capture, const char *keyword, const char *text)
{
    struct buffer header = capture->header;
    struct buffer line = {0};
    struct chunk chunk;

    capture->header = (struct buffer){0};
    put_format(&line, "%s %s\n", keyword, text);
    if (chunk_in(header.data, header.size, 0, &chunk)) {
        spool_chunk(capture, &chunk);
        sink_new_chunk(capture_sink(capture), KTRACE_CHUNK_METADATA, line.data, line.size,
                       chunk.big_endian);
        sink_new_chunk(capture_sink(capture), KTRACE_CHUNK_END, "", 0, chunk.big_endian);
    }
    buffer_free(&header);
    buffer_free(&line);
}

void capture_restart(struct capture *capture)
{
    if (capture->spool >= 0) {
        close(capture->spool);
        if (capture->only_copy) {
            unlink(capture->spool_path.data);
        }
    }
    capture->spool = -1;
    capture->pending.size = capture->bytes = capture->events = 0;
}

bool capture_release(struct capture *capture, struct fetch *fetch)
{
    if (capture_flush(capture)) {
        return fetch_release(fetch) >= 0 || target_report(fetch->target);
    }
    return fetch->target->facts.holds
               ? report("the events that did not fit are still on the target")
               : report("%" PRIu64 " events did not fit, and are lost", capture->unsaved);
}

static enum trace_status convert(struct capture *capture)
{
    struct trace_summary summary;

    if (capture->is_regular && !output_file_open(&capture->output, capture->path)) {
        return TRACE_FAILED;
    }
    progress_enable();
    const enum trace_status status =
        trace_convert(&(struct conversion){.input = capture->spool,
                                           .input_name = capture->path,
                                           .format = capture->format,
                                           .output = capture->output.stream,
                                           .deterministic = capture->deterministic},
                      &summary);
    if (status == TRACE_FAILED || !output_file_commit(&capture->output)) {
        return TRACE_FAILED;
    }
    if (!capture->quiet) {
        report("wrote %s: %" PRIu64 " events, %" PRIu64 " lost", capture->path, summary.kept,
               summary.lost);
    }
    return status;
}

enum trace_status capture_finish(struct capture *capture, bool well)
{
    const bool worth_writing =
        capture->bytes > 0 &&
        (well || capture->events > 0 || capture->even_if_empty || !capture->is_regular ||
         access(capture->path, F_OK) != 0 ||
         report("there are no events, so %s is left as it was", capture->path));
    const enum trace_status status =
        worth_writing && capture_flush(capture) ? convert(capture) : TRACE_FAILED;

    if (status == TRACE_FAILED && capture->only_copy && capture->events > 0) {
        report("%" PRIu64 " events are kept in %s, which ktrace-dump reads", capture->events,
               capture->spool_path.data);
        capture->only_copy = false;
    }
    capture_restart(capture);
    output_file_discard(&capture->output);
    buffer_free(&capture->spool_path);
    buffer_free(&capture->header);
    buffer_free(&capture->pending);
    return well ? status : TRACE_FAILED;
}
