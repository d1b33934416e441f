/* The machinery behind KTRACE_LOG(). It stores each argument as printf would receive it. */
#ifndef KTRACE_LOG_H
#define KTRACE_LOG_H

#include "events.h"

/* The second also stores the text of each %s. */
KTRACE_EXTERN void ktrace_log(const char *format, const uint64_t *arguments, uint32_t size);
KTRACE_EXTERN void ktrace_log_strings(const char *format, const uint64_t *arguments, uint32_t size);
/* For arguments of up to 8 bytes, which then stay in a register. */
KTRACE_EXTERN void ktrace_log_word(const char *format, uint64_t arguments, uint32_t size);

static inline __attribute__((format(printf, 1, 2))) void ktrace_check_format(const char *format,
                                                                             ...)
{
    (void)format;
}

#ifdef __cplusplus
extern "C++" {
template <typename Type> auto ktrace_promote(Type value) -> decltype(+value);
double ktrace_promote(float value);
}
#define KTRACE_PROMOTED(argument) decltype(ktrace_promote(argument))
#else
#define KTRACE_PROMOTED(argument) \
    __typeof__(_Generic((argument), float : 0.0, default : 1 ? (argument) : 0))
#endif

#define KTRACE_POINTER_CLASS 5 /* of __builtin_classify_type() */

/* clang-format off */
/* NOLINTBEGIN(bugprone-macro-parentheses,bugprone-sizeof-expression): these are pieces of a sum */
#define KTRACE_LOG_SIZE(e, argument) + sizeof(KTRACE_PROMOTED(argument))
#define KTRACE_LOG_STORE(e, argument) \
    { \
        union { KTRACE_PROMOTED(argument) value; ktrace_u32 halves[2]; } ktrace_argument; \
        KTRACE_STATIC_ASSERT(sizeof(ktrace_argument) == 8, "KTRACE_LOG takes no long double"); \
        ktrace_argument.value = (argument); \
        ktrace_stored.halves[ktrace_count++] = ktrace_argument.halves[0]; \
        if (sizeof(ktrace_argument.value) == 8) { \
            ktrace_stored.halves[ktrace_count++] = ktrace_argument.halves[1]; \
        } \
        ktrace_pointers |= __builtin_classify_type(ktrace_argument.value) == KTRACE_POINTER_CLASS; \
    }

#define KTRACE_LOG_WITH(format, ...) \
    if (__builtin_expect(!!KTRACE_WRITER_NOW(_of_ktrace_log), 0)) { \
        enum { ktrace_bytes = 0 KTRACE_RUN_OF(KTRACE_LOG_SIZE, __VA_ARGS__) }; \
        union { \
            ktrace_u64 words[ktrace_bytes / 8 + 1]; \
            ktrace_u32 halves[ktrace_bytes / 4 + 2]; \
        } ktrace_stored; \
        ktrace_u32 ktrace_count = 0; \
        int ktrace_pointers = 0; \
        (void)ktrace_count, ktrace_stored.words[0] = 0; \
        KTRACE_RUN_OF(KTRACE_LOG_STORE, __VA_ARGS__) \
        if (KTRACE_FAST_PATH && ktrace_bytes <= 8 && !ktrace_pointers) { \
            ktrace_log_word("" format, ktrace_stored.words[0], ktrace_bytes); \
        } else { \
            __asm__("" : "+m"(ktrace_stored)); /* its padding need not be set */ \
            (ktrace_pointers ? ktrace_log_strings : ktrace_log)("" format, ktrace_stored.words, \
                                                                ktrace_bytes); \
        } \
    }

#define KTRACE_LOG(...) \
    do { \
        if (0) { \
            ktrace_check_format(__VA_ARGS__); \
        } \
        KTRACE_LOG_WITH(__VA_ARGS__, ~) \
    } while (0)
/* NOLINTEND(bugprone-macro-parentheses,bugprone-sizeof-expression) */
/* clang-format on */

#endif
