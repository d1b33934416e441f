#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>
#include <glob.h>
#include <stdio.h>
#include <string.h>

#include "bootopts/bootconfig.h"

#define SAMPLES "../shared/samples/bootconfig/"
#define COUNT(array) (sizeof(array) / sizeof((array)[0]))

static struct bootconfig config;
static char text[2 * BOOTCONFIG_MAX_SIZE];

/* The flat list, or "LINE:COLUMN MESSAGE" without the advice. */
static const char *outcome_of(const char *file, size_t size)
{
    static char result[4 * BOOTCONFIG_MAX_SIZE];
    struct bootconfig_error error;

    if (bootconfig_parse(&config, file, size, &error)) {
        result[bootconfig_list(&config, result, sizeof(result) - 1)] = '\0';
    } else {
        snprintf(result, sizeof(result), "%u:%u %s", error.line, error.column, error.message);
        char *advice = strstr(result, ": ");
        if (advice != NULL) {
            *advice = '\0';
        }
    }
    return result;
}

static const char *outcome(const char *file)
{
    return outcome_of(file, strlen(file));
}

static void grammar_gives_these_trees(void **state)
{
    static const char *const cases[][2] = {
        {"a = 1", "a = \"1\"\n"},
        {"a.b{c;d=2}a.b.e\n", "a.b.c = \"\"\na.b.d = \"2\"\na.b.e = \"\"\n"},
        {"a { b }\n", "a.b = \"\"\n"},
        {"a.x = 1\nb = 2\na.y = 3\n", "a.x = \"1\"\na.y = \"3\"\nb = \"2\"\n"},
        {"a.b = 1\na = 2\n", "a = \"2\"\na.b = \"1\"\n"},
        {"a\na = 1\n", "a = \"1\"\n"},
        {"a = 1,2\na += 3\nb += 4\n", "a = \"1\", \"2\", \"3\"\nb = \"4\"\n"},
        {"a = 1,2\na.b\na := 3\n", "a = \"3\"\na.b = \"\"\n"},
        {"a = 1,,2\n", "a = \"1\", \"\", \"2\"\n"},
        {"a = 1, # c\n\n b = 2\n", "a = \"1\", \"b = 2\"\n"},
        {"a =\nb = 1\n", "a = \"\"\nb = \"1\"\n"},
        {"a = # c\nb = 1\n", "a = \"\"\nb = \"1\"\n"},
        {"a = ' x;#}\"\n' \t, \"'\"\n", "a = ' x;#}\"\n', \"'\"\n"},
        {"a = x\"y\"z, b { c, x=y:z+w\n", "a = 'x\"y\"z', \"b { c\", \"x=y:z+w\"\n"},
        {"a = x == 'b' || y == \"c\"\n", "a = x == 'b' || y == \"c\"\n"},
        {"# caf\xc3\xa9\nA-z_9 = 1 # \xff", "A-z_9 = \"1\"\n"},
        {"\xef\xbb\xbfk {\r\n\tf\r\n\tv = 1,\r\n 2\r\n}\r\n", "k.f = \"\"\nk.v = \"1\", \"2\"\n"},
        {"a = 1\rb = 2 # c\rc\r", "a = \"1\"\nb = \"2\"\nc = \"\"\n"},
    };
    (void)state;
    for (size_t i = 0; i < COUNT(cases); i++) {
        assert_string_equal(outcome(cases[i][0]), cases[i][1]);
    }
}

