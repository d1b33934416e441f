/* Splits a command line into `name=value` words. */
#ifndef BOOTOPTS_WORDS_H
#define BOOTOPTS_WORDS_H

#include "bootopts/span.h"

struct bootopts_word {
    struct ktrace_span name;
    struct ktrace_span value;
    bool has_value;
    bool adds; /* to a list */
};

/* Takes the next word, quotes and all, off `rest`. It is empty at the end. */
struct ktrace_span bootopts_next_word(struct ktrace_span *rest);

/* Cuts a word at its first `=`, and takes the quotes off the word or its value. */
struct bootopts_word bootopts_split_word(struct ktrace_span text);

#endif
