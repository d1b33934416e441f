#include "metadata.h"

#include <stdlib.h>

#include "common/base/buffer.h"
#include "common/base/words.h"

const char *const milestone_names[MILESTONES] = {"scheduler", "cpus_online", "user"};

static bool add_text(struct text_map *set, const char *text)
{
    char *const printable = alloc_printable(text, strlen(text));

    text_map_item(set, printable, sizeof(struct named));
    free(printable);
    return true;
}

static bool replace_text(char **place, const char *text)
{
    free(*place);
    *place = alloc_printable(text, strlen(text));
    return true;
}

struct map *metadata_name_table(struct metadata *metadata, const char *table)
{
    return &TEXT_MAP_ITEM(metadata->name_tables, table)->values;
}

static struct schema *add_schema(struct metadata *metadata, const char *line)
{
    struct schema *const schema = schema_parse(line);

    schema->index = metadata->schemas.count;
    ARRAY_PUSH(metadata->schemas, schema);
    ARRAY_FOR (field, schema->fields) {
        if (field->table_name != NULL) {
            field->names = metadata_name_table(metadata, field->table_name);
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

    if (!take_number(&rest, &id) || id == 0 || id >= EVENT_IDS) {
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
    free(map_put(metadata_name_table(metadata, table), value, alloc_printable(rest, strlen(rest))));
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
    uint64_t since;

    if (!take_number(&rest, &hz) || hz > CLOCK_HZ_LIMIT) {
        return false;
    }
    const size_t count = metadata->rates.count;
    if (metadata->clock_hz == 0 || hz == 0) {
        metadata->clock_hz = hz;
    } else if (!take_number(&rest, &since)) {
        metadata->rate_revised |= count == 0 && hz != metadata->clock_hz;
        metadata->clock_hz = count == 0 ? hz : metadata->clock_hz;
    } else if (hz != metadata->clock_hz &&
               (count == 0 || since > metadata->rates.items[count - 1].since)) {
        if (count == 0) {
            ARRAY_PUSH(metadata->rates, (struct clock_rate){.hz = metadata->clock_hz});
        }
        ARRAY_PUSH(metadata->rates, (struct clock_rate){.hz = hz, .since = since});
        metadata->clock_hz = hz;
    }
    return true;
}

static bool parse_idle_thread(struct metadata *metadata, char *rest)
{
    uint64_t id;

    if (!take_number(&rest, &id)) {
        return false;
    }
    map_put(&metadata->idle_threads, id, metadata);
    return true;
}

static bool parse_line(struct metadata *metadata, char *rest, uint64_t offset)
{
    const char *const keyword = take_word(&rest);
    struct panic *const panic = &metadata->panic;

    /* False if the keyword matches and its values are malformed. */
#define LINE(word, parsed) (strcmp(keyword, word) != 0 || (parsed))
    metadata->deterministic |= strcmp(keyword, "deterministic") == 0 && strcmp(rest, "1") == 0;
    return LINE("symbol", parse_symbol(metadata, rest)) &&
           LINE("event", parse_event(metadata, rest, offset)) &&
           LINE("name", parse_name(metadata, rest)) &&
           LINE("arch", replace_text(&metadata->arch, rest)) &&
           LINE("cmdline", replace_text(&metadata->cmdline, rest)) &&
           LINE("clock_hz", parse_clock(metadata, rest)) &&
           LINE("warning", add_text(&metadata->warnings.map, rest)) &&
           LINE("hang", replace_text(&metadata->hang, rest)) &&
           LINE("idle_thread", parse_idle_thread(metadata, rest)) &&
           LINE("group", parse_group(metadata, rest)) &&
           LINE("anchor", take_number(&rest, &metadata->anchor_address) &&
                              replace_text(&metadata->anchor_name, rest)) &&
           LINE("milestone", parse_milestone(metadata, rest)) &&
           LINE("event_cost", take_number(&rest, &metadata->cost_ticks) &&
                                  take_number(&rest, &metadata->cost_events)) &&
           LINE("tracer_stage", add_text(&metadata->tracer_stages.map, rest)) &&
           LINE("panic", take_number(&rest, &panic->ticks) && take_number(&rest, &panic->cpu) &&
                             take_number(&rest, &panic->thread) &&
                             replace_text(&panic->message, rest)) &&
           LINE("backtrace", parse_backtrace(panic, rest)) &&
           LINE("metadata_lost", take_number(&rest, &metadata->lines_lost));
#undef LINE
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

void metadata_free(struct metadata *metadata)
{
    for (size_t i = 0; i < COUNT_OF(metadata->groups); i++) {
        free(metadata->groups[i].name);
    }
    ARRAY_FOR (schema, metadata->schemas) {
        schema_free(*schema);
    }
    free(metadata->schemas.items);
    text_map_clear(&metadata->warnings.map);
    text_map_clear(&metadata->tracer_stages.map);
    ARRAY_FOR (table, metadata->name_tables) {
        map_clear(&(*table)->values, free);
    }
    text_map_clear(&metadata->name_tables.map);
    symbols_free(&metadata->symbols);
    ARRAY_FOR (program, metadata->programs) {
        symbols_free(&(*program)->symbols);
    }
    text_map_clear(&metadata->programs.map);
    map_clear(&metadata->idle_threads, NULL);
    free(metadata->rates.items);
    free(metadata->hang);
    free(metadata->arch);
    free(metadata->cmdline);
    free(metadata->anchor_name);
    free(metadata->panic.message);
    free(metadata->panic.backtrace.items);
}
