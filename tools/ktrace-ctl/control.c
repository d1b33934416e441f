/* The commands that ask the target one thing. */
#include "common/target/control.h"

#include <stdlib.h>
#include <string.h>

#include "commands.h"
#include "common/base/user_input.h"
#include "common/base/waiting.h"
#include "common/target/programs.h"

static bool ask(const struct options *options, enum ktrace_query query, struct buffer *answer)
{
    struct target *target = open_target(options);
    return target != NULL && target_query(target, query, answer);
}

static bool add_settings_file(const char *path, struct buffer *settings, struct origins *origins)
{
    struct buffer text = {0};
    const bool loaded = load_text(path, USER_FILE_LIMIT, &text);
    uint32_t number = 1;

    put_format(settings, "%s\n", buffer_text(&text));
    for (char *rest = text.data, *line; (line = next_line(&rest)) != NULL; number++) {
        if (strchr("#", line[strspn(line, " \t")]) == NULL) {
            origins_add(origins, path, number, line);
        }
    }
    buffer_free(&text);
    return loaded;
}

enum trace_status command_set(const struct options *options)
{
    const uint32_t flags =
        (options->lenient ? KTRACE_SET_LENIENT : 0U) | (options->check ? KTRACE_SET_CHECK : 0U);
    struct buffer settings = {0};
    struct origins origins = {0};

    if (options->file == NULL && options->operands.count == 0) {
        return usage_error("set needs KEY=VALUE, -f FILE, or - for standard input");
    }
    bool good = options->file == NULL || add_settings_file(options->file, &settings, &origins);
    for (size_t i = 0; good && i < options->operands.count; i++) {
        const char *word = options->operands.items[i];
        if (strcmp(word, "-") == 0) {
            good = add_settings_file(word, &settings, &origins);
        } else {
            put_format(&settings, "%s\n", word);
        }
    }
    struct target *target = good ? open_target(options) : NULL;
    good = target != NULL && target_set_from(target, settings.data, flags, &origins);
    origins_free(&origins);
    buffer_free(&settings);
    return status_of(good);
}

enum trace_status command_rewind(const struct options *options)
{
    struct target *target = open_target(options);
    return status_of(target != NULL && target_change(target, options->instance, "rewind"));
}

static void print_counts(char *counts)
{
    char headings[] = "INSTANCE CPU BYTES WRITTEN KEPT OVERWRITTEN DROPPED CONSUMED BOOT";

    for (char *line = headings; line != NULL; line = next_line(&counts)) {
        struct buffer row = {0};
        put_format(&row, "%-16s", strsep(&line, " "));
        for (int width = 3; line != NULL; width = 11) {
            put_format(&row, " %*s", width, strsep(&line, " "));
        }
        print_plain(stdout, row.data);
        putchar('\n');
        buffer_free(&row);
    }
}

enum trace_status command_status(const struct options *options)
{
    struct buffer text = {0};
    const bool answered =
        ask(options, options->counts ? KTRACE_QUERY_COUNTS : KTRACE_QUERY_SETTINGS, &text);

    if (answered && options->counts) {
        print_counts(text.data);
    } else if (answered) {
        print_plain(stdout, text.data);
    }
    buffer_free(&text);
    return status_of(answered);
}

enum trace_status command_list(const struct options *options)
{
    static const char *const subjects[] = {[KTRACE_QUERY_EVENTS] = "events",
                                           [KTRACE_QUERY_FUNCTIONS] = "functions",
                                           [KTRACE_QUERY_GROUPS] = "categories",
                                           [KTRACE_QUERY_TRACERS] = "tracers"};
    const char *subject = options->operands.count > 0 ? options->operands.items[0] : "events";
    enum ktrace_query query = KTRACE_QUERY_EVENTS;
    struct buffer text = {0};

    while (strcmp(subject, subjects[query]) != 0) {
        if (query++ == KTRACE_QUERY_TRACERS) {
            return usage_error("list takes events, functions, categories or tracers, not '%s'",
                               subject);
        }
    }
    if (!ask(options, query, &text)) {
        return TRACE_FAILED;
    }
    const bool categories = query == KTRACE_QUERY_GROUPS;
    fputs(categories ? "kernel\nkernel:retain\n" : "", stdout);
    char *cursor = text.data;
    for (char *line; (line = next_line(&cursor)) != NULL;) {
        fputs(categories ? "kernel:" : "", stdout);
        print_plain(stdout, options->verbose ? line : strsep(&line, " "));
        putchar('\n');
    }
    buffer_free(&text);
    return TRACE_DONE;
}

enum trace_status command_run(const struct options *options)
{
    struct buffer command = {0};

    if (options->operands.count == 0) {
        return usage_error("run needs 'PROGRAM ARGS'");
    }
    for (size_t i = 0; i < options->operands.count; i++) {
        put_format(&command, "%s%s", i > 0 ? " " : "", options->operands.items[i]);
    }
    struct target *target = open_target(options);
    const bool done = target != NULL && target_run(target, command.data);
    buffer_free(&command);
    return status_of(done);
}

enum trace_status command_poweroff(const struct options *options)
{
    struct target *target = open_target(options);

    if (target != NULL && target->facts.served) {
        target->timeout_ms = NEVER / 2; /* the server waits for as long as recordings drain */
    }
    return status_of(target != NULL && target_call(target, KTRACE_FRAME_POWEROFF, 0, NULL) >= 0);
}
