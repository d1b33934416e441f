/* `record`: Perfetto's spelling of the settings, in an instance that lasts one recording. */
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <unistd.h>

#include "commands.h"
#include "common/base/user_input.h"
#include "common/base/waiting.h"
#include "common/target/control.h"
#include "common/target/programs.h"
#include "session.h"
#include "traceconfig.h"

#define DEFAULT_TOTAL_KB 32768
#define SMALLEST_RING_KB 8
#define MOST_RECORDINGS 64
#define PROBE_NAME_SIZE 32

struct recording {
    struct target *target;
    struct recording_plan plan;  /* the config's and the flags' together */
    struct recording_plan typed; /* the flags' alone, in which a wrong name is an error */
    char instance[KTRACE_INSTANCE_NAME_SIZE];
    unsigned number; /* the lowest that no other recording has */
    struct buffer settings;
    struct buffer cleanup;
    struct buffer roles; /* lines of `EVENT ATTRIBUTES`, for probes that make slices */
    struct origins origins;
};

static bool add_typed(struct word_list lists, struct buffer *plan_list, struct buffer *typed_list)
{
    bool good = true;

    for (size_t i = 0; good && i < lists.count; i++) {
        char *const copy = copy_text(lists.items[i]);
        char *rest = NULL;
        const char *item = strtok_r(copy, ", ", &rest);
        for (good = item != NULL; good && item != NULL; item = strtok_r(NULL, ", ", &rest)) {
            good = is_pattern(item);
            put_format(plan_list, "%s ", item);
            put_format(typed_list, "%s ", item);
        }
        if (!good) {
            usage_error("'%s' is not a list of names or globs", lists.items[i]);
        }
        free(copy);
    }
    return good;
}

static bool take_flags(struct recording *recording, const struct options *options)
{
    struct recording_plan *plan = &recording->plan;
    struct recording_plan *typed = &recording->typed;

    typed->graph = options->graph_filters.count > 0 || options->graph_roots.count > 0;
    plan->graph |= typed->graph;
    if (plan->graph && options->functions.count > 0) {
        usage_error("a recording has one tracer: --functions or the graph");
        return false;
    }
    if (options->depth > 0 && !plan->graph) {
        usage_error("--depth needs --graph or --graph-roots");
        return false;
    }
    plan->depth = options->depth > 0 ? options->depth : plan->depth;
    if (options->buffer_mb > 0) {
        plan->total_kb = options->buffer_mb * 1024;
        plan->per_cpu_kb = 0;
    }
    if (options->mode != NULL) {
        plan->streaming = strcmp(options->mode, "streaming") == 0;
        plan->discard = strcmp(options->mode, "oneshot") == 0;
    }
    return add_typed(options->events, &plan->events, &typed->events) &&
           add_typed(options->operands, &plan->events, &typed->events) &&
           add_typed(options->functions, &plan->functions, &typed->functions) &&
           add_typed(options->graph_filters, &plan->functions, &typed->functions) &&
           add_typed(options->graph_roots, &plan->roots, &typed->roots);
}

static enum trace_status make_plan(struct recording *recording, const struct options *options)
{
    struct buffer text = {0};
    const bool loaded =
        options->config == NULL || (load_text(options->config, USER_FILE_LIMIT, &text) &&
                                    traceconfig_read(&recording->plan, options->config, text.data));

    buffer_free(&text);
    if (!loaded) {
        return TRACE_FAILED;
    }
    if (!take_flags(recording, options)) {
        return TRACE_USAGE;
    }
    if (options->config == NULL && !recording->plan.graph &&
        recording->plan.events.size + recording->plan.functions.size == 0) {
        return usage_error("record needs -c CONFIG, or events or functions to trace");
    }
    return TRACE_DONE;
}

static void add_selection(struct buffer *settings, const char *instance,
                          struct recording_plan *plan)
{
    if (plan->events.size > 0) {
        add_setting(settings, instance, "events=%s", buffer_text(&plan->events));
    }
    if (plan->functions.size > 0) {
        add_setting(settings, instance, "ftrace.filters=%s", buffer_text(&plan->functions));
    }
    if (plan->roots.size > 0) {
        add_setting(settings, instance, "ftrace.graph_roots=%s", buffer_text(&plan->roots));
    }
    if (plan->graph) {
        add_setting(settings, instance, "options=funcgraph-union");
        add_setting(settings, instance, "ftrace.graph_max_depth=%" PRIu64, plan->depth);
    }
    if (plan->graph || plan->functions.size > 0) {
        add_setting(settings, instance, "tracer=%s", plan->graph ? "function_graph" : "function");
    }
}

