#include "qemu_memory.h"

#include <fcntl.h>
#include <inttypes.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

#include "common/base/report.h"
#include "common/base/words.h"

/* What QEMU calls the gate in front of each RAM of a TrustZone board. */
#define GUARDED_RAM "tz-mpc-upstream"

static bool ask_monitor(struct qmp *qmp, const char *line)
{
    return qmp_call(qmp, "human-monitor-command", -1, "\"command-line\":\"%s\"", line);
}

/* Only the human monitor gives the map. Its lines are like `0-7fff (prio 0, ram): NAME`. */
static bool list_ram(struct qmp *qmp, struct memory *memory)
{
    if (!ask_monitor(qmp, "info mtree -f")) {
        return false;
    }
    char *line = strstr(qmp->message.data, " AS \\\"memory\\\"");
    for (char *end; line != NULL && !starts_with(line, "FlatView"); line = end ? end + 2 : NULL) {
        end = strstr(line, "\\n");
        if (end != NULL) {
            *end = '\0';
        }
        const uint64_t first = strtoull(line, &line, 16);
        if (*line == '-' && (strstr(line, "ram): ") != NULL || strstr(line, GUARDED_RAM) != NULL)) {
            const uint64_t last = strtoull(line + 1, NULL, 16);
            ARRAY_PUSH(memory->segments, (struct segment){first, last - first + 1, 0});
        }
    }
    return true;
}

static bool holds_a_segment(const struct memory *memory, uint64_t start, uint64_t end)
{
    ARRAY_FOR (segment, memory->segments) {
        if (segment->place >= start && segment->place < end) {
            return true;
        }
    }
    return false;
}

/*
 * Some RAM has no plain address in the guest. QEMU marks all that it allocates for a guest "do not
 * copy on fork", so the rest is found by that mark, and goes by its address in QEMU.
 */
static void add_unlisted_ram(struct memory *memory, pid_t thread)
{
    char line[4096];
    uint64_t start = 0;
    uint64_t end = 0;

    snprintf(line, sizeof line, "/proc/%d/smaps", (int)thread);
    FILE *const maps = fopen(line, "re");
    while (maps != NULL && fgets(line, sizeof line, maps) != NULL) {
        char *rest;
        const uint64_t number = strtoull(line, &rest, 16);

        if (*rest == '-') {
            start = number;
            end = strtoull(rest + 1, NULL, 16);
        } else if (starts_with(line, "VmFlags:") && strstr(line, " dc") != NULL &&
                   !holds_a_segment(memory, start, end)) {
            ARRAY_PUSH(memory->segments, (struct segment){start, end - start, start});
        }
    }
    if (maps != NULL) {
        fclose(maps);
    }
}

struct memory memory_of_qemu_process(struct qmp *qmp, pid_t thread)
{
    static const char answer[] = " is 0x";
    struct memory listed = {.fd = -1};
    char text[64];

    snprintf(text, sizeof text, "/proc/%d/mem", (int)thread);
    struct memory memory = {.fd = open(text, O_RDONLY | O_CLOEXEC)};
    list_ram(qmp, &listed);
    ARRAY_FOR (segment, listed.segments) {
        snprintf(text, sizeof text, "gpa2hva 0x%" PRIx64, segment->address);
        const char *const found = ask_monitor(qmp, text) ? strstr(qmp->message.data, answer) : NULL;

        if (found != NULL) {
            segment->place = strtoull(found + strlen(answer), NULL, 16);
            memory_add(&memory, *segment);
        }
    }
    add_unlisted_ram(&memory, thread);
    memory_close(&listed);
    if (memory.segments.count == 0) {
        memory_close(&memory);
    }
    return memory;
}

bool read_guest_trace(const struct memory *memory, uint32_t read_flags, struct chunk_sink sink)
{
    struct notes notes = {0};
    const bool found = memory_read_trace(memory, read_flags, &notes, sink);

    ARRAY_FOR (line, notes.lines) {
        report("the guest's memory: %s", *line);
    }
    notes_clear(&notes);
    return found || report("no trace found in the guest's memory: it has not called ktrace_init()");
}

/* QEMU saves each piece to a file of ours, which it knows by the descriptor `its_fd`. */
struct scratch_file {
    struct qmp *qmp;
    int fd;
    long its_fd;
    bool failed;
};

static bool save_piece(void *context, const struct segment *segment, uint64_t into, void *to,
                       size_t size)
{
    struct scratch_file *const file = context;

    if (!file->failed && !qmp_call(file->qmp, "pmemsave", -1,
                                   "\"val\":%" PRIu64 ",\"size\":%zu,\"filename\":\"/dev/fd/%ld\"",
                                   segment->address + into, size, file->its_fd)) {
        file->failed = !qmp_report(file->qmp, "give the guest's memory");
    }
    return !file->failed && pread(file->fd, to, size, 0) == (ssize_t)size;
}

bool read_guest_trace_by_qmp(struct qmp *qmp, uint32_t read_flags, struct chunk_sink sink)
{
    struct scratch_file file = {.qmp = qmp, .fd = memfd_create("piece", MFD_CLOEXEC)};
    struct memory memory = {.read = save_piece, .context = &file, .fd = file.fd};
    bool found = false;

    /* Passing the file works even if QEMU runs as another user or in another folder. */
    if (!list_ram(qmp, &memory) || !qmp_call(qmp, "add-fd", file.fd, " ")) {
        qmp_report(qmp, "give the guest's memory");
    } else {
        const long set = qmp_number(qmp, "fdset-id");
        file.its_fd = qmp_number(qmp, "fd");
        const bool was_running = qmp_call(qmp, "query-status", -1, " ") &&
                                 strstr(qmp->message.data, "\"running\":true") != NULL;

        qmp_call(qmp, "stop", -1, " ");
        found = read_guest_trace(&memory, read_flags, sink) && !file.failed;
        if (was_running) {
            qmp_call(qmp, "cont", -1, " ");
        }
        qmp_call(qmp, "remove-fd", -1, "\"fdset-id\":%ld", set);
    }
    memory_close(&memory);
    return found;
}
