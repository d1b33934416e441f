#include "bootopts/words.h"

/*
 * A double quote opens anywhere, as in Linux; a single one only where a word or value starts. One
 * that is never closed is an ordinary character, so it spoils one word and not the whole line.
 */
static size_t quoted_size(struct ktrace_span line, size_t at)
{
    const char c = line.at[at];
    if (c != '"' && (c != '\'' || (at > 0 && line.at[at - 1] != '='))) {
        return 1;
    }
    const struct ktrace_span after = span_from(line, at + 1);
    const size_t inside = span_find(after, c);
    return inside < after.size ? inside + 2 : 1;
}

struct ktrace_span bootopts_next_word(struct ktrace_span *rest)
{
    *rest = span_trim(*rest);
    struct ktrace_span word = {rest->at, 0};
    while (word.size < rest->size && !span_is_blank(word.at[word.size])) {
        word.size += quoted_size(*rest, word.size);
    }
    *rest = span_from(*rest, word.size);
    return word;
}

struct bootopts_word bootopts_split_word(struct ktrace_span text)
{
    text = span_unquote(text);
    struct bootopts_word word = {.has_value = span_find(text, '=') < text.size};
    word.name = span_split(&text, '=');
    word.adds = word.has_value && word.name.size && word.name.at[word.name.size - 1] == '+';
    word.name.size -= word.adds;
    word.name = span_trim(word.name);
    word.value = span_trim(span_unquote(span_trim(text)));
    return word;
}
