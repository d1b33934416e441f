#include "options.h"

#include <ctype.h>
#include <getopt.h>
#include <stdlib.h>
#include <strings.h>

#include "common/base/words.h"

enum {
    OPTION_FROM = 256,
    OPTION_TO,
    OPTION_JSON,
    OPTION_NS,
    OPTION_ALL,
    OPTION_LIMIT,
    OPTION_CLOCK,
    OPTION_ELF,
    OPTION_OFFSET,
    OPTION_OFF_CPU,
    OPTION_ROOT,
    OPTION_DEPTH,
    OPTION_VERSION
};

static const struct {
    const char *name;
    const char *value; /* empty if it takes none */
    int code;
    uint32_t trait; /* that a view must have to take it */
    const char *help;
} flags[] = {
    {"format", "FORMAT", 'f', 0, "without it, the extension of FILE picks the format"},
    {"output", "FILE", 'o', 0, "write there rather than to stdout"},
    {"json", "", OPTION_JSON, 0, "info, report, threads, funcs: every row, as JSON"},
    {"ns", "", OPTION_NS, TAKES_NS, "text: show nanoseconds"},
    {"all", "", OPTION_ALL, TAKES_ALL,
     "report, threads, diff: every row; ktracedump: every column"},
    {"off-cpu", "", OPTION_OFF_CPU, TAKES_OFF_CPU, "funcs, folded: the time spent waiting"},
    {"fail-over", "PERCENT", OPTION_LIMIT, TAKES_BASELINE, "diff: exit 1 if anything grew by more"},
    {"clock-hz", "N", OPTION_CLOCK, TAKES_CLOCK, "the clock's rate, whatever the trace says"},
    {"elf", "FILE", OPTION_ELF, TAKES_ELF, "take names from this program; may be repeated"},
    {"load-offset", "N", OPTION_OFFSET, TAKES_ELF, "its run-time addresses less those in the file"},
    {"group", "LIST", 'g', TAKES_GROUP, "select groups, such as sched"},
    {"event", "LIST", 'e', TAKES_EVENT, "events, such as sched/sched_switch or sched_switch"},
    {"cpu", "LIST", 'c', TAKES_CPU, "CPUs, such as 0,2-3"},
    {"thread", "LIST", 't', TAKES_THREAD, "thread ids or names"},
    {"tid", "LIST", 't', TAKES_THREAD, "the same"},
    {"instance", "LIST", 'i', TAKES_INSTANCE, "instances; the top-level one is main"},
    {"from", "TIME", OPTION_FROM, TAKES_TIME, "seconds, or with ns, us, ms or s"},
    {"to", "TIME", OPTION_TO, TAKES_TIME, "the same"},
    {"root", "LIST", OPTION_ROOT, TAKES_ROOT, "only the calls within these functions"},
    {"depth", "N", OPTION_DEPTH, TAKES_ROOT, "only N levels of calls, from the root"},
    {"help", "", 'h', 0, "print this"},
    {"version", "", OPTION_VERSION, 0, "print the version"},
};

static void print_views(bool commands)
{
    for (const struct view *view = views; view->command != NULL; view++) {
        if (view->help != NULL && (*view->command != '\0') == commands) {
            printf("  %-12s%s\n", commands ? view->command : view->format, view->help);
        }
    }
}

static void print_help(void)
{
    puts("Usage: ktrace-dump [COMMAND] [OPTIONS] TRACE\n"
         "       ktrace-dump diff [OPTIONS] OLD NEW\n\n"
         "TRACE is a .ktrace file, a console log, a raw RAM image, an ELF core, or - for stdin.\n"
         "\nCommands:");
    print_views(true);
    puts("\nFormats, with no command:");
    print_views(false);
    puts("\nOptions. Lists are separated by commas, and names may be globs:");
    for (size_t i = 0; i < COUNT_OF(flags); i++) {
        printf(flags[i].code < OPTION_FROM ? "  -%c," : "     ", flags[i].code);
        printf(" --%s %-*s%s\n", flags[i].name, 19 - (int)strlen(flags[i].name), flags[i].value,
               flags[i].help);
    }
    puts("\nExamples:\n"
         "  ktrace-dump boot.ktrace | head\n"
         "  ktrace-dump -o boot.pftrace boot.ktrace\n"
         "  ktrace-dump -f jsonl --group sched --cpu 1 --from 2ms --to 3ms boot.ktrace\n"
         "  ktrace-dump chart -o boot.html boot.ktrace\n"
         "  ktrace-dump diff --fail-over 5 old.ktrace new.ktrace\n\n"
         "Exit status: 0 done, 1 failed or slower, 2 wrong usage, 3 damaged trace.");
}

