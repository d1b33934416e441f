/*
 * trace-cmd's file, version 6: a text format for each event, then each CPU's pages in the layout of
 * Linux's ring buffer. The header gives their sizes, so the pages first go to a temporary file.
 */
#include <ctype.h>
#include <inttypes.h>
#include <stdlib.h>
#include <unistd.h>

#include "common/base/spool.h"
#include "views.h"

#define PAGE 4096U
#define PAGE_HEADER 16U
#define PAGE_ROOM (PAGE - 8) /* the count of missed events may follow the records */
#define MISSED_EVENTS (UINT64_C(3) << 30)
#define SHORT_RECORD 112U
#define RECORD_LIMIT 4000U
#define DELTA_BITS 27
#define TIME_EXTEND 30U
#define COMMON_SIZE 8U
#define FIELD_LIMIT 64U
#define VALUE_NAME_LIMIT 1024U

struct dat_cpu {
    struct buffer page;
    uint64_t time;
    uint64_t missed;  /* before this page */
    uint64_t pending; /* lost since its last record */
    uint64_t lost_at;
    ARRAY(uint64_t) pages; /* their offsets in the temporary file */
};

struct dat_thread {
    uint32_t pid;
    char name[sizeof(union ktrace_name) + 1];
};

struct dat {
    struct trace *trace;
    struct dat_cpu *cpus;
    int spool;
    uint64_t spooled;
    uint16_t *ids; /* by schema; 0 if unused */
    ARRAY(const struct schema *) used;
    struct map threads;
    struct buffer record;
    struct buffer text;
};

static void store(char *at, uint64_t value, size_t size)
{
    const uint64_t stored = htole64(value);

    memcpy(at, &stored, size);
}

static void put_integer(struct buffer *out, uint64_t value, size_t size)
{
    store(buffer_room(out, size), value, size);
    out->size += size;
}

/* Moves `text` to `out`, after its length. */
static void put_sized(struct buffer *out, struct buffer *text, size_t length_size)
{
    put_integer(out, text->size, length_size);
    put_bytes(out, buffer_text(text), text->size);
    text->size = 0;
}

/* Linux's ids are 31 bits wide, and its idle threads are 0. */
static struct dat_thread *thread_of(struct dat *dat, uint64_t id)
{
    struct dat_thread *thread = map_get(&dat->threads, id);

    if (thread == NULL) {
        thread = alloc_zeroed(1, sizeof(*thread));
        thread->pid = is_idle_id(&dat->trace->metadata, id) ? 0
                      : id != 0 && id < FIRST_INVENTED_ID
                          ? (uint32_t)id
                          : FIRST_INVENTED_ID + (uint32_t)dat->threads.count;
        map_put(&dat->threads, id, thread);
    }
    return thread;
}

static bool is_pid(const struct schema *schema, const struct field *field)
{
    return field->type <= FIELD_HEX &&
           (field == schema->attributes[ATTRIBUTE_NEXT] ||
            field == schema->attributes[ATTRIBUTE_THREAD] ||
            (schema->role == ROLE_SWITCH && strcmp(field->name, "prev_pid") == 0));
}

static bool is_text(const struct field *field)
{
    return field->type == FIELD_FLOAT || field->type > FIELD_COMM;
}

/* Text is an offset and a length here, and its bytes follow the fields. */
static size_t size_of(const struct schema *schema, const struct field *field)
{
    if (is_text(field) || is_pid(schema, field)) {
        return 4;
    }
    return field->type == FIELD_COMM                        ? field->size
           : field->size > 4 || field->type == FIELD_SIGNED ? 8
                                                            : 4;
}

static size_t field_count(const struct schema *schema)
{
    return MIN(schema->shown.count, FIELD_LIMIT);
}

static void flush_page(struct dat *dat, struct dat_cpu *cpu)
{
    if (cpu->page.size == 0) {
        return;
    }
    store(cpu->page.data + 8,
          (cpu->page.size - PAGE_HEADER) | (cpu->missed != 0 ? MISSED_EVENTS : 0), 8);
    put_integer(&cpu->page, cpu->missed, 8);
    put_repeated(&cpu->page, '\0', PAGE - cpu->page.size);
    spool_append(dat->spool, cpu->page.data, PAGE);
    ARRAY_PUSH(cpu->pages, dat->spooled);
    dat->spooled += PAGE;
    cpu->page.size = 0;
}

