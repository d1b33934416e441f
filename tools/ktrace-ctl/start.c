/* `start` and `stop`: Fuchsia's spelling of the settings of the instance `main`. */
#include <fnmatch.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <sys/mman.h>

#include "commands.h"
#include "common/base/user_input.h"
#include "common/base/waiting.h"
#include "common/target/control.h"
#include "common/target/programs.h"
#include "session.h"
#include "trim.h"

#define CATEGORY_PREFIX "kernel:"

struct categories {
    bool retain;
    struct buffer groups; /* as the setting takes them */
};

/* Returns false if `wanted`, which may be a glob, names no category of the target's groups. */
static bool add_groups(const char *wanted, struct buffer *known, struct buffer *groups)
{
    char *const copy = copy_text(buffer_text(known));
    char *cursor = copy;
    bool matched = false;

    for (char *line; (line = next_line(&cursor)) != NULL;) {
        char category[128];
        snprintf(category, sizeof category, CATEGORY_PREFIX "%s", strsep(&line, " "));
        if (strcasecmp(wanted, "kernel") == 0 || fnmatch(wanted, category, FNM_CASEFOLD) == 0) {
            put_format(groups, "%s ", category + strlen(CATEGORY_PREFIX));
            matched = true;
        }
    }
    free(copy);
    return matched;
}

static void report_unknown_category(const char *name, struct buffer *known)
{
    struct buffer groups = {0};
    add_groups("kernel", known, &groups);
    report("there is no category '%s'. Use kernel, kernel:retain, or kernel:GROUP with one of: %s",
           name, buffer_text(&groups));
    buffer_free(&groups);
}

static bool read_categories(struct target *target, struct word_list lists,
                            struct categories *chosen)
{
    static const char separators[] = ", \t\r\n";
    struct buffer known = {0};
    struct buffer names = {0};
    char *rest = NULL;
    bool good = target_query(target, KTRACE_QUERY_GROUPS, &known);

    put_format(&names, "%s", lists.count == 0 ? "kernel" : "");
    for (size_t i = 0; i < lists.count; i++) {
        put_format(&names, "%s,", lists.items[i]);
    }
    const char *name = strtok_r(names.data, separators, &rest);
    good = good && (name != NULL || report("--categories names none"));
    for (; good && name != NULL; name = strtok_r(NULL, separators, &rest)) {
        if (strcasecmp(name, CATEGORY_PREFIX "retain") == 0) {
            chosen->retain = true;
        } else if (!add_groups(name, &known, &chosen->groups)) {
            report_unknown_category(name, &known);
            good = false;
        }
    }
    buffer_free(&known);
    buffer_free(&names);
    return good;
}

static bool has_buffer(struct target *target)
{
    uint64_t bytes;
    return target_ring_bytes(target, "main", &bytes) &&
           (bytes > 0 ||
            report("tracing is disabled: the target has no buffer, as after ktrace.bufsize=0. "
                   "`ktrace-ctl set ktrace.bufsize=32` gives it one"));
}

static bool begin(struct target *target, const struct options *options, struct categories *chosen)
{
    struct buffer settings = {0};

    put_format(&settings, "%sftrace.groups=%s\nftrace.tracing_on=1\n",
               chosen->retain ? "" : "ftrace.rewind\n", buffer_text(&chosen->groups));
    /* What is retained stays in the mode that it was recorded in, unless another is asked for. */
    if (options->mode != NULL || !chosen->retain) {
        put_format(&settings, "ftrace.mode=%s\n", options->mode ? options->mode : "oneshot");
    }
    const bool begun = target_set(target, settings.data, 0);
    buffer_free(&settings);
    return begun;
}

static bool apply_buffer_size(struct capture *capture, uint64_t megabytes, bool keep_newest)
{
    const size_t size = capture->bytes;

    if (megabytes == 0 || size <= megabytes << 20 || !capture_flush(capture)) {
        return true;
    }
    char *image = mmap(NULL, size, PROT_READ, MAP_PRIVATE, capture->spool, 0);
    if (image == MAP_FAILED) {
        return report("cannot apply --buffer-size, so the file has the whole trace");
    }
    capture_restart(capture);
    const uint64_t left_out =
        trim_pass(image, size, megabytes << 20, keep_newest, capture_sink(capture));
    if (left_out > 0) {
        report("warning: --buffer-size %" PRIu64 " left out the %" PRIu64 " %s events, which the "
               "target still has; without the flag the file takes everything",
               megabytes, left_out, keep_newest ? "oldest" : "newest");
    }
    munmap(image, size);
    return true;
}

