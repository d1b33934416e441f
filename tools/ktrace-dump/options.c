#include "options.h"

#include <ctype.h>
#include <getopt.h>
#include <stdlib.h>
#include <strings.h>

#include "common/base/words.h"
#include "views.h"

static const char help[] =
    "Usage: ktrace-dump [-f FORMAT] [-o FILE] [SELECTION] TRACE\n"
    "       ktrace-dump info [--json] [--instance LIST] [--cpu LIST] TRACE\n"
    "       ktrace-dump report [--json] [SELECTION] TRACE\n"
    "       ktrace-dump chart -o FILE.html|FILE.svg [SELECTION] TRACE\n"
    "       ktrace-dump diff [--fail-over PERCENT] [--all] [SELECTION] OLD NEW\n"
    "       ktrace-dump funcs [--json] [SELECTION] TRACE\n"
    "       ktrace-dump hist [--instance LIST] [--event LIST] TRACE\n"
    "\n"
    "TRACE is a .ktrace file, a console log, a raw RAM image, an ELF core, or - for stdin.\n"
    "\n"
    "  -f, --format FORMAT  text (default), jsonl, pftrace, fxt, graph, ktracedump, sql, folded\n"
    "                       or ktrace. Without it, the extension of FILE picks the format\n"
    "  -o, --output FILE    write there rather than to stdout\n"
    "      --ns             text: show nanoseconds\n"
    "      --all            ktracedump: every column; diff: every change\n"
    "      --fail-over P    diff: exit 1 if anything grew by more than P percent\n"
    "      --clock-hz N     the clock's ticks per second, whatever the trace says\n"
    "      --elf FILE       take function names from this program\n"
    "      --load-offset N  its run-time addresses less those in the file\n"
    "  -h, --help, --version\n"
    "\n"
    "Selection. Lists are separated by commas, and names may be globs:\n"
    "  -g, --group LIST     groups, such as sched\n"
    "  -e, --event LIST     events, such as sched/sched_switch, sched_switch or sched\n"
    "  -c, --cpu LIST       CPUs, such as 0,2-3\n"
    "  -t, --thread LIST    thread ids or names\n"
    "  -i, --instance LIST  instances; the top-level one is main\n"
    "      --from TIME, --to TIME  seconds, or with ns, us, ms or s\n"
    "\n"
    "Examples:\n"
    "  ktrace-dump boot.ktrace | head\n"
    "  ktrace-dump -o boot.pftrace boot.ktrace\n"
    "  ktrace-dump -f jsonl --group sched --cpu 1 --from 2ms --to 3ms boot.ktrace\n"
    "  ktrace-dump chart -o boot.html boot.ktrace\n"
    "  ktrace-dump diff --fail-over 5 old.ktrace new.ktrace\n"
    "\n"
    "Exit status: 0 done, 1 failed or slower, 2 wrong usage, 3 damaged trace.\n";

static const char *const command_names[COMMANDS] = {NULL,   "info", "report", "chart",
                                                    "diff", "hist", "funcs"};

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
    OPTION_VERSION
};

static const struct option long_options[] = {
    {"format", required_argument, NULL, 'f'},
    {"output", required_argument, NULL, 'o'},
    {"group", required_argument, NULL, 'g'},
    {"event", required_argument, NULL, 'e'},
    {"cpu", required_argument, NULL, 'c'},
    {"thread", required_argument, NULL, 't'},
    {"tid", required_argument, NULL, 't'},
    {"instance", required_argument, NULL, 'i'},
    {"from", required_argument, NULL, OPTION_FROM},
    {"to", required_argument, NULL, OPTION_TO},
    {"json", no_argument, NULL, OPTION_JSON},
    {"ns", no_argument, NULL, OPTION_NS},
    {"all", no_argument, NULL, OPTION_ALL},
    {"fail-over", required_argument, NULL, OPTION_LIMIT},
    {"clock-hz", required_argument, NULL, OPTION_CLOCK},
    {"elf", required_argument, NULL, OPTION_ELF},
    {"load-offset", required_argument, NULL, OPTION_OFFSET},
    {"help", no_argument, NULL, 'h'},
    {"version", no_argument, NULL, OPTION_VERSION},
    {NULL, 0, NULL, 0},
};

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
    const uint64_t scale = 1000000;
    const char *const text = trim(typed);
    const size_t size = strcspn(text, "%");
    uint64_t scaled;

    if (!parse_scaled(text, size, scale, &scaled) || strlen(text) > size + 1) {
        refuse("--fail-over takes a percentage such as 5 or 0.5", text);
    }
    return (double)scaled / (double)scale;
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
        struct globs *const globs = option == 't'   ? &selection->thread_names
                                    : option == 'g' ? &selection->groups
                                    : option == 'e' ? &selection->events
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

