#ifndef TESTS_FUZZ_BOOT_CHECK_H
#define TESTS_FUZZ_BOOT_CHECK_H

#include <stddef.h>
#include <stdint.h>

/* Parses the boot options, and checks what the kernel relies on in the result. */
void check_boot(const char *cmdline, const uint8_t *initrd, size_t initrd_size);

#endif
