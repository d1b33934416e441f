/* Time by call path: what a flame graph shows. Paths start with the thread's name. */
#ifndef TOOLS_ANALYSIS_CALL_TREE_H
#define TOOLS_ANALYSIS_CALL_TREE_H

#include "timeline.h"

struct call_node {
    char *name;
    struct call_node *parent; /* NULL for a thread */
    struct text_map children;
    uint32_t depth; /* from 1 */
    uint64_t self;
    uint64_t total;  /* set by call_tree_lay_out(), like `offset` */
    uint64_t offset; /* where a flame graph puts it */
    uint64_t filled;
};

struct call_tree {
    ARRAY(struct call_node *) nodes; /* each after its parent */
    struct text_map roots;
};

struct call_node *call_tree_child(struct call_tree *tree, struct call_node *parent,
                                  const char *name);
void call_tree_begin(struct call_tree *tree, struct span *span);
/* A call that was cut has no known length, and adds no time of its own. */
void call_tree_end(const struct span *span, const struct span_end *end);
/* Returns the time of all the threads together. */
uint64_t call_tree_lay_out(struct call_tree *tree);
void call_tree_free(struct call_tree *tree);

#endif
