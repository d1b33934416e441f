#include <errno.h>
#include <string.h>

#include "commands.h"
#include "common/base/user_input.h"
#include "common/target/target.h"

#define BOOT_TIMEOUT_MS 60000

struct command {
    const char *name;
    enum trace_status (*run)(const struct options *options);
    const char *flags;
    size_t most_operands;
    const char *help;
};

static const struct command commands[] = {
    {"boot", command_boot, OWN_KERNEL_FLAGS "deterministic output verbose until ", SIZE_MAX,
     "boot [--arch x86_64|arm64] [--smp N] [--memory MB] [--append CMDLINE] [--bootconfig FILE]\n"
     "     [--deterministic] [--kernel FILE] [--timeout SECONDS] [-v] [--run 'PROGRAM ARGS']...\n"
     "     (-o FILE | --serve SOCKET)\n"
     "    Boot a kernel in QEMU. Write its trace, even after a panic or a hang, or keep it\n"
     "    running as a target. The defaults are x86_64, 4 CPUs, 512 MB and 60 seconds.\n"
     "boot [--until TEXT] [--timeout SECONDS] [--deterministic] -o FILE -- qemu-system-ARCH "
     "ARGS...\n"
     "    Run your own kernel or firmware, and take the trace from its memory when it prints\n"
     "    TEXT, powers off, resets or panics, at the time-out, or on Ctrl-C.\n"},
    {"start", command_start,
     " target categories buffer-size buffering-mode duration background run output ", 0,
     "start [--categories LIST] [--buffer-size MB] [--buffering-mode oneshot|circular|streaming]\n"
     "      [--duration SECONDS | --background] [--run 'PROGRAM ARGS']... [-o FILE]\n"
     "    Trace into FILE (trace.fxt) until the duration, the programs' end, Enter or Ctrl-C.\n"
     "    Categories are kernel, kernel:GROUP, and kernel:retain to keep the boot.\n"},
    {"stop", command_stop, " target instance buffer-size output ", 0,
     "stop [--instance NAME] [--buffer-size MB] [-o FILE]\n"
     "    Stop recording, and write the trace if asked.\n"},
    {"record", command_record,
     " target config txt run output out duration time events functions graph graph-roots depth"
     " buffer-size buffering-mode ",
     SIZE_MAX,
     "record [-c CONFIG --txt] [-e EVENTS] [--functions GLOBS | --graph GLOBS]\n"
     "       [--graph-roots GLOBS] [--depth N] [--buffer-size MB] [--buffering-mode MODE]\n"
     "       [--duration SECONDS] [--run 'PROGRAM ARGS']... -o FILE [EVENT...]\n"
     "    Trace in an instance of its own, by a Perfetto TraceConfig or by globs.\n"},
    {"read", command_read, " target instance previous consume output ", 0,
     "read [--instance NAME] [--previous | --consume] -o FILE\n"
     "    Write what the rings hold, or what the boot before a warm reset left.\n"},
    {"pipe", command_pipe, " target instance duration ", 0,
     "pipe [--instance NAME] [--duration SECONDS]\n"
     "    Print events as they come, taking them out of the rings.\n"},
    {"listen", command_listen, " target baud duration quiet output ", 1,
     "listen [--baud N] [--duration SECONDS] [-q] [-o FILE] DEVICE | HOST:PORT | FILE | -\n"
     "    Show and record the one-way stream of a target that calls ktrace_stream_pull().\n"},
    {"rewind", command_rewind, " target instance ", 0,
     "rewind [--instance NAME]\n"
     "    Discard what the rings hold.\n"},
    {"status", command_status, " target counts ", 0,
     "status [--counts]\n"
     "    Print the settings in force, as `set` takes them, or each ring's counts.\n"},
    {"set", command_set, " target file lenient check ", SIZE_MAX,
     "set [--check] [--lenient] [-f FILE] [KEY=VALUE...]\n"
     "    Apply settings, all or none. The file - is standard input.\n"},
    {"list", command_list, " target verbose ", 1,
     "list [-v] [events|functions|categories|tracers]\n"
     "    Print what the target has; with -v, also fields, source files or masks.\n"},
    {"run", command_run, " target ", SIZE_MAX,
     "run 'PROGRAM ARGS'\n"
     "    Run a program on the target, and wait for it.\n"},
    {"recover", command_recover, " target qmp output ", 0,
     "recover [--qmp SOCKET] -o FILE\n"
     "    Take the trace from the guest's memory, with no help from the guest.\n"},
    {"poweroff", command_poweroff, " target ", 0,
     "poweroff\n"
     "    End the guest and its server.\n"},
    {"bootconfig", command_bootconfig, " attach delete list ", 3,
     "bootconfig list FILE | attach CONFIG INITRD | remove INITRD\n"
     "    Show or change the bootconfig of an initrd. Linux's -l, -a and -d work too.\n"},
};

