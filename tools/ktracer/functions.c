#include "functions.h"

#include <ctype.h>
#include <fnmatch.h>
#include <search.h>
#include <stdlib.h>
#include <string.h>

#include "common/base/user_input.h"
#include "common/target/control.h"

#define SEPARATORS ", \t\n"

struct function {
    const char *name;
    uint64_t address;
    const char *source;
};

static bool next_function(char **cursor, struct function *function)
{
    char *line = next_line(cursor);
    if (line == NULL) {
        return false;
    }
    function->name = take_word(&line);
    function->address = strtoull(take_word(&line), NULL, 16);
    function->source = take_word(&line);
    return true;
}

static bool function_at(struct target *target, const char *address_text, struct buffer *items)
{
    struct buffer functions = {0};
    struct function function;
    uint64_t address;
    bool found = false;

    if (!parse_whole_number(address_text, &address)) {
        return report("'%s' is neither a function's name nor an address", address_text);
    }
    const bool answered = target_query(target, KTRACE_QUERY_FUNCTIONS, &functions);
    for (char *cursor = functions.data; !found && next_function(&cursor, &function);) {
        found = function.address == address;
        put_format(items, "%s%s", found ? function.name : "", found ? " " : "");
    }
    buffer_free(&functions);
    return found || (answered && report("no traceable function starts at %s", address_text));
}

bool functions_named(struct target *target, const char *names, struct buffer *items)
{
    char *const copy = copy_text(names);
    char *rest = NULL;
    const char *name = strtok_r(copy, SEPARATORS, &rest);
    bool good = name != NULL || report("no function is named");

    for (; good && name != NULL; name = strtok_r(NULL, SEPARATORS, &rest)) {
        if (isdigit((unsigned char)*name)) {
            good = function_at(target, name, items);
        } else {
            good = (is_pattern(name) && *name != '!') ||
                   report("'%s' is not a function's name or a glob", name);
            put_format(items, "%s ", name);
        }
    }
    free(copy);
    return good;
}

/* Asks the target here, where the line is still known. */
static bool add_listed(struct target *target, const char *name, struct buffer *items)
{
    struct buffer setting = {0};
    const size_t start = items->size;
    bool good = functions_named(target, name, items);

    add_setting(&setting, "main", "ftrace.filters=%s", buffer_text(items) + start);
    good = good && target_set(target, buffer_text(&setting), KTRACE_SET_CHECK);
    buffer_free(&setting);
    return good && (items->size < target->facts.max_request ||
                    report("the list is longer than the %u bytes that the target takes",
                           target->facts.max_request));
}

static int compare_names(const void *one, const void *other)
{
    return strcmp(one, other);
}

static void keep_name(void *name)
{
    (void)name; /* it is part of the file's text */
}

/* A list made from a profile repeats its names many times, so each is taken once. */
bool functions_in_file(struct target *target, const char *path, struct buffer *items)
{
    struct buffer text = {0};
    const size_t start = items->size;
    bool good = load_text(path, 16 * USER_FILE_LIMIT, &text);
    uint32_t number = 1;
    void *taken = NULL;

    for (char *rest = text.data, *line; good && (line = next_line(&rest)) != NULL; number++) {
        for (char *names = take_until(&line, '#'), *name;
             good && (name = strsep(&names, SEPARATORS)) != NULL;) {
            good = *name == '\0' || *(char **)tsearch(name, &taken, compare_names) != name ||
                   add_listed(target, name, items) ||
                   report("%s:%u: error: this line is refused", path, number);
        }
    }
    tdestroy(taken, keep_name);
    buffer_free(&text);
    return good && (items->size > start || report("%s names no function", path));
}

static bool is_in_module(const char *source, const char *module)
{
    char *const stem = copy_text(source);
    char *const extension = strrchr(stem, '.');
    bool found = false;

    if (extension != NULL) {
        *extension = '\0';
    }
    for (const char *part = source; !found && part != NULL;) {
        found = fnmatch(module, part, FNM_LEADING_DIR) == 0 ||
                fnmatch(module, stem + (part - source), 0) == 0;
        part = strchr(part, '/');
        part += part != NULL;
    }
    free(stem);
    return found;
}

bool functions_of_module(struct target *target, const char *module, struct buffer *items)
{
    struct buffer functions = {0};
    struct buffer all = {0};
    struct function function;
    const size_t size_before = items->size;
    const bool answered = target_query(target, KTRACE_QUERY_FUNCTIONS, &functions);

    put_char(&all, ' ');
    for (char *cursor = functions.data; next_function(&cursor, &function);) {
        char word[256];
        snprintf(word, sizeof word, " %s ", function.source);
        if (strstr(buffer_text(&all), word) == NULL) {
            put_text(&all, word + 1);
            put_text(items, is_in_module(function.source, module) ? word + 1 : "");
        }
    }
    if (answered && items->size == size_before) {
        report("no module matches '%s'. A module is a folder or a file among:%s", module,
               buffer_text(&all));
    }
    buffer_free(&functions);
    buffer_free(&all);
    return items->size > size_before;
}
