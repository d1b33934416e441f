#include "event.h"

#include <stdio.h>
#include <stdlib.h>

const char *event_string(const struct trace_event *event, const struct field *field, size_t *size)
{
    const char *const end = (const char *)event->payload + event->size;

    if (field->type == FIELD_COMM) {
        const char *const name = (const char *)event->payload + field->offset;

        *size = strnlen(name, field->size);
        return name;
    }
    const char *text = (const char *)event->payload + event->schema->fixed_size;
    for (size_t before = field->offset;; before--) {
        *size = strnlen(text, (size_t)(end - text));
        if (before == 0) {
            return text;
        }
        text += *size + (text + *size != end);
    }
}

const struct symbol *find_caller(const struct trace *trace, uint64_t return_address)
{
    const struct symbols *const symbols = &trace->metadata.symbols;
    const struct symbol *const symbol = symbols_find(symbols, return_address - 1);

    return symbol != NULL ? symbol : symbols_find(symbols, return_address);
}

void put_caller(struct buffer *out, const struct trace *trace, uint64_t return_address)
{
    const struct symbol *const symbol = find_caller(trace, return_address);

    if (symbol != NULL) {
        put_text(out, symbol->name);
    } else {
        put_hex(out, return_address);
    }
}

void put_offset(struct buffer *out, const struct symbol *symbol, uint64_t address)
{
    if (symbol != NULL && address != symbol->address) {
        put_char(out, '+');
        put_hex(out, address - symbol->address);
    }
}

static const struct symbol *find_symbol(const struct trace_event *event, uint64_t address,
                                        bool returns)
{
    const struct metadata *const metadata = &event->trace->metadata;
    const struct program_symbols *const program =
        metadata->programs.count != 0
            ? text_map_find(&metadata->programs.map, event->thread->process_name)
            : NULL;
    const struct symbol *symbol = NULL;

    for (uint64_t back = returns ? 1 + (metadata->symbols.thumb && (address & 1) != 0) : 0;
         symbol == NULL; back = 0) {
        symbol = symbols_find(&metadata->symbols, address - back);
        symbol = symbol == NULL && program != NULL ? symbols_find(&program->symbols, address - back)
                                                   : symbol;
        if (back == 0) {
            break;
        }
    }
    return symbol;
}

const struct symbol *event_symbol(const struct trace_event *event, const struct field *field)
{
    return find_symbol(event, event_number(event, field), field->is_return_address);
}

const struct symbol *event_frame_symbol(const struct trace_event *event, size_t frame)
{
    return find_symbol(event, event_frame(event, frame),
                       frame != 0 || event->schema->role != ROLE_SAMPLE);
}

void put_frame(struct buffer *out, const struct trace_event *event, size_t frame)
{
    const struct symbol *const symbol = event_frame_symbol(event, frame);

    if (symbol != NULL) {
        put_text(out, symbol->name);
    } else {
        put_hex(out, event_frame(event, frame));
    }
}

const char *event_value_name(const struct trace_event *event, const struct field *field)
{
    if (field->type == FIELD_SYMBOL) {
        const struct symbol *const symbol = event_symbol(event, field);

        return symbol != NULL ? symbol->name : NULL;
    }
    return field->names != NULL ? map_get(field->names, event_number(event, field)) : NULL;
}

double event_real(const struct trace_event *event, const struct field *field)
{
    const union {
        uint64_t bits;
        double real;
    } wide = {event_number(event, field)};
    const union {
        uint32_t bits;
        float real;
    } narrow = {(uint32_t)wide.bits};

    if (field->type == FIELD_FLOAT) {
        return field->size == sizeof(wide) ? wide.real : (double)narrow.real;
    }
    return field->type == FIELD_SIGNED ? (double)(int64_t)wide.bits : (double)wide.bits;
}

