/* Filters and globs, against plain C. */
#include <fnmatch.h>
#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#include "ktrace/base/span.h"
#include "ktrace/core/state.h"
#include "rig.h"

#define FILTER "ftrace.event.test.numbers.filter="

static uint64_t seed = 1;

static uint64_t random_below(uint64_t limit)
{
    seed = seed * 6364136223846793005U + 1442695040888963407U;
    return (seed >> 24) % limit;
}

static int64_t near_an_edge(int64_t least, int64_t most)
{
    const int64_t step = (int64_t)random_below(3);
    const int64_t choices[] = {least + step, most - step, step,
                               least < 0 ? -step : most / 2 + step};

    return choices[random_below(4)];
}

TEST(every_comparison_of_every_width_agrees_with_c)
{
    static const char *const names[] = {"byte", "half", "tiny", "port", "straddling", "wide"};
    static const int64_t least[] = {0, INT16_MIN, INT8_MIN, 0, INT32_MIN, INT64_MIN};
    static const int64_t most[] = {UINT8_MAX,  INT16_MAX, INT8_MAX,
                                   UINT16_MAX, INT32_MAX, INT64_MAX};
    static const char *const operators[] = {"==", "!=", "<", "<=", ">", ">=", "&"};

    rig_boot("ftrace.events=test");
    for (size_t round = 0; round < 5000; round++) {
        const size_t field = random_below(6);
        const size_t operation = random_below(7);
        const int64_t constant = near_an_edge(least[field], most[field]);
        int64_t values[6];
        for (size_t i = 0; i < 6; i++) {
            values[i] = near_an_edge(least[i], most[i]);
        }
        const int64_t value = values[field];
        const bool expected[] = {value == constant,      value != constant, (value < constant),
                                 value <= constant,      value > constant,  value >= constant,
                                 (value & constant) != 0};

        set(FILTER "%s %s %" PRId64, names[field], operators[operation], constant);
        KTRACE(numbers, (uint8_t)values[0], (int16_t)values[1], (int8_t)values[2],
               (uint16_t)values[3], (int32_t)values[4], values[5]);
        assert_int_equal(take_count(), expected[operation]);
    }
}

TEST(a_filter_sees_the_whole_of_a_string_that_is_too_long_for_a_record)
{
    char first[2 * KTRACE_MAX_PAYLOAD] = "";

    rig_boot("ftrace.events=test");
    memset(first, 'a', sizeof(first) - 1);
    set("ftrace.event.test.strings.filter=first ~ a*aa && second == end && between == 7");
    KTRACE(strings, first, 7, "end");
    KTRACE(strings, "a", 7, "end");
    assert_int_equal(take_count(), 1);
}

TEST(globs_agree_with_fnmatch)
{
    static const char *const elements[] = {"a",    "b",     "*",   "?",   "[ab]",
                                           "[!a]", "[a-c]", "\\*", "[]a]"};

    for (size_t round = 0; round < 50000; round++) {
        char pattern[64] = "";
        char text[8] = "";
        struct ktrace_text appended = {pattern, 0, sizeof(pattern)};
        struct ktrace_span spans[2];
        for (size_t left = random_below(6); left > 0; left--) {
            ktrace_print(&appended, "%s", elements[random_below(9)]);
        }
        for (size_t left = random_below(7); left > 0; left--) {
            text[strlen(text)] = "abc*]"[random_below(5)];
        }
        ktrace_span_of(&spans[0], pattern);
        ktrace_span_of(&spans[1], text);
        assert_int_equal(ktrace_glob(&spans[0], &spans[1]), fnmatch(pattern, text, 0) == 0);
    }
}

/* Appends a random expression, and returns its value when `byte` is 5. */
static bool random_expression(struct ktrace_text *text, int depth)
{
    bool any = false;
    bool all = true;

    for (uint64_t left = 1 + random_below(3); left > 0; left--) {
        const bool negated = random_below(3) == 0;
        const bool nested = depth < 2 && random_below(2) == 0;
        const uint64_t constant = 4 + random_below(2);
        ktrace_print(text, nested ? "%s(" : "%sbyte == %u", negated ? "!" : "", (unsigned)constant);
        all &= (nested ? random_expression(text, depth + 1) : constant == 5) != negated;
        const bool either = left == 1 || random_below(2) == 0;
        ktrace_print(text, "%s%s", nested ? ")" : "", left == 1 ? "" : either ? " || " : "&&");
        any |= either && all;
        all |= either;
    }
    return any;
}

TEST(brackets_negation_and_precedence_agree_with_c)
{
    char characters[1024];

    rig_boot("ftrace.events=test");
    for (size_t round = 0; round < 3000; round++) {
        KTRACE_TEXT_IN(text, characters);
        const bool expected = random_expression(&text, 0);
        set(FILTER "%s", characters);
        KTRACE(numbers, 5, 0, 0, 0, 0, 0);
        assert_int_equal(take_count(), expected);
    }
}

