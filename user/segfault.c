/* Writes to its own code, which the kernel must answer by ending this program alone. */
#include "lib/user.h"

int32_t program_main(size_t count, const char *const *words)
{
    (void)count;
    (void)words;
    *(volatile uint8_t *)(uintptr_t)program_main = 0;
    return 0;
}
