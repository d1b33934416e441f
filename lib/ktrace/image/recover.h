#ifndef KTRACE_RECOVER_H
#define KTRACE_RECOVER_H

#include "../base/linkage.h"
#include "../include/reader.h"

/* ktrace_recover() for a caller that checks the version itself. All so far have one layout. */
KTRACE_PRIVATE int32_t ktrace_recover_any_version(struct ktrace_root *copy,
                                                  ktrace_locate_fn *locate, void *context);

#endif
