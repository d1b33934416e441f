/* The metadata extent: lines that are only ever appended, so a reader needs no copy of them. */
#include "../core/state.h"

/* Kept free for a panic's message and backtrace. */
static uint32_t metadata_reserve(void)
{
    const uint32_t eighth = ktrace_state.metadata->capacity / 8;
    return eighth < 1024 ? eighth : 1024;
}

size_t ktrace_metadata_room(void)
{
    const struct ktrace_metadata *metadata = ktrace_state.metadata;
    const uint32_t room = metadata->capacity - metadata->used;
    return room > metadata_reserve() ? room - metadata_reserve() : 0;
}

static void metadata_open(struct ktrace_text *line, size_t room)
{
    line->data = (char *)(ktrace_state.metadata + 1) + ktrace_state.metadata->used;
    line->size = 0;
    line->capacity = room < KTRACE_CHUNK_LIMIT / 2 ? room : KTRACE_CHUNK_LIMIT / 2;
}

static void metadata_close(struct ktrace_text *line)
{
    struct ktrace_metadata *metadata = ktrace_state.metadata;

    if (!ktrace_text_fits(line)) {
        metadata->lost_lines++;
        return;
    }
    while (line->size > 0 && line->data[line->size - 1] == ' ') {
        line->size--;
    }
    line->data[line->size] = '\n';
    KTRACE_RELEASE(metadata->used, metadata->used + (uint32_t)line->size + 1);
}

/* For text from outside the library, which may hold line feeds. */
static void metadata_close_as_one_line(struct ktrace_text *line)
{
    for (size_t i = 0; ktrace_text_fits(line) && i < line->size; i++) {
        if (line->data[i] == '\n') {
            line->data[i] = ' ';
        }
    }
    metadata_close(line);
}

void ktrace_describe(const char *format, ...)
{
    struct ktrace_text line;
    va_list arguments;

    metadata_open(&line, ktrace_metadata_room());
    va_start(arguments, format);
    ktrace_vprint(&line, format, arguments);
    va_end(arguments);
    metadata_close_as_one_line(&line);
}

void ktrace_describe_builtin(enum ktrace_builtin_event id, const char *schema)
{
    ktrace_describe("event %u function ftrace/%s", (unsigned)id, schema);
}

static void metadata_put(struct ktrace_text *line, const char *text)
{
    while (*text != '\0') {
        ktrace_put(line, *text++);
    }
}

/* All lines of the core have this form, so a small target links no formatter and no division. */
static void metadata_add(const char *start, const char *text, uint64_t hex_number)
{
    struct ktrace_text line;
    uint32_t digits = 16;

    metadata_open(&line, ktrace_metadata_room());
    metadata_put(&line, start);
    for (; digits > 1 && hex_number >> 60 == 0; digits--) {
        hex_number <<= 4;
    }
    for (; digits > 0; digits--, hex_number <<= 4) {
        const uint32_t digit = (uint32_t)(hex_number >> 60);
        ktrace_put(&line, (char)(digit < 10 ? '0' + digit : 'a' - 10 + digit));
    }
    ktrace_put(&line, ' ');
    metadata_put(&line, text);
    metadata_close(&line);
}

#define METADATA_GROUP_NAME(name, mask) #name "\0"

void ktrace_describe_events(void)
{
    const struct ktrace_event_list *list = ktrace_state.list;
    const char *name = KTRACE_STANDARD_GROUPS(METADATA_GROUP_NAME);

    ktrace_set_clock_rate(ktrace_state.clock_hz);
    for (uint32_t i = 0; i < list->count; i++) {
        metadata_add("event 0x", list->events[i].schema, KTRACE_FIRST_EVENT + i);
    }
    /* The standard groups have the lowest bits, in order. */
    for (uint32_t mask = 1; *name != '\0'; mask <<= 1) {
        metadata_add("group 0x", name, mask);
        while (*name++ != '\0') {
        }
    }
    for (const struct ktrace_group *group = list->groups; group->name != NULL; group++) {
        metadata_add("group 0x", group->name, group->mask);
    }
    if (KTRACE_INSTRUMENT) {
        ktrace_describe_builtin(KTRACE_ID_INSTRUMENTED_ENTRY,
                                "funcgraph_entry func:sym role=begin kind=call label=func");
        ktrace_describe_builtin(KTRACE_ID_INSTRUMENTED_EXIT,
                                "funcgraph_exit func:sym role=end kind=call label=func");
        ktrace_describe("anchor 0x%llx ktrace_describe",
                        (unsigned long long)(uintptr_t)ktrace_describe);
    }
}

void ktrace_set_clock_rate(uint64_t hz)
{
    ktrace_state.clock_hz = hz;
    if (hz != 0) {
        metadata_add("clock_hz 0x", "", hz);
    }
}

void ktrace_panic(const char *message, const uintptr_t *backtrace, size_t depth)
{
    const struct ktrace_metadata *metadata = ktrace_state.metadata;
    struct ktrace_text line;

    if (metadata == NULL) {
        return;
    }
    const uintptr_t saved = ktrace_port_mask_interrupts();
    const uint32_t cpu = ktrace_port_cpu();
    ktrace_freeze();
    /* Cut to the room that is left, rather than lost. */
    metadata_open(&line, metadata->capacity - metadata->used);
    ktrace_print(&line, "panic %llu %u %llu %s", (unsigned long long)ktrace_clock(), (unsigned)cpu,
                 (unsigned long long)ktrace_state.cpus[cpu].thread.id, message);
    if (!ktrace_text_fits(&line) && line.capacity > 0) {
        line.size = line.capacity - 1;
    }
    metadata_close_as_one_line(&line);
    metadata_open(&line, metadata->capacity - metadata->used);
    ktrace_print(&line, "backtrace");
    for (size_t i = 0; i < depth && line.size + sizeof(" 0x0123456789abcdef") < line.capacity;
         i++) {
        ktrace_print(&line, " 0x%llx", (unsigned long long)backtrace[i]);
    }
    metadata_close(&line);
    ktrace_port_restore_interrupts(saved);
}
