#include "options.h"

#include <getopt.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "common/read/trace.h"

enum flag_kind {
    SWITCH,
    TEXT,
    LIST,
    PROGRAM,
    INSTANCE,
    NUMBER,
    MEGABYTES,
    SECONDS,
    MODE,
    IGNORED
};

struct flag {
    const char *name;
    char letter;
    enum flag_kind kind;
    size_t field;
    uint64_t least;
    uint64_t most;
};

#define FIELD(name) .field = offsetof(struct options, name)

static const struct flag flags[] = {
    {"help", 'h', SWITCH, FIELD(help)},
    {"target", 0, TEXT, FIELD(target)},
    {"timeout", 0, SECONDS, FIELD(timeout_ms), .least = 1},
    {"output", 'o', TEXT, FIELD(output)},
    {"out", 0, TEXT, FIELD(output)},
    {"run", 0, PROGRAM, FIELD(runs)},
    {"instance", 0, INSTANCE, FIELD(instance)},
    {"duration", 0, SECONDS, FIELD(duration_ms)},
    {"time", 't', SECONDS, FIELD(duration_ms)},
    {"verbose", 'v', SWITCH, FIELD(verbose)},
    {"arch", 0, TEXT, FIELD(arch)},
    {"smp", 0, NUMBER, FIELD(cpus), 1, 8},
    {"memory", 0, MEGABYTES, FIELD(memory_mb), 32, 65536},
    {"append", 0, LIST, FIELD(append)},
    {"bootconfig", 0, TEXT, FIELD(bootconfig)},
    {"kernel", 0, TEXT, FIELD(kernel)},
    {"serve", 0, TEXT, FIELD(serve)},
    {"until", 0, TEXT, FIELD(until)},
    {"deterministic", 0, SWITCH, FIELD(deterministic)},
    {"categories", 0, LIST, FIELD(categories)},
    {"buffer-size", 0, MEGABYTES, FIELD(buffer_mb), 1, 1U << 20},
    {"buffering-mode", 0, MODE, FIELD(mode)},
    {"background", 0, SWITCH, FIELD(background)},
    {"config", 'c', TEXT, FIELD(config)},
    {"txt", 0, IGNORED, .field = 0},
    {"events", 'e', LIST, FIELD(events)},
    {"functions", 0, LIST, FIELD(functions)},
    {"graph", 'g', LIST, FIELD(graph_filters)},
    {"graph-roots", 0, LIST, FIELD(graph_roots)},
    {"depth", 0, NUMBER, FIELD(depth), 0, UINT16_MAX},
    {"previous", 0, SWITCH, FIELD(previous)},
    {"consume", 0, SWITCH, FIELD(consume)},
    {"counts", 0, SWITCH, FIELD(counts)},
    {"baud", 0, NUMBER, FIELD(baud), 50, 4000000},
    {"quiet", 'q', SWITCH, FIELD(quiet)},
    {"qmp", 0, TEXT, FIELD(qmp)},
    {"file", 'f', TEXT, FIELD(file)},
    {"lenient", 0, SWITCH, FIELD(lenient)},
    {"check", 0, SWITCH, FIELD(check)},
    {"attach", 'a', TEXT, FIELD(attach)},
    {"delete", 'd', SWITCH, FIELD(remove)},
    {"list", 'l', IGNORED, .field = 0},
};

enum {
    FLAG_COUNT = sizeof flags / sizeof *flags,
    FIRST_LONG_CODE = 256
};

/* ffx also takes a mode's first letter. */
static const char *mode_named(const char *name)
{
    for (uint32_t mode = 0; mode <= KTRACE_STREAMING; mode++) {
        if (strncasecmp(name, mode_name(mode), strlen(name) == 1 ? 1 : SIZE_MAX) == 0) {
            return mode_name(mode);
        }
    }
    return NULL;
}

static bool parse_megabytes(const char *text, uint64_t *megabytes)
{
    if (parse_whole_number(text, megabytes)) {
        return true;
    }
    const bool whole = parse_size(text, megabytes) && *megabytes % (1U << 20) == 0;
    *megabytes >>= 20;
    return whole;
}

