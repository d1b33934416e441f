/*
 * The init of a Linux guest under -icount, where the TSC counts instructions. As for our kernel, a
 * cost is the time that a workload gains, over the records or hits that it makes. The figures have
 * the names of the rows of bench_records.py and bench_guest.py.
 */
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/mount.h>
#include <sys/reboot.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#define CALLS 20000
#define PAGES 2000
#define PAGE 4096U
#define MOST_PEERS 63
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

static double statistic_in(const char *path, const char *name)
{
    FILE *file = fopen(path, "r");

    if (file == NULL) {
        return 0;
    }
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

static double statistic(const char *name)
{
    return statistic_in("per_cpu/cpu0/stats", name) +
           statistic_in("instances/b/per_cpu/cpu0/stats", name);
}

static void syscalls(int unused)
{
    (void)unused;
    for (int i = 0; i < CALLS; i++) {
        getppid();
    }
}

static void faults(int unused)
{
    const size_t size = (size_t)PAGES * PAGE;
    volatile char *pages =
        mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

    (void)unused;
    madvise((void *)pages, size, MADV_NOHUGEPAGE);
    for (size_t at = 0; at < size; at += PAGE) {
        pages[at] = 1;
    }
    munmap((void *)pages, size);
}

/* With tracing off the write fails, at the point where it would take room in the ring. */
static void marks(int length)
{
    const int marker = open("trace_marker", O_WRONLY);
    char text[64];

    memset(text, 'n', sizeof(text));
    for (int i = 0; i < CALLS; i++) {
        const ssize_t written = write(marker, text, (size_t)length);
        (void)written;
    }
    close(marker);
}

static void pingpong(int peers)
{
    int there[MOST_PEERS][2] = {{0}};
    int back[2] = {0};
    pid_t children[MOST_PEERS] = {0};
    char byte = 0;

    for (int i = 0; i < peers; i++) {
        if ((i == 0 && pipe(back) != 0) || pipe(there[i]) != 0) {
            reboot(RB_AUTOBOOT);
        }
        children[i] = fork();
        while (children[i] == 0 && read(there[i][0], &byte, 1) + write(back[1], &byte, 1) == 2) {
        }
    }
    for (int i = 0; i < CALLS; i++) {
        if (write(there[i % peers][1], &byte, 1) != 1 || read(back[0], &byte, 1) != 1) {
            reboot(RB_AUTOBOOT);
        }
    }
    for (int i = 0; i < peers; i++) {
        kill(children[i], SIGKILL);
        waitpid(children[i], NULL, 0);
    }
}

static struct run run(void (*workload)(int), int argument, const char *on)
{
    set("trace", "\n");
    set("tracing_on", on);
    const unsigned long long start = __builtin_ia32_rdtsc();
    workload(argument);
    const unsigned long long end = __builtin_ia32_rdtsc();
    set("tracing_on", "0");
    if (statistic("overrun:") != 0) {
        puts("the ring overran");
        reboot(RB_AUTOBOOT);
    }
    return (struct run){(double)(end - start), statistic("entries:"), statistic("bytes:")};
}

static void report_records(const char *name, struct run base, struct run traced)
{
    const double count = traced.records - base.records;

    printf("figure %s.instructions %f\n", name, (traced.instructions - base.instructions) / count);
    printf("figure %s.bytes %f\n", name, (traced.bytes - base.bytes) / count);
}

static void report_hits(const char *name, struct run base, struct run traced, double hits)
{
    printf("figure %s.instructions %f\n", name, (traced.instructions - base.instructions) / hits);
}

static void measure_functions(void)
{
    const struct run base = run(syscalls, 0, "1");
    const struct run fault_base = run(faults, 0, "1");

    set("current_tracer", "function");
    report_records("function", base, run(syscalls, 0, "1"));
    const double calls = run(faults, 0, "1").records;
    if (access("options/func-args", F_OK) == 0) {
        set("options/func-args", "1");
        report_records("function_with_arguments", base, run(syscalls, 0, "1"));
        set("options/func-args", "0");
    }
    set("current_tracer", "function_graph");
    report_records("graph", base, run(syscalls, 0, "1"));
    set("set_graph_function", "handle_mm_fault");
    report_records("graph_with_root", fault_base, run(faults, 0, "1"));
    set("set_graph_function", "__task_pid_nr_ns");
    report_hits("call_outside_roots", fault_base, run(faults, 0, "1"), calls);
    set("current_tracer", "nop");
    set("kprobe_events", "p:probe handle_mm_fault $arg1:u32 $arg2:x64");
    set("events/kprobes/enable", "1");
    report_records("probe", fault_base, run(faults, 0, "1"));
    set("events/kprobes/enable", "0");
}

static void measure_switches(const char *name, int peers)
{
    const struct run base = run(pingpong, peers, "1");

    set("events/sched/sched_switch/enable", "1");
    report_records(name, base, run(pingpong, peers, "1"));
    set("events/sched/sched_switch/enable", "0");
}

/* With sys_enter on, both sides pay for the slow path of a syscall. */
static void measure_events(void)
{
    set("events/raw_syscalls/sys_enter/enable", "1");
    const struct run base = run(syscalls, 0, "1");
    set(EXIT_EVENT "enable", "1");
    report_records("two_fields", base, run(syscalls, 0, "1"));
    set(EXIT_EVENT "filter", "ret == 0");
    report_records("passing_filter", base, run(syscalls, 0, "1"));
    set(EXIT_EVENT "filter", "id == 9999");
    report_hits("rejecting_filter", base, run(syscalls, 0, "1"), CALLS);
    set(EXIT_EVENT "filter", "0");

    mkdir("instances/b", 0700);
    set("instances/b/buffer_size_kb", "4096");
    set("instances/b/trace_clock", "x86-tsc");
    set("instances/b/" EXIT_EVENT "enable", "1");
    report_records("two_instances", base, run(syscalls, 0, "1"));
    rmdir("instances/b");

    set(EXIT_EVENT "enable", "0");
    set(EXIT_EVENT "trigger", "hist:keys=id:values=ret");
    report_hits("histogram_hit", base, run(syscalls, 0, "1"), CALLS);
}

int main(void)
{
    if (mkdir("/tracing", 0700) != 0 || mount("", "/tracing", "tracefs", 0, NULL) != 0 ||
        chdir("/tracing") != 0) {
        return 1;
    }
    set("tracing_on", "0");
    set("buffer_size_kb", "65536");
    set("trace_clock", "x86-tsc"); /* its cheapest */

    measure_functions();
    measure_switches("switch", 1);
    measure_switches("switch_of_64_threads", MOST_PEERS);
    struct run base = run(marks, 1, "0");
    report_records("mark", base, run(marks, 1, "1"));
    base = run(marks, 60, "0");
    report_records("mark_of_60_bytes", base, run(marks, 60, "1"));
    measure_events();
    puts("finished");
    return reboot(RB_AUTOBOOT);
}
