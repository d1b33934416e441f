#include "nearest.h"

#include "../include/config.h"
#include "bytes.h"

#if KTRACE_SETTINGS

#define NEAREST_LENGTH 48U

void ktrace_nearest_init(struct ktrace_nearest *nearest, const struct ktrace_span *typed)
{
    ktrace_zero(nearest, sizeof(*nearest));
    nearest->typed = typed;
    for (size_t i = 0; i < KTRACE_NEAREST_COUNT; i++) {
        nearest->distances[i] = UINT32_MAX;
    }
}

static uint32_t nearest_edit_distance(const struct ktrace_span *from, const struct ktrace_span *to)
{
    uint32_t row[NEAREST_LENGTH + 1];

    for (size_t j = 0; j <= NEAREST_LENGTH; j++) {
        row[j] = (uint32_t)j;
    }
    for (size_t i = 0; i < from->size; i++) {
        uint32_t diagonal = row[0]++;
        for (size_t j = 1; j <= to->size; j++) {
            const uint32_t changed = diagonal + (from->at[i] != to->at[j - 1]);
            const uint32_t shifted = (row[j] < row[j - 1] ? row[j] : row[j - 1]) + 1;
            diagonal = row[j];
            row[j] = changed < shifted ? changed : shifted;
        }
    }
    return row[to->size];
}

void ktrace_nearest_offer(struct ktrace_nearest *nearest, const struct ktrace_span *name)
{
    if (name->size > NEAREST_LENGTH || nearest->typed->size > NEAREST_LENGTH) {
        return;
    }
    const uint32_t distance = nearest_edit_distance(nearest->typed, name);
    for (size_t i = KTRACE_NEAREST_COUNT; i > 0 && distance < nearest->distances[i - 1]; i--) {
        if (i < KTRACE_NEAREST_COUNT) {
            nearest->distances[i] = nearest->distances[i - 1];
            ktrace_span_copy(&nearest->names[i], &nearest->names[i - 1]);
        }
        nearest->distances[i - 1] = distance;
        ktrace_span_copy(&nearest->names[i - 1], name);
    }
}

const char *ktrace_nearest_hint(struct ktrace_nearest *nearest)
{
    struct ktrace_text hint = {nearest->hint, 0, sizeof(nearest->hint)};

    for (size_t i = 0; i < KTRACE_NEAREST_COUNT && nearest->names[i].size > 0; i++) {
        ktrace_print(&hint, "%s%.*s", i == 0 ? "; nearest: " : ", ",
                     KTRACE_SHOW(&nearest->names[i]));
    }
    return nearest->hint;
}

#endif
