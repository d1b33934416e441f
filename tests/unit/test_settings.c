/* The settings' languages on a host port, against plain C. */
#include <fnmatch.h>
#include <inttypes.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include <cmocka.h>

#include "ktrace/base/span.h"
#include "ktrace/include/ktrace.h"

/* `straddling` and `wide` each lie across two payload words. */
#define TEST_EVENTS(GROUP, EVENT)                                                     \
    GROUP(computed, 1U << 20)                                                         \
    EVENT(probe, test, numbers, "", (u8, byte), (s16, half), (s8, tiny), (u16, port), \
          (s32, straddling), (s64, wide))                                             \
    EVENT(probe, test, strings, "", (str, first), (u8, between), (str, second))
KTRACE_DECLARE_EVENTS(TEST_EVENTS);
KTRACE_DEFINE_EVENTS(TEST_EVENTS);

static uint64_t memory[1 << 16];
static uint64_t heap[1 << 19];
static char messages[4096];
static uint64_t seed = 1;

uintptr_t ktrace_port_mask_interrupts(void)
{
    return 0;
}

void ktrace_port_restore_interrupts(uintptr_t saved)
{
    (void)saved;
}

uint32_t ktrace_port_cpu(void)
{
    return 0;
}

uint64_t ktrace_port_clock(void)
{
    static uint64_t ticks;
    return ++ticks;
}

static uint64_t random_below(uint64_t limit)
{
    seed = seed * 6364136223846793005U + 1442695040888963407U;
    return (seed >> 24) % limit;
}

static __attribute__((format(printf, 1, 2))) int32_t set(const char *format, ...)
{
    struct ktrace_text text = {messages, 0, sizeof(messages)};
    char *settings = NULL;
    va_list arguments;

    va_start(arguments, format);
    const int size = vasprintf(&settings, format, arguments);
    va_end(arguments);
    messages[0] = '\0';
    const int32_t status = ktrace_set(settings, (size_t)size, 0, &text);
    free(settings);
    return status;
}

/* The events of `main` since the last call. */
static uint64_t take_count(void)
{
    char line[128];
    struct ktrace_text text = {line, 0, sizeof(line)};
    char *rest = line + strlen("main 0 ");

    ktrace_query(KTRACE_QUERY_COUNTS, &text);
    ktrace_rewind();
    strtoull(rest, &rest, 10);
    return strtoull(rest, NULL, 10);
}

static int start_library(void **state)
{
    const struct ktrace_config config = {.events = &ktrace_events,
                                         .memory = memory,
                                         .size = sizeof(memory),
                                         .metadata_size = 16384,
                                         .cpus = 1,
                                         .groups = KTRACE_GRP_ALL};
    (void)state;
    return ktrace_init(&config) | ktrace_use_array_as_heap(heap, sizeof(heap), NULL);
}

static int64_t near_an_edge(int64_t least, int64_t most)
{
    const int64_t step = (int64_t)random_below(3);
    const int64_t choices[] = {least + step, most - step, step,
                               least < 0 ? -step : most / 2 + step};

    return choices[random_below(4)];
}

static void test_every_comparison_of_every_width_agrees_with_c(void **state)
{
    static const char *const names[] = {"byte", "half", "tiny", "port", "straddling", "wide"};
    static const int64_t least[] = {0, INT16_MIN, INT8_MIN, 0, INT32_MIN, INT64_MIN};
    static const int64_t most[] = {UINT8_MAX,  INT16_MAX, INT8_MAX,
                                   UINT16_MAX, INT32_MAX, INT64_MAX};
    static const char *const operators[] = {"==", "!=", "<", "<=", ">", ">=", "&"};

    (void)state;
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

        assert_int_equal(set("ftrace.event.test.numbers.filter=%s %s %" PRId64, names[field],
                             operators[operation], constant),
                         KTRACE_OK);
        KTRACE(numbers, (uint8_t)values[0], (int16_t)values[1], (int8_t)values[2],
               (uint16_t)values[3], (int32_t)values[4], values[5]);
        assert_int_equal(take_count(), expected[operation]);
    }
}

static void test_a_number_that_does_not_fit_is_refused(void **state)
{
    static const char *const filters[] = {"byte == 256", "byte > -1", "tiny == 128", "tiny < -129",
                                          "wide == 18446744073709551616"};

    (void)state;
    for (size_t i = 0; i < sizeof(filters) / sizeof(filters[0]); i++) {
        assert_int_equal(set("ftrace.event.test.numbers.filter=%s", filters[i]),
                         KTRACE_ERR_INVALID_ARGS);
        assert_non_null(strstr(messages, "column"));
    }
}

