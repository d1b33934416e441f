/* Stand-ins for memcpy and memset, which the library may not assume. */
#ifndef KTRACE_BYTES_H
#define KTRACE_BYTES_H

#include "../include/internal/types.h"

#include "linkage.h"

/* Copies upwards, so `to` may overlap `from` when it is the lower address. */
KTRACE_PRIVATE void ktrace_copy(void *to, const void *from, size_t size);
KTRACE_PRIVATE void ktrace_zero(void *memory, size_t size);

#endif
