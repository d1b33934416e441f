#ifndef BOOTOPTS_BOOTCONFIG_TREE_H
#define BOOTOPTS_BOOTCONFIG_TREE_H

#include "bootopts/bootconfig.h"
#include "bootopts/span.h"

/* The root's text is empty, so a flag's first value reads as an empty one. */
static inline struct ktrace_span bootconfig_text(const struct bootconfig *config, uint16_t node)
{
    return (struct ktrace_span){config->text + config->nodes[node].offset,
                                config->nodes[node].size};
}

#endif
