#include "control.h"

#include <errno.h>
#include <inttypes.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "common/base/user_input.h"

void show_messages(const char *messages, const char *place, bool as_warnings)
{
    static const char error[] = "error: ";
    char *const copy = copy_text(messages);
    char *cursor = copy;

    for (const char *line; (line = next_line(&cursor)) != NULL;) {
        if (*line == ' ' || *line == '\t') {
            report_line(line);
            continue;
        }
        const bool demoted = as_warnings && starts_with(line, error);
        report("%s%s%s%s", place != NULL ? place : "", place != NULL ? ": " : "",
               demoted ? "warning: " : "", demoted ? line + strlen(error) : line);
    }
    free(copy);
}

bool target_set(struct target *target, const char *settings, uint32_t flags)
{
    return target_set_from(target, settings, flags, &(struct origins){0});
}

bool target_query(struct target *target, enum ktrace_query query, struct buffer *text)
{
    text->size = 0;
    const int32_t status = target_request(target, KTRACE_FRAME_QUERY, query, NULL);
    if (status == KTRACE_ERR_BUFFER_TOO_SMALL) {
        return report("the answer is too long: this target sends at most %u bytes%s",
                      target->facts.max_reply,
                      query == KTRACE_QUERY_SETTINGS ? ". Remove some instances or filters" : "");
    }
    if (status < 0) {
        return target_report(target);
    }
    put_format(text, "%s", target->reply);
    return true;
}

static void add_prefix(struct buffer *text, const char *instance)
{
    const bool is_main = strcmp(instance, "main") == 0;
    put_format(text, "ftrace.%s%s%s", is_main ? "" : "instance.", is_main ? "" : instance,
               is_main ? "" : ".");
}

void add_setting(struct buffer *settings, const char *instance, const char *format, ...)
{
    va_list arguments;

    add_prefix(settings, instance);
    va_start(arguments, format);
    put_format_list(settings, format, arguments);
    va_end(arguments);
    put_char(settings, '\n');
}

char *setting_value(struct buffer *settings, const char *instance, const char *key)
{
    struct buffer start = {0};
    char *value = NULL;

    add_prefix(&start, instance);
    put_format(&start, "%s=", key);
    for (const char *line = buffer_text(settings); *line != '\0' && value == NULL;) {
        const char *end = strchrnul(line, '\n');
        /* A key may start with ktrace as well as ftrace. */
        if (strncmp(line + 1, start.data + 1, start.size - 1) == 0) {
            value = alloc_text(line + start.size, (size_t)(end - line) - start.size);
        }
        line = end + (*end != '\0');
    }
    buffer_free(&start);
    return value;
}

/* Naming an instance in a setting would create it. */
static bool check_exists(struct target *target, const char *instance)
{
    struct buffer settings = {0};
    const bool answered = target_query(target, KTRACE_QUERY_SETTINGS, &settings);
    char *value = setting_value(&settings, instance, "tracing_on");
    const bool exists = value != NULL;

    free(value);
    buffer_free(&settings);
    return exists || (answered && report("the target has no instance '%s'", instance));
}

bool target_change(struct target *target, const char *instance, const char *setting)
{
    struct buffer text = {0};

    add_setting(&text, instance != NULL ? instance : "main", "%s", setting);
    const bool changed = (instance == NULL || check_exists(target, instance)) &&
                         target_set(target, buffer_text(&text), 0);
    buffer_free(&text);
    return changed;
}

bool target_ring_bytes(struct target *target, const char *instance, uint64_t *bytes)
{
    struct buffer text = {0};
    const bool answered = target_query(target, KTRACE_QUERY_COUNTS, &text);
    char *cursor = text.data;

    *bytes = 0;
    for (char *line; (line = next_line(&cursor)) != NULL;) {
        if (strcmp(strsep(&line, " "), instance) != 0 || line == NULL) {
            continue;
        }
        strtoull(line, &line, 10); /* the CPU */
        *bytes += strtoull(line, NULL, 10);
    }
    buffer_free(&text);
    return answered;
}

int32_t target_try_claim(struct target *target, const char *name, const char *cleanup)
{
    struct buffer claim = {0};

    put_format(&claim, "%s\n%s (process %d)\n%s", name, program_invocation_short_name,
               (int)getpid(), cleanup);
    const int32_t result =
        target->facts.served ? target_request(target, HOST_FRAME_CLAIM, 0, claim.data) : KTRACE_OK;
    buffer_free(&claim);
    return result;
}

bool target_claim(struct target *target, const char *instance, const char *cleanup)
{
    return target_try_claim(target, instance, cleanup) >= 0 || target_report(target);
}

void target_delay_poweroff(struct target *target)
{
    char name[32];

    snprintf(name, sizeof name, "reader %d", (int)getpid());
    target_try_claim(target, name, "");
}

void target_release(struct target *target)
{
    if (target->facts.served) {
        target_request(target, HOST_FRAME_RELEASE, 0, NULL);
    }
}
