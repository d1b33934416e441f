#include <math.h>

#include "views.h"

static void put_stack(struct buffer *out, const struct trace_event *event, struct buffer *scratch)
{
    const size_t depth = event_stack_depth(event);

    put_char(out, '[');
    for (size_t frame = 0; frame < depth; frame++) {
        scratch->size = 0;
        put_frame(scratch, event, frame);
        put_text(out, frame != 0 ? "," : "");
        put_json(out, scratch->data, scratch->size);
    }
    put_char(out, ']');
}

static void put_value(struct buffer *out, const struct trace_event *event,
                      const struct field *field, struct buffer *scratch)
{
    size_t size;

    if (field->type == FIELD_SYMBOL || field->names != NULL) {
        scratch->size = 0;
        put_field(scratch, event, field);
        put_json(out, scratch->data, scratch->size);
    } else if (field->type == FIELD_FLOAT && !isfinite(event_real(event, field))) {
        put_text(out, "null");
    } else if (field->type == FIELD_BOOL || field->type == FIELD_FLOAT) {
        put_field(out, event, field);
    } else if (field->type == FIELD_SIGNED) {
        put_signed(out, (int64_t)event_number(event, field));
    } else if (field->type <= FIELD_HEX) {
        put_decimal(out, event_number(event, field));
    } else if (field->type == FIELD_STACK) {
        put_stack(out, event, scratch);
    } else {
        const char *const text = event_string(event, field, &size);

        put_json(out, text, size);
    }
}

static void put_event(struct buffer *out, const struct trace_event *event, struct buffer *scratch)
{
    put_text(out, "{\"ts\":");
    put_decimal(out, event->time);
    put_text(out, ",\"cpu\":");
    put_decimal(out, event->cpu);
    put_text(out, ",\"tid\":");
    put_decimal(out, event->thread->id);
    put_text(out, ",\"comm\":");
    put_json_text(out, event->thread->name[0] != '\0' ? event->thread->name : "<...>");
    put_text(out, ",\"instance\":");
    put_json_text(out, event_instance(event));
    put_text(out, ",\"group\":\"");
    put_text(out, event->schema->group);
    put_text(out, "\",\"event\":\"");
    put_text(out, event->schema->name);
    put_text(out, "\",\"fields\":{");
    ARRAY_FOR (field, event->schema->shown) {
        if (field != event->schema->shown.items) {
            put_char(out, ',');
        }
        put_char(out, '"');
        put_short(out, (*field)->name, (*field)->name_size);
        put_text(out, "\":");
        put_value(out, event, *field, scratch);
    }
    put_text(out, "}}\n");
}

void export_jsonl(struct export_job *job)
{
    struct merge *const merge = merge_create(job->trace, job->selection);
    const struct trace_event *event;
    struct buffer scratch = {0};

    while ((event = export_next(job, merge)) != NULL) {
        put_event(&job->out, event, &scratch);
    }
    buffer_free(&scratch);
    merge_destroy(merge);
}
