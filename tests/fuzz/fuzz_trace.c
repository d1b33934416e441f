/*
 * The trace reader, through every format and view. Chunks have their checksums put right, so that
 * mutations reach what lies behind them. What is no trace is tried as an ELF file of symbols.
 */
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

#include "common/base/spool.h"
#include "common/export/live_text.h"
#include "common/export/views.h"
#include "common/read/elf_symbols.h"
#include "fuzz.h"

static void mend_checksums(uint8_t *data, size_t size)
{
    struct ktrace_chunk chunk;

    for (size_t at = 0; at + sizeof(chunk) <= size; at++) {
        const bool big_endian = data[at] != (KTRACE_CHUNK_MAGIC & 0xff);
        const uint8_t *const header = data + at;
        const uint64_t length = LOAD_MEMBER(header, struct ktrace_chunk, length, big_endian);

        if (LOAD_MEMBER(header, struct ktrace_chunk, magic, big_endian) == KTRACE_CHUNK_MAGIC &&
            length <= size - at - sizeof(chunk)) {
            const uint32_t check = ktrace_checksum(
                (uint32_t)LOAD_MEMBER(header, struct ktrace_chunk, type, big_endian),
                header + sizeof(chunk), (size_t)length);
            const uint32_t stored = big_endian ? htobe32(check) : htole32(check);

            memcpy(data + at + offsetof(struct ktrace_chunk, check), &stored, sizeof(stored));
            at += sizeof(chunk) + (size_t)length - 1;
        }
    }
}

static void ignore_line(void *context, const struct live_line *line)
{
    (void)context;
    FUZZ_CHECK(line->size != 0 && line->text[line->size - 1] == '\n');
}

static void run_view(struct trace *trace, const struct selection *selection,
                     const struct view *view)
{
    char *output = NULL;
    size_t size = 0;
    struct export_job job = {.trace = trace,
                             .selection = selection,
                             .stream = open_memstream(&output, &size),
                             .baseline = trace,
                             .limit_percent = &(double){0},
                             .all = true};

    view->write(&job);
    FUZZ_CHECK(export_finish(&job) != TRACE_FAILED);
    fclose(job.stream);
    FUZZ_CHECK((view->traits & IS_BINARY) != 0 ||
               (memchr(output, '\033', size) == NULL && strlen(output) == size));
    free(output);
}

/* A few views for each input, so that more inputs get tried. */
static void run_views(struct trace *trace, uint64_t choice)
{
    struct cpu_range cpu = {0, 0};
    struct selection selection = {0};

    if (choice % 7 == 0) {
        selection =
            (struct selection){.cpus = {&cpu, 1, 1}, .from = 500, .to = 1500, .has_end = true};
    }
    for (size_t i = 0; views[i].command != NULL; i++) {
        if (i % 5 == choice % 5) {
            run_view(trace, &selection, &views[i]);
        }
    }
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    uint8_t *const copy = memcpy(alloc_zeroed(size, 1), data, size);
    const int fd = memfd_create("input", MFD_CLOEXEC);
    char path[32];

    /* One size in 16 keeps its damage. */
    if (size % 16 != 15) {
        mend_checksums(copy, size);
    }
    spool_append(fd, copy, size);
    struct trace *trace = trace_open(fd, "input");
    if (trace != NULL) {
        struct live_text *const live = live_text_create(ignore_line, NULL);

        run_views(trace, hash_bytes(0, data, size));
        live_text_pass(live, copy, size);
        live_text_pass(live, copy + size / 2, size - size / 2);
        live_text_destroy(live);
    } else {
        trace = trace_create("no trace");
        snprintf(path, sizeof(path), "/proc/self/fd/%d", fd);
        trace_load_symbols(trace, &(struct symbol_file){.path = path}, 1);
    }
    trace_destroy(trace);
    close(fd);
    free(copy);
    return 0;
}