/* Only a page can say that events were missed, so a loss starts one. */
static void add_record(struct dat *dat, struct dat_cpu *cpu, uint64_t time)
{
    const size_t size = dat->record.size;
    uint64_t delta = time - MIN(time, cpu->time);

    if (cpu->page.size == 0 || cpu->pending != 0 || cpu->page.size + size + 16 > PAGE_ROOM ||
        delta >> (DELTA_BITS + 32) != 0) {
        flush_page(dat, cpu);
        put_integer(&cpu->page, MAX(time, cpu->time), 8);
        put_integer(&cpu->page, 0, 8);
        cpu->missed = cpu->pending;
        cpu->pending = delta = 0;
    }
    if (delta >> DELTA_BITS != 0) {
        put_integer(&cpu->page, delta << 5 | TIME_EXTEND, 8);
        delta = 0;
    }
    put_integer(&cpu->page, delta << 5 | (size <= SHORT_RECORD ? size / 4 : 0), 4);
    if (size > SHORT_RECORD) {
        put_integer(&cpu->page, size + 4, 4);
    }
    put_bytes(&cpu->page, dat->record.data, size);
    cpu->time = MAX(time, cpu->time);
}

static void put_texts(struct dat *dat, const struct trace_event *event)
{
    struct buffer *const record = &dat->record;
    size_t place = COMMON_SIZE;

    for (size_t i = 0; i < field_count(event->schema); i++) {
        const struct field *const field = event->schema->shown.items[i];
        const size_t start = record->size;

        if (is_text(field)) {
            put_field(record, event, field);
            record->size = MIN(record->size, MAX(start, RECORD_LIMIT - FIELD_LIMIT));
            put_char(record, '\0');
            store(record->data + place, start | (record->size - start) << 16, 4);
        }
        place += size_of(event->schema, field);
    }
}

static void add_event(struct dat *dat, const struct trace_event *event)
{
    const struct schema *const schema = event->schema;
    struct dat_thread *const thread = thread_of(dat, event->thread->id);
    struct buffer *const record = &dat->record;

    if (dat->ids[schema->index] == 0) {
        if (dat->used.count == UINT16_MAX) {
            fatal("a .dat file cannot hold more than %u kinds of event", UINT16_MAX);
        }
        ARRAY_PUSH(dat->used, schema);
        dat->ids[schema->index] = (uint16_t)dat->used.count;
    }
    if (event->thread->name[0] != '\0') {
        memcpy(thread->name, event->thread->name, sizeof(thread->name));
    }
    record->size = 0;
    put_integer(record, dat->ids[schema->index], 4);
    put_integer(record, event_is_idle(event) ? 0 : thread->pid, 4);
    for (size_t i = 0; i < field_count(schema); i++) {
        const struct field *const field = schema->shown.items[i];
        const uint64_t value = event_number(event, field);

        if (field->type == FIELD_COMM) {
            const size_t start = record->size;

            put_field(record, event, field);
            record->size = MIN(record->size, start + field->size - 1);
            put_repeated(record, '\0', start + field->size - record->size);
            continue;
        }
        put_integer(record, is_pid(schema, field) ? thread_of(dat, value)->pid : value,
                    size_of(schema, field));
    }
    put_texts(dat, event);
    put_repeated(record, '\0', (0 - record->size) % 4);
    add_record(dat, &dat->cpus[event->cpu], event->time);
}

/* A loss shows only at the next record, so one at the end of a ring gets a record of its own. */
static void add_last_loss(struct dat *dat, uint32_t index)
{
    const uint64_t payload[2] = {htole64(dat->cpus[index].pending)};

    add_event(dat, &(struct trace_event){.trace = dat->trace,
                                         .schema = dat->trace->metadata.lost_schema,
                                         .thread = &(struct trace_thread){0},
                                         .payload = (const uint8_t *)payload,
                                         .size = sizeof(payload),
                                         .time = dat->cpus[index].lost_at,
                                         .cpu = index});
}

static void put_identifier(struct buffer *out, const char *name, size_t size)
{
    put_text(out, size == 0 || isdigit((unsigned char)*name) ? "_" : "");
    for (size_t i = 0; i < size; i++) {
        put_char(out, (char)(isalnum((unsigned char)name[i]) ? name[i] : '_'));
    }
}

static bool has_value_names(const struct field *field)
{
    return field->names != NULL && field->names->count != 0 &&
           field->names->count <= VALUE_NAME_LIMIT;
}

