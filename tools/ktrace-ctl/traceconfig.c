#include "traceconfig.h"

#include <fnmatch.h>
#include <inttypes.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "common/base/user_input.h"
#include "textproto.h"

#define WEEK_MS (UINT64_C(7) * 24 * 3600 * 1000)
#define MOST_WARNINGS 200

struct reading {
    struct recording_plan *plan;
    const char *path;
    const struct proto_field *root;
    unsigned warnings;
    bool failed;
    bool has_source;
};

static __attribute__((format(printf, 4, 5))) void say(struct reading *reading,
                                                      const struct proto_field *field,
                                                      bool is_error, const char *format, ...)
{
    va_list arguments;

    if (reading->failed || (!is_error && ++reading->warnings > MOST_WARNINGS)) {
        return;
    }
    va_start(arguments, format);
    report_at(reading->path, field->place.line, field->place.column, is_error ? "error" : "warning",
              format, arguments);
    va_end(arguments);
    reading->failed = is_error;
}

#define REFUSE(reading, field, ...) say(reading, field, true, __VA_ARGS__)
#define WARN(reading, field, ...) say(reading, field, false, __VA_ARGS__)

static bool is_named(const struct proto_field *field, const char *name)
{
    return strcasecmp(field->name, name) == 0;
}

static bool has_kind(struct reading *reading, const struct proto_field *field, enum proto_kind kind)
{
    static const char *const wanted[] = {[PROTO_MESSAGE] = "fields in { }",
                                         [PROTO_STRING] = "a string in quotes",
                                         [PROTO_WORD] = "one value with no quotes"};
    if (field->kind != kind) {
        REFUSE(reading, field, "%s takes %s", field->name, wanted[kind]);
    }
    return field->kind == kind;
}

/* Finds a field that may occur once. */
static const struct proto_field *single(struct reading *reading, const struct proto_field *message,
                                        const char *name, enum proto_kind kind)
{
    const struct proto_field *found = NULL;

    PROTO_FOR (field, message) {
        if (is_named(field, name) && found != NULL) {
            REFUSE(reading, field, "%s was already given on line %u", name, found->place.line);
        } else if (is_named(field, name) && has_kind(reading, field, kind)) {
            found = field;
        }
    }
    return found;
}

static uint64_t number(struct reading *reading, const struct proto_field *message, const char *name,
                       uint64_t most)
{
    const struct proto_field *field = single(reading, message, name, PROTO_WORD);
    uint64_t value = 0;

    if (field != NULL && (!parse_whole_number(field->value, &value) || value > most)) {
        REFUSE(reading, field, "%s takes a whole number up to %" PRIu64 ", not '%s'", name, most,
               field->value);
    }
    return value;
}

/* An enum's value, by number or by its place in `names`. 0 if it is absent. */
static size_t choice(struct reading *reading, const struct proto_field *message, const char *name,
                     const char *const *names, size_t count)
{
    const struct proto_field *field = single(reading, message, name, PROTO_WORD);
    uint64_t value = 0;

    if (field == NULL || (parse_whole_number(field->value, &value) && value < count)) {
        return value;
    }
    for (size_t i = 0; i < count; i++) {
        if (strcasecmp(field->value, names[i]) == 0) {
            return i;
        }
    }
    REFUSE(reading, field, "%s takes %s or %s, not '%s'", name, names[count - 2], names[count - 1],
           field->value);
    return 0;
}

static bool flag(struct reading *reading, const struct proto_field *message, const char *name)
{
    static const char *const names[] = {"false", "true"};
    return choice(reading, message, name, names, COUNT_OF(names));
}

/* `known` holds the names that are used, and those that only tune Perfetto's own daemons. */
static void warn_of_others(struct reading *reading, const struct proto_field *message,
                           const char *known)
{
    PROTO_FOR (field, message) {
        char word[160];
        snprintf(word, sizeof word, " %s ", field->name);
        if (strcasestr(known, word) == NULL && field->value != NULL) {
            WARN(reading, field, "%s '%s' is ignored: ktrace does not have this field", field->name,
                 field->value);
        } else if (strcasestr(known, word) == NULL) {
            WARN(reading, field, "%s is ignored: ktrace does not have this field", field->name);
        }
    }
}

