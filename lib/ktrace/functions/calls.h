/* The general path, on which the handlers of handlers.c fall back. Both restore `saved`. */
#ifndef KTRACE_CALLS_H
#define KTRACE_CALLS_H

#include "sites.h"

/* The payload of KTRACE_ID_FUNCTION_ARGUMENTS: function, parent, arguments, stack and context. */
#define KTRACE_ARGUMENTS_SIZE (8 * (KTRACE_ARGUMENTS + 3) + 2)

void ktrace_enter_call(uintptr_t function, uintptr_t *return_slot, const uintptr_t *registers,
                       const struct ktrace_function_site *site, uintptr_t saved);
/* Returns the address to go on at. */
uintptr_t ktrace_leave_call(uintptr_t result, uintptr_t saved);

#endif
