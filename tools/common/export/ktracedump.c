/* The column report of HP-UX's ktracedump: a section per ring, and a line per function entry. */
#include <inttypes.h>
#include <stdlib.h>

#include "common/read/clock.h"
#include "common/read/cursor.h"
#include "text_line.h"
#include "views.h"

#define ARGUMENTS 6

enum column {
    ZSEQ,
    CPU,
    PID,
    TID,
    SPND,
    CALLER,
    COFF,
    FUNCTION,
    ABSSEC,
    ELUSEC,
    STKPTR,
    PSR,
    ARG0,
    SYMARG0 = ARG0 + ARGUMENTS,
    COLUMNS
};

static const struct {
    const char *name;
    int number;
    int width; /* negative for left-aligned */
    bool by_default;
    const char *description;
} columns[COLUMNS] = {
    {"ZSeq", 3, 6, true, "Sequence number from 0"},
    {"Cpu", 4, 3, true, "CPU number"},
    {"PID", 5, 5, true, "Process id"},
    {"TID", 6, 5, false, "Thread id"},
    {"SpnD", 7, 4, true, "Spinlocks held"},
    {"Caller", 8, -20, false, "Calling function"},
    {"COff", 9, 6, false, "Offset in the caller"},
    {"Function", 10, -20, true, "Traced function"},
    {"AbsSec", 12, 15, false, "Seconds since the first instruction"},
    {"ElUSec", 14, 10, true, "Microseconds since this CPU's previous record"},
    {"StkPtr", 15, 18, false, "Stack pointer"},
    {"PSR", 16, 5, true, "h in an interrupt, I interrupts enabled"},
    {"arg0", 19, 18, false, "Argument 0"},
    {"arg1", 20, 18, false, "Argument 1"},
    {"arg2", 21, 18, false, "Argument 2"},
    {"arg3", 22, 18, false, "Argument 3"},
    {"arg4", 23, 18, false, "Argument 4"},
    {"arg5", 24, 18, false, "Argument 5"},
    {"SymArg0", 27, -18, true, "Argument 0, by name where one is known"},
};

struct row {
    const struct trace_event *event;
    uint64_t sequence;
    uint64_t elapsed;
};

static bool is_entry(const struct schema *schema)
{
    return schema->role == ROLE_FUNCTION ||
           (schema->role == ROLE_BEGIN && schema->kind == KIND_CALL);
}

static void put_recorded(struct buffer *out, const struct trace_event *event, const char *name)
{
    const struct field *const field = schema_field(event->schema, name);

    if (field != NULL) {
        put_field(out, event, field);
    } else {
        put_char(out, '?');
    }
}

static void put_status(struct buffer *out, const struct trace_event *event)
{
    const struct field *const field = schema_field(event->schema, "flags");
    const uint64_t flags = event_number(event, field);

    if (field == NULL) {
        put_text(out, "?????");
    } else {
        put_format(out, "___%c%c", (flags & FLAG_IN_INTERRUPT) != 0 ? 'h' : '_',
                   (flags & FLAG_INTERRUPTS_OFF) != 0 ? '_' : 'I');
    }
}

static void put_symbolic(struct buffer *out, const struct trace_event *event)
{
    const uint64_t value = event_number(event, schema_field(event->schema, "arg1"));
    const struct symbol *const symbol = symbols_find(&event->trace->metadata.symbols, value);

    if (value != 0 && symbol != NULL && symbol->address == value) {
        put_text(out, symbol->name);
    } else {
        put_recorded(out, event, "arg1");
    }
}

static void put_call_site(struct buffer *out, const struct trace_event *event, bool offset)
{
    const struct field *const field = event->schema->attributes[ATTRIBUTE_CALLER];
    const uint64_t address = event_number(event, field);
    const struct symbol *const symbol = find_caller(event->trace, address);

    if (field == NULL || (offset && symbol == NULL)) {
        put_char(out, '?');
    } else if (offset) {
        put_hex(out, address - symbol->address);
    } else {
        put_field(out, event, field);
    }
}

static void put_cell(struct buffer *out, enum column column, const struct row *row)
{
    const struct trace_event *const event = row->event;
    const struct trace_thread *const thread = event->thread;
    const char argument[] = {'a', 'r', 'g', (char)('1' + column - ARG0), '\0'};

    switch (column) {
    case ZSEQ:
        put_decimal(out, row->sequence);
        break;
    case CPU:
        put_decimal(out, event->cpu);
        break;
    case PID:
        put_id(out, thread->process != 0 ? thread->process : thread->id);
        break;
    case TID:
        put_id(out, thread->id);
        break;
    case SPND:
        put_recorded(out, event, "locks");
        break;
    case CALLER:
    case COFF:
        put_call_site(out, event, column == COFF);
        break;
    case FUNCTION:
        if (event->schema->attributes[ATTRIBUTE_LABEL] != NULL) {
            put_field(out, event, event->schema->attributes[ATTRIBUTE_LABEL]);
        }
        break;
    case ABSSEC:
        put_seconds(out, event->time);
        break;
    case ELUSEC:
        put_decimal(out, row->elapsed / 1000);
        put_char(out, '.');
        put_padded(out, row->elapsed % 1000, 3, '0');
        break;
    case STKPTR:
        put_recorded(out, event, "sp");
        break;
    case PSR:
        put_status(out, event);
        break;
    case SYMARG0:
        put_symbolic(out, event);
        break;
    default:
        put_recorded(out, event, argument);
    }
}

