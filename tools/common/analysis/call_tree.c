#include "call_tree.h"

#include <stdlib.h>

struct call_node *call_tree_child(struct call_tree *tree, struct call_node *parent,
                                  const char *name)
{
    struct call_node *const node =
        text_map_item(parent != NULL ? &parent->children : &tree->roots, name, sizeof(*node));

    if (node->depth == 0) {
        node->parent = parent;
        node->depth = parent != NULL ? parent->depth + 1 : 1;
        ARRAY_PUSH(tree->nodes, node);
    }
    return node;
}

void call_tree_begin(struct call_tree *tree, struct span *span)
{
    const struct span *const parent = span_parent(span);

    if (span->schema->kind == KIND_CALL) {
        span->view = call_tree_child(
            tree, parent != NULL ? parent->view : call_tree_child(tree, NULL, span->thread->name),
            span->label);
    }
}

void call_tree_end(const struct span *span, const struct span_end *end)
{
    if (span->schema->kind == KIND_CALL && end->cut == NULL) {
        ((struct call_node *)span->view)->self += span_self_time(span, end);
    }
}

uint64_t call_tree_lay_out(struct call_tree *tree)
{
    uint64_t whole = 0;

    for (size_t i = tree->nodes.count; i-- > 0;) {
        struct call_node *const node = tree->nodes.items[i];

        node->total += node->self;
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
