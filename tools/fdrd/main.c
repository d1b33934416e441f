#include <getopt.h>
#include <poll.h>
#include <signal.h>
#include <stdlib.h>

#include "common/base/user_input.h"
#include "common/base/waiting.h"
#include "recorder.h"
#include "setup.h"

static const char help[] =
    "Usage: fdrd [-c CONFIG_DIR] [--logrotate-dir DIR] [--target SOCKET] [--check]\n"
    "Keep a target's flight recorders running, and save what they record.\n"
    "\n"
    "  -c DIR               read DIR/*.conf (/etc/fdr.d)\n"
    "  --logrotate-dir DIR  rotate by the logrotate file DIR/INSTANCE (/etc/logrotate.d)\n"
    "  --target SOCKET      the socket of `ktrace-ctl boot --serve` ($KTRACE_TARGET)\n"
    "  --check              check the files, against the target if there is one, and end\n"
    "\n"
    "It stays in the foreground. SIGHUP reopens the logs; SIGTERM drains them and ends it.\n"
    "\n"
    "Example:\n"
    "  mkdir fdr.d\n"
    "  printf '%s\\n' 'instance sched' 'enable sched/all' 'saveto sched.log 16M' "
    ">fdr.d/sched.conf\n"
    "  fdrd -c fdr.d --target k.sock\n";

struct arguments {
    const char *config_folder;
    const char *logrotate_folder;
    const char *target;
    bool check;
};

static volatile sig_atomic_t reopen_wanted;

static void note_hangup(int number)
{
    (void)number;
    reopen_wanted = 1;
}

static enum trace_status parse(struct arguments *arguments, int argc, char **argv)
{
    enum {
        LOGROTATE = 256,
        TARGET,
        CHECK,
        VERSION
    };
    static const struct option longs[] = {{"logrotate-dir", required_argument, NULL, LOGROTATE},
                                          {"target", required_argument, NULL, TARGET},
                                          {"check", no_argument, NULL, CHECK},
                                          {"help", no_argument, NULL, 'h'},
                                          {"version", no_argument, NULL, VERSION},
                                          {0}};

    for (int flag; (flag = getopt_long(argc, argv, ":c:h", longs, NULL)) > 0;) {
        if (flag == 'c') {
            arguments->config_folder = optarg;
        } else if (flag == LOGROTATE) {
            arguments->logrotate_folder = optarg;
        } else if (flag == TARGET) {
            arguments->target = optarg;
        } else if (flag == CHECK) {
            arguments->check = true;
        } else if (flag == 'h' || flag == VERSION) {
            fputs(flag == 'h' ? help : "fdrd " KTRACE_VERSION "\n", stdout);
            exit(program_finish(TRACE_DONE));
        } else {
            return flag_error("fdrd", flag, argv);
        }
    }
    return optind < argc ? usage_error("fdrd does not take '%s'", argv[optind]) : TRACE_DONE;
}

static bool check(struct config *config, const char *path)
{
    struct target target;
    bool good = true;

    if (path == NULL || !target_connect(&target, path, TARGET_TIMEOUT_MS)) {
        report("note: events and filters were not checked: %s",
               path == NULL ? "there is no target" : target.reply);
    } else {
        good = setup_check_room(&target, config);
        ARRAY_FOR (instance, config->instances) {
            good = good && setup_instance(&target, instance, KTRACE_SET_CHECK);
        }
        target_close(&target);
    }
    for (size_t i = 0; good && i < config->instances.count; i++) {
        const struct instance_config *instance = &config->instances.items[i];
        report("%s:%u: the instance %s loads", instance->file, instance->line, instance->name);
    }
    return good;
}

static void await_work(const struct recorder *recorders, size_t count)
{
    struct pollfd links[CONFIG_MOST_INSTANCES];
    int64_t deadline = NEVER;

    for (size_t i = 0; i < count; i++) {
        const struct target *target = &recorders[i].target;
        const bool attached = recorders[i].state != RECORDER_DETACHED;
        const bool has_news =
            attached && (target->activity || target->connection.unparsed_size > 0);
        const int64_t due = has_news ? 0 : recorders[i].next_turn;
        links[i] = (struct pollfd){.fd = target->connection.fd, .events = POLLIN};
        deadline = due < deadline ? due : deadline;
    }
    poll(links, count, wait_ms(deadline));
}

static bool keep_recording(struct recorder *recorders, size_t count)
{
    while (!interrupted()) {
        const bool reopen = reopen_wanted;
        reopen_wanted = reopen ? 0 : reopen_wanted;
        for (size_t i = 0; i < count; i++) {
            if (reopen && recorders[i].config->saveto != NULL) {
                log_reopen(&recorders[i].log);
            }
            if (!recorder_turn(&recorders[i])) {
                return false;
            }
        }
        await_work(recorders, count);
    }
    return true;
}

static bool run(const struct config *config, const struct arguments *arguments, const char *path)
{
    const size_t count = config->instances.count;
    struct recorder *recorders = alloc_zeroed(count, sizeof *recorders);
    size_t opened = 0;
    bool well = true;

    catch_interrupts(0);
    signal(SIGHUP, note_hangup);
    for (; well && opened < count; opened++) {
        well = recorder_open(&recorders[opened], &config->instances.items[opened], path,
                             arguments->logrotate_folder);
    }
    well = well && keep_recording(recorders, count);
    for (size_t i = 0; i < opened; i++) {
        well &= recorder_close(&recorders[i]);
    }
    free(recorders);
    return well;
}

int main(int argc, char **argv)
{
    struct arguments arguments = {"/etc/fdr.d", "/etc/logrotate.d", NULL, false};
    struct config config = {0};
    program_start();
    const enum trace_status parsed = parse(&arguments, argc, argv);
    const char *path = target_path(arguments.target);

    if (parsed != TRACE_DONE) {
        return parsed;
    }
    const bool well = config_load_folder(&config, arguments.config_folder) &&
                      (arguments.check ? check(&config, path)
                       : path != NULL  ? run(&config, &arguments, path)
                                       : report(TARGET_MISSING_TEXT));
    config_free(&config);
    return status_of(well);
}