static bool is_mode(const char *mode, const char *name)
{
    return mode != NULL && strcmp(mode, name) == 0;
}

static bool trace_in_background(struct target *target, const struct options *options,
                                struct categories *chosen)
{
    bool well = target_claim(target, "main", "") && begin(target, options, chosen);

    if (well && options->buffer_mb > 0) {
        report("note: --buffer-size limits the file, so give it to `ktrace-ctl stop -o FILE`");
    }
    if (well && is_mode(options->mode, "streaming")) {
        report("note: nothing drains the rings until `ktrace-ctl pipe` or `read --consume` does");
    }
    for (size_t i = 0; well && i < options->runs.count; i++) {
        well = target_run(target, options->runs.items[i]);
    }
    return well;
}

static bool trace_to_capture(struct target *target, const struct options *options,
                             struct categories *chosen, struct capture *capture)
{
    const struct session session = {.instance = "main",
                                    .cleanup = "ftrace.tracing_on=0\n",
                                    .duration_ms = options->duration_ms,
                                    .programs = options->runs,
                                    .streaming = is_mode(options->mode, "streaming"),
                                    .retains = chosen->retain};
    const bool keep_newest = is_mode(options->mode, "circular") && !chosen->retain;

    catch_interrupts(0);
    if (!target_claim(target, "main", session.cleanup)) {
        return false;
    }
    if (!begin(target, options, chosen)) {
        target_release(target);
        return false;
    }
    const bool well = session_run(target, &session, capture);
    return (session.streaming || apply_buffer_size(capture, options->buffer_mb, keep_newest)) &&
           well;
}

enum trace_status command_start(const struct options *options)
{
    struct categories chosen = {0};
    struct capture capture;

    if (options->background && (options->duration_ms >= 0 || options->output != NULL)) {
        return usage_error("--background takes neither --duration nor -o; end it with "
                           "`ktrace-ctl stop -o FILE`");
    }
    const enum trace_status opened =
        options->background
            ? TRACE_DONE
            : capture_open(&capture, options->output ? options->output : "trace.fxt", "ktrace");
    if (opened != TRACE_DONE) {
        return opened;
    }
    struct target *target = open_target(options);
    const bool well = target != NULL && read_categories(target, options->categories, &chosen) &&
                      has_buffer(target) &&
                      programs_exist(target, options->runs.items, options->runs.count) &&
                      (options->background ? trace_in_background(target, options, &chosen)
                                           : trace_to_capture(target, options, &chosen, &capture));
    buffer_free(&chosen.groups);
    return options->background ? status_of(well) : capture_finish(&capture, well);
}

static bool fetch_stopped(struct target *target, const struct options *options,
                          struct capture *capture)
{
    const char *instance = options->instance != NULL ? options->instance : "main";
    struct buffer settings = {0};

    target_delay_poweroff(target);
    if (!fetch_once(target, instance, 0, capture_sink(capture))) {
        return false;
    }
    bool well = options->buffer_mb == 0 || target_query(target, KTRACE_QUERY_SETTINGS, &settings);
    char *mode = setting_value(&settings, instance, "mode");
    well = well && apply_buffer_size(capture, options->buffer_mb, is_mode(mode, "circular"));
    free(mode);
    buffer_free(&settings);
    return well;
}

enum trace_status command_stop(const struct options *options)
{
    const bool saving = options->output != NULL;
    struct capture capture;

    const enum trace_status opened =
        saving ? capture_open(&capture, options->output, "ktrace") : TRACE_DONE;
    if (opened != TRACE_DONE) {
        return opened;
    }
    struct target *target = open_target(options);
    const bool well = target != NULL && target_change(target, options->instance, "tracing_on=0") &&
                      (!saving || fetch_stopped(target, options, &capture));
    return saving ? capture_finish(&capture, well) : status_of(well);
}
