/* Joins the lines "...hist[.N].keys=", "...hist[.N].values=" and so on into one hist trigger. */
#include "histogram_parse.h"

#if KTRACE_TRIGGERS

/* The lines of one histogram or one handler: those whose key starts with `stem`. */
struct keys_lines {
    struct ktrace_span stem;
    struct ktrace_span rest;
    struct ktrace_span key; /* after the stem */
    struct ktrace_span value;
};

static bool keys_is_numbered(const struct ktrace_span *key)
{
    return key->size > 0 && key->at[0] >= '0' && key->at[0] <= '9';
}

/* The stem is the whole key up to `tail`, with the number that `tail` may start with. */
static void keys_begin(struct ktrace_parser *parser, struct keys_lines *lines, const char *whole,
                       const struct ktrace_span *tail)
{
    struct ktrace_span after;
    struct ktrace_span number;

    ktrace_span_copy(&after, tail);
    if (keys_is_numbered(&after)) {
        ktrace_split(&after, ".", &number);
    }
    ktrace_span_set(&lines->stem, whole, (size_t)(after.at - whole));
    ktrace_span_copy(&lines->rest, &parser->text);
}

static bool keys_next(struct keys_lines *lines)
{
    struct ktrace_span start;
    bool appends = false;

    while (ktrace_next_setting(&lines->rest, &lines->key, &lines->value, &appends)) {
        ktrace_span_set(&start, lines->key.at, lines->stem.size);
        if (lines->key.size >= start.size && ktrace_same(&start, &lines->stem)) {
            ktrace_span_skip(&lines->key, start.size);
            if (!keys_is_numbered(&lines->key)) {
                return true;
            }
        }
    }
    return false;
}

/* Whether `whole` is the key of the first of these lines, which alone acts for them all. */
static bool keys_first_is(struct ktrace_parser *parser, struct keys_lines *lines, const char *whole)
{
    const bool first = keys_next(lines) && lines->key.at - lines->stem.size == whole;

    ktrace_span_copy(&lines->rest, &parser->text);
    return first;
}

static bool keys_join_handler(struct ktrace_parser *parser, const struct keys_lines *outer,
                              const struct ktrace_span *handler, struct ktrace_text *trigger)
{
    const char *whole = handler->at - outer->stem.size;
    struct keys_lines lines;
    struct ktrace_span what;
    struct ktrace_span action;
    struct ktrace_span arguments;

    keys_begin(parser, &lines, whole, &outer->key);
    if (!keys_first_is(parser, &lines, whole)) {
        return true;
    }
    ktrace_span_of(&what, "");
    ktrace_span_of(&action, "");
    ktrace_span_of(&arguments, "");
    while (keys_next(&lines)) {
        if (ktrace_index_in(&lines.key, "var event") >= 0) {
            ktrace_span_copy(&what, &lines.value);
        } else if (ktrace_index_in(&lines.key, "trace save snapshot") >= 0 && action.size == 0) {
            ktrace_span_copy(&action, &lines.key);
            ktrace_span_set(&arguments, lines.value.at,
                            ktrace_is(&action, "snapshot") ? 0 : lines.value.size);
        } else {
            return ktrace_refuse(parser,
                                 "%.*s takes var or event, and one of trace, save and snapshot",
                                 KTRACE_SHOW(handler));
        }
    }
    ktrace_print(trigger, ":%.*s(%.*s).%.*s(%.*s)", KTRACE_SHOW(handler), KTRACE_SHOW(&what),
                 KTRACE_SHOW(&action), KTRACE_SHOW(&arguments));
    return true;
}

/* False if this line is not the first of its histogram, or is refused. */
KTRACE_STEP bool keys_join(struct ktrace_parser *parser)
{
    static char characters[KTRACE_MAX_VALUE + 2];
    KTRACE_TEXT_IN(trigger, characters);
    struct keys_lines lines;
    struct ktrace_span filter;
    struct ktrace_span word;

    keys_begin(parser, &lines, parser->key.at, &parser->names.part);
    if (!keys_first_is(parser, &lines, parser->key.at)) {
        return false;
    }
    ktrace_span_of(&filter, "");
    ktrace_print(&trigger, "hist");
    while (keys_next(&lines)) {
        ktrace_split(&lines.key, ".", &word);
        const int32_t plain =
            ktrace_index_in(&word, "keys values sort size name pause continue clear");
        if (plain >= 5 && lines.key.size == 0) {
            ktrace_print(&trigger, ":%.*s", KTRACE_SHOW(&word));
        } else if (plain >= 0 ? lines.key.size == 0 : ktrace_is(&word, "var")) {
            ktrace_print(&trigger, ":%.*s=%.*s", KTRACE_SHOW(plain >= 0 ? &word : &lines.key),
                         KTRACE_SHOW(&lines.value));
        } else if (ktrace_is(&word, "filter")) {
            ktrace_span_copy(&filter, &lines.value);
        } else if (ktrace_index_in(&word, KTRACE_HANDLER_NAMES) < 0) {
            ktrace_refuse(parser, "a histogram has no key '%.*s'", KTRACE_SHOW(&word));
            return false;
        } else if (!keys_join_handler(parser, &lines, &word, &trigger)) {
            return false;
        }
    }
    ktrace_print(&trigger, filter.size > 0 ? " if %.*s" : "%.*s", KTRACE_SHOW(&filter));
    ktrace_span_of(&parser->value, characters);
    return true;
}

void ktrace_parse_hist_part(struct ktrace_parser *parser)
{
    const uint32_t event = ktrace_event_of_key(parser);

    if (event != 0 && keys_join(parser)) {
        ktrace_add_histogram(parser, event);
    }
}

#endif