static void errors_have_a_line_and_a_column(void **state)
{
    static const char *const cases[][2] = {
        {"", "1:1 Empty config"},
        {"a\n b.c d = 1\n", "2:4 Invalid keyword"},
        {"a\xc2\xa0= 1\n", "1:2 Invalid keyword"},
        {"a. = 1\n", "1:3 Invalid keyword"},
        {"a\n{ b }\n", "2:1 Invalid keyword"},
        {"a = 1\n, 2\n", "2:1 Invalid keyword"},
        {"a = 1\nflag", "2:1 No delimiter"},
        {"a = 'x' y\n", "1:9 No value delimiter"},
        {"a = 'x\n", "2:1 No closing quotes"},
        {"a = \xe2\x80\x9cx\n", "1:5 Non printable value"},
        {"a = x\001\n", "1:6 Non printable value"},
        {"a = 1\r\n\r\na = 2\r\n", "3:5 Value is redefined"},
        {"a + 1\n", "1:3 Wrong '+' operator"},
        {"a: 1\n", "1:2 Wrong ':' operator"},
        {"a = 1\n}\n", "2:1 Unexpected closing brace"},
        {"a {\n b {\n", "2:2 Brace is not closed"},
    };
    (void)state;
    for (size_t i = 0; i < COUNT(cases); i++) {
        assert_string_equal(outcome(cases[i][0]), cases[i][1]);
    }
    assert_string_equal(outcome_of("\xff\xfek\0=\0", 6), "1:4 Zero byte");
}

static const char *repeated(const char *start, const char *piece, size_t count, const char *end)
{
    char *at = stpcpy(text, start);
    for (size_t i = 0; i < count; i++) {
        at = stpcpy(at, piece);
    }
    stpcpy(at, end);
    return outcome(text);
}

static void limits_are_exact(void **state)
{
    (void)state;
    assert_int_equal(repeated("a", ".a", 15, "\n")[0], 'a');
    assert_string_equal(repeated("a", ".a", 16, "\n"), "1:33 Too many key words");
    assert_int_equal(repeated("a.", "a", 253, "\n")[0], 'a');
    assert_string_equal(repeated("a.", "a", 254, "\n"), "1:3 Too long key length");
    assert_int_equal(repeated("", "a{", 16, "}}}}}}}}}}}}}}}}")[0], 'a');
    assert_string_equal(repeated("", "a{", 17, ""), "1:34 Exceed max depth of braces");
    assert_int_equal(repeated("a=1", ",1", 8190, "")[0], 'a');
    assert_string_equal(repeated("a=1", ",1", 8191, ""), "1:16385 Too many nodes");
    assert_int_equal(repeated("a=", "x", 32764, "")[0], 'a');
    assert_string_equal(repeated("a=", "x", 32765, ""), "1:1 Config data is too big");
}

static void trailer_has_the_bytes_of_linux(void **state)
{
    static const uint8_t expected[] = "\0\7\0\0\0\x19\1\0\0#BOOTCONFIG\n";
    uint8_t trailer[BOOTCONFIG_MAX_TRAILER];
    (void)state;
    assert_int_equal(bootconfig_make_trailer(5, "a = 1\n", 6, trailer), 21);
    assert_memory_equal(trailer, expected, 21);
    assert_int_equal(bootconfig_make_trailer(1, text, 32766, trailer), 21);
    assert_int_equal(bootconfig_make_trailer(0, text, 32766, trailer), 0);
}

static void trailer_is_found_after_any_initrd_and_rounding(void **state)
{
    (void)state;
    for (size_t initrd_size = 0; initrd_size < 8; initrd_size++) {
        uint8_t file[64] = {0};
        memcpy(file + initrd_size, "a = 1\n", 7);
        const size_t size =
            initrd_size + 6 +
            bootconfig_make_trailer(initrd_size, "a = 1\n", 6, file + initrd_size + 6);
        assert_int_equal(size % 4, 0);
        for (size_t slack = 0; slack < 4; slack++) {
            const struct bootconfig_attached found = bootconfig_find(file, size + slack);
            assert_int_equal(found.initrd_size, initrd_size);
            assert_ptr_equal(found.text, file + initrd_size);
            assert_int_equal(found.size, 6);
        }
        assert_null(bootconfig_find(file, size + 4).text);
        assert_null(bootconfig_find(file, size + 4).damage);
        file[initrd_size] = 'b';
        assert_non_null(strstr(bootconfig_find(file, size).damage, "checksum"));
        file[size - 17] = 0x80;
        assert_non_null(strstr(bootconfig_find(file, size).damage, "size"));
        assert_null(bootconfig_find(file, size).text);
    }
}

