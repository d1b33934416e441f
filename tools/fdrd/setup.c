#include "setup.h"

#include <inttypes.h>
#include <string.h>
#include <sys/param.h>

#include "common/base/user_input.h"
#include "common/target/control.h"

#define SMALLEST_RING_BYTES 8192

struct setup {
    struct target *target;
    const struct instance_config *config;
    struct buffer events;
    struct buffer line;     /* the settings of one line of the file */
    struct buffer accepted; /* those of all that the target takes */
};

/* A line applies whole or not at all, so an event with a bad filter is not left on unfiltered. */
static void try_line(struct setup *setup, uint32_t number)
{
    struct buffer place = {0};
    struct buffer trial = {0};

    /* Or the line would be tried in a ring of the default size, for which there may be no room. */
    add_setting(&trial, setup->config->name, "buffer_size=%d", SMALLEST_RING_BYTES);
    put_text(&trial, buffer_text(&setup->line));
    if (target_request(setup->target, KTRACE_FRAME_SET, KTRACE_SET_CHECK, buffer_text(&trial)) >=
        0) {
        put_text(&setup->accepted, setup->line.data);
    } else if (setup->target->fault == 0) {
        put_format(&place, "%s:%u", setup->config->file, number);
        show_messages(setup->target->reply, place.data, true);
    }
    setup->line.size = 0;
    buffer_free(&place);
    buffer_free(&trial);
}

static void check_module(struct setup *setup, const struct directive *directive)
{
    struct buffer start = {0};

    put_format(&start, "\n%s/", directive->subsystem);
    if (strstr(setup->events.data, start.data) == NULL &&
        !starts_with(setup->events.data, start.data + 1)) {
        report("%s:%u: warning: cannot load '%s': the target has no modules, and no such built-in "
               "subsystem",
               setup->config->file, directive->line, directive->subsystem);
    }
    buffer_free(&start);
}

static void add_probe(struct setup *setup, const struct directive *directive)
{
    const char *name = setup->config->name;
    const char *event = directive->event;

    if (directive->filter != NULL) {
        add_setting(&setup->line, name, "event.%s%s%s.filter=%s", directive->subsystem,
                    event != NULL ? "." : "", event != NULL ? event : "", directive->filter);
    }
    add_setting(&setup->line, name, "events+=%s%s:%s",
                directive->kind == DIRECTIVE_DISABLE ? "!" : "", directive->subsystem,
                event != NULL ? event : "*");
    try_line(setup, directive->line);
}

static void add_size(struct buffer *settings, const struct instance_config *config)
{
    if (config->ring_bytes > 0) {
        add_setting(settings, config->name, "buffer_size=%" PRIu64,
                    MAX(config->ring_bytes, SMALLEST_RING_BYTES));
    }
}

bool setup_check_room(struct target *target, const struct config *config)
{
    struct buffer settings = {0};
    struct buffer place = {0};
    bool fits = true;

    for (size_t i = 0; fits && i < config->instances.count; i++) {
        const struct instance_config *instance = &config->instances.items[i];

        add_setting(&settings, instance->name, "tracing_on=1");
        add_size(&settings, instance);
        fits =
            target_request(target, KTRACE_FRAME_SET, KTRACE_SET_CHECK, buffer_text(&settings)) >= 0;
        if (!fits) {
            put_format(&place, "%s:%u", instance->file, instance->line);
            show_messages(target->reply, place.data, false);
        }
    }
    buffer_free(&settings);
    buffer_free(&place);
    return fits;
}

bool setup_instance(struct target *target, const struct instance_config *config, uint32_t flags)
{
    struct setup setup = {.target = target, .config = config};
    bool good = target_query(target, KTRACE_QUERY_EVENTS, &setup.events);

    add_setting(&setup.accepted, config->name, "reset");
    /* Whether or not anyone drains it, the ring must hold the last events before a crash. */
    add_setting(&setup.accepted, config->name, "mode=circular");
    add_setting(&setup.accepted, config->name, "tracing_on=1");
    if (good && config->ring_bytes > 0) {
        add_size(&setup.line, config);
        try_line(&setup, config->line);
    }
    for (size_t i = 0; good && i < config->directives.count; i++) {
        const struct directive *directive = &config->directives.items[i];
        (directive->kind == DIRECTIVE_MODPROBE ? check_module : add_probe)(&setup, directive);
    }
    good = good && target_set(target, buffer_text(&setup.accepted), flags);
    buffer_free(&setup.events);
    buffer_free(&setup.line);
    buffer_free(&setup.accepted);
    return good;
}
