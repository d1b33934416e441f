/*
 * Field types, and the first pass over a list of events, which turns each entry into tokens that no
 * macro of the user's can disturb. A new type is a KTRACE_TYPE_ line here, a row of
 * KTRACE_FIELD_TYPES, and a row of the host's table in schema.c.
 */
#ifndef KTRACE_FIELDS_H
#define KTRACE_FIELDS_H

#include "writer.h"

/* clang-format off */
/* For rules: each type's name, its size in a payload, and how they read it. */
#define KTRACE_FIELD_TYPES(TYPE) \
    TYPE(u8, 1, UNSIGNED) TYPE(u16, 2, UNSIGNED) TYPE(u32, 4, UNSIGNED) TYPE(u64, 8, UNSIGNED) \
    TYPE(s8, 1, SIGNED) TYPE(s16, 2, SIGNED) TYPE(s32, 4, SIGNED) TYPE(s64, 8, SIGNED) \
    TYPE(x8, 1, UNSIGNED) TYPE(x16, 2, UNSIGNED) TYPE(x32, 4, UNSIGNED) TYPE(x64, 8, UNSIGNED) \
    TYPE(sym, 8, ADDRESS) TYPE(comm, 16, NAME) TYPE(str, 0, STRING) TYPE(literal, 0, STRING) \
    TYPE(bool, 1, UNSIGNED) TYPE(f32, 4, OPAQUE) TYPE(f64, 8, OPAQUE) TYPE(bytes, 0, OPAQUE) \
    TYPE(format, 0, OPAQUE) TYPE(frames, 128, FRAMES)
#define KTRACE_TYPE_CODE(type, size, kind) KTRACE_IS_##type,

enum ktrace_type_code { KTRACE_FIELD_TYPES(KTRACE_TYPE_CODE) KTRACE_TYPE_COUNT };

/* For the macros: how it is written, its argument's C type, and its name and code in a schema. */
#define KTRACE_TYPE_u8 ~, (_NUMBER, ktrace_u8, "u8", KTRACE_IS_u8)
#define KTRACE_TYPE_u16 ~, (_NUMBER, ktrace_u16, "u16", KTRACE_IS_u16)
#define KTRACE_TYPE_u32 ~, (_NUMBER, ktrace_u32, "u32", KTRACE_IS_u32)
#define KTRACE_TYPE_u64 ~, (_NUMBER, ktrace_u64, "u64", KTRACE_IS_u64)
#define KTRACE_TYPE_s8 ~, (_NUMBER, ktrace_s8, "s8", KTRACE_IS_s8)
#define KTRACE_TYPE_s16 ~, (_NUMBER, ktrace_s16, "s16", KTRACE_IS_s16)
#define KTRACE_TYPE_s32 ~, (_NUMBER, ktrace_s32, "s32", KTRACE_IS_s32)
#define KTRACE_TYPE_s64 ~, (_NUMBER, ktrace_s64, "s64", KTRACE_IS_s64)
#define KTRACE_TYPE_x8 ~, (_NUMBER, ktrace_u8, "x8", KTRACE_IS_x8)
#define KTRACE_TYPE_x16 ~, (_NUMBER, ktrace_u16, "x16", KTRACE_IS_x16)
#define KTRACE_TYPE_x32 ~, (_NUMBER, ktrace_u32, "x32", KTRACE_IS_x32)
#define KTRACE_TYPE_x64 ~, (_NUMBER, ktrace_u64, "x64", KTRACE_IS_x64)
#define KTRACE_TYPE_sym ~, (_NUMBER, ktrace_u64, "sym", KTRACE_IS_sym)
#define KTRACE_TYPE_bool ~, (_NUMBER, ktrace_bool, "bool", KTRACE_IS_bool)
#define KTRACE_TYPE__Bool KTRACE_TYPE_bool /* as a macro of fields leaves it */
#define KTRACE_TYPE_f32 ~, (_NUMBER, ktrace_u32, "f32", KTRACE_IS_f32)
#define KTRACE_TYPE_f64 ~, (_NUMBER, ktrace_u64, "f64", KTRACE_IS_f64)
#if __SIZEOF_POINTER__ == 8
#define KTRACE_TYPE_ptr ~, (_NUMBER, const volatile void *, "x64", KTRACE_IS_x64)
#else
#define KTRACE_TYPE_ptr ~, (_NUMBER, const volatile void *, "x32", KTRACE_IS_x32)
#endif
#define KTRACE_TYPE_comm ~, (_NAME, const union ktrace_name *, "comm", KTRACE_IS_comm)
#define KTRACE_TYPE_str ~, (_STRING, const char *, "str", KTRACE_IS_str)
#define KTRACE_TYPE_literal ~, (_CONSTANT, const char *, "literal", KTRACE_IS_literal)
#define KTRACE_TYPE_bytes ~, (_BYTES, const void *, "bytes", KTRACE_IS_bytes)
#define KTRACE_TYPE_thread ~, (_THREAD, struct ktrace_thread *, "", 0)
/*
 * For standard_events.h alone. One `switching` name marks the event that ktrace_switch() records;
 * with two, KTRACE() of it goes through the library's cache of threads.
 */
