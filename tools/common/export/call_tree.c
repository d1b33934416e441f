#include "call_tree.h"

#include <stdlib.h>

#include "common/base/report.h"

struct call_node *call_tree_child(struct call_tree *tree, struct call_node *parent,
                                  const char *name)
{
    const size_t size = strlen(name);
    uint64_t key = hash_bytes((uintptr_t)parent, name, size);
    struct call_node *node;

    for (; (node = map_get(&tree->by_path, key)) != NULL; key++) {
        if (node->parent == parent && strcmp(node->name, name) == 0) {
            return node;
        }
    }
    node = alloc_zeroed(1, sizeof(*node));
    node->name = alloc_text(name, size);
    node->parent = parent;
    node->depth = parent != NULL ? parent->depth + 1 : 0;
    map_put(&tree->by_path, key, node);
    ARRAY_PUSH(tree->nodes, node);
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
    ARRAY_FOR (node, tree->nodes) {
        free((*node)->name);
    }
    map_clear(&tree->by_path, free);
    free(tree->nodes.items);
}

void explain_missing_calls(const struct export_job *job)
{
    if (!trace_has(job->trace, job->selection, ROLE_BEGIN, KIND_CALL) &&
        !trace_has(job->trace, job->selection, ROLE_FUNCTION, 0)) {
        report("%s: there are no function calls; record them with ftrace=function_graph",
               job->trace->name);
    }
}