/* Returns NULL, or what the value should have been. */
static const char *take_flag(const struct flag *flag, void *field, const char *value)
{
    static char range[80];
    uint64_t *number = field;

    switch (flag->kind) {
    case SWITCH:
        *(bool *)field = true;
        return NULL;
    case TEXT:
        *(const char **)field = value;
        return *value != '\0' ? NULL : "a value";
    case LIST:
        ARRAY_PUSH(*(struct word_list *)field, value);
        return NULL;
    case PROGRAM:
        ARRAY_PUSH(*(struct word_list *)field, value);
        return value[strspn(value, " \t")] != '\0' && strpbrk(value, "\r\n") == NULL
                   ? NULL
                   : "a program and its arguments on one line";
    case INSTANCE:
        *(const char **)field = value;
        return is_instance_name(value) ? NULL : "up to 31 letters, digits, _ and -";
    case MODE:
        *(const char **)field = mode_named(value);
        return mode_named(value) != NULL ? NULL : "oneshot, circular or streaming";
    case SECONDS:
        return parse_seconds(value, field) && *number >= flag->least ? NULL : "a number of seconds";
    case NUMBER:
    case MEGABYTES:
        snprintf(range, sizeof range, "a whole number%s from %" PRIu64 " to %" PRIu64,
                 flag->kind == MEGABYTES ? " of MB" : "", flag->least, flag->most);
        return (flag->kind == NUMBER ? parse_whole_number : parse_megabytes)(value, number) &&
                       *number >= flag->least && *number <= flag->most
                   ? NULL
                   : range;
    case IGNORED:
        break;
    }
    return NULL;
}

static int flag_code(const struct flag *flag)
{
    return flag->letter != 0 ? flag->letter : FIRST_LONG_CODE + (int)(flag - flags);
}

static void list_for_getopt(const char *accepted, struct option *longs, struct buffer *letters)
{
    put_format(letters, ":");
    for (const struct flag *flag = flags; flag < flags + FLAG_COUNT; flag++) {
        char word[32];
        snprintf(word, sizeof word, " %s ", flag->name);
        if (strstr(accepted, word) == NULL && strstr(" help timeout ", word) == NULL) {
            continue;
        }
        const bool has_value = flag->kind != SWITCH && flag->kind != IGNORED;
        *longs++ = (struct option){flag->name, has_value, NULL, flag_code(flag)};
        if (flag->letter != 0) {
            put_format(letters, "%c%s", flag->letter, has_value ? ":" : "");
        }
    }
}

static bool take_option(struct options *options, int code, char **argv)
{
    for (const struct flag *flag = flags; flag < flags + FLAG_COUNT; flag++) {
        if (flag_code(flag) == code) {
            const char *wanted = take_flag(flag, (char *)options + flag->field, optarg);
            char word[32];
            snprintf(word, sizeof word, " %s ", flag->name);
            if (strstr(OWN_KERNEL_FLAGS, word) != NULL) {
                options->own_kernel_flag = flag->name;
            }
            if (wanted != NULL) {
                usage_error("--%s takes %s, not '%s'", flag->name, wanted, optarg);
            }
            return wanted == NULL;
        }
    }
    flag_error(argv[0], code, argv);
    return false;
}

bool options_parse(struct options *options, const char *accepted, int argc, char **argv)
{
    struct option longs[FLAG_COUNT + 1] = {0};
    struct buffer letters = {0};
    bool good = true;

    *options = (struct options){.timeout_ms = options->timeout_ms,
                                .duration_ms = -1,
                                .arch = "x86_64",
                                .cpus = 4,
                                .memory_mb = 512};
    int after_dashes = 1;
    while (after_dashes < argc && strcmp(argv[after_dashes++], "--") != 0) {
    }
    list_for_getopt(accepted, longs, &letters);
    for (int code; good && (code = getopt_long(argc, argv, letters.data, longs, NULL)) != -1;) {
        good = take_option(options, code, argv);
    }
    buffer_free(&letters);
    options->has_command = optind > 1 && optind == after_dashes;
    while (optind < argc) {
        ARRAY_PUSH(options->operands, argv[optind++]);
    }
    return good;
}

void options_free(struct options *options)
{
    free(options->operands.items);
    for (const struct flag *flag = flags; flag < flags + FLAG_COUNT; flag++) {
        if (flag->kind == LIST || flag->kind == PROGRAM) {
            free(((struct word_list *)((char *)options + flag->field))->items);
        }
    }
}