static _Noreturn void refuse(const char *problem, const char *typed)
{
    if (typed != NULL) {
        report("%s, not '%s'", problem, typed);
    } else if (problem != NULL) {
        report("%s", problem);
    }
    fputs("Try `ktrace-dump --help`.\n", stderr);
    exit(TRACE_USAGE);
}

static char *trim(char *text)
{
    size_t size = strlen(text);

    while (size != 0 && isspace((unsigned char)text[size - 1])) {
        text[--size] = '\0';
    }
    return text + strspn(text, " \t");
}

/* Decimal digits with an optional fraction, times `scale`, which is a power of ten. */
static bool parse_scaled(const char *text, size_t size, uint64_t scale, uint64_t *value)
{
    const size_t whole = strspn(text, "0123456789");
    const size_t fraction = text[whole] == '.' ? strspn(text + whole + 1, "0123456789") : 0;
    bool fits = true;

    *value = 0;
    for (size_t i = 0; i < whole; i++) {
        fits &= !__builtin_mul_overflow(*value, 10U, value) &&
                !__builtin_add_overflow(*value, (uint64_t)(text[i] - '0') * scale, value);
    }
    for (size_t i = 0; i < fraction; i++) {
        scale /= 10;
        fits &=
            !__builtin_add_overflow(*value, (uint64_t)(text[whole + 1 + i] - '0') * scale, value);
    }
    return fits && whole + fraction != 0 && whole + (text[whole] == '.') + fraction == size;
}

static uint64_t parse_time(char *typed)
{
    static const struct {
        const char *name;
        uint64_t scale;
    } units[] = {{"ns", 1}, {"us", 1000}, {"ms", 1000000}, {"s", NANOSECONDS}, {"", NANOSECONDS}};
    char *const text = trim(typed);
    const size_t size = strspn(text, "0123456789.");
    uint64_t time;

    for (size_t i = 0; i < COUNT_OF(units); i++) {
        if (strcasecmp(trim(text + size), units[i].name) == 0 &&
            parse_scaled(text, size, units[i].scale, &time)) {
            return time;
        }
    }
    refuse("a time is in seconds, or ends with ns, us, ms or s", text);
}

static double parse_percent(char *typed)
{
    const char *const text = trim(typed);
    char *end;
    const double percent = strtod(text, &end);

    if (end == text || end != text + strspn(text, "0123456789.") || end[*end == '%'] != '\0') {
        refuse("--fail-over takes a percentage such as 5 or 0.5", text);
    }
    return percent;
}

static void add_cpus(struct selection *selection, char *item)
{
    char *const dash = strchr(item, '-');
    struct cpu_range range;

    if (dash != NULL) {
        *dash = '\0';
    }
    const bool valid = parse_whole_number(item, &range.first) &&
                       parse_whole_number(dash != NULL ? dash + 1 : item, &range.last);
    if (dash != NULL) {
        *dash = '-';
    }
    if (!valid || range.first > range.last) {
        refuse("--cpu takes numbers and ranges such as 0,2-3", item);
    }
    ARRAY_PUSH(selection->cpus, range);
}

static void add_item(struct selection *selection, int option, char *item)
{
    char *const colon = strchr(item, ':');
    uint64_t id;

    if (option == 'c') {
        add_cpus(selection, item);
    } else if (option == 't' && parse_whole_number(item, &id)) {
        ARRAY_PUSH(selection->thread_ids, id);
    } else {
        struct globs *const globs = option == OPTION_ROOT ? &selection->roots
                                    : option == 't'       ? &selection->thread_names
                                    : option == 'g'       ? &selection->groups
                                    : option == 'e'       ? &selection->events
                                                          : &selection->instances;

        if (option == 'e' && colon != NULL) {
            *colon = '/';
        }
        ARRAY_PUSH(*globs, item);
    }
}

static void add_list(struct selection *selection, int option, char *list)
{
    do {
        char *const item = trim(take_until(&list, ','));

        if (*item == '\0') {
            refuse("a list has an empty item", NULL);
        }
        add_item(selection, option, item);
    } while (*list != '\0');
}

/* An offset belongs to the file before it or, if there is none, to the first. */
static struct symbol_file *last_file(struct options *options)
{
    if (options->files.count == 0) {
        ARRAY_PUSH(options->files, (struct symbol_file){0});
    }
    return &options->files.items[options->files.count - 1];
}

static void add_file(struct options *options, const char *path)
{
    if (last_file(options)->path != NULL) {
        ARRAY_PUSH(options->files, (struct symbol_file){0});
    }
    last_file(options)->path = path;
}