static void put_argument(struct buffer *out, const struct field *field)
{
    put_text(out, is_text(field)           ? ", __get_str("
                  : has_value_names(field) ? ", __print_symbolic(REC->"
                                           : ", REC->");
    put_identifier(out, field->name, field->name_size);
    if (has_value_names(field)) {
        MAP_FOR (entry, *field->names) {
            if (entry->value != NULL) {
                const char *const name = entry->value;

                put_format(out, ", { %" PRIu64 ", \"%.*s\" }", entry->key,
                           (int)strcspn(name, "\"\\"), name);
            }
        }
    }
    put_text(out, is_text(field) || has_value_names(field) ? ")" : "");
}

static const char *conversion_of(const struct schema *schema, const struct field *field)
{
    static const char *const conversions[][2] = {[FIELD_UNSIGNED] = {"%u", "%llu"},
                                                 [FIELD_SIGNED] = {"%d", "%lld"},
                                                 [FIELD_HEX] = {"0x%x", "0x%llx"},
                                                 [FIELD_BOOL] = {"%u", "%u"},
                                                 [FIELD_SYMBOL] = {"%ps", "%ps"}};

    return is_text(field) || field->type == FIELD_COMM || has_value_names(field)
               ? "%s"
               : conversions[is_pid(schema, field) ? FIELD_SIGNED : field->type]
                            [size_of(schema, field) == 8];
}

static void put_event_format(struct buffer *out, const struct schema *schema, uint32_t id)
{
    size_t offset = COMMON_SIZE;

    put_text(out, "name: ");
    put_identifier(out, schema->short_name, schema->short_name_size);
    put_format(out,
               "\nID: %u\nformat:\n"
               "\tfield:unsigned short common_type;\toffset:0;\tsize:2;\tsigned:0;\n"
               "\tfield:unsigned char common_flags;\toffset:2;\tsize:1;\tsigned:0;\n"
               "\tfield:unsigned char common_preempt_count;\toffset:3;\tsize:1;\tsigned:0;\n"
               "\tfield:int common_pid;\toffset:4;\tsize:4;\tsigned:1;\n\n",
               id);
    for (size_t i = 0; i < field_count(schema); i++) {
        const struct field *const field = schema->shown.items[i];
        const size_t size = size_of(schema, field);
        const bool has_sign = field->type == FIELD_SIGNED || is_pid(schema, field);

        put_text(out, "\tfield:");
        if (is_text(field)) {
            put_text(out, "__data_loc char[] ");
        } else if (field->type == FIELD_COMM) {
            put_text(out, "char ");
        } else {
            put_format(out, "%c%zu ", has_sign ? 's' : 'u', 8 * size);
        }
        put_identifier(out, field->name, field->name_size);
        put_format(out, "%s;\toffset:%zu;\tsize:%zu;\tsigned:%d;\n",
                   field->type == FIELD_COMM ? "[16]" : "", offset, size, has_sign);
        offset += size;
    }
    put_text(out, "\nprint fmt: \"");
    for (size_t i = 0; i < field_count(schema); i++) {
        put_text(out, i != 0 ? " " : "");
        put_identifier(out, schema->shown.items[i]->name, schema->shown.items[i]->name_size);
        put_format(out, "=%s", conversion_of(schema, schema->shown.items[i]));
    }
    put_char(out, '"');
    for (size_t i = 0; i < field_count(schema); i++) {
        put_argument(out, schema->shown.items[i]);
    }
    put_char(out, '\n');
}

/* trace-cmd reads the subsystem `ftrace` by Linux's own fields, so ours goes by its group's name.
 */
static void put_formats(struct buffer *out, struct dat *dat)
{
    put_integer(out, 0, 4);
    put_integer(out, dat->used.count, 4);
    ARRAY_FOR (item, dat->used) {
        const char *const name =
            strncmp((*item)->name, "ftrace/", 7) == 0 ? "function" : (*item)->name;

        put_identifier(out, name, strcspn(name, "/"));
        put_char(out, '\0');
        put_integer(out, 1, 4);
        put_event_format(&dat->text, *item, dat->ids[(*item)->index]);
        put_sized(out, &dat->text, 8);
    }
}

