/*
 * long_trace EVENTS IMAGE [CTF_STREAM]: a trace of any length for the readers' benchmark. Each
 * event has two 64-bit fields. The image spreads them over 4 CPUs, so that its reader has to merge.
 */
#include <err.h>
#include <stdio.h>
#include <stdlib.h>

#include "ktrace/include/format.h"

#define CPUS 4U
#define BLOCK_EVENTS 167U
#define TICKS_APART 50U

struct block {
    struct ktrace_block_info info;
    uint64_t thread_header;
    struct ktrace_thread_record thread;
    uint64_t records[BLOCK_EVENTS][3];
};

static FILE *create(const char *path)
{
    FILE *const file = fopen(path, "w");

    if (file == NULL) {
        err(EXIT_FAILURE, "%s", path);
    }
    return file;
}

static void put_chunk(FILE *image, uint32_t type, const void *payload, size_t size)
{
    const struct ktrace_chunk chunk = {KTRACE_CHUNK_MAGIC, type, (uint32_t)size,
                                       ktrace_checksum(type, payload, size)};

    fwrite(&chunk, sizeof(chunk), 1, image);
    fwrite(payload, size, 1, image);
}

static void put_ring(FILE *image, uint16_t cpu, uint64_t events)
{
    struct ktrace_ring_info ring = {.buffer = 1, .cpu = cpu, .info.instance = "main"};
    struct block block = {
        .info = {.buffer = 1, .cpu = cpu},
        .thread_header = sizeof(block.thread) / 8 << KTRACE_RECORD_WORDS_SHIFT,
        .thread = {.id = 1U + cpu,
                   .name.text = "worker",
                   .process = 1,
                   .process_name.text = "work"},
    };

    put_chunk(image, KTRACE_CHUNK_RING, &ring, sizeof(ring));
    for (uint64_t i = cpu; i < events; i += CPUS) {
        uint64_t *const record = block.records[block.info.events++];

        block.info.time = i * TICKS_APART;
        record[0] =
            1 | 2 << KTRACE_RECORD_WORDS_SHIFT | block.info.time << KTRACE_RECORD_TIME_SHIFT;
        record[1] = i;
        record[2] = i * 3;
        if (block.info.events == BLOCK_EVENTS || i + CPUS >= events) {
            put_chunk(image, KTRACE_CHUNK_BLOCK, &block,
                      offsetof(struct block, records) + block.info.events * sizeof(*block.records));
            block.info.at.events += block.info.events;
            block.info.events = 0;
        }
    }
    ring.flags = KTRACE_RING_END;
    ring.at = block.info.at;
    put_chunk(image, KTRACE_CHUNK_RING, &ring, sizeof(ring));
}

int main(int argc, char **argv)
{
    static const char metadata[] = "clock_hz 1000000000\nevent 1 bench bench/pair a:u64 b:u64\n";
    const struct ktrace_header header = {KTRACE_FORMAT_VERSION, 1, 4096, CPUS, 8, 64, 0};

    if (argc < 3) {
        errx(EXIT_FAILURE, "usage: long_trace EVENTS IMAGE [CTF_STREAM]");
    }
    const uint64_t events = strtoull(argv[1], NULL, 10);
    FILE *const image = create(argv[2]);
    put_chunk(image, KTRACE_CHUNK_HEADER, &header, sizeof(header));
    put_chunk(image, KTRACE_CHUNK_METADATA, metadata, sizeof(metadata) - 1);
    for (uint16_t cpu = 0; cpu < CPUS; cpu++) {
        put_ring(image, cpu, events);
    }
    put_chunk(image, KTRACE_CHUNK_END, "", 0);
    FILE *const stream = argc > 3 ? create(argv[3]) : NULL;
    for (uint64_t i = 0; stream != NULL && i < events; i++) {
        fwrite((const uint64_t[]){i * TICKS_APART, i, i * 3}, sizeof(uint64_t), 3, stream);
    }
    return fclose(image) != 0 || (stream != NULL && fclose(stream) != 0);
}
