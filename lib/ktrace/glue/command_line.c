/* Splits a command line into words, or a text into lines, and applies the options among them. */
#include "../include/config.h"
#include "options.h"

#if KTRACE_SETTINGS

/* Unlike ktrace_unquote(), it allows the same quote inside. */
static void line_unquote(struct ktrace_span *span)
{
    if (span->size >= 2 && ktrace_is_one_of(span->at[0], "\"'") &&
        span->at[span->size - 1] == span->at[0]) {
        ktrace_span_set(span, span->at + 1, span->size - 2);
    }
}

/* Cuts word->value at its first `=`, and takes the quotes off the word or its value. */
static void line_split_word(struct ktrace_word *word)
{
    line_unquote(&word->value);
    word->has_value = ktrace_split(&word->value, "=", &word->name);
    word->adds =
        word->has_value && word->name.size > 0 && word->name.at[word->name.size - 1] == '+';
    word->name.size -= word->adds;
    ktrace_trim(&word->name);
    ktrace_trim(&word->value);
    line_unquote(&word->value);
    ktrace_trim(&word->value);
}

/*
 * A double quote opens anywhere, as in Linux; a single one only where a word or value starts. One
 * that is never closed is an ordinary character, so it spoils one word and not the whole line.
 */
bool ktrace_next_word(struct ktrace_span *rest, struct ktrace_word *word)
{
    ktrace_trim(rest);
    const char *const start = rest->at;
    while (rest->size > 0 && !ktrace_is_one_of(rest->at[0], KTRACE_BLANKS)) {
        const char first = rest->at[0];
        const bool opens =
            first == '"' || (first == '\'' && (rest->at == start || rest->at[-1] == '='));
        ktrace_span_skip(rest, 1);
        const size_t inside = opens ? ktrace_find(rest, first) : rest->size;
        ktrace_span_skip(rest, inside < rest->size ? inside + 1 : 0);
    }
    ktrace_span_set(&word->value, start, (size_t)(rest->at - start));
    line_split_word(word);
    return rest->at != start;
}

void ktrace_warn_of_word(const struct ktrace_options *options, const struct ktrace_word *word,
                         const char *problem)
{
    const size_t start = options->messages->size;
    const struct ktrace_span *name = &word->name;
    const struct ktrace_span *value = &word->value;

    ktrace_print(options->messages, "warning: %.*s%s%s%.*s%s: %s",
                 name->size > 128 ? 128 : (int)name->size, name->at, name->size > 128 ? "..." : "",
                 word->has_value ? "=" : "", value->size > 64 ? 64 : (int)value->size, value->at,
                 value->size > 64 ? "..." : "", problem);
    ktrace_flatten(options->messages, start);
    ktrace_print(options->messages, "\n");
}

bool ktrace_apply_word(struct ktrace_options *options, const struct ktrace_word *word)
{
    struct ktrace_key_names names;
    const char *problem = NULL;

    if (!ktrace_apply_option(options, word, &problem)) {
        if (ktrace_find_key(&word->name, &names) == NULL) {
            return false;
        }
        ktrace_add_setting(options, &word->name, word);
    } else if (problem != NULL) {
        ktrace_warn_of_word(options, word, problem);
    }
    return true;
}

static bool line_looks_like_ours(const char *at, const char *end)
{
    struct ktrace_span name;

    ktrace_span_set(&name, at, (size_t)(end - at));
    ktrace_take(&name, "kernel.");
    return ktrace_take(&name, "ktrace") || ktrace_take(&name, "ftrace") ||
           ktrace_take(&name, "traceoff") || ktrace_take(&name, "kprobe") ||
           ktrace_take(&name, "alloc_snap") ||
           ((ktrace_take(&name, "trace") || ktrace_take(&name, "tracing") ||
             ktrace_take(&name, "fgraph")) &&
            (ktrace_take(&name, "_") || ktrace_take(&name, "-")));
}

/* Whether one of our names follows a character that is not ASCII, in what reads as one word. */
static bool line_was_pasted(const struct ktrace_word *word, const char *end)
{
    bool quoted = false;

    for (const char *at = word->name.at; at + 1 < end; at++) {
        quoted = quoted != (*at == '"');
        if (!quoted && (uint8_t)*at >= 0x80 && line_looks_like_ours(at + 1, end)) {
            return true;
        }
    }
    return false;
}

size_t ktrace_apply_words(struct ktrace_options *options, struct ktrace_span *rest)
{
    const char *const start = rest->at;
    struct ktrace_word word;
    size_t size = 0;

    while (ktrace_next_word(rest, &word) && (word.has_value || !ktrace_is(&word.name, "--"))) {
        if (line_was_pasted(&word, rest->at)) {
            ktrace_warn_of_word(
                options, &word,
                "has a no-break space, a curly quote or the like: type a plain one; ignored");
        } else if (!ktrace_apply_word(options, &word) &&
                   line_looks_like_ours(word.name.at, rest->at)) {
            ktrace_warn_of_word(options, &word, "unknown option; ignored");
        }
        size = (size_t)(rest->at - start);
    }
    return size;
}

bool ktrace_translate_lines(struct ktrace_options *options, const char *text, size_t size,
                            const char *refusal)
{
    struct ktrace_span rest;
    struct ktrace_span line;
    struct ktrace_word word;
    struct ktrace_key_names names;
    bool accepted = true;

    ktrace_span_set(&rest, text, size);
    for (ktrace_take(&rest, KTRACE_BYTE_ORDER_MARK); rest.size > 0;) {
        const size_t start = options->line_start = options->settings.size;
        const char *problem = NULL;
        ktrace_split(&rest, "\n", &line);
        ktrace_span_copy(&word.value, &line);
        ktrace_trim(&word.value);
        if (ktrace_take(&word.value, "kernel.") && ktrace_find_key(&word.value, &names) != NULL) {
            ktrace_span_copy(&line, &word.value);
        }
        line_split_word(&word);
        if (ktrace_find(&line, '\0') < line.size ||
            !ktrace_apply_option(options, &word, &problem)) {
            ktrace_put_span(&options->settings, &line);
        } else if (problem != NULL) {
            /* What follows a semicolon says what a boot does instead. */
            ktrace_span_of(&line, problem);
            ktrace_print(options->messages, "%s: %.*s: %.*s\n", refusal, KTRACE_SHOW(&word.name),
                         (int)ktrace_find(&line, ';'), problem);
            options->settings.size = start;
            accepted = false;
        } else if (options->settings.size > start) {
            continue;
        }
        /* A switch leaves a blank line, so that the lines after it keep their numbers. */
        ktrace_put(&options->settings, '\n');
    }
    return accepted;
}

#endif
