/* The stores are volatile so that no compiler turns these loops back into libc calls. */
#include "bytes.h"

#include "../include/internal/types.h"

#if defined(__x86_64__) || defined(__ARM_FEATURE_UNALIGNED)
#define BYTES_ALIGNMENT 1U
#else
#define BYTES_ALIGNMENT sizeof(uintptr_t)
#endif

typedef uintptr_t __attribute__((may_alias, aligned(BYTES_ALIGNMENT))) bytes_word;

/* Long runs go eight words at a time, unless size matters more than speed. */
#ifdef __OPTIMIZE_SIZE__
#define BYTES_IN_RUNS 0
#else
#define BYTES_IN_RUNS 1
#endif

void ktrace_copy(void *to, const void *from, size_t size)
{
    size_t done = 0;

    if (((uintptr_t)to | (uintptr_t)from) % BYTES_ALIGNMENT == 0) {
        for (; BYTES_IN_RUNS && size / sizeof(bytes_word) - done >= 8; done += 8) {
#pragma GCC unroll 8
            for (size_t i = 0; i < 8; i++) {
                ((volatile bytes_word *)to)[done + i] = ((const bytes_word *)from)[done + i];
            }
        }
        for (; done < size / sizeof(bytes_word); done++) {
            ((volatile bytes_word *)to)[done] = ((const bytes_word *)from)[done];
        }
        done *= sizeof(bytes_word);
    }
    for (; done < size; done++) {
        ((volatile uint8_t *)to)[done] = ((const uint8_t *)from)[done];
    }
}

void ktrace_zero(void *memory, size_t size)
{
    size_t done = 0;

    if ((uintptr_t)memory % BYTES_ALIGNMENT == 0) {
        for (; BYTES_IN_RUNS && size / sizeof(bytes_word) - done >= 8; done += 8) {
#pragma GCC unroll 8
            for (size_t i = 0; i < 8; i++) {
                ((volatile bytes_word *)memory)[done + i] = 0;
            }
        }
        for (; done < size / sizeof(bytes_word); done++) {
            ((volatile bytes_word *)memory)[done] = 0;
        }
        done *= sizeof(bytes_word);
    }
    for (; done < size; done++) {
        ((volatile uint8_t *)memory)[done] = 0;
    }
}
