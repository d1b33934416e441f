/* Loads and stores of shared words, which are never wider than a pointer. */
#ifndef KTRACE_ATOMICS_H
#define KTRACE_ATOMICS_H

#include "../config.h"

/* Each names a mistake that the ring's proofs switch on, to show that they catch it. */
#ifndef KTRACE_MUTANT
#define KTRACE_MUTANT(mistake) 0
#endif

/* Orders against an interrupt on this CPU. */
#define KTRACE_COMPILER_FENCE() __asm__ __volatile__("" ::: "memory")

#if KTRACE_MAX_CPUS == 1
#define KTRACE_FENCE(order) KTRACE_COMPILER_FENCE()
#else
#define KTRACE_FENCE(order) __atomic_thread_fence(order)
#endif

#define KTRACE_LOAD(word) (*(const volatile __typeof__(word) *)&(word))
#define KTRACE_STORE(word, value)                                 \
    __extension__({                                               \
        volatile __typeof__(word) *const ktrace_stored = &(word); \
        (void)(*ktrace_stored = (value));                         \
    })

#if KTRACE_MAX_CPUS > 1 && __GCC_ATOMIC_POINTER_LOCK_FREE == 2
#define KTRACE_ACQUIRE(word) __atomic_load_n(&(word), __ATOMIC_ACQUIRE)
#define KTRACE_RELEASE(word, value) __atomic_store_n(&(word), (value), __ATOMIC_RELEASE)
#else
/* Without read-modify-write instructions, compilers turn even atomic loads into library calls. */
#define KTRACE_ACQUIRE(word)                               \
    __extension__({                                        \
        const __typeof__(word) loaded = KTRACE_LOAD(word); \
        KTRACE_FENCE(__ATOMIC_ACQUIRE);                    \
        loaded;                                            \
    })
#define KTRACE_RELEASE(word, value)     \
    do {                                \
        KTRACE_FENCE(__ATOMIC_RELEASE); \
        KTRACE_STORE(word, value);      \
    } while (0)
#endif

#endif
