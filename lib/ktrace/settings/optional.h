/* What the settings need from parts that a build may leave out, and what happens without them. */
#ifndef KTRACE_OPTIONAL_H
#define KTRACE_OPTIONAL_H

#include "draft.h"

#define KTRACE_LEFT_OUT(what) ((void)ktrace_refuse("this target was built without " what))

#if KTRACE_TRIGGERS
void ktrace_set_actions(uint32_t event);
/* `rest` is the key after "hist.". */
void ktrace_set_histogram_key(uint32_t event, const struct ktrace_span *rest);
void ktrace_define_synthetic(const struct ktrace_span *name);
void ktrace_commit_latency(ktrace_instances restarted);
#else
#define ktrace_set_actions(event) KTRACE_LEFT_OUT("triggers")
#define ktrace_set_histogram_key(event, rest) KTRACE_LEFT_OUT("triggers")
#define ktrace_define_synthetic(name) KTRACE_LEFT_OUT("triggers")
#define ktrace_commit_latency(restarted) ((void)(restarted))
#endif

/* In the order of KTRACE_LIST_NAMES. */
enum ktrace_function_list {
    KTRACE_LIST_FILTERS,
    KTRACE_LIST_NOTRACES,
    KTRACE_LIST_STOPS,
    KTRACE_LIST_ROOTS,
    KTRACE_LIST_GRAPH_NOTRACES,
    KTRACE_LIST_COUNT,
};

#define KTRACE_LIST_NAMES "filters notraces stops graph_roots graph_notraces"

#if KTRACE_FUNCTIONS
void ktrace_define_probe(const struct ktrace_span *name);
void ktrace_set_function_list(enum ktrace_function_list list);
void ktrace_set_shadow_depth(void);
void ktrace_begin_functions(void);
/* Before the draft's values come into force, and after. */
void ktrace_commit_functions(void);
void ktrace_patch_functions(void);
void ktrace_print_functions(struct ktrace_text *answer);
void ktrace_print_function_list(struct ktrace_text *answer, uint32_t instance, uint32_t list);
void ktrace_print_shadow_depth(struct ktrace_text *answer);
#else
#define ktrace_define_probe(name) KTRACE_LEFT_OUT("function patching")
#define ktrace_set_function_list(list) KTRACE_LEFT_OUT("function patching")
#define ktrace_set_shadow_depth() KTRACE_LEFT_OUT("function patching")
#define ktrace_begin_functions() ((void)0)
#define ktrace_commit_functions() ((void)0)
#define ktrace_patch_functions() ((void)0)
#define ktrace_print_functions(answer) ((void)0)
#define ktrace_print_function_list(answer, instance, list) ((void)0)
#define ktrace_print_shadow_depth(answer) ((void)0)
#endif

#endif
