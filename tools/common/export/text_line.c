#include "text_line.h"

#include <inttypes.h>

#define NAME_WIDTH 16U
#define ID_WIDTH 7U

void text_style_free(struct text_style *style)
{
    for (size_t i = 0; i < TEXT_PREFIXES; i++) {
        buffer_free(&style->prefixes[i].text);
    }
}

static void make_prefix(struct text_prefix *prefix, const struct trace_event *event)
{
    const struct trace_thread *const thread = event->thread;
    const char *const name = thread->name[0] == '\0' ? "<...>"
                             : event_is_idle(event)  ? "<idle>"
                                                     : thread->name;
    struct buffer *const text = &prefix->text;

    text->size = 0;
    put_printable(text, name, strlen(name));
    const size_t width = text->size;
    text->size = 0;
    put_repeated(text, ' ', width < NAME_WIDTH ? NAME_WIDTH - width : 0);
    put_printable(text, name, strlen(name));
    put_char(text, '-');
    const size_t id_end = text->size + ID_WIDTH;
    put_id(text, thread->id);
    put_blanks_to(text, id_end);
    put_text(text, " [");
    put_padded(text, event->cpu, 3, '0');
    put_text(text, "] ");
    prefix->second = event->time / NANOSECONDS;
    put_padded(text, prefix->second, 5, ' ');
    put_char(text, '.');
    prefix->thread = thread->id;
    prefix->cpu = event->cpu;
    memcpy(prefix->name, thread->name, sizeof(prefix->name));
}

static inline void put_fraction(struct buffer *out, uint32_t fraction, bool nanoseconds)
{
    if (nanoseconds) {
        put_char(out, (char)('0' + fraction / EIGHT_DIGITS));
        put_digits(out, spread_digits(fraction % EIGHT_DIGITS), 8);
    } else {
        put_digits(out, spread_digits(fraction / 1000), 6);
    }
}

void put_seconds(struct buffer *out, uint64_t time)
{
    put_decimal(out, time / NANOSECONDS);
    put_char(out, '.');
    put_fraction(out, (uint32_t)(time % NANOSECONDS), true);
}

static void put_function(struct buffer *out, const struct trace_event *event)
{
    const struct field *const label = event->schema->attributes[ATTRIBUTE_LABEL];
    const struct field *const caller = event->schema->attributes[ATTRIBUTE_CALLER];

    put_field(out, event, label);
    if (caller != NULL) {
        put_text(out, " <-");
        put_field(out, event, caller);
    }
    ARRAY_FOR (field, event->schema->shown) {
        if (*field != label && *field != caller) {
            put_named_field(out, event, *field);
        }
    }
}

static void put_switch(struct buffer *out, const struct trace_event *event)
{
    ARRAY_FOR (field, event->schema->shown) {
        if (*field == event->schema->attributes[ATTRIBUTE_STATE]) {
            put_char(out, ' ');
            put_text(out, (*field)->name);
            put_char(out, '=');
            const char *const letters = state_letters(event_number(event, *field));
            if (letters[0] != '?') {
                put_text(out, letters);
            } else {
                put_field(out, event, *field);
            }
            put_text(out, " ==>");
        } else {
            put_named_field(out, event, *field);
        }
    }
}

void put_event_body(struct buffer *out, const struct trace_event *event)
{
    const struct schema *const schema = event->schema;

    if (schema->role == ROLE_FUNCTION) {
        put_function(out, event);
        return;
    }
    put_short(out, schema->short_name, schema->short_name_size);
    put_char(out, ':');
    if (schema->role == ROLE_SWITCH) {
        put_switch(out, event);
        return;
    }
    ARRAY_FOR (field, schema->shown) {
        put_named_field(out, event, *field);
    }
}

static bool repeats(const struct trace_event *begin, const struct trace_event *end,
                    const struct field *field)
{
    const struct field *const begun = schema_field(begin->schema, field->name);

    return begun != NULL && (field == end->schema->attributes[ATTRIBUTE_LABEL] ||
                             (field->type <= FIELD_SYMBOL &&
                              event_number(begin, begun) == event_number(end, field)));
}

void put_span_fields(struct buffer *out, const struct trace_event *begin,
                     const struct trace_event *end, bool with_label)
{
    for (const struct trace_event *event = begin; event != NULL;
         event = event != end ? end : NULL) {
        const struct field *const *const attributes = event->schema->attributes;

        ARRAY_FOR (field, event->schema->shown) {
            if ((with_label || (*field != attributes[ATTRIBUTE_LABEL] &&
                                *field != attributes[ATTRIBUTE_DEPTH])) &&
                (event == begin || !repeats(begin, end, *field))) {
                put_named_field(out, event, *field);
            }
        }
    }
}

static void put_stack(struct buffer *out, const struct trace_event *event)
{
    const size_t depth = event_stack_depth(event);

    put_text(out, "<stack trace>");
    for (size_t frame = 0; frame < depth; frame++) {
        const uint64_t address = event_frame(event, frame);

        put_text(out, "\n => ");
        put_frame(out, event, frame);
        if (event->schema == event->trace->metadata.backtrace_schema) {
            put_offset(out, find_caller(event->trace, address), address);
        }
    }
}

static void put_loss(struct buffer *out, const struct trace_event *event)
{
    const struct field *const fields = event->schema->fields.items;

    put_format(out, "CPU:%u [LOST ", event->cpu);
    put_field(out, event, &fields[0]);
    put_text(out, " EVENTS] ");
    put_field(out, event, &fields[1]);
    put_char(out, '\n');
}

void put_event_line(struct buffer *out, struct text_style *style, const struct trace_event *event)
{
    struct text_prefix *const prefix = &style->prefixes[event->cpu % TEXT_PREFIXES];

    if (style->instances && strcmp(event_instance(event), "main") != 0) {
        put_text(out, event_instance(event));
        put_text(out, ": ");
    }
    if (event->schema->role == ROLE_LOST) {
        put_loss(out, event);
        return;
    }
    if (prefix->text.size == 0 || prefix->thread != event->thread->id ||
        prefix->cpu != event->cpu || prefix->second != event->time / NANOSECONDS ||
        memcmp(prefix->name, event->thread->name, sizeof(prefix->name)) != 0) {
        make_prefix(prefix, event);
    }
    put_bytes(out, prefix->text.data, prefix->text.size);
    put_fraction(out, (uint32_t)(event->time % NANOSECONDS), style->nanoseconds);
    put_text(out, ": ");
    if (event->schema->role == ROLE_STACK) {
        put_stack(out, event);
    } else {
        put_event_body(out, event);
    }
    put_char(out, '\n');
}

void put_latency(struct buffer *out, const struct latency *latency)
{
    put_format(out, "%s latency: ", latency->schema->short_name);
    put_duration(out, latency->duration);
    put_format(out, " on CPU %u from ", latency->cpu);
    put_seconds(out, latency->began);
    put_text(out, " to ");
    put_seconds(out, latency->ended);
    put_format(out, ", %s", latency->details.data);
}

void put_timeline_summary(struct buffer *out, const struct timeline *timeline)
{
    const char *const arch = timeline->trace->metadata.arch;
    const uint32_t cpus = timeline->cpu_count;

    put_format(out, "%s%s%u CPU%s, %" PRIu64 " events in ", arch, *arch != '\0' ? ", " : "", cpus,
               cpus != 1 ? "s" : "", timeline->events);
    put_duration(out, window_end(timeline) - window_start(timeline));
}
