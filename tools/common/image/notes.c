#include "notes.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

#define NOTE_LIMIT 20U

static void add_note(struct notes *notes, const char *prefix, const char *format, va_list arguments)
{
    char line[400];
    const size_t skip = (size_t)snprintf(line, sizeof(line), "%s", prefix);

    if (notes->lines.count < NOTE_LIMIT) {
        vsnprintf(line + skip, sizeof(line) - skip, format, arguments);
    } else if (notes->lines.count == NOTE_LIMIT) {
        snprintf(line, sizeof(line), "further notes are left out");
    } else {
        return;
    }
    ARRAY_PUSH(notes->lines, alloc_text(line, sizeof(line)));
}

void notes_add(struct notes *notes, const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);
    add_note(notes, "", format, arguments);
    va_end(arguments);
}

void notes_damage(struct notes *notes, const char *format, ...)
{
    va_list arguments;

    notes->damage++;
    va_start(arguments, format);
    add_note(notes, "damaged: ", format, arguments);
    va_end(arguments);
}

void notes_clear(struct notes *notes)
{
    ARRAY_FOR (line, notes->lines) {
        free(*line);
    }
    free(notes->lines.items);
    *notes = (struct notes){0};
}