static void add_patterns(struct reading *reading, const struct proto_field *message,
                         const char *name, enum name_kind kind)
{
    /* Flags add to these three as well. */
    struct buffer *const lists[NAME_KINDS] = {[NAME_EVENT] = &reading->plan->events,
                                              [NAME_FUNCTION] = &reading->plan->functions,
                                              [NAME_ROOT] = &reading->plan->roots};

    PROTO_FOR (field, message) {
        if (!is_named(field, name) || !has_kind(reading, field, PROTO_STRING)) {
            continue;
        }
        if (!is_pattern(field->value)) {
            REFUSE(reading, field, "%s takes one name or glob, not '%s'", name, field->value);
        }
        if (lists[kind] != NULL) {
            put_format(lists[kind], "%s ", field->value);
        }
        ARRAY_PUSH(reading->plan->names,
                   (struct named_item){kind, copy_text(field->value), field->place.line});
    }
}

static bool asks_for_all_syscalls(const struct proto_field *ftrace)
{
    PROTO_FOR (field, ftrace) {
        if (is_named(field, "ftrace_events") && field->value != NULL &&
            (fnmatch(field->value, "raw_syscalls/sys_enter", 0) == 0 ||
             strcmp(field->value, "sys_enter") == 0)) {
            return true;
        }
    }
    return false;
}

static void read_probe(struct reading *reading, const struct proto_field *probe)
{
    static const enum name_kind kinds[] = {NAME_KINDS, NAME_ENTRY_PROBE, NAME_RETURN_PROBE,
                                           NAME_CALL_PROBE};
    static const char *const types[] = {"KPROBE_TYPE_UNKNOWN", "KPROBE_TYPE_KPROBE",
                                        "KPROBE_TYPE_KRETPROBE", "KPROBE_TYPE_BOTH"};
    const size_t type = choice(reading, probe, "type", types, COUNT_OF(types));

    if (type == 0 || single(reading, probe, "probe", PROTO_STRING) == NULL) {
        WARN(reading, probe, "kprobe_events is ignored without both a probe and a type");
    } else {
        add_patterns(reading, probe, "probe", kinds[type]);
    }
    warn_of_others(reading, probe, " probe type ");
}

/* Android's names for sets of kernel events. Its other categories are of user-space libraries. */
static void read_category(struct reading *reading, const struct proto_field *category)
{
    static const char *const events[][2] = {
        {"sched", "sched/*"}, {"irq", "irq/*"}, {"idle", "power/cpu_idle"}};

    for (size_t i = 0; i < COUNT_OF(events); i++) {
        if (strcasecmp(category->value, events[i][0]) == 0) {
            put_format(&reading->plan->events, "%s ", events[i][1]);
            ARRAY_PUSH(
                reading->plan->names,
                (struct named_item){NAME_EVENT, copy_text(events[i][1]), category->place.line});
            return;
        }
    }
    WARN(reading, category,
         "atrace_categories '%s' is ignored: there are only sched, irq and idle. "
         "Name other events in ftrace_events",
         category->value);
}

static void read_graph(struct reading *reading, const struct proto_field *ftrace)
{
    struct recording_plan *plan = reading->plan;

    if (flag(reading, ftrace, "enable_function_graph")) {
        plan->graph = true;
        plan->depth = number(reading, ftrace, "function_graph_max_depth", UINT16_MAX);
        add_patterns(reading, ftrace, "function_filters", NAME_FUNCTION);
        add_patterns(reading, ftrace, "function_graph_roots", NAME_ROOT);
        return;
    }
    PROTO_FOR (field, ftrace) {
        if (fnmatch("function_*", field->name, FNM_CASEFOLD) == 0) {
            WARN(reading, field, "%s does nothing without enable_function_graph: true",
                 field->name);
        }
    }
}

static void read_ftrace(struct reading *reading, const struct proto_field *ftrace)
{
    struct recording_plan *plan = reading->plan;
    const uint64_t per_cpu_kb = number(reading, ftrace, "buffer_size_kb", UINT32_MAX);

    plan->per_cpu_kb = per_cpu_kb > plan->per_cpu_kb ? per_cpu_kb : plan->per_cpu_kb;
    plan->all_syscalls |= asks_for_all_syscalls(ftrace);
    add_patterns(reading, ftrace, "ftrace_events", NAME_EVENT);
    add_patterns(reading, ftrace, "syscall_events", NAME_SYSCALL);
    PROTO_FOR (field, ftrace) {
        if (is_named(field, "kprobe_events") && has_kind(reading, field, PROTO_MESSAGE)) {
            read_probe(reading, field);
        } else if (is_named(field, "atrace_categories") && has_kind(reading, field, PROTO_STRING)) {
            read_category(reading, field);
        }
    }
    read_graph(reading, ftrace);
    flag(reading, ftrace, "symbolize_ksyms"); /* names are always there */
    warn_of_others(reading, ftrace,
                   " buffer_size_kb ftrace_events syscall_events kprobe_events symbolize_ksyms"
                   " enable_function_graph function_filters function_graph_roots"
                   " function_graph_max_depth drain_period_ms drain_buffer_percent compact_sched"
                   " buffer_size_lower_bound ksyms_mem_policy atrace_categories ");
}

