/* Ends ktrace.h: gives the user back the names that types.h borrowed. ktrace.c keeps them. */
#ifndef KTRACE_TYPES_END_H
#define KTRACE_TYPES_END_H

#include "types.h"

#ifndef KTRACE_ONE_FILE
#if !KTRACE_STANDARD_HEADERS
KTRACE_TYPE_NAMES(KTRACE_GIVE_BACK)
#endif
#ifndef __cplusplus
KTRACE_TRUTH_NAMES(KTRACE_GIVE_BACK)
#endif
#endif

#endif
