/* A script for sqlite3 that fills tables with the names and columns of Perfetto's. */
#include <inttypes.h>
#include <math.h>

#include "text_line.h"
#include "tracks.h"
#include "views.h"

/* sqlite3 goes on after an error, so the tables of an earlier trace must go first. */
static const char schema_script[] =
    "BEGIN;\n"
    "DROP VIEW IF EXISTS thread_track; DROP VIEW IF EXISTS sched_slice;\n"
    "DROP TABLE IF EXISTS process; DROP TABLE IF EXISTS thread; DROP TABLE IF EXISTS track;\n"
    "DROP TABLE IF EXISTS slice; DROP TABLE IF EXISTS sched; DROP TABLE IF EXISTS counter;\n"
    "DROP TABLE IF EXISTS thread_state;\n"
    "CREATE TABLE process(upid INTEGER PRIMARY KEY, pid INTEGER, name TEXT);\n"
    "CREATE TABLE thread(utid INTEGER PRIMARY KEY, tid INTEGER, name TEXT, upid INTEGER);\n"
    "CREATE TABLE track(id INTEGER PRIMARY KEY, name TEXT, utid INTEGER);\n"
    "CREATE VIEW thread_track AS SELECT * FROM track WHERE utid IS NOT NULL;\n"
    "CREATE TABLE slice(id INTEGER PRIMARY KEY, ts INTEGER, dur INTEGER, track_id INTEGER,\n"
    "    category TEXT, name TEXT, depth INTEGER, parent_id INTEGER, cut TEXT, fields TEXT);\n"
    "CREATE TABLE sched(id INTEGER PRIMARY KEY, ts INTEGER, dur INTEGER, cpu INTEGER,\n"
    "    utid INTEGER, end_state TEXT, priority INTEGER);\n"
    "CREATE VIEW sched_slice AS SELECT * FROM sched;\n"
    "CREATE TABLE thread_state(id INTEGER PRIMARY KEY, ts INTEGER, dur INTEGER, utid INTEGER,\n"
    "    state TEXT, blocked_on TEXT, waker_utid INTEGER);\n"
    "CREATE TABLE counter(id INTEGER PRIMARY KEY, ts INTEGER, name TEXT, value INTEGER);\n";

struct sql {
    struct timeline timeline;
    struct buffer *out;
    struct buffer scratch;
    struct tracks tracks;
};

/* Each of these ends with a comma, and end_row() takes the last one back. */
static void put_number(struct buffer *out, uint64_t value)
{
    put_signed(out, (int64_t)value);
    put_char(out, ',');
}

static void put_string(struct buffer *out, const char *text)
{
    if (text != NULL) {
        put_sql(out, text);
    }
    put_text(out, text != NULL ? "," : "NULL,");
}

static void put_reference(struct buffer *out, bool present, uint64_t value)
{
    if (present) {
        put_number(out, value);
    } else {
        put_string(out, NULL);
    }
}

static void start_row(struct buffer *out, const char *table)
{
    put_text(out, "INSERT INTO ");
    put_text(out, table);
    put_text(out, " VALUES(");
}

static void end_row(struct buffer *out)
{
    out->size--;
    put_text(out, ");\n");
}

/* SQLite's integers are signed, so a pointer in the upper half is text. */
static void put_wide_id(struct buffer *out, uint64_t id)
{
    if (id > INT64_MAX) {
        put_format(out, "'0x%" PRIx64 "',", id);
    } else {
        put_number(out, id);
    }
}

static void start_slice(struct sql *writer, uint64_t id, uint64_t time, uint64_t duration,
                        const struct track *track)
{
    start_row(writer->out, "slice");
    put_number(writer->out, id);
    put_number(writer->out, time);
    put_number(writer->out, duration);
    put_number(writer->out, track->number);
}

static void end_slice(struct sql *writer, const struct span *parent, const char *cut,
                      const struct trace_event *begin, const struct trace_event *end)
{
    struct buffer *const fields = &writer->scratch;

    put_number(writer->out, parent != NULL ? parent->level + 1 : 0);
    put_reference(writer->out, parent != NULL, parent != NULL ? parent->number : 0);
    put_string(writer->out, cut);
    fields->size = 0;
    put_span_fields(fields, begin, end, true);
    put_string(writer->out, fields->size != 0 ? buffer_text(fields) + 1 : NULL);
    end_row(writer->out);
}

static void on_end(void *context, struct span *span, const struct span_end *end)
{
    struct sql *const writer = context;

    start_slice(writer, span->number, span->shown_start, end->total,
                track_of(&writer->tracks, span->thread, span->lane, span_part(span)));
    put_string(writer->out, span->schema->group);
    put_string(writer->out, span_title(span, &writer->scratch));
    end_slice(writer, span->shown_parent, end->cut, &span->begin, end->event);
}