static const char *outcome_of_file(const char *path)
{
    FILE *file = fopen(path, "rb");
    if (file == NULL) {
        skip();
    }
    const size_t size = fread(text, 1, sizeof(text), file);
    fclose(file);
    return outcome_of(text, size);
}

static void linux_samples_are_accepted_or_refused(void **state)
{
    glob_t found;
    (void)state;
    if (glob(SAMPLES "*.bconf", 0, NULL, &found) != 0) {
        skip();
    }
    for (size_t i = 0; i < found.gl_pathc; i++) {
        const char first = outcome_of_file(found.gl_pathv[i])[0];
        assert_int_equal(first >= '1' && first <= '9', strstr(found.gl_pathv[i], "/bad-") != NULL);
    }
    globfree(&found);
}

static void linux_samples_give_linuxs_results(void **state)
{
    static const char *const cases[][2] = {
        {"bad-array", "2:16 No value delimiter"},
        {"bad-dotword", "3:3 Invalid keyword"},
        {"bad-empty", "1:1 Empty config"},
        {"bad-keyerror", "2:1 Invalid keyword"},
        {"bad-no-keyword", "2:1 Invalid keyword"},
        {"bad-spaceword", "2:1 Invalid keyword"},
        {"bad-longkey", "1:1 Too long key length"},
        {"bad-manywords", "1:52 Too many key words"},
        {"bad-non-closed-brace", "1:1 Brace is not closed"},
        {"bad-over-max-brace", "17:7 Exceed max depth of braces"},
        {"bad-samekey", "6:11 Value is redefined"},
        {"bad-tree", "2:1 Brace is not closed"},
        {"bad-value", "4:1 No closing quotes"},
        {"good-array-space-comment", "key = \"value1\", \"value2\", \"value3\"\n"},
        {"good-mixed-append", "key = \"foo\", \"bar\"\nkeyx.subkey = \"value\"\n"},
        {"good-mixed-kv1", "key = \"value\"\nkey.subkey = \"another-value\"\n"
                           "a.b = \"v\"\na.b.c = \"w\"\na.z = \"q\"\n"},
        {"good-mixed-kv3", "key = \"value\"\nkey.subkey1 = \"\"\nkey.subkey2 = \"foo\"\n"},
        {"good-mixed-override", "key = \"value2\"\nkey.foo = \"bar\"\n"},
        {"good-override", "key.word = \"2\", \"3\"\nkey.new.word = \"new\"\n"},
        {"good-tree", "key.word.tree.value = \"0\"\nkey.word2.tree.value = \"1\", \"2\"\n"
                      "other.tree.value = \"2\"\nother.tree.value2 = \"3\"\n"},
    };
    (void)state;
    for (size_t i = 0; i < COUNT(cases); i++) {
        char path[128];
        snprintf(path, sizeof(path), SAMPLES "%s.bconf", cases[i][0]);
        assert_string_equal(outcome_of_file(path), cases[i][1]);
    }
    outcome_of_file(SAMPLES "functiongraph.bconf");
    assert_int_equal(config.node_count, 17);
    outcome_of_file(SAMPLES "tracing.bconf");
    assert_int_equal(config.node_count, 43);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(grammar_gives_these_trees),
        cmocka_unit_test(errors_have_a_line_and_a_column),
        cmocka_unit_test(limits_are_exact),
        cmocka_unit_test(trailer_has_the_bytes_of_linux),
        cmocka_unit_test(trailer_is_found_after_any_initrd_and_rounding),
        cmocka_unit_test(linux_samples_are_accepted_or_refused),
        cmocka_unit_test(linux_samples_give_linuxs_results),
    };
    return cmocka_run_group_tests_name("bootconfig", tests, NULL, NULL);
}
