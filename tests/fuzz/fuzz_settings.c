/*
 * Settings with filters, triggers, histograms and probes, and events to run them on. The input is
 * texts parted by `%%`: the first applies at boot, and the others to the running target.
 */
#include <stdlib.h>
#include <string.h>

#include "fuzz.h"
#include "target.h"

#define TEXT_SIZE 65536
#define MAX_TEXTS 4

static struct ktrace_text status_into(char *characters)
{
    struct ktrace_text status = {NULL, 0, TEXT_SIZE};

    status.data = characters;
    FUZZ_CHECK(ktrace_query(KTRACE_QUERY_SETTINGS, &status) == KTRACE_OK);
    return status;
}

/* Returns the reason for a refusal, or NULL. */
static const char *apply(const char *text, size_t size, uint32_t flags)
{
    static char before[TEXT_SIZE];
    static char after[TEXT_SIZE];
    static char characters[TEXT_SIZE];
    struct ktrace_text messages = {characters, 0, sizeof(characters)};
    char *exact = memcpy(malloc(size + 1), text, size);

    status_into(before);
    const bool refused = ktrace_set(exact, size, flags, &messages) != KTRACE_OK;
    free(exact);
    status_into(after);
    FUZZ_CHECK(!refused || messages.size > 0);
    if (refused || (flags & KTRACE_SET_CHECK)) {
        FUZZ_CHECK(strcmp(before, after) == 0);
    }
    return refused ? characters : NULL;
}

/* Leading blanks mean nothing to the library, so the first byte can pick the flags. */
static uint32_t flags_for(const char *text, size_t size)
{
    if (size > 0 && text[0] == ' ') {
        return KTRACE_SET_LENIENT;
    }
    return size > 0 && text[0] == '\t' ? KTRACE_SET_CHECK : 0;
}

static void check_queries(void)
{
    static char characters[TEXT_SIZE];

    for (uint32_t query = KTRACE_QUERY_COUNTS; query <= KTRACE_QUERY_TRACERS; query++) {
        struct ktrace_text answer = {characters, 0, sizeof(characters)};
        FUZZ_CHECK(ktrace_query(query, &answer) == KTRACE_OK);
    }
    const struct ktrace_text status = status_into(characters);
    if (ktrace_text_fits(&status)) {
        /* The status is taken back, unless memory has run out. */
        const char *refusal = apply(status.data, status.size, 0);
        FUZZ_CHECK(refusal == NULL || strstr(refusal, "memory") != NULL);
    }
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    const char *text = (const char *)data;
    const char *const end = text + size;

    for (size_t i = 0; i < MAX_TEXTS; i++) {
        const char *mark = memmem(text, (size_t)(end - text), "%%", 2);
        const size_t length = (size_t)((mark != NULL ? mark : end) - text);
        if (i == 0) {
            target_boot(text, length);
        } else {
            apply(text, length, flags_for(text, length));
        }
        target_work();
        if (mark == NULL) {
            break;
        }
        text = mark + 2;
    }
    check_queries();
    target_check_trace();
    return 0;
}
