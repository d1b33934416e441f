#ifndef TESTS_FUZZ_H
#define TESTS_FUZZ_H

#include <stddef.h>
#include <stdint.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

/* Fails the run unless the property holds. */
#define FUZZ_CHECK(property) ((property) ? (void)0 : __builtin_trap())

#endif