#define KTRACE_TYPE_switching ~, (_SWITCH, const union ktrace_name *, "comm", KTRACE_IS_comm)
#define KTRACE_TYPE_format ~, (_LOG, const char *, "format", KTRACE_IS_format)

/* NOLINTBEGIN(bugprone-macro-parentheses): these arguments are names and types */
#define KTRACE_OPEN(...) __VA_ARGS__
#define KTRACE_SECOND(...) KTRACE_SECOND_OF(__VA_ARGS__, ~)
#define KTRACE_SECOND_OF(first, second, ...) second
#define KTRACE_COMMA() ,
#define KTRACE_NOTHING()
#define KTRACE_SKIP(...)
#define KTRACE_SKIP_AS(...)

/*
 * Applies `use` to each item but the last, with `gap()` between; with no such item, gives `none`.
 * `e` is empty: pasting it to an argument keeps the preprocessor from expanding that.
 */
#define KTRACE_EACH(e, use, gap, none, ...) \
    KTRACE_PICK(e##__VA_ARGS__, KTRACE_EACH_10, KTRACE_EACH_9, KTRACE_EACH_8, KTRACE_EACH_7, \
                KTRACE_EACH_6, KTRACE_EACH_5, KTRACE_EACH_4, KTRACE_EACH_3, KTRACE_EACH_2, \
                KTRACE_EACH_1, KTRACE_EACH_0, ~)(e, use, gap, none, e##__VA_ARGS__)
#define KTRACE_PICK(a, b, c, d, e, f, g, h, i, j, last, chosen, ...) chosen
#define KTRACE_EACH_0(e, use, gap, none, last) none
#define KTRACE_EACH_1(e, use, gap, none, item, last) use(e, e##item)
#define KTRACE_EACH_2(e, use, gap, none, item, ...) \
    use(e, e##item) gap() KTRACE_EACH_1(e, use, gap, none, e##__VA_ARGS__)
#define KTRACE_EACH_3(e, use, gap, none, item, ...) \
    use(e, e##item) gap() KTRACE_EACH_2(e, use, gap, none, e##__VA_ARGS__)
#define KTRACE_EACH_4(e, use, gap, none, item, ...) \
    use(e, e##item) gap() KTRACE_EACH_3(e, use, gap, none, e##__VA_ARGS__)
#define KTRACE_EACH_5(e, use, gap, none, item, ...) \
    use(e, e##item) gap() KTRACE_EACH_4(e, use, gap, none, e##__VA_ARGS__)
#define KTRACE_EACH_6(e, use, gap, none, item, ...) \
    use(e, e##item) gap() KTRACE_EACH_5(e, use, gap, none, e##__VA_ARGS__)
#define KTRACE_EACH_7(e, use, gap, none, item, ...) \
    use(e, e##item) gap() KTRACE_EACH_6(e, use, gap, none, e##__VA_ARGS__)
#define KTRACE_EACH_8(e, use, gap, none, item, ...) \
    use(e, e##item) gap() KTRACE_EACH_7(e, use, gap, none, e##__VA_ARGS__)
#define KTRACE_EACH_9(e, use, gap, none, item, ...) \
    use(e, e##item) gap() KTRACE_EACH_8(e, use, gap, none, e##__VA_ARGS__)
#define KTRACE_EACH_10(e, use, gap, none, item, ...) \
    use(e, e##item) gap() KTRACE_EACH_9(e, use, gap, none, e##__VA_ARGS__)

/*
 * The first pass. An entry becomes (group mask, "group", "subsystem", _of_NAME, "name",
 * attributes, fields..., ~), and a field (kind, C type, "type", code, variable, "name").
 */
#ifdef __clang__
#pragma clang diagnostic push
#pragma clang diagnostic ignored "-Wgnu-zero-variadic-macro-arguments"
#endif
#define KTRACE_EVENT_AS(EVENT, ...) EVENT##_AS(, ##__VA_ARGS__)
#define KTRACE_ENTRY(group, subsystem, name, ...) \
    (KTRACE_GROUP_##group, #group, #subsystem, _of_##name, #name, \
     KTRACE_ENTRY_REST(, ##__VA_ARGS__, ~))
#define KTRACE_ENTRY_AS(e, c_name, group, subsystem, name, ...) \
    (KTRACE_GROUP_##group, #group, #subsystem, _of_##c_name, #name, \
     KTRACE_ENTRY_REST(, ##__VA_ARGS__, ~))
#ifdef __clang__
#pragma clang diagnostic pop
#endif
#define KTRACE_ENTRY_REST(e, attributes, ...) \
    attributes, KTRACE_EACH(e, KTRACE_ITEM, KTRACE_NOTHING, , e##__VA_ARGS__) ~

/* An item is a pair, or a macro of the user's that stands for pairs and is left to the next pass. */
#define KTRACE_ITEM(e, item) \
    KTRACE_SECOND(KTRACE_JOIN(KTRACE_FOUND_, KTRACE_IF_PAIR e##item))(e, e##item)
#define KTRACE_JOIN(prefix, ...) KTRACE_JOIN_NOW(prefix, __VA_ARGS__)
#define KTRACE_JOIN_NOW(prefix, ...) prefix##__VA_ARGS__
#define KTRACE_IF_PAIR(...) A_PAIR
#define KTRACE_FOUND_A_PAIR ~, KTRACE_PAIR_ITEM
#define KTRACE_FOUND_KTRACE_IF_PAIR ~, KTRACE_MACRO_ITEM,
#define KTRACE_PAIR_ITEM(e, item) KTRACE_PAIR e##item,
#define KTRACE_MACRO_ITEM(e, item) KTRACE_PAIRS KTRACE_NOTHING()(item)
#define KTRACE_PAIRS(...) KTRACE_EACH(, KTRACE_PAIR_ITEM, KTRACE_NOTHING, , __VA_ARGS__, ~)

/* A type's name is taken as written, so `u32` may be a macro. Only an unknown one is expanded. */
#define KTRACE_PAIR(type, name) \
    (KTRACE_TYPE_ROW(KTRACE_SECOND(KTRACE_TYPE_##type, KTRACE_EXPANDED_TYPE(type))), \
     ktrace_##name##_field, #name)
#define KTRACE_EXPANDED_TYPE(type) KTRACE_SECOND(KTRACE_TYPE_##type, (_IS_NO_FIELD_TYPE, , , ))
#define KTRACE_TYPE_ROW(row) KTRACE_OPEN row

/* Runs `make` on the first pass's result for each event of a list. */
#define KTRACE_FOR_LIST(LIST, make) KTRACE_SCAN_AGAIN(LIST(KTRACE_SKIP, make KTRACE_ENTRY))
#define KTRACE_SCAN_AGAIN(...) __VA_ARGS__
/* NOLINTEND(bugprone-macro-parentheses) */
/* clang-format on */

#endif