static void parse_load_offset(struct options *options, char *typed)
{
    const char *const text = trim(typed);

    if (!parse_whole_number(text + (*text == '-'), &options->load_offset)) {
        refuse("--load-offset takes a number, in hex after 0x", text);
    }
    options->load_offset = *text == '-' ? 0 - options->load_offset : options->load_offset;
    options->has_load_offset = true;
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
        options->json = true;
        break;
    case OPTION_NS:
        options->nanoseconds = true;
        break;
    case OPTION_ALL:
        options->all = true;
        break;
    case OPTION_LIMIT:
        options->limit_percent = parse_percent(value);
        options->has_limit = true;
        break;
    case OPTION_CLOCK:
        if (!parse_whole_number(trim(value), &options->clock_hz) || options->clock_hz == 0 ||
            options->clock_hz > CLOCK_HZ_LIMIT) {
            refuse("--clock-hz takes a whole number from 1 to 18000000000", value);
        }
        break;
    case OPTION_ELF:
        options->elf = value;
        break;
    case OPTION_OFFSET:
        parse_load_offset(options, value);
        break;
    case 'h':
        fputs(help, stdout);
        exit(TRACE_DONE);
    case OPTION_VERSION:
        puts("ktrace-dump " KTRACE_VERSION);
        exit(TRACE_DONE);
    default:
        refuse(NULL, NULL);
    }
}

static void choose_chart(struct options *options)
{
    const char *const dot = strrchr(options->output, '.');
    const char *const name = options->format_name != NULL              ? options->format_name
                             : dot != NULL && strchr(dot, '/') == NULL ? dot + 1
                                                                       : "html";

    if (strcasecmp(name, "svg") == 0) {
        options->write = view_chart_svg;
    } else if (strcasecmp(name, "html") == 0 || strcasecmp(name, "htm") == 0) {
        options->write = view_chart_html;
    } else {
        refuse("a chart is html or svg", name);
    }
}

static void choose_format(struct options *options)
{
    const struct trace_format *const format = options->format_name != NULL
                                                  ? trace_format_named(options->format_name)
                                                  : trace_format_for_path(options->output, "text");

    if (format == NULL) {
        refuse(NULL, NULL);
    }
    options->write = format->write;
    options->binary = format->binary;
    if (format->write == export_native && (!selection_is_everything(&options->selection) ||
                                           options->elf != NULL || options->clock_hz != 0)) {
        refuse("the ktrace format is a whole copy: it takes no selection, --elf or --clock-hz",
               NULL);
    }
}

static void check_combination(const struct options *options)
{
    const enum command command = options->command;
    const struct selection *const selection = &options->selection;
    const bool narrow = selection->groups.count != 0 || selection->thread_ids.count != 0 ||
                        selection->thread_names.count != 0 || selection->from != 0 ||
                        selection->has_end;
    const struct {
        bool wrong;
        const char *problem;
    } rules[] = {
        {options->json && command != COMMAND_INFO && command != COMMAND_REPORT &&
             command != COMMAND_FUNCS,
         "--json is for info, report and funcs; events come as JSON with -f jsonl"},
        {options->has_limit && command != COMMAND_DIFF, "--fail-over is for diff"},
        {options->format_name != NULL && options->write == NULL, "this command takes no --format"},
        {options->nanoseconds && options->write != export_text, "--ns is for the text format"},
        {options->all && command != COMMAND_DIFF && options->write != export_ktracedump,
         "--all is for diff and the ktracedump format"},
        {options->has_load_offset && options->elf == NULL, "--load-offset needs --elf"},
        {options->elf != NULL && command == COMMAND_DIFF,
         "diff takes no --elf, since its traces may be of two builds"},
        {command == COMMAND_INFO && (narrow || selection->events.count != 0),
         "info selects only by --instance and --cpu"},
        {command == COMMAND_HIST && (narrow || selection->cpus.count != 0),
         "hist selects only by --instance and --event"},
        {selection->has_end && selection->to < selection->from, "--to is before --from"},
    };

    for (size_t i = 0; i < COUNT_OF(rules); i++) {
        if (rules[i].wrong) {
            refuse(rules[i].problem, NULL);
        }
    }
}

void options_parse(struct options *options, int argc, char **argv)
{
    int option;

    *options = (struct options){.output = "-"};
    while ((option = getopt_long(argc, argv, "f:o:g:e:c:t:i:h", long_options, NULL)) != -1) {
        take_option(options, option, optarg);
    }
    if (optind < argc) {
        options->command = find_word(argv[optind], command_names, COMMANDS) % COMMANDS;
        optind += options->command != COMMAND_CONVERT;
    }
    const int given = argc - optind;
    if (options->command == COMMAND_DIFF && given != 2) {
        refuse("diff takes two traces, OLD and NEW", NULL);
    } else if (options->command == COMMAND_CONVERT && given > 1) {
        refuse("give one trace; the commands are info, report, chart, diff, hist and funcs",
               argv[optind]);
    } else if (options->command != COMMAND_DIFF && given != 1) {
        refuse("give one trace", NULL);
    }
    options->inputs[0] = argv[optind];
    options->inputs[1] = argv[optind + 1];
    if (options->command == COMMAND_CONVERT) {
        choose_format(options);
    } else if (options->command == COMMAND_CHART) {
        choose_chart(options);
    }
    check_combination(options);
}