static void on_point(void *context, const struct point *point)
{
    struct sql *const writer = context;
    const struct trace_event *const event = point->event;
    const uint32_t track = point_track(point);
    const struct span *parent = track == LANE_KERNEL ? innermost(point->thread, LANE_KERNEL) : NULL;

    if (event->schema->role == ROLE_SWITCH) {
        return;
    }
    if (event->schema->role == ROLE_COUNTER) {
        const struct field *const value = event->schema->attributes[ATTRIBUTE_VALUE];

        start_row(writer->out, "counter");
        put_string(writer->out, NULL);
        put_number(writer->out, event->time);
        put_string(writer->out, event_label(event, &writer->scratch));
        if (value->type == FIELD_FLOAT && isfinite(event_real(event, value))) {
            put_format(writer->out, "%.17g,", event_real(event, value));
        } else {
            put_reference(writer->out, value->type != FIELD_FLOAT, event_number(event, value));
        }
        end_row(writer->out);
        return;
    }
    start_slice(writer, ++writer->timeline.spans, timeline_clip(&writer->timeline, event->time), 0,
                track_of(&writer->tracks, point->thread, track, 0));
    put_string(writer->out, event->schema->group);
    put_string(writer->out, point_title(point, &writer->scratch));
    end_slice(writer, parent == NULL || parent->selected ? parent : parent->shown_parent,
              point->unmatched ? UNMATCHED_POINT : NULL, event, NULL);
}

static void put_state(struct sql *writer, struct thread *thread, uint64_t start, uint64_t end,
                      const char *state, const char *blocked_on, const struct thread *waker)
{
    struct buffer *const out = writer->out;

    thread->marks = 1;
    start_row(out, "thread_state");
    put_string(out, NULL);
    put_number(out, start);
    put_number(out, end - start);
    put_number(out, thread->index);
    put_string(out, state);
    put_string(out, blocked_on);
    put_reference(out, waker != NULL, waker != NULL ? waker->index : 0);
    end_row(out);
}

static void on_run(void *context, const struct run *run)
{
    struct sql *const writer = context;
    struct buffer *const out = writer->out;

    if (thread_is_real(run->thread)) {
        put_state(writer, run->thread, run->start, run->end, "Running", NULL, NULL);
    }
    if (!run->first) {
        run->thread->marks = 1;
        start_row(out, "sched");
        put_string(out, NULL);
        put_number(out, run->start);
        put_number(out, run->end - run->start);
        put_number(out, run->cpu);
        put_number(out, run->thread->index);
        put_string(out, run->switched ? state_letters(run->state) : NULL);
        put_reference(out, run->priority != NO_PRIORITY, (uint64_t)run->priority);
        end_row(out);
    }
}

static void on_wait(void *context, const struct wait *wait)
{
    const bool blocked = wait->state == THREAD_BLOCKED;

    if (wait->end != wait->start) {
        put_state(context, wait->thread, wait->start, wait->end,
                  blocked                          ? "S"
                  : wait->state == THREAD_RUNNABLE ? "R"
                                                   : NULL,
                  blocked ? wait->on : NULL, wait->waker);
    }
}

static void put_thread_rows(struct buffer *out, const struct thread *thread)
{
    struct process *const process = thread->process;

    if (process != NULL && !process->declared) {
        process->declared = true;
        start_row(out, "process");
        put_number(out, process->pid);
        put_wide_id(out, thread->process_id);
        put_string(out, process->name);
        end_row(out);
    }
    start_row(out, "thread");
    put_number(out, thread->index);
    if (thread->unknown) {
        put_string(out, NULL);
    } else {
        put_wide_id(out, thread->id);
    }
    put_string(out, thread->name);
    put_reference(out, process != NULL, thread_pid(thread));
    end_row(out);
}

static void put_track(struct sql *writer, const struct track *track)
{
    struct buffer *const out = writer->out;

    start_row(out, "track");
    put_number(out, track->number);
    put_string(out, track->kind != LANE_KERNEL || track->thread->tid == 0
                        ? track_name(writer->timeline.trace, track, &writer->scratch)
                        : NULL);
    put_reference(out, track->kind != LANE_INTERRUPTS && track->kind != TRACK_LOSSES,
                  track->thread->index);
    end_row(out);
}

void export_sql(struct export_job *job)
{
    static const struct timeline_view view = {.end = on_end,
                                              .point = on_point,
                                              .run = on_run,
                                              .wait = on_wait,
                                              .keeps_begins = true,
                                              .nests_points = true};
    struct sql writer = {.out = &job->out};

    put_text(&job->out, schema_script);
    export_timeline(job, &writer.timeline, &view, &writer);
    ARRAY_FOR (thread, writer.timeline.threads.all) {
        if ((!(*thread)->unknown || (*thread)->marks != 0) && export_flush(job)) {
            put_thread_rows(&job->out, *thread);
        }
    }
    ARRAY_FOR (track, writer.tracks.all) {
        put_track(&writer, *track);
    }
    put_text(&job->out, "COMMIT;\n");
    tracks_free(&writer.tracks);
    timeline_free(&writer.timeline);
    buffer_free(&writer.scratch);
}
