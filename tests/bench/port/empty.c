/* Prices the loop and the call. */
#include "writer.h"

void emit(uint64_t first, uint64_t second)
{
    (void)first, (void)second;
}
