/*
 * The standard types, also under -nostdinc and where `bool` is the user's own macro. Names that are
 * borrowed here are given back by types_end.h, so the macros that a user's code expands spell their
 * types with ktrace_.
 */
#ifndef KTRACE_TYPES_H
#define KTRACE_TYPES_H

#include "../config.h"

#define KTRACE_PRAGMA(text) _Pragma(#text)
#define KTRACE_BORROW(name) KTRACE_PRAGMA(push_macro(name))
#define KTRACE_GIVE_BACK(name) KTRACE_PRAGMA(pop_macro(name))
/* clang-format off */
#define KTRACE_TRUTH_NAMES(DO) DO("bool") DO("true") DO("false")
#define KTRACE_TYPE_NAMES(DO) \
    DO("uint8_t") DO("uint16_t") DO("uint32_t") DO("uint64_t") DO("int8_t") DO("int16_t") \
    DO("int32_t") DO("int64_t") DO("uintptr_t") DO("intptr_t") DO("size_t") DO("va_list")
/* clang-format on */

#if KTRACE_STANDARD_HEADERS
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#ifndef bool
#include <stdbool.h>
#endif
#else
KTRACE_TYPE_NAMES(KTRACE_BORROW)
#undef uint8_t
#undef uint16_t
#undef uint32_t
#undef uint64_t
#undef int8_t
#undef int16_t
#undef int32_t
#undef int64_t
#undef uintptr_t
#undef intptr_t
#undef size_t
#undef va_list
#define uint8_t __UINT8_TYPE__
#define uint16_t __UINT16_TYPE__
#define uint32_t __UINT32_TYPE__
#define uint64_t __UINT64_TYPE__
#define int8_t __INT8_TYPE__
#define int16_t __INT16_TYPE__
#define int32_t __INT32_TYPE__
#define int64_t __INT64_TYPE__
#define uintptr_t __UINTPTR_TYPE__
#define intptr_t __INTPTR_TYPE__
#define size_t __SIZE_TYPE__
#define va_list __builtin_va_list
#endif

#ifndef __cplusplus
KTRACE_TRUTH_NAMES(KTRACE_BORROW)
#undef bool
#undef true
#undef false
#define bool _Bool
#define true 1
#define false 0
#endif

typedef uint8_t ktrace_u8;
typedef uint16_t ktrace_u16;
typedef uint32_t ktrace_u32;
typedef uint64_t ktrace_u64;
typedef int8_t ktrace_s8;
typedef int16_t ktrace_s16;
typedef int32_t ktrace_s32;
typedef int64_t ktrace_s64;
typedef uintptr_t ktrace_word;
typedef size_t ktrace_size;
typedef bool ktrace_bool;

#ifdef __cplusplus
#define KTRACE_NULL nullptr
#define KTRACE_EXTERN extern "C"
#define KTRACE_STATIC_ASSERT static_assert
#else
#define KTRACE_NULL ((void *)0)
#define KTRACE_EXTERN extern
#define KTRACE_STATIC_ASSERT _Static_assert
#endif

#define KTRACE_UNTRACED __attribute__((no_instrument_function))
#define KTRACE_INLINE static inline __attribute__((always_inline)) KTRACE_UNTRACED
#define KTRACE_LIKELY(condition) __builtin_expect(!!(condition), 1)

#endif
