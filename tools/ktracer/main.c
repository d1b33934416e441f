#include <getopt.h>
#include <stdlib.h>
#include <string.h>

#include "actions.h"
#include "common/base/user_input.h"

static const char help[] =
    "Usage: ktracer [--target SOCKET] FLAG...\n"
    "Trace the entries of kernel functions. The flags act from left to right.\n"
    "\n"
    "The function list (changing it halts tracing):\n"
    "  -a FUNC     add a name, glob or address     -r FUNC   remove it\n"
    "  -m MODULE   add a source file or folder     -l FILE   add the functions that FILE names\n"
    "  -S FUNC     add it, and stop when it runs   -z        empty the list\n"
    "  -F          print the list\n"
    "Tracing:\n"
    "  -I          install the trace points        -U, -h    halt, and take them out\n"
    "  -b          install and begin               -B        the same, with zeroed buffers\n"
    "  -R          trace every function            -L        syscalls, switches, interrupts, idle\n"
    "  -g SECONDS  trace that long, then halt      -w 'PROGRAM ARGS'  trace it, print the report\n"
    "  -p PID      only this process, or `all`     -t        print the status\n"
    "Buffers:\n"
    "  -A N        allocate N records a CPU (2048) -Z        zero them\n"
    "  --circular  keep the newest (the default)   --linear  keep the oldest\n"
    "  -o FILE     save them; - prints the report  -f        free them and the list\n"
    "\n"
    "The target is --target or $KTRACE_TARGET: see `ktrace-ctl boot --serve`.\n"
    "\n"
    "Examples:\n"
    "  ktracer -A 10000 -L\n"
    "  ktracer -z -a sys_channel_write -a sys_channel_read -w 'pingpong 10'\n"
    "  ktracer -m sched -S handle_mm_fault -B -t\n"
    "  ktracer -h -o calls.ktrace && ktrace-dump -f ktracedump calls.ktrace\n";

enum {
    FLAG_TARGET = FLAG_CIRCULAR + 1,
    FLAG_HELP,
    FLAG_VERSION
};

struct command_line {
    const char *target;
    ARRAY(struct action) actions;
};

static enum trace_status check_argument(struct action *action)
{
    const char *text = action->argument;

    if (action->flag == 'A' && (!parse_whole_number(text, &action->number) || !action->number)) {
        return usage_error("-A takes a number of records, not '%s'", text);
    }
    if (action->flag == 'g' && !parse_seconds(text, &action->duration_ms)) {
        return usage_error("-g takes a number of seconds, not '%s'", text);
    }
    if (action->flag == 'p' && strcmp(text, "all") != 0 &&
        (*text == '\0' || text[strspn(text, "0123456789,")] != '\0')) {
        return usage_error("-p takes process ids, or all, not '%s'", text);
    }
    if (action->flag == 'o' && trace_format_for_path(text, "ktracedump") == NULL) {
        return TRACE_USAGE;
    }
    return TRACE_DONE;
}

static enum trace_status parse(struct command_line *line, int argc, char **argv)
{
    static const struct option longs[] = {{"linear", no_argument, NULL, FLAG_LINEAR},
                                          {"circular", no_argument, NULL, FLAG_CIRCULAR},
                                          {"target", required_argument, NULL, FLAG_TARGET},
                                          {"help", no_argument, NULL, FLAG_HELP},
                                          {"version", no_argument, NULL, FLAG_VERSION},
                                          {0}};
    enum trace_status status = TRACE_DONE;
    int flag;

    while (status == TRACE_DONE &&
           (flag = getopt_long(argc, argv, ":a:r:S:m:l:p:A:g:w:o:zFIUbBRLhZft", longs, NULL)) > 0) {
        if (flag == FLAG_HELP || flag == FLAG_VERSION || (flag == '?' && optopt == '?')) {
            fputs(flag == FLAG_VERSION ? "ktracer " KTRACE_VERSION "\n" : help, stdout);
            exit(program_finish(TRACE_DONE));
        }
        if (flag == '?' || flag == ':') {
            status = flag_error("ktracer", flag, argv);
        } else if (flag == FLAG_TARGET) {
            line->target = optarg;
        } else {
            struct action action = {.flag = flag, .argument = optarg};
            status = check_argument(&action);
            ARRAY_PUSH(line->actions, action);
        }
    }
    if (status == TRACE_DONE && optind < argc) {
        return usage_error("'%s' belongs to no flag; quote a glob or a workload", argv[optind]);
    }
    return status == TRACE_DONE && line->actions.count == 0 ? usage_error("no flag is given")
                                                            : status;
}

static enum trace_status perform(struct command_line *line)
{
    struct target target;
    enum trace_status status = status_of(target_open(&target, line->target, TARGET_TIMEOUT_MS));

    for (size_t i = 0; i < line->actions.count && status == TRACE_DONE; i++) {
        status = status_of(action_prepare(&target, &line->actions.items[i]));
    }
    for (size_t i = 0; i < line->actions.count && status == TRACE_DONE; i++) {
        status = action_perform(&target, &line->actions.items[i]);
    }
    target_close(&target);
    return status;
}

int main(int argc, char **argv)
{
    struct command_line line = {0};

    program_start();
    enum trace_status status = parse(&line, argc, argv);
    if (status == TRACE_DONE) {
        status = perform(&line);
    }
    ARRAY_FOR (action, line.actions) {
        buffer_free(&action->items);
    }
    free(line.actions.items);
    return program_finish(status);
}