TEST(names_and_common_fields_can_be_compared)
{
    static const char *const cases[][2] = {{"id == open", "id != \"open\""},
                                           {"func == inner", "func.function == leaf"},
                                           {"comm ~ 'in?t'", "COMM == ini"},
                                           {"comm ~ \"!p*\"", "comm ~ '!i*'"},
                                           {"comm ~ [!p]*", "comm == !p"},
                                           {"common_pid == 1", "common_pid > 1"},
                                           {"cpu & CPUS{0,2-3}", "CPU == CPUS{1}"},
                                           {"common_timestamp > 0", "common_type == 0"},
                                           {"common_flags == 0", "common_preempt_count > 0"}};

    rig_boot("ftrace.events=test");
    for (size_t i = 0; i < 2 * COUNT(cases); i++) {
        set("ftrace.event.test.filter=%s", cases[i / 2][i % 2]);
        KTRACE(call, 7, RIG_INNER + 9);
        assert_int_equal(take_count(), i % 2 == 0);
    }
}

TEST(a_set_of_cpus_holds_a_cpu_and_meets_a_mask)
{
    static const char *const cases[][2] = {{"target & CPUS{1-2}", "target & CPUS{0,3}"},
                                           {"target == CPUS{2}", "target == CPUS{1-2}"},
                                           {"target != CPUS{1-2}", "target != CPUS{2}"},
                                           {"targets & CPUS{2-3}", "targets & CPUS{1,5}"},
                                           {"targets == CPUS{0,2}", "targets == CPUS{2}"},
                                           {"targets != CPUS{0}", "targets != CPUS{0,2}"}};

    rig_boot("ftrace.events=test");
    for (size_t i = 0; i < 2 * COUNT(cases); i++) {
        set("ftrace.event.test.sent.filter=%s", cases[i / 2][i % 2]);
        KTRACE(sent, 2, 0x5);
        assert_int_equal(take_count(), i % 2 == 0);
    }
}

static char states[8];

/* F is enabled and filtered, f only filtered, E only enabled, and - neither. */
static void note_state(void)
{
    const struct ktrace_event_state *event =
        &ktrace_state.events[KTRACE_FIRST_EVENT + KTRACE_INDEX_of_sent];

    states[strlen(states)] = "-EfF"[(event->recorded != 0) + 2 * (event->before != NULL)];
}

/* A CPU that is seen at a synchronize may have read the state of any moment since the one before.
 */
TEST(an_event_is_never_enabled_within_a_synchronize_of_having_no_filter)
{
    rig_boot("");
    rig.on_synchronize = note_state;
    set("ftrace.events=sent\nftrace.event.test.sent.filter=target < 2");
    assert_string_equal(states, "fF");
    memset(states, 0, sizeof(states));
    set("ftrace.events=\nftrace.event.test.sent.filter=");
    assert_string_equal(states, "f--");
}

TEST(a_bad_filter_points_at_its_column)
{
    static const char *const cases[][2] = {
        {"byte == 1 && bogus > 2", "no such field, at column 14"},
        {"byte = 1", "& ~, at column 6"},
        {"byte == 1 && (byte == 1", "not closed, at column 14"},
        {"byte == 1)", "never opened, at column 10"},
        {"(byte == 1 byte", "or ')', at column 12"},
        {"comm == \"n", "quote is not closed, at column 9"},
        {"comm > 3", "type, at column 6"},
        {"byte == 1x", "has, at column 9"},
        {"byte == 256", "does not fit"},
        {"byte > -1", "does not fit"},
        {"tiny == 128", "does not fit"},
        {"tiny < -129", "does not fit"},
        {"wide == 18446744073709551616", "column 9"},
        {"cpu & CPUS{3-1}", "range of CPUs"},
        {"comm == \u201cn\u201d", "curly quote; type a plain one, at column 9"},
        {"(((((((((((((((((byte == 1)))))))))))))))))", "16 deep, at column 17"},
        {"byte ==", "\n  byte ==\n         ^\n"}};
    char settings[128];

    rig_boot("");
    assert_refused("ftrace.event.log.message.filter=msg == a", "only the host");
    assert_refused("ftrace.event.log.message.actions=hist:keys=msg", "only the host");
    for (size_t i = 0; i < COUNT(cases); i++) {
        snprintf(settings, sizeof(settings), FILTER "%s", cases[i][0]);
        assert_refused(settings, cases[i][1]);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_comparison_of_every_width_agrees_with_c),
        cmocka_unit_test(a_filter_sees_the_whole_of_a_string_that_is_too_long_for_a_record),
        cmocka_unit_test(globs_agree_with_fnmatch),
        cmocka_unit_test(brackets_negation_and_precedence_agree_with_c),
        cmocka_unit_test(names_and_common_fields_can_be_compared),
        cmocka_unit_test(a_set_of_cpus_holds_a_cpu_and_meets_a_mask),
        cmocka_unit_test(an_event_is_never_enabled_within_a_synchronize_of_having_no_filter),
        cmocka_unit_test(a_bad_filter_points_at_its_column),
    };
    return rig_run(tests, COUNT(tests));
}