static void test_a_string_too_long_for_a_record_is_marked_and_spares_the_next(void **state)
{
    char first[2 * KTRACE_MAX_PAYLOAD] = "";

    (void)state;
    memset(first, 'a', sizeof(first) - 1);
    assert_int_equal(
        set("ftrace.event.test.strings.filter=first ~ a*... && second == end && between == 7"),
        KTRACE_OK);
    KTRACE(strings, first, 7, "end");
    KTRACE(strings, "a", 7, "end");
    assert_int_equal(take_count(), 1);
}

static void test_globs_agree_with_fnmatch(void **state)
{
    static const char *const elements[] = {"a",    "b",     "*",   "?",   "[ab]",
                                           "[!a]", "[a-c]", "\\*", "[]a]"};

    (void)state;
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

static void test_settings_read_the_same_however_they_were_saved(void **state)
{
    char clean[2048];
    char messy[2048];
    struct ktrace_text first = {clean, 0, sizeof(clean)};
    struct ktrace_text second = {messy, 0, sizeof(messy)};

    (void)state;
    assert_int_equal(set("ftrace.instance.a.mode=oneshot\nftrace.instance.a.buffer_size=16K\n"
                         "ftrace.instance.a.events=test:numbers\nftrace.instance.a.tracing_on=0"),
                     KTRACE_OK);
    ktrace_query(KTRACE_QUERY_SETTINGS, &first);
    assert_int_equal(set("ftrace.instance.a.remove"), KTRACE_OK);
    assert_int_equal(
        set("\xef\xbb\xbf# saved on Windows\r\n\r\n\tFTRACE.Instance.a.Mode = OneShot\r\n"
            "ktrace.instance.a.buffer_size\t=\t\"0x10 kB\"\r\n"
            "ftrace.instance.a.events += test/numbers,\r\n"
            "ftrace.instance.a.tracing_on=False\r\n"),
        KTRACE_OK);
    ktrace_query(KTRACE_QUERY_SETTINGS, &second);
    assert_string_equal(clean, messy);
    assert_int_equal(set("ftrace.instance.a.remove"), KTRACE_OK);
}

static void test_refused_and_removed_settings_give_all_memory_back(void **state)
{
    static const char rules[] = "ftrace.instance.a.buffer_size=1M\n"
                                "ftrace.instance.a.event.test.numbers.filter=byte > 1\n"
                                "ftrace.instance.a.event.test.numbers.actions=hist:keys=port\n";

    (void)state;
    for (size_t round = 0; round < 100; round++) {
        assert_int_equal(set("%sftrace.instance.b.buffer_size=1G", rules), KTRACE_ERR_INVALID_ARGS);
        assert_int_equal(set("%s", rules), KTRACE_OK);
        assert_int_equal(set("ftrace.instance.a.remove"), KTRACE_OK);
    }
    assert_int_equal(set("ftrace.reset"), KTRACE_OK);
    assert_int_equal(set("ftrace.instance.a.buffer_size=%zu", sizeof(heap) - KTRACE_BLOCK_SIZE),
                     KTRACE_OK);
}

static void test_each_group_is_described_with_the_value_of_its_mask(void **state)
{
#define GROUP_LINE(name, mask) snprintf(expected + strlen(expected), 32, #name " 0x%x\n", mask);
    char expected[512] = "";
    struct ktrace_text text = {messages, 0, sizeof(messages)};

    (void)state;
    KTRACE_STANDARD_GROUPS(GROUP_LINE)
    GROUP_LINE(computed, 0x100000)
    assert_int_equal(ktrace_query(KTRACE_QUERY_GROUPS, &text), KTRACE_OK);
    assert_string_equal(messages, expected);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_every_comparison_of_every_width_agrees_with_c),
        cmocka_unit_test(test_a_number_that_does_not_fit_is_refused),
        cmocka_unit_test(test_a_string_too_long_for_a_record_is_marked_and_spares_the_next),
        cmocka_unit_test(test_globs_agree_with_fnmatch),
        cmocka_unit_test(test_settings_read_the_same_however_they_were_saved),
        cmocka_unit_test(test_refused_and_removed_settings_give_all_memory_back),
        cmocka_unit_test(test_each_group_is_described_with_the_value_of_its_mask),
    };
    return cmocka_run_group_tests(tests, start_library, NULL);
}
