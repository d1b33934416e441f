#include "metadata.h"

#include <stdlib.h>

#include "common/base/buffer.h"
#include "common/base/words.h"

const char *const milestone_names[MILESTONES] = {"scheduler", "cpus_online", "user"};

static uint64_t hash_text(const char *text)
{
    return hash_bytes(0, text, strlen(text));
}

bool text_set_has(const struct text_set *set, const char *text)
{
    return map_get(&set->by_hash, hash_text(text)) != NULL;
}

static bool text_set_add(struct text_set *set, const char *text)
{
    char *const printable = alloc_printable(text, strlen(text));

    if (text_set_has(set, printable)) {
        free(printable);
    } else {
        map_put(&set->by_hash, hash_text(printable), printable);
        ARRAY_PUSH(set->list, printable);
    }
    return true;
}

static void text_set_free(struct text_set *set)
{
    map_clear(&set->by_hash, free);
    free(set->list.items);
}

static bool replace_text(char **place, const char *text)
{
    free(*place);
    *place = alloc_printable(text, strlen(text));
    return true;
}

static struct map *name_table(struct metadata *metadata, const char *name)
{
    struct map *table = map_get(&metadata->name_tables, hash_text(name));

    if (table == NULL) {
        table = alloc_zeroed(1, sizeof(*table));
        map_put(&metadata->name_tables, hash_text(name), table);
    }
    return table;
}

const struct map *metadata_name_table(struct metadata *metadata, const char *table)
{
    return name_table(metadata, table);
}

static struct schema *add_schema(struct metadata *metadata, const char *line)
{
    struct schema *const schema = schema_parse(line);

    schema->index = metadata->schemas.count;
    ARRAY_PUSH(metadata->schemas, schema);
    ARRAY_FOR (field, schema->fields) {
        if (field->table_name != NULL) {
            field->names = name_table(metadata, field->table_name);
        }
    }
    return schema;
}

void metadata_add_unknown(struct metadata *metadata, uint32_t id)
{
    struct buffer line = {0};

    put_format(&line, "unknown unknown/event_%u words:stack", id);
    metadata->by_id[id] = add_schema(metadata, line.data);
    buffer_free(&line);
}

static bool parse_event(struct metadata *metadata, char *rest, uint64_t offset)
{
    uint64_t id;

    if (!take_number(&rest, &id) || id == KTRACE_RECORD_THREAD || id >= EVENT_IDS) {
        return false;
    }
    const struct schema *const older = metadata->by_id[id];
    if (older == NULL || strcmp(older->line, rest) != 0) {
        struct schema *const schema = add_schema(metadata, rest);

        schema->id = (uint32_t)id;
        schema->defined_at = offset;
        schema->older = older;
        metadata->by_id[id] = schema;
    }
    return true;
}

static bool parse_name(struct metadata *metadata, char *rest)
{
    const char *const table = take_word(&rest);
    uint64_t value;

    if (!take_number(&rest, &value)) {
        return false;
    }
    free(map_put(name_table(metadata, table), value, alloc_printable(rest, strlen(rest))));
    return true;
}

static bool parse_symbol(struct metadata *metadata, char *rest)
{
    uint64_t address;
    uint64_t size;

    if (!take_number(&rest, &address) || !take_number(&rest, &size)) {
        return false;
    }
    symbols_add(&metadata->symbols, address, size, rest);
    return true;
}

static bool parse_group(struct metadata *metadata, char *rest)
{
    uint64_t mask;

    if (!take_number(&rest, &mask)) {
        return false;
    }
    if (mask != 0) {
        struct group *const group = &metadata->groups[__builtin_ctzll(mask)];

        group->mask = mask;
        replace_text(&group->name, rest);
    }
    return true;
}

static bool parse_milestone(struct metadata *metadata, char *rest)
{
    const size_t i = find_word(take_word(&rest), milestone_names, MILESTONES);

    if (i == MILESTONES) {
        return true;
    }
    metadata->has_milestone[i] = take_number(&rest, &metadata->milestone_ticks[i]);
    return metadata->has_milestone[i];
}

static bool parse_backtrace(struct panic *panic, char *rest)
{
    uint64_t address;

    for (panic->backtrace.count = 0; *rest != '\0';) {
        if (!take_number(&rest, &address)) {
            return false;
        }
        ARRAY_PUSH(panic->backtrace, address);
    }
    return true;
}