/* What was typed must apply whole, and so must the creation of the instance. */
static bool check_typed(struct recording *recording, const struct options *options)
{
    struct buffer settings = {0};

    add_setting(&settings, recording->instance, "bufsize=%" PRIu64, options->buffer_mb);
    add_selection(&settings, recording->instance, &recording->typed);
    const bool good = target_set(recording->target, buffer_text(&settings), KTRACE_SET_CHECK);
    buffer_free(&settings);
    return good;
}

/*
 * Perfetto's central buffer holds the trace, and its small kernel rings feed it. Here the rings
 * hold the trace, so they get the central buffer's size, unless they are being drained to the file.
 */
static bool add_buffer(struct recording *recording)
{
    const struct recording_plan *plan = &recording->plan;
    const uint32_t cpus = target_cpus(recording->target);
    if (cpus == 0) {
        return false;
    }
    uint64_t ring_kb = (plan->total_kb > 0 ? plan->total_kb : DEFAULT_TOTAL_KB) / cpus;
    if (plan->per_cpu_kb > 0 && (plan->streaming || plan->total_kb == 0)) {
        ring_kb = plan->per_cpu_kb;
    }
    add_setting(&recording->settings, recording->instance, "buffer_size=%" PRIu64 "K",
                MAX(ring_kb, SMALLEST_RING_KB));
    add_setting(&recording->settings, recording->instance, "mode=%s",
                plan->streaming ? "streaming"
                : plan->discard ? "oneshot"
                                : "circular");
    return true;
}

static bool would_apply(struct recording *recording, const char *key, const char *value)
{
    struct buffer setting = {0};

    add_setting(&setting, recording->instance, "%s=%s", key, value);
    const int32_t result = target_request(recording->target, KTRACE_FRAME_SET, KTRACE_SET_CHECK,
                                          buffer_text(&setting));
    buffer_free(&setting);
    return result >= 0;
}

static void add_syscalls(struct recording *recording, const char *path)
{
    static const char key[] = "event.raw_syscalls.filter";
    const struct recording_plan *plan = &recording->plan;
    struct buffer filter = {0};

    ARRAY_FOR (item, plan->names) {
        char test[128];

        if (item->kind != NAME_SYSCALL || plan->all_syscalls) {
            continue;
        }
        snprintf(test, sizeof test, "id == \"%.100s\"",
                 item->name + (starts_with(item->name, "sys_") ? 4 : 0));
        if (would_apply(recording, key, test)) {
            put_format(&filter, "%s%s", filter.size > 0 ? " || " : "", test);
        } else {
            report("%s:%u: warning: the target has no syscall '%s'", path, item->line, item->name);
        }
    }
    if (filter.size > 0) {
        add_setting(&recording->settings, recording->instance, "%s=%s", key, filter.data);
        add_setting(&recording->settings, recording->instance, "event.raw_syscalls.enable=1");
    }
    buffer_free(&filter);
}

/*
 * A probe is an event of the whole target, so its name must be this recording's alone. It must also
 * recur, because the target gives each new name an event id for good.
 */
static void name_probe(const struct recording *recording, const char *function, bool at_return,
                       char name[PROBE_NAME_SIZE])
{
    const bool cut = strlen(function) > 20;
    const uint32_t hash = ktrace_checksum(0, function, strlen(function));

    snprintf(name, PROBE_NAME_SIZE, "%.*s%.*x_%s%u", cut ? 16 : 20, function, cut ? 4 : 0,
             cut ? hash & 0xffff : 0, at_return ? "ret_" : "", recording->number);
}

static void add_probe(struct recording *recording, struct buffer *settings,
                      const struct named_item *item, bool at_return)
{
    char name[PROBE_NAME_SIZE];

    name_probe(recording, item->name, at_return, name);
    add_setting(settings, recording->instance, "event.kprobes.%s.probes+=%s%s", name, item->name,
                at_return ? "%return $retval" : "");
    add_setting(settings, recording->instance, "event.kprobes.%s.enable=1", name);
    if (item->kind == NAME_CALL_PROBE) {
        put_format(&recording->roles, "kprobes/%s %s\n", name,
                   at_return ? "role=end label=__probe_func" : "role=begin label=__probe_ip");
    }
}

static bool has_probe(const struct named_item *item, bool at_return)
{
    return item->kind == NAME_CALL_PROBE ||
           item->kind == (at_return ? NAME_RETURN_PROBE : NAME_ENTRY_PROBE);
}