/* With the fewest digits that read back as the same number. */
static void put_real(struct buffer *out, double value, bool wide)
{
    char text[32];

    for (int digits = wide ? 15 : 6; digits <= 17; digits++) {
        snprintf(text, sizeof(text), "%.*g", digits, value);
        if ((wide ? strtod(text, NULL) : (double)strtof(text, NULL)) == value) {
            break;
        }
    }
    put_text(out, text);
}

static void put_object(struct buffer *out, const struct trace_event *event,
                       const struct field *field)
{
    const uint64_t address = event_number(event, field);
    const struct symbol *const symbol = find_symbol(event, address, false);

    if (symbol != NULL && symbol->is_data) {
        put_text(out, symbol->name);
        put_offset(out, symbol, address);
    } else {
        put_hex(out, address);
    }
}

uint64_t event_frame(const struct trace_event *event, size_t frame)
{
    return load_word(event->payload + event->schema->stack_offset + frame * sizeof(uint64_t),
                     event->big_endian);
}

size_t event_stack_depth(const struct trace_event *event)
{
    size_t depth = (event->schema->stack_size != 0 ? event->schema->stack_size : event->size) /
                   sizeof(uint64_t);

    while (depth > 0 && event_frame(event, depth - 1) == 0) {
        depth--;
    }
    return depth;
}

void put_field(struct buffer *out, const struct trace_event *event, const struct field *field)
{
    const char *const name = event_value_name(event, field);
    size_t size;

    if (name != NULL) {
        put_text(out, name);
    } else if (field->type == FIELD_UNSIGNED) {
        (field->is_thread ? put_id : put_decimal)(out, event_number(event, field));
    } else if (field->type == FIELD_BOOL) {
        put_text(out, event_number(event, field) != 0 ? "true" : "false");
    } else if (field->type == FIELD_FLOAT) {
        put_real(out, event_real(event, field), field->size == sizeof(double));
    } else if (field->is_object) {
        put_object(out, event, field);
    } else if (field->type == FIELD_SIGNED) {
        put_signed(out, (int64_t)event_number(event, field));
    } else if (field->type <= FIELD_SYMBOL) {
        put_hex(out, event_number(event, field));
    } else if (field->type != FIELD_STACK) {
        const char *const text = event_string(event, field, &size);

        put_printable(out, text, size);
    } else {
        size = event_stack_depth(event);
        for (size_t frame = 0; frame < size; frame++) {
            put_text(out, frame != 0 ? " <- " : "");
            put_frame(out, event, frame);
        }
    }
}

void put_field_with_offset(struct buffer *out, const struct trace_event *event,
                           const struct field *field)
{
    put_field(out, event, field);
    if (field->type == FIELD_SYMBOL && field != event->schema->attributes[ATTRIBUTE_LABEL]) {
        const struct symbol *const symbol = event_symbol(event, field);
        const bool thumb =
            event->trace->metadata.symbols.thumb && symbol != NULL && !symbol->is_data;

        put_offset(out, symbol, event_number(event, field) & ~(uint64_t)thumb);
    }
}

const char *event_label(const struct trace_event *event, struct buffer *scratch)
{
    const struct field *const label = event->schema->attributes[ATTRIBUTE_LABEL];
    const struct field *const id = event->schema->attributes[ATTRIBUTE_ID];
    const char *const name = label != NULL ? event_value_name(event, label) : NULL;

    if (name != NULL) {
        return name;
    }
    scratch->size = 0;
    if (label != NULL) {
        put_field(scratch, event, label);
    }
    /* A lock with no name goes by its address. */
    if (scratch->size == 0 && id != NULL &&
        (event->schema->kind == KIND_LOCK || event->schema->kind == KIND_HOLD)) {
        put_field(scratch, event, id);
    } else if (label == NULL) {
        return event->schema->short_name;
    }
    return buffer_text(scratch);
}

const char *state_letters(uint64_t state)
{
    switch (state) {
    case STATE_RUNNABLE:
        return "R";
    case 1:
        return "S";
    case 2:
        return "D";
    case STATE_DEAD:
        return "X";
    case STATE_PREEMPTED:
        return "R+";
    default:
        return "?";
    }
}
