#include "capture.h"

#include <errno.h>
#include <inttypes.h>
#include <string.h>
#include <unistd.h>

#include "common/base/progress.h"
#include "common/base/spool.h"
#include "common/base/user_input.h"

enum trace_status capture_open(struct capture *capture, const char *path, const char *fallback)
{
    *capture = (struct capture){.path = path, .format = trace_format_for_path(path, fallback)};
    if (capture->format == NULL) {
        return TRACE_USAGE;
    }
    if (!output_file_open(&capture->output, path)) {
        return TRACE_FAILED;
    }
    /* The path is good. Opening it again later means that not even SIGKILL leaves a file behind. */
    capture->is_regular = capture->output.temporary != NULL;
    if (capture->is_regular) {
        output_file_discard(&capture->output);
    }
    capture->spool = spool_beside(capture->is_regular ? path : NULL);
    if (capture->spool == NULL) {
        output_file_discard(&capture->output);
        return TRACE_FAILED;
    }
    return TRACE_DONE;
}

static void spool_chunk(void *context, const struct chunk *chunk)
{
    struct capture *capture = context;
    struct ktrace_block_info block;

    fwrite(chunk_bytes(chunk), 1, chunk_size(chunk), capture->spool);
    capture->bytes += chunk_size(chunk);
    if (chunk_holds(chunk, KTRACE_CHUNK_BLOCK, &block)) {
        capture->events += block.events;
    }
}

struct chunk_sink capture_sink(struct capture *capture)
{
    return (struct chunk_sink){spool_chunk, capture};
}

FILE *capture_respool(struct capture *capture)
{
    FILE *const former = capture->spool;
    FILE *const fresh = spool_beside(capture->is_regular ? capture->path : NULL);

    if (fresh == NULL) {
        return NULL;
    }
    capture->spool = fresh;
    return former;
}

void capture_restart(struct capture *capture)
{
    rewind(capture->spool);
    if (ftruncate(fileno(capture->spool), 0) == 0) {
        capture->bytes = 0;
        capture->events = 0;
    }
}

enum trace_status capture_write(struct capture *capture)
{
    if (capture->is_regular && !output_file_open(&capture->output, capture->path)) {
        capture_discard(capture);
        return TRACE_FAILED;
    }
    const struct conversion conversion = {.input = fileno(capture->spool),
                                          .input_name = capture->path,
                                          .format = capture->format,
                                          .output = capture->output.stream,
                                          .deterministic = capture->deterministic};
    struct trace_summary summary = {0};
    enum trace_status status = TRACE_FAILED;

    if (fflush(capture->spool) != 0 || ferror(capture->spool)) {
        report("cannot spool the trace for %s: %m", capture->path);
    } else {
        progress_enable();
        status = trace_convert(&conversion, &summary);
    }
    if (status != TRACE_FAILED && !output_file_commit(&capture->output)) {
        status = TRACE_FAILED;
    }
    if (status != TRACE_FAILED && !capture->quiet) {
        report("wrote %s: %" PRIu64 " events, %" PRIu64 " lost", capture->path, summary.kept,
               summary.lost);
    }
    capture_discard(capture);
    return status;
}

void capture_discard(struct capture *capture)
{
    output_file_discard(&capture->output);
    fclose(capture->spool);
}

enum trace_status capture_finish(struct capture *capture, bool well)
{
    if (capture->bytes == 0) {
        capture_discard(capture);
        return TRACE_FAILED;
    }
    const enum trace_status written = capture_write(capture);
    return well ? written : TRACE_FAILED;
}
