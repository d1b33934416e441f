/*
 * The init of a Linux guest under -icount, where the TSC counts instructions. As for our kernel, a
 * cost is the time that a loop of empty syscalls gains, over the records or hits that it makes.
 */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mount.h>
#include <sys/reboot.h>
#include <sys/stat.h>
#include <unistd.h>

#define CALLS 20000
#define EXIT_EVENT "events/raw_syscalls/sys_exit/"

struct run {
    double instructions;
    double records;
    double bytes;
};

static void set(const char *path, const char *value)
{
    FILE *file = fopen(path, "w");

    if (file == NULL || fputs(value, file) < 0 || fclose(file) != 0) {
        perror(path);
        reboot(RB_AUTOBOOT);
    }
}

static double statistic(const char *name)
{
    FILE *file = fopen("per_cpu/cpu0/stats", "r");
    char line[128];
    double value = 0;

    while (fgets(line, sizeof(line), file) != NULL) {
        if (strncmp(line, name, strlen(name)) == 0) {
            value = strtod(line + strlen(name), NULL);
        }
    }
    fclose(file);
    return value;
}

static struct run run_loop(void)
{
    set("trace", "\n");
    set("tracing_on", "1");
    const unsigned long long start = __builtin_ia32_rdtsc();
    for (int i = 0; i < CALLS; i++) {
        getppid();
    }
    const unsigned long long end = __builtin_ia32_rdtsc();
    set("tracing_on", "0");
    if (statistic("overrun:") != 0) {
        puts("the ring overran");
        reboot(RB_AUTOBOOT);
    }
    return (struct run){(double)(end - start), statistic("entries:"), statistic("bytes:")};
}

static void report_records(const char *name, struct run base, double records_each)
{
    const struct run traced = run_loop();
    const double count = (traced.records - base.records) / records_each;

    printf("figure %s.instructions %f\n", name, (traced.instructions - base.instructions) / count);
    printf("figure %s.bytes %f\n", name, (traced.bytes - base.bytes) / count);
}

static void report_hits(const char *name, struct run base)
{
    printf("figure %s.instructions %f\n", name,
           (run_loop().instructions - base.instructions) / CALLS);
}

int main(void)
{
    if (mkdir("/tracing", 0700) != 0 || mount("", "/tracing", "tracefs", 0, NULL) != 0 ||
        chdir("/tracing") != 0) {
        return 1;
    }
    set("tracing_on", "0");
    set("buffer_size_kb", "32768");
    set("trace_clock", "x86-tsc"); /* its cheapest */

    struct run base = run_loop();
    set("current_tracer", "function");
    report_records("function", base, 1);
    set("current_tracer", "function_graph");
    report_records("graph_pair", base, 2);
    set("current_tracer", "nop");
    set("kprobe_events", "p:probe __task_pid_nr_ns $arg1 $arg2");
    set("events/kprobes/enable", "1");
    report_records("probe", base, 1);
    set("events/kprobes/enable", "0");

    /* With sys_enter on, both sides pay for the slow path of a syscall. */
    set("events/raw_syscalls/sys_enter/enable", "1");
    base = run_loop();
    set(EXIT_EVENT "enable", "1");
    report_records("event", base, 1);
    set(EXIT_EVENT "filter", "id == 9999");
    report_hits("rejecting_filter", base);
    set(EXIT_EVENT "filter", "0");
    set(EXIT_EVENT "enable", "0");
    set(EXIT_EVENT "trigger", "hist:keys=id:values=ret");
    report_hits("histogram_hit", base);
    puts("finished");
    return reboot(RB_AUTOBOOT);
}