/* Checks every buffer, and takes the size and policy of the one numbered `wanted`. */
static bool read_buffers(struct reading *reading, uint64_t wanted)
{
    static const char *const policies[] = {"UNSPECIFIED", "RING_BUFFER", "DISCARD"};
    uint64_t index = 0;

    PROTO_FOR (buffer, reading->root) {
        if (!is_named(buffer, "buffers") || !has_kind(reading, buffer, PROTO_MESSAGE)) {
            continue;
        }
        const uint64_t size = number(reading, buffer, "size_kb", UINT32_MAX);
        const size_t policy = choice(reading, buffer, "fill_policy", policies, COUNT_OF(policies));
        if (index++ == wanted) {
            reading->plan->total_kb = size;
            reading->plan->discard = strcmp(policies[policy], "DISCARD") == 0;
            warn_of_others(reading, buffer, " size_kb fill_policy name ");
        }
    }
    return wanted < index || wanted == 0;
}

static void read_source(struct reading *reading, const struct proto_field *source)
{
    const struct proto_field *config = single(reading, source, "config", PROTO_MESSAGE);
    const struct proto_field *name = config ? single(reading, config, "name", PROTO_STRING) : NULL;

    warn_of_others(reading, source, " config ");
    if (name == NULL) {
        REFUSE(reading, source, "a data source needs config { name: \"...\" }");
        return;
    }
    if (strcmp(name->value, "linux.ftrace") != 0) {
        WARN(reading, name, "the data source '%s' is left out: ktrace has only linux.ftrace",
             name->value);
        return;
    }
    const uint64_t buffer = number(reading, config, "target_buffer", UINT32_MAX);
    if (!reading->has_source && !read_buffers(reading, buffer)) {
        REFUSE(reading, config, "target_buffer is %" PRIu64 ", and there is no such buffer",
               buffer);
    }
    reading->has_source = true;
    const struct proto_field *ftrace = single(reading, config, "ftrace_config", PROTO_MESSAGE);
    if (ftrace != NULL) {
        read_ftrace(reading, ftrace);
    }
    warn_of_others(reading, config, " name target_buffer ftrace_config ");
}

static void read_config(struct reading *reading)
{
    const struct proto_field *root = reading->root;
    struct recording_plan *plan = reading->plan;

    plan->duration_ms = number(reading, root, "duration_ms", WEEK_MS);
    plan->streaming = flag(reading, root, "write_into_file");
    plan->file_limit = number(reading, root, "max_file_size_bytes", UINT64_MAX);
    PROTO_FOR (field, root) {
        if (is_named(field, "data_sources") && has_kind(reading, field, PROTO_MESSAGE)) {
            read_source(reading, field);
        }
    }
    if (!reading->has_source) {
        read_buffers(reading, 0);
        WARN(reading, root, "there is no linux.ftrace data source");
    }
    warn_of_others(reading, root,
                   " duration_ms write_into_file max_file_size_bytes data_sources buffers"
                   " file_write_period_ms flush_period_ms flush_timeout_ms producers"
                   " unique_session_name incremental_state_config ");
    if (reading->warnings > MOST_WARNINGS) {
        report("%s: %u more warnings", reading->path, reading->warnings - MOST_WARNINGS);
    }
}

bool traceconfig_read(struct recording_plan *plan, const char *path, const char *text)
{
    struct reading reading = {.plan = plan, .path = path};
    struct proto_tree tree;

    if (textproto_parse(&tree, text)) {
        reading.root = tree.fields.items;
        read_config(&reading);
    } else {
        REFUSE(&reading, &(struct proto_field){.place = tree.error_place}, "%s", tree.error);
    }
    textproto_free(&tree);
    return !reading.failed;
}

void recording_plan_free(struct recording_plan *plan)
{
    buffer_free(&plan->events);
    buffer_free(&plan->functions);
    buffer_free(&plan->roots);
    ARRAY_FOR (item, plan->names) {
        free(item->name);
    }
    free(plan->names.items);
}
