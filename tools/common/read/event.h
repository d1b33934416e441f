/* One event, and its fields as numbers and as text. */
#ifndef TOOLS_READ_EVENT_H
#define TOOLS_READ_EVENT_H

#include <sys/param.h>

#include "common/base/buffer.h"
#include "trace.h"

#define STATE_RUNNABLE 0U
#define STATE_DEAD 16U
#define STATE_PREEMPTED 256U
#define IDLE_EXIT 4294967295U
/* In the `flags` of a function record. */
#define FLAG_INTERRUPTS_OFF 1U
#define FLAG_IN_INTERRUPT 8U

struct trace_event {
    const struct trace *trace;
    const struct schema *schema;
    const struct trace_buffer *buffer; /* NULL for a panic, which belongs to no instance */
    const struct trace_thread *thread;
    const uint8_t *payload; /* at least schema->fixed_size bytes, and at least 8 */
    size_t size;
    uint64_t ticks;
    uint64_t time;      /* in nanoseconds from the first instruction */
    uint64_t until;     /* for a loss: when the ring's records resume, or UINT64_MAX */
    uint64_t restarted; /* ticks, if tracing was off since the ring's last event; else 0 */
    uint32_t cpu;
    bool big_endian;
    bool opens_block;
    bool resumed; /* another thread may have run here since the ring's last event */
};

/* Sign-extended where the type is signed. A missing field, or one that is no number, gives 0. */
static inline uint64_t event_number(const struct trace_event *event, const struct field *field)
{
    if (field == NULL || field->type > FIELD_SYMBOL) {
        return 0;
    }
    /* One load for any size: the eight bytes that start with the field, or the payload's last. */
    const size_t start = MIN(field->offset, event->size - sizeof(uint64_t));
    const size_t before = field->offset - start;
    const size_t above = event->big_endian ? before : sizeof(uint64_t) - field->size - before;
    const uint64_t top = load_word(event->payload + start, event->big_endian) << (8 * above & 63);
    const size_t unused = (64 - 8 * field->size) & 63;

    return field->type == FIELD_SIGNED || field->type == FIELD_SYMBOL
               ? (uint64_t)((int64_t)top >> unused)
               : top >> unused;
}

static inline uint64_t event_attribute(const struct trace_event *event, enum attribute attribute)
{
    return event_number(event, event->schema->attributes[attribute]);
}

static inline const char *event_instance(const struct trace_event *event)
{
    return event->buffer != NULL ? event->buffer->name : "main";
}

/* Before a target names its threads, and on one that has none, all is a CPU's own. */
static inline bool event_is_idle(const struct trace_event *event)
{
    return is_idle_id(&event->trace->metadata, event->thread->id) ||
           (event->thread->id == 0 && event->thread->name[0] == '\0');
}

/* A thread id, in hex if it is wide enough to be a pointer. */
static inline void put_id(struct buffer *out, uint64_t id)
{
    (id > UINT32_MAX ? put_hex : put_decimal)(out, id);
}

/* Any number as a double. */
double event_real(const struct trace_event *event, const struct field *field);

/* The bytes of a `comm` or `str` field, as recorded. */
const char *event_string(const struct trace_event *event, const struct field *field, size_t *size);

/* That of a `sym` field, or NULL. */
const struct symbol *event_symbol(const struct trace_event *event, const struct field *field);
/* The printable name of a symbol or of a value in a table, or NULL. */
const char *event_value_name(const struct trace_event *event, const struct field *field);

/* Not counting the zero words at its end. */
size_t event_stack_depth(const struct trace_event *event);
uint64_t event_frame(const struct trace_event *event, size_t frame);

/* The function of a frame, or NULL. A sample's first frame is not a return address. */
const struct symbol *event_frame_symbol(const struct trace_event *event, size_t frame);
void put_frame(struct buffer *out, const struct trace_event *event, size_t frame);

/* A return address may lie just past its function, after a call that never returns. */
const struct symbol *find_caller(const struct trace *trace, uint64_t return_address);
void put_caller(struct buffer *out, const struct trace *trace, uint64_t return_address);

/* "+0x1c", unless the address is the symbol's first or `symbol` is NULL. */
void put_offset(struct buffer *out, const struct symbol *symbol, uint64_t address);

/* Any field as printable text. */
void put_field(struct buffer *out, const struct trace_event *event, const struct field *field);
/* The same, and how far into its function an address lies, unless it is the label. */
void put_field_with_offset(struct buffer *out, const struct trace_event *event,
                           const struct field *field);

/* " name=value" */
__attribute__((always_inline)) static inline void
put_named_field(struct buffer *out, const struct trace_event *event, const struct field *field)
{
    const size_t size = field->name_size;
    char *const at = buffer_room(out, size + SHORT_TEXT + 2);

    out->size += size + 2;
    at[0] = ' ';
    copy_short(at + 1, field->name, size);
    at[size + 1] = '=';
    if (field->type == FIELD_UNSIGNED && field->names == NULL && !field->is_thread) {
        put_decimal(out, event_number(event, field));
    } else {
        put_field_with_offset(out, event, field);
    }
}

/* The event's label, or else its name. It lasts until `scratch` changes. */
const char *event_label(const struct trace_event *event, struct buffer *scratch);

/* Linux's letters for the state in which a thread leaves a CPU. */
const char *state_letters(uint64_t state);

#endif