static void parse_load_offset(struct options *options, char *typed)
{
    const char *const text = trim(typed);
    struct symbol_file *const file = last_file(options);

    if (file->has_offset) {
        refuse("give each --load-offset after the --elf that it is for", NULL);
    }
    if (!parse_whole_number(text + (*text == '-'), &file->offset)) {
        refuse("--load-offset takes a number, in hex after 0x", text);
    }
    file->offset = *text == '-' ? 0 - file->offset : file->offset;
    file->has_offset = true;
}

static void take_option(struct options *options, int option, char *value)
{
    switch (option) {
    case 'f':
        options->format_name = value;
        break;
    case 'o':
        options->output = value;
        break;
    case 'g':
    case 'e':
    case 'c':
    case 't':
    case 'i':
    case OPTION_ROOT:
        add_list(&options->selection, option, value);
        break;
    case OPTION_FROM:
        options->selection.from = parse_time(value);
        break;
    case OPTION_TO:
        options->selection.to = parse_time(value);
        options->selection.has_end = true;
        break;
    case OPTION_JSON:
        options->format_name = "json";
        break;
    case OPTION_NS:
        options->job.nanoseconds = true;
        break;
    case OPTION_ALL:
        options->job.all = true;
        break;
    case OPTION_OFF_CPU:
        options->job.off_cpu = true;
        break;
    case OPTION_DEPTH:
        if (!parse_whole_number(trim(value), &options->selection.depth) ||
            options->selection.depth == 0) {
            refuse("--depth takes a whole number from 1 up", value);
        }
        break;
    case OPTION_LIMIT:
        options->limit_percent = parse_percent(value);
        options->job.limit_percent = &options->limit_percent;
        break;
    case OPTION_CLOCK:
        if (!parse_whole_number(trim(value), &options->clock_hz) || options->clock_hz == 0 ||
            options->clock_hz > CLOCK_HZ_LIMIT) {
            refuse("--clock-hz takes a whole number from 1 to 18000000000", value);
        }
        break;
    case OPTION_ELF:
        add_file(options, value);
        break;
    case OPTION_OFFSET:
        parse_load_offset(options, value);
        break;
    case 'h':
        print_help();
        exit(TRACE_DONE);
    case OPTION_VERSION:
        puts("ktrace-dump " KTRACE_VERSION);
        exit(TRACE_DONE);
    default:
        refuse(NULL, NULL);
    }
}

/* Returns the traits that the flags ask of the view. */
static uint32_t take_options(struct options *options, int argc, char **argv)
{
    struct option known[COUNT_OF(flags) + 1] = {0};
    uint32_t traits = 0;
    int option;

    for (size_t i = 0; i < COUNT_OF(flags); i++) {
        known[i] = (struct option){flags[i].name, *flags[i].value != '\0', NULL, flags[i].code};
    }
    while ((option = getopt_long(argc, argv, "f:o:g:e:c:t:i:h", known, NULL)) != -1) {
        take_option(options, option, optarg);
        for (size_t i = 0; i < COUNT_OF(flags); i++) {
            traits |= flags[i].code == option ? flags[i].trait : 0;
        }
    }
    return traits;
}

void options_parse(struct options *options, int argc, char **argv)
{
    *options = (struct options){.output = "-", .job.selection = &options->selection};
    const uint32_t traits = take_options(options, argc, argv);
    const struct view *view = optind < argc ? view_of_command(argv[optind]) : NULL;

    optind += view != NULL;
    view = view != NULL ? view : views;
    const bool compares = (view->traits & TAKES_BASELINE) != 0;
    if (compares && argc - optind != 2) {
        refuse("diff takes two traces, OLD and NEW", NULL);
    } else if (view == views && argc - optind > 1) {
        refuse("give one trace, after a command if any", argv[optind]);
    } else if (!compares && argc - optind != 1) {
        refuse("give one trace", NULL);
    }
    options->baseline = compares ? argv[optind] : NULL;
    options->input = argv[argc - 1];
    options->view = view = options->format_name != NULL
                               ? view_named(view->command, options->format_name)
                               : view_for_path(view, options->output);
    if (view == NULL) {
        refuse(NULL, NULL);
    }
    for (size_t i = 0; i < COUNT_OF(flags); i++) {
        if ((flags[i].trait & traits & ~view->traits) != 0) {
            report("%s takes no --%s", *view->command != '\0' ? view->command : view->format,
                   flags[i].name);
            refuse(NULL, NULL);
        }
    }
    if (options->files.count != 0 && options->files.items[0].path == NULL) {
        refuse("--load-offset needs --elf", NULL);
    }
    if (options->selection.has_end && options->selection.to < options->selection.from) {
        refuse("--to is before --from", NULL);
    }
}
