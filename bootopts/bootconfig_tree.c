/* Walks and lists a parsed config. */
#include "bootopts/bootconfig.h"

static uint16_t next_in_tree(const struct bootconfig_node *nodes, uint16_t key)
{
    if (nodes[key].first_subkey) {
        return nodes[key].first_subkey;
    }
    while (key && !nodes[key].next) {
        key = nodes[key].parent;
    }
    return nodes[key].next;
}

uint16_t bootconfig_next_key(const struct bootconfig *config, uint16_t key)
{
    const struct bootconfig_node *nodes = config->nodes;
    do {
        key = next_in_tree(nodes, key);
    } while (key && nodes[key].first_subkey && !nodes[key].first_value);
    return key;
}

static void add_name(struct ktrace_text *buffer, const struct bootconfig *config, uint16_t key)
{
    if (config->nodes[key].parent) {
        add_name(buffer, config, config->nodes[key].parent);
        ktrace_put(buffer, '.');
    }
    const struct ktrace_span word = bootconfig_text(config, key);
    ktrace_put_span(buffer, &word);
}

size_t bootconfig_key_name(const struct bootconfig *config, uint16_t key,
                           char name[BOOTCONFIG_MAX_KEY])
{
    struct ktrace_text buffer = {.capacity = BOOTCONFIG_MAX_KEY};
    buffer.data = name;
    add_name(&buffer, config, key);
    return buffer.size;
}

/* A value with both kinds of quote was written bare, and reads back only that way. */
static const char *quote_for(struct ktrace_span value)
{
    if (ktrace_find(&value, '"') == value.size) {
        return "\"";
    }
    return ktrace_find(&value, '\'') == value.size ? "'" : "";
}

size_t bootconfig_list(const struct bootconfig *config, char *list, size_t capacity)
{
    struct ktrace_text buffer = {.capacity = capacity};
    buffer.data = list;
    for (uint16_t key = bootconfig_next_key(config, 0); key;
         key = bootconfig_next_key(config, key)) {
        add_name(&buffer, config, key);
        ktrace_print(&buffer, " = ");
        uint16_t item = config->nodes[key].first_value;
        do {
            const struct ktrace_span value = bootconfig_text(config, item);
            item = config->nodes[item].next;
            ktrace_print(&buffer, "%s%.*s%s%s", quote_for(value), KTRACE_SHOW(&value),
                         quote_for(value), item ? ", " : "");
        } while (item);
        ktrace_put(&buffer, '\n');
    }
    return buffer.size;
}
