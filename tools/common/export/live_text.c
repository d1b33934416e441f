#include "live_text.h"

#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

#include "common/base/report.h"
#include "common/base/spool.h"
#include "common/read/merge.h"
#include "text_line.h"

struct live_text {
    struct trace *trace;
    live_line_fn *write_line;
    void *context;
    struct text_style style;
    struct buffer line;
};

struct live_text *live_text_create(live_line_fn *write_line, void *context)
{
    struct live_text *const live = alloc_zeroed(1, sizeof(*live));

    live->trace = trace_create("the stream");
    live->trace->fd = memfd_create("ktrace-pass", MFD_CLOEXEC);
    if (live->trace->fd < 0) {
        fatal("memfd_create: %m");
    }
    live->trace->owns_fd = true;
    live->write_line = write_line;
    live->context = context;
    return live;
}

void live_text_destroy(struct live_text *live)
{
    if (live != NULL) {
        trace_destroy(live->trace);
        text_style_free(&live->style);
        buffer_free(&live->line);
        free(live);
    }
}

static void write_event(struct live_text *live, const struct trace_event *event)
{
    const bool lost = event->schema->role == ROLE_LOST;

    live->line.size = 0;
    put_event_line(&live->line, &live->style, event);
    const struct live_line line = {
        .text = buffer_text(&live->line),
        .size = live->line.size,
        .events = lost ? event_number(event, &event->schema->fields.items[0]) : 1,
        .lost = lost,
    };
    live->write_line(live->context, &line);
}

void live_text_add(struct live_text *live, const void *bytes, size_t size)
{
    spool_append(live->trace->fd, bytes, size);
}

static bool format_pass(struct live_text *live)
{
    const struct selection everything = {0};
    struct trace *const trace = live->trace;
    const struct trace_event *event;

    notes_clear(&trace->notes);
    if (!trace_index(trace)) {
        return false;
    }
    struct merge *const merge = merge_create(trace, &everything);
    live->style.instances = trace->buffers.count > 1;
    while ((event = merge_next(merge)) != NULL) {
        write_event(live, event);
    }
    merge_destroy(merge);
    return trace->notes.damage == 0;
}

bool live_text_pass(struct live_text *live, const void *rest, size_t size)
{
    const int fd = live->trace->fd;

    live_text_add(live, rest, size);
    const bool whole = file_size(fd) == 0 || format_pass(live);
    if (ftruncate(fd, 0) != 0 || lseek(fd, 0, SEEK_SET) != 0) {
        fatal("cannot empty a temporary file: %m");
    }
    return whole;
}