static void put_names(struct buffer *out, struct dat *dat)
{
    ARRAY_FOR (symbol, dat->trace->metadata.symbols.sorted) {
        const int size = (int)strcspn((*symbol)->name, " ");

        if (size != 0) {
            put_format(&dat->text, "%016" PRIx64 " t %.*s\n", (*symbol)->address, size,
                       (*symbol)->name);
        }
    }
    put_sized(out, &dat->text, 4);
    put_integer(out, 0, 4); /* no printk formats */
    MAP_FOR (entry, dat->threads) {
        const struct dat_thread *const thread = entry->value;

        if (thread != NULL && thread->pid != 0 && thread->name[strspn(thread->name, " ")] != '\0') {
            put_format(&dat->text, "%u ", thread->pid);
            put_printable(&dat->text, thread->name, strlen(thread->name));
            put_char(&dat->text, '\n');
        }
    }
    put_sized(out, &dat->text, 8);
}

static void put_header(struct buffer *out, struct dat *dat, uint32_t cpus)
{
    static const char start[] = "\x17\x08\x44tracing6\0\0\x08"; /* little-endian, 8-byte words */

    put_bytes(out, start, sizeof(start) - 1);
    put_integer(out, PAGE, 4);
    put_bytes(out, "header_page", sizeof("header_page"));
    put_text(&dat->text, "\tfield: u64 timestamp;\toffset:0;\tsize:8;\tsigned:0;\n"
                         "\tfield: local_t commit;\toffset:8;\tsize:8;\tsigned:1;\n"
                         "\tfield: int overwrite;\toffset:8;\tsize:1;\tsigned:1;\n"
                         "\tfield: char data;\toffset:16;\tsize:4080;\tsigned:1;\n");
    put_sized(out, &dat->text, 8);
    put_bytes(out, "header_event", sizeof("header_event"));
    put_text(&dat->text, "\ttype_len : 5 bits\n\ttime_delta : 27 bits\n\tarray : 32 bits\n");
    put_sized(out, &dat->text, 8);
    put_formats(out, dat);
    put_names(out, dat);
    put_integer(out, cpus, 4);
    put_bytes(out, "flyrecord", sizeof("flyrecord"));
    uint64_t offset = roundup(out->size + 16 * (uint64_t)cpus, PAGE);
    for (uint32_t i = 0; i < cpus; i++) {
        put_integer(out, offset, 8);
        put_integer(out, dat->cpus[i].pages.count * PAGE, 8);
        offset += dat->cpus[i].pages.count * PAGE;
    }
    put_repeated(out, '\0', (0 - out->size) % PAGE);
}

static void put_pages(struct export_job *job, struct dat *dat, uint32_t cpus)
{
    struct window window = window_on(dat->spool, dat->spooled, PAGE);

    for (uint32_t i = 0; i < cpus; i++) {
        ARRAY_FOR (offset, dat->cpus[i].pages) {
            if (export_flush(job)) {
                put_bytes(&job->out, window_get(&window, *offset, PAGE), PAGE);
            }
        }
        free(dat->cpus[i].pages.items);
        buffer_free(&dat->cpus[i].page);
    }
    window_free(&window);
}

void export_dat(struct export_job *job)
{
    const uint32_t cpus = MAX(job->trace->cpus, 1);
    struct merge *const merge = merge_create(job->trace, job->selection);
    struct dat dat = {.trace = job->trace,
                      .cpus = alloc_zeroed(cpus, sizeof(*dat.cpus)),
                      .spool = spool_create(),
                      .ids = alloc_zeroed(job->trace->metadata.schemas.count, sizeof(*dat.ids))};
    const struct trace_event *event;

    while ((event = export_next(job, merge)) != NULL) {
        if (event->schema->role == ROLE_LOST) {
            dat.cpus[event->cpu].pending += event_number(event, &event->schema->fields.items[0]);
            dat.cpus[event->cpu].lost_at = event->time;
        } else {
            add_event(&dat, event);
        }
    }
    merge_destroy(merge);
    for (uint32_t i = 0; i < cpus; i++) {
        if (dat.cpus[i].pending != 0) {
            add_last_loss(&dat, i);
        }
        flush_page(&dat, &dat.cpus[i]);
    }
    put_header(&job->out, &dat, cpus);
    put_pages(job, &dat, cpus);
    close(dat.spool);
    map_clear(&dat.threads, free);
    buffer_free(&dat.record);
    buffer_free(&dat.text);
    free(dat.used.items);
    free(dat.ids);
    free(dat.cpus);
}
