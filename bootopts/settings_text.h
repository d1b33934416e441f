/* Writes the lines of docs/settings.md, in the order in which they must apply. */
#ifndef BOOTOPTS_SETTINGS_TEXT_H
#define BOOTOPTS_SETTINGS_TEXT_H

#include "bootopts/words.h"

/*
 * Whatever order the sources name them in, an event is defined before it is used, a group mask is
 * set before single events are added to it, and a tracer starts once its functions are chosen.
 */
enum bootopts_phase {
    BOOTOPTS_PHASE_RINGS,
    BOOTOPTS_PHASE_DEFINITIONS,
    BOOTOPTS_PHASE_TRIGGERS,
    BOOTOPTS_PHASE_ENABLE_FLAGS,
    BOOTOPTS_PHASE_EVENT_LISTS,
    BOOTOPTS_PHASE_FUNCTIONS,
    BOOTOPTS_PHASE_TRACER,
    BOOTOPTS_PHASE_COUNT
};

enum bootopts_key_shape {
    BOOTOPTS_KEY_SINGLE,
    BOOTOPTS_KEY_FLAG,   /* an empty value is no value */
    BOOTOPTS_KEY_LIST,   /* each item is a += line */
    BOOTOPTS_KEY_JOINED, /* a histogram's list: one line, with commas */
};

struct bootopts_key_kind {
    enum bootopts_phase phase;
    enum bootopts_key_shape shape;
};

struct bootopts_settings {
    struct ktrace_text buffer;
    size_t line_start;
    size_t phase_ends[BOOTOPTS_PHASE_COUNT];
    bool at_boot; /* lines are put in phases, and one that does not fit is left out */
    bool in_bootconfig;
    bool overflowed;
};

bool bootopts_is_setting(struct ktrace_span name);

/* `key` is a whole key, with its `ftrace.` or `ktrace.`. */
struct bootopts_key_kind bootopts_kind_of(struct ktrace_span key);

/* Ends the line that the caller has added to the buffer, and moves it to its place. */
void bootopts_end_line(struct bootopts_settings *settings, enum bootopts_phase phase);

/* Adds the line that gives `key` the word's value. At boot, a list always grows. */
void bootopts_add_setting(struct bootopts_settings *settings, struct ktrace_span key,
                          struct bootopts_word word);

#endif