static const char general_help[] =
    "A command finds its target by --target or $KTRACE_TARGET: the socket of `boot --serve`, or a\n"
    "serial device. It waits --timeout SECONDS (20) for each reply. FILE's extension picks its\n"
    "format: .ktrace, .pftrace, .fxt, .txt, .jsonl and the others of ktrace-dump.\n"
    "\n"
    "Examples:\n"
    "  ktrace-ctl boot --append ktrace.grpmask=0xFFF --run 'pingpong 1000' -o boot.pftrace\n"
    "  ktrace-ctl boot --append ktrace.grpmask=0xFFF --serve k.sock &\n"
    "  export KTRACE_TARGET=k.sock\n"
    "  ktrace-ctl start --categories kernel,kernel:retain --duration 1\n"
    "  ktrace-ctl record --graph 'sys_*' -e 'sched/*' --run 'pingpong 100' -o calls.pftrace\n";

static struct target target = {.connection.fd = -1};

struct target *open_target(const struct options *options)
{
    return target_open(&target, options->target, options->timeout_ms) ? &target : NULL;
}

static void print_help(FILE *stream, const struct command *only)
{
    fputs(only != NULL ? "Usage: ktrace-ctl " : "Usage: ktrace-ctl COMMAND [FLAG...]\n\n", stream);
    for (const struct command *command = commands; command < commands + COUNT_OF(commands);
         command++) {
        if (only == NULL || only == command) {
            fputs(command->help, stream);
        }
    }
    fprintf(stream, "\n%s", general_help);
}

static const struct command *command_named(const char *name)
{
    for (const struct command *command = commands; command < commands + COUNT_OF(commands);
         command++) {
        if (strcmp(command->name, name) == 0) {
            return command;
        }
    }
    return NULL;
}

static enum trace_status run_command(const struct command *command, int argc, char **argv)
{
    struct options options = {.timeout_ms = command->run == command_boot ? BOOT_TIMEOUT_MS
                                                                         : TARGET_TIMEOUT_MS};
    enum trace_status status = TRACE_DONE;

    if (!options_parse(&options, command->flags, argc, argv)) {
        status = TRACE_USAGE;
    } else if (options.help) {
        print_help(stdout, command);
    } else if (options.operands.count > command->most_operands) {
        status = usage_error("%s does not take '%s'", command->name,
                             options.operands.items[command->most_operands]);
    } else {
        status = command->run(&options);
    }
    target_close(&target);
    options_free(&options);
    return status;
}

/* The command may follow --target, so that a shell alias can hold the target. */
static void move_command_first(int argc, char **argv)
{
    const int flag_words = strcmp(argv[1], "--target") == 0    ? 2
                           : starts_with(argv[1], "--target=") ? 1
                                                               : 0;
    if (flag_words + 1 < argc) {
        char *command = argv[flag_words + 1];
        memmove(argv + 2, argv + 1, (size_t)flag_words * sizeof *argv);
        argv[1] = command;
    }
}

static enum trace_status dispatch(int argc, char **argv)
{
    if (argc > 1 && strcmp(argv[1], "--version") == 0) {
        printf("%s %s\n", program_invocation_short_name, KTRACE_VERSION);
        return TRACE_DONE;
    }
    if (strcmp(program_invocation_short_name, "tracebox") == 0) {
        return run_command(command_named("record"), argc, argv);
    }
    if (argc < 2) {
        print_help(stderr, NULL);
        return TRACE_USAGE;
    }
    if (strcmp(argv[1], "--help") == 0 || strcmp(argv[1], "-h") == 0 ||
        strcmp(argv[1], "help") == 0) {
        print_help(stdout, argc > 2 ? command_named(argv[2]) : NULL);
        return TRACE_DONE;
    }
    move_command_first(argc, argv);
    const struct command *command = command_named(argv[1]);
    return command != NULL ? run_command(command, argc - 1, argv + 1)
                           : usage_error("there is no command '%s'", argv[1]);
}

int main(int argc, char **argv)
{
    program_start();
    return program_finish(dispatch(argc, argv));
}
