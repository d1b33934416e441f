#include "origins.h"

#include <stdlib.h>

#include "common/base/alloc.h"
#include "common/base/words.h"
#include "control.h"

void origins_add(struct origins *origins, const char *path, uint32_t line, const char *settings)
{
    struct buffer place = {0};

    put_format(&place, "%s:%u", path, line);
    ARRAY_PUSH(*origins, (struct origin){.place = place.data, .settings = copy_text(settings)});
}

void origins_free(struct origins *origins)
{
    ARRAY_FOR (origin, *origins) {
        free(origin->place);
        free(origin->settings);
        free(origin->messages);
    }
    free(origins->items);
}

/* A message is "SEVERITY: KEY: TEXT". */
static bool has_key_of(const struct origin *origin, const char *message)
{
    const char *const key = message + strcspn(message, " ") + 1;
    const char *const setting = origin->settings + strspn(origin->settings, " \t");
    const size_t size = strcspn(setting, " \t+=");

    return key[-1] == ' ' && strncmp(key, setting, size) == 0 && key[size] == ':';
}

/* The line that gives the message by itself or, if it needs other lines, the one with its key. */
static const char *place_of(struct target *target, const char *message, uint32_t flags,
                            struct origins *origins)
{
    const char *by_key = NULL;
    size_t with_key = 0;

    ARRAY_FOR (origin, *origins) {
        if (origin->messages == NULL) {
            target_request(target, KTRACE_FRAME_SET, (int32_t)(flags | KTRACE_SET_CHECK),
                           origin->settings);
            origin->messages = copy_text(target->reply);
        }
        if (strstr(origin->messages, message) != NULL) {
            return origin->place;
        }
        if (has_key_of(origin, message)) {
            by_key = origin->place;
            with_key++;
        }
    }
    return with_key == 1 ? by_key : NULL;
}

/* The lines that start with a blank belong to the one before them. */
static size_t message_size(const char *text)
{
    const char *end = text;

    do {
        end = strchrnul(end, '\n');
        end += *end != '\0';
    } while (*end == ' ');
    return (size_t)(end - text);
}

bool target_set_from(struct target *target, const char *settings, uint32_t flags,
                     struct origins *origins)
{
    const int32_t result = target_request(target, KTRACE_FRAME_SET, (int32_t)flags, settings);

    if (result < 0 && *target->reply == '\0') {
        return target_report(target);
    }
    char *const messages = copy_text(target->reply);
    for (const char *rest = messages; *rest != '\0'; rest += message_size(rest)) {
        char *const message = alloc_text(rest, message_size(rest));
        const bool blames = starts_with(message, "error: ") || starts_with(message, "warning: ");

        show_messages(message, blames ? place_of(target, message, flags, origins) : NULL, false);
        free(message);
    }
    free(messages);
    return result >= 0;
}