/* With no row, the headings. */
static void put_line(struct export_job *job, const struct row *row, struct buffer *cell)
{
    put_char(&job->out, row != NULL ? 'T' : 'H');
    for (size_t i = 0; i < COLUMNS; i++) {
        const size_t width = (size_t)abs(columns[i].width);

        if (!columns[i].by_default && !job->all) {
            continue;
        }
        cell->size = 0;
        if (row != NULL) {
            put_cell(cell, (enum column)i, row);
        } else {
            put_text(cell, columns[i].name);
        }
        const size_t padding = cell->size < width && i + 1 < COLUMNS ? width - cell->size : 0;
        put_repeated(&job->out, ' ', 1 + (columns[i].width > 0 ? padding : 0));
        put_bytes(&job->out, cell->data, cell->size);
        put_repeated(&job->out, ' ', columns[i].width > 0 ? 0 : padding);
    }
    put_char(&job->out, '\n');
}

/* Returns how many records the ring has, and prints them if asked. */
static uint64_t walk_ring(struct export_job *job, const struct trace_ring *ring, bool print)
{
    const struct selection *const selection = job->selection;
    struct buffer cell = {0};
    struct cursor cursor;
    struct ring_timer timer = ring_timer_start(job->trace, ring);
    struct row row = {.event = &cursor.event};
    uint64_t previous = UINT64_MAX;

    if (print) {
        put_line(job, NULL, &cell);
    }
    for (cursor_start(&cursor, job->trace, ring); export_flush(job) && cursor_next(&cursor);) {
        struct trace_event *const event = &cursor.event;

        ring_timer_apply(&timer, event);
        event->time = trace_time(job->trace, event->ticks);
        if (event->schema->role == ROLE_LOST && print) {
            put_text(&job->out, "# ");
            put_event_body(&job->out, event);
            put_char(&job->out, '\n');
            previous = UINT64_MAX;
        }
        if (!is_entry(event->schema) || event->time < selection->from ||
            (selection->has_end && event->time > selection->to) ||
            !selection_has_schema(selection, event->schema) ||
            !selection_has_thread(selection, event->thread)) {
            continue;
        }
        row.elapsed = event->time > previous ? event->time - previous : 0;
        previous = event->time;
        if (print) {
            put_line(job, &row, &cell);
        }
        row.sequence++;
    }
    cursor_free(&cursor);
    buffer_free(&cell);
    return row.sequence;
}

static void put_section(struct export_job *job, const struct trace_ring *ring, uint64_t records)
{
    struct buffer *const out = &job->out;

    put_format(out, "\nC Cpu %u of instance %s\nC %" PRIu64 " trace records", ring->cpu,
               ring->buffer->name, records);
    if (ring->lost[LOSS_OVERWRITTEN] + ring->lost[LOSS_FULL] != 0) {
        put_format(out, "; the buffer is FULL, and %" PRIu64 " were lost", ring_lost(ring));
    }
    put_text(out, "\nF  1 H        Line type (%c)\n");
    for (size_t i = 0; i < COLUMNS; i++) {
        if (columns[i].by_default || job->all) {
            put_format(out, "F %2d %-8s %s (%%%ds)\n", columns[i].number, columns[i].name,
                       columns[i].description, columns[i].width);
        }
    }
    put_text(out, "#\n");
    walk_ring(job, ring, true);
}

static void put_panic(struct buffer *out, const struct trace *trace)
{
    const struct panic *const panic = &trace->metadata.panic;

    if (panic->message != NULL) {
        put_format(out, "\n# panic on Cpu %" PRIu64 ": %s\n", panic->cpu, panic->message);
    }
    ARRAY_FOR (address, panic->backtrace) {
        put_text(out, "#  => ");
        put_caller(out, trace, *address);
        put_char(out, '\n');
    }
}

void export_ktracedump(struct export_job *job)
{
    const struct trace *const trace = job->trace;
    uint64_t *const records = alloc_zeroed(trace->rings.count, sizeof(*records));
    uint64_t *const buffer_records = alloc_zeroed(trace->buffers.count, sizeof(*buffer_records));
    uint64_t bytes = 0;

    ARRAY_FOR (ring, trace->rings) {
        if (selection_has_buffer(job->selection, (*ring)->buffer) &&
            selection_has_cpu(job->selection, (*ring)->cpu)) {
            records[(*ring)->index] = walk_ring(job, *ring, false);
            buffer_records[(*ring)->buffer->index] += records[(*ring)->index];
            job->events += records[(*ring)->index];
        }
    }
    ARRAY_FOR (ring, trace->rings) {
        bytes += buffer_records[(*ring)->buffer->index] != 0 ? (*ring)->bytes : 0;
    }
    put_format(&job->out,
               "# ktrace-dump " KTRACE_VERSION "\n# Kernel: %s, boot %u\n"
               "# Ticks per second: %" PRIu64 "\n# CPUs: %u\n# Buffer memory: %" PRIu64 " bytes\n"
               "Q %" PRIu64 " trace records in all\n",
               trace->metadata.arch, trace->header.boot_id, trace_clock_hz(trace), trace->cpus,
               bytes, job->events);
    ARRAY_FOR (ring, trace->rings) {
        if (buffer_records[(*ring)->buffer->index] != 0 &&
            selection_has_cpu(job->selection, (*ring)->cpu)) {
            put_section(job, *ring, records[(*ring)->index]);
        }
    }
    put_panic(&job->out, trace);
    if (job->events == 0) {
        report("%s: there are no function records; `ktracer -R` starts tracing them", trace->name);
    }
    free(records);
    free(buffer_records);
}