static bool claim_a_number(struct recording *recording)
{
    int32_t status = KTRACE_ERR_BAD_STATE;
    char name[PROBE_NAME_SIZE];

    while (status == KTRACE_ERR_BAD_STATE && recording->number++ < MOST_RECORDINGS) {
        recording->cleanup.size = 0;
        add_setting(&recording->cleanup, recording->instance, "remove");
        ARRAY_FOR (item, recording->plan.names) {
            for (int at_return = 0; at_return <= 1; at_return++) {
                name_probe(recording, item->name, at_return, name);
                if (has_probe(item, at_return)) {
                    add_setting(&recording->cleanup, "main", "event.kprobes.%s.probes=", name);
                }
            }
        }
        snprintf(name, sizeof name, "recording %u", recording->number);
        status = target_try_claim(recording->target, name, buffer_text(&recording->cleanup));
    }
    return status >= 0 || target_report(recording->target);
}

/* Adds the config's probes, and notes on which line each probe, event and function is named. */
static void add_named(struct recording *recording, const char *path)
{
    const struct recording_plan *plan = &recording->plan;

    ARRAY_FOR (item, plan->names) {
        struct buffer line = {0};

        for (int at_return = 0; at_return <= 1; at_return++) {
            if (has_probe(item, at_return)) {
                add_probe(recording, &line, item, at_return);
            }
        }
        if (line.size > 0) {
            put_text(&recording->settings, buffer_text(&line));
        } else if (item->kind != NAME_SYSCALL) {
            add_setting(&line, recording->instance, "%s=%s",
                        item->kind == NAME_EVENT  ? "events"
                        : item->kind == NAME_ROOT ? "ftrace.graph_roots"
                                                  : "ftrace.filters",
                        item->name);
        }
        origins_add(&recording->origins, path, item->line, buffer_text(&line));
        buffer_free(&line);
    }
}

/* The rest is applied leniently, which would pass over an instance that cannot be had. */
static bool create_instance(struct recording *recording)
{
    struct buffer settings = {0};

    add_setting(&settings, recording->instance, "buffer_size=%dK", SMALLEST_RING_KB);
    const bool created = target_set(recording->target, buffer_text(&settings), 0);
    buffer_free(&settings);
    return created;
}

static bool begin(struct recording *recording, const struct options *options)
{
    struct target *target = recording->target;

    if (!programs_exist(target, options->runs.items, options->runs.count) ||
        !check_typed(recording, options) || !add_buffer(recording) || !claim_a_number(recording)) {
        return false;
    }
    if (!create_instance(recording)) {
        target_release(target);
        return false;
    }
    add_selection(&recording->settings, recording->instance, &recording->plan);
    add_syscalls(recording, options->config);
    add_named(recording, options->config);
    return target_set_from(target, buffer_text(&recording->settings), KTRACE_SET_LENIENT,
                           &recording->origins);
}

static bool record(struct recording *recording, const struct options *options,
                   struct capture *capture)
{
    const struct recording_plan *plan = &recording->plan;

    catch_interrupts(0);
    snprintf(recording->instance, sizeof recording->instance, "record-%d", (int)getpid());
    recording->target = open_target(options);
    if (recording->target == NULL || !begin(recording, options)) {
        return false;
    }
    const struct session session = {
        .instance = recording->instance,
        .cleanup = buffer_text(&recording->cleanup),
        .duration_ms = options->duration_ms >= 0 || plan->duration_ms == 0
                           ? options->duration_ms
                           : (int64_t)plan->duration_ms,
        .roles = buffer_text(&recording->roles),
        .programs = options->runs,
        .streaming = plan->streaming,
        .stream_limit = plan->streaming ? plan->file_limit : 0,
    };
    return session_run(recording->target, &session, capture);
}

enum trace_status command_record(const struct options *options)
{
    struct recording recording = {0};
    struct capture capture;

    enum trace_status status = options->output == NULL ? usage_error("-o FILE is missing")
                                                       : make_plan(&recording, options);
    if (status == TRACE_DONE) {
        status = capture_open(&capture, options->output, "pftrace");
    }
    if (status == TRACE_DONE) {
        status = capture_finish(&capture, record(&recording, options, &capture));
    }
    recording_plan_free(&recording.plan);
    recording_plan_free(&recording.typed);
    buffer_free(&recording.settings);
    buffer_free(&recording.cleanup);
    buffer_free(&recording.roles);
    origins_free(&recording.origins);
    return status;
}
