/* Amounts by call path: what a flame graph shows. Paths start with the thread's name. */
#ifndef TOOLS_ANALYSIS_CALL_TREE_H
#define TOOLS_ANALYSIS_CALL_TREE_H

#include "timeline.h"

enum measure {
    MEASURE_ON_CPU, /* nanoseconds, or else samples or entries */
    MEASURE_OFF_CPU,
    MEASURES,
};

struct call_node {
    char *name;
    struct call_node *parent; /* NULL for a thread */
    struct text_map children;
    size_t index;
    uint32_t depth; /* from 1 */
    bool recursive; /* a caller has the same name */
    uint64_t calls;
    uint64_t cut;
    uint64_t self[MEASURES];
    uint64_t idle_self;
    uint64_t total;  /* set by call_tree_lay_out(), like `offset` */
    uint64_t offset; /* where a flame graph puts it */
    uint64_t filled;
    void *user;
};

struct call_tree {
    ARRAY(struct call_node *) nodes; /* each after its parent */
    struct text_map roots;
};

struct call_node *call_tree_child(struct call_tree *tree, struct call_node *parent,
                                  const char *name);
/* The path of a call. It uses the `view` of the span and of its parents. */
struct call_node *call_tree_span(struct call_tree *tree, struct span *span);
/* The path of a sample, cut to the selection's roots and depth; NULL if it is under no root. */
struct call_node *call_tree_sample(struct call_tree *tree, struct timeline *timeline,
                                   const struct point *point);
/* Returns the amount of all the threads together. */
uint64_t call_tree_lay_out(struct call_tree *tree, enum measure measure);
void call_tree_free(struct call_tree *tree);

#endif
