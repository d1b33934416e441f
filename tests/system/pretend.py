"""Small targets built from `make dist`: a program on the host, and firmware for QEMU's boards."""
from harness import BUILD, SANITIZED, events, named, run

EVENTS = """
#include "ktrace.h"
#define EVENTS(GROUP, EVENT) KTRACE_STANDARD_EVENTS(EVENT)
KTRACE_DECLARE_EVENTS(EVENTS);
KTRACE_DEFINE_EVENTS(EVENTS);
#ifndef CPUS
#define CPUS 1
#endif
static uint64_t now;
static uint32_t cpu;
static uint64_t memory[KTRACE_MEMORY_SIZE(CPUS, RING, 4096) / 8];
static struct ktrace_reader reader;
uintptr_t ktrace_port_mask_interrupts(void) { return 0; }
void ktrace_port_restore_interrupts(uintptr_t saved) { (void)saved; }
uint32_t ktrace_port_cpu(void) { return cpu; }
uint64_t ktrace_port_clock(void) { return now += 10; }
static void marks(int count) { for (int i = 0; i < count; i++) KTRACE(mark, "n", i); }
static void start(void) {
    static const struct ktrace_config config = {.events = &ktrace_events, .memory = memory,
        .size = sizeof memory, .metadata_size = 4096, .cpus = CPUS, .groups = KTRACE_GRP_ALL,
        .mode = KTRACE_CIRCULAR, .clock_hz = 1000000000};
    ktrace_init(&config);
}
"""
HOSTED = "#include <stdio.h>\n#include <stdlib.h>\n#include <string.h>\n#include <unistd.h>\n"


def compile_target(folder, source, *command):
    (folder / "main.c").write_text(source)
    run(*command, "-w", f"-I{BUILD}/dist", "main.c", BUILD / "dist/ktrace.c", "-o", "target",
        cwd=folder)
    return folder / "target"


def hosted(folder, main, ring=65536):
    return compile_target(folder, HOSTED + EVENTS + main, "cc", f"-DRING={ring}")


def read_marks(path, status=0):
    """The marks' values and the messages, by the ktrace-dump that has sanitizers."""
    copy = path.with_name("copy.ktrace")
    messages = run(SANITIZED / "ktrace-dump", "-o", copy, path, status=status).stderr
    found = named(events(copy, status=None), "user/mark")
    return [mark["fields"]["value"] for mark in found], messages