static bool parse_clock(struct metadata *metadata, char *rest)
{
    uint64_t hz;

    if (!take_number(&rest, &hz) || hz > CLOCK_HZ_LIMIT) {
        return false;
    }
    metadata->clock_hz = hz;
    return true;
}

static bool parse_line(struct metadata *metadata, char *rest, uint64_t offset)
{
    enum {
        SYMBOL,
        EVENT,
        NAME,
        ARCH,
        CMDLINE,
        CLOCK,
        WARNING,
        GROUP,
        ANCHOR,
        MILESTONE,
        COST,
        TRACER_STAGE,
        PANIC,
        BACKTRACE,
        LOST,
        DETERMINISTIC
    };
    static const char *const keywords[] = {
        "symbol",  "event",     "name",          "arch",         "cmdline",    "clock_hz",
        "warning", "group",     "anchor",        "milestone",    "event_cost", "tracer_stage",
        "panic",   "backtrace", "metadata_lost", "deterministic"};
    struct panic *const panic = &metadata->panic;

    switch (find_word(take_word(&rest), keywords, COUNT_OF(keywords))) {
    case SYMBOL:
        return parse_symbol(metadata, rest);
    case EVENT:
        return parse_event(metadata, rest, offset);
    case NAME:
        return parse_name(metadata, rest);
    case ARCH:
        return replace_text(&metadata->arch, rest);
    case CMDLINE:
        return replace_text(&metadata->cmdline, rest);
    case CLOCK:
        return parse_clock(metadata, rest);
    case WARNING:
        return text_set_add(&metadata->warnings, rest);
    case GROUP:
        return parse_group(metadata, rest);
    case ANCHOR:
        return take_number(&rest, &metadata->anchor_address) &&
               replace_text(&metadata->anchor_name, rest);
    case MILESTONE:
        return parse_milestone(metadata, rest);
    case COST:
        return take_number(&rest, &metadata->cost_ticks) &&
               take_number(&rest, &metadata->cost_events);
    case TRACER_STAGE:
        return text_set_add(&metadata->tracer_stages, rest);
    case PANIC:
        return take_number(&rest, &panic->ticks) && take_number(&rest, &panic->cpu) &&
               take_number(&rest, &panic->thread) && replace_text(&panic->message, rest);
    case BACKTRACE:
        return parse_backtrace(panic, rest);
    case LOST:
        return take_number(&rest, &metadata->lines_lost);
    case DETERMINISTIC:
        metadata->deterministic = strcmp(rest, "1") == 0;
        return true;
    default:
        return true;
    }
}

size_t metadata_add(struct metadata *metadata, const uint8_t *text, size_t size, uint64_t offset)
{
    char *const copy = alloc_zeroed(size + 1, 1);
    size_t malformed = 0;

    for (size_t i = 0; i < size; i++) {
        copy[i] = (char)(text[i] != '\0' ? text[i] : ' ');
    }
    for (char *rest = copy; *rest != '\0';) {
        malformed += !parse_line(metadata, take_until(&rest, '\n'), offset);
    }
    free(copy);
    return malformed;
}

void metadata_init(struct metadata *metadata)
{
    memset(metadata, 0, sizeof(*metadata));
    replace_text(&metadata->arch, "");
    replace_text(&metadata->cmdline, "");
    struct schema *const lost = add_schema(metadata, "ktrace ktrace/lost count:u64 cause:str");
    lost->role = ROLE_LOST;
    metadata->lost_schema = lost;
    metadata->panic_schema = add_schema(metadata, "ktrace ktrace/panic message:str");
    metadata->backtrace_schema =
        add_schema(metadata, "ktrace ktrace/backtrace caller:stack role=stack");
}

static void free_name_table(void *table)
{
    map_clear(table, free);
    free(table);
}

void metadata_free(struct metadata *metadata)
{
    for (size_t i = 0; i < COUNT_OF(metadata->groups); i++) {
        free(metadata->groups[i].name);
    }
    ARRAY_FOR (schema, metadata->schemas) {
        schema_free(*schema);
    }
    free(metadata->schemas.items);
    text_set_free(&metadata->warnings);
    text_set_free(&metadata->tracer_stages);
    map_clear(&metadata->name_tables, free_name_table);
    symbols_free(&metadata->symbols);
    free(metadata->arch);
    free(metadata->cmdline);
    free(metadata->anchor_name);
    free(metadata->panic.message);
    free(metadata->panic.backtrace.items);
}
