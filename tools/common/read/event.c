#include "event.h"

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

const struct symbol *event_symbol(const struct trace_event *event, const struct field *field)
{
    const uint64_t address = event_number(event, field);

    return field->is_return_address ? find_caller(event->trace, address)
                                    : symbols_find(&event->trace->metadata.symbols, address);
}

const char *event_value_name(const struct trace_event *event, const struct field *field)
{
    if (field->type == FIELD_SYMBOL) {
        const struct symbol *const symbol = event_symbol(event, field);

        return symbol != NULL ? symbol->name : NULL;
    }
    return field->names != NULL ? map_get(field->names, event_number(event, field)) : NULL;
}

uint64_t event_frame(const struct trace_event *event, size_t frame)
{
    return load_word(event->payload + frame * sizeof(uint64_t), event->big_endian);
}

size_t event_stack_depth(const struct trace_event *event)
{
    size_t depth = event->size / sizeof(uint64_t);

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
        put_decimal(out, event_number(event, field));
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
            put_caller(out, event->trace, event_frame(event, frame));
        }
    }
}

void put_field_with_offset(struct buffer *out, const struct trace_event *event,
                           const struct field *field)
{
    put_field(out, event, field);
    if (field->type == FIELD_SYMBOL && field != event->schema->attributes[ATTRIBUTE_LABEL]) {
        put_offset(out, event_symbol(event, field), event_number(event, field));
    }
}

const char *event_label(const struct trace_event *event, struct buffer *scratch)
{
    const struct field *const label = event->schema->attributes[ATTRIBUTE_LABEL];

    if (label == NULL) {
        return event->schema->short_name;
    }
    const char *const name = event_value_name(event, label);
    if (name != NULL) {
        return name;
    }
    scratch->size = 0;
    put_field(scratch, event, label);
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
