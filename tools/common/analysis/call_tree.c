#include "call_tree.h"

#include <stdlib.h>

struct call_node *call_tree_child(struct call_tree *tree, struct call_node *parent,
                                  const char *name)
{
    struct call_node *const node =
        text_map_item(parent != NULL ? &parent->children : &tree->roots, name, sizeof(*node));

    if (node->depth == 0) {
        node->parent = parent;
        node->index = tree->nodes.count;
        node->depth = parent != NULL ? parent->depth + 1 : 1;
        for (; !node->recursive && parent != NULL && parent->parent != NULL;
             parent = parent->parent) {
            node->recursive = strcmp(parent->name, name) == 0;
        }
        ARRAY_PUSH(tree->nodes, node);
    }
    return node;
}

struct call_node *call_tree_span(struct call_tree *tree, struct span *span)
{
    if (span->view == NULL) {
        span->view =
            call_tree_child(tree,
                            span->call_level > 1 ? call_tree_span(tree, span->parent)
                                                 : call_tree_child(tree, NULL, span->thread->name),
                            span->label);
    }
    return span->view;
}

struct call_node *call_tree_sample(struct call_tree *tree, struct timeline *timeline,
                                   const struct point *point)
{
    const struct selection *const selection = timeline->selection;
    struct call_node *node = NULL;

    for (size_t frame = event_stack_depth(point->event); frame-- > 0;) {
        const struct symbol *const symbol = event_frame_symbol(point->event, frame);
        const char *name = symbol != NULL ? timeline_symbol_name(timeline, symbol) : NULL;

        if (name == NULL) {
            timeline->scratch.size = 0;
            put_frame(&timeline->scratch, point->event, frame);
            name = buffer_text(&timeline->scratch);
        }
        if (node == NULL && (selection->roots.count == 0 || globs_match(&selection->roots, name))) {
            node = call_tree_child(tree, NULL, point->thread->name);
        }
        if (node != NULL && (selection->depth == 0 || node->depth <= selection->depth)) {
            node = call_tree_child(tree, node, name);
        }
    }
    return node == NULL && selection->roots.count == 0
               ? call_tree_child(tree, NULL, point->thread->name)
               : node;
}

uint64_t call_tree_lay_out(struct call_tree *tree, enum measure measure)
{
    uint64_t whole = 0;

    ARRAY_FOR (node, tree->nodes) {
        (*node)->total = (*node)->self[measure];
    }
    for (size_t i = tree->nodes.count; i-- > 0;) {
        const struct call_node *const node = tree->nodes.items[i];

        if (node->parent != NULL) {
            node->parent->total += node->total;
        }
    }
    ARRAY_FOR (item, tree->nodes) {
        struct call_node *const node = *item;
        uint64_t *const filled = node->parent != NULL ? &node->parent->filled : &whole;

        node->offset = node->filled = *filled;
        *filled += node->total;
    }
    return whole;
}

void call_tree_free(struct call_tree *tree)
{
    for (size_t i = tree->nodes.count; i-- > 0;) {
        text_map_clear(&tree->nodes.items[i]->children);
    }
    text_map_clear(&tree->roots);
    free(tree->nodes.items);
}
