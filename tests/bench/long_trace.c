/*
 * long_trace EVENTS IMAGE [CTF_STREAM]: a trace of any length for the readers' benchmark. Each
 * event has two 64-bit fields. The image spreads them over 4 CPUs, so that its reader has to merge.
 */
#include <err.h>
#include <stdio.h>
#include <stdlib.h>

#include "ktrace/format/encode.h"

#define CPUS 4U
#define BLOCK_SIZE 4096U
#define PAIR_ID 1U
#define TICKS_APART 50U

struct block {
    struct ktrace_block_info info;
    uint8_t records[BLOCK_SIZE - sizeof(struct ktrace_block_info)];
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

/* Fills the block with the events from `next` on, as many as fit. Returns its size. */
static size_t fill_block(struct block *block, uint64_t *next, uint64_t events)
{
    const struct ktrace_thread thread = {.record = {.id = 1U + block->info.cpu,
                                                    .name.text = "worker",
                                                    .process = 1,
                                                    .process_name.text = "work"}};
    const uint8_t *const end = block->records + sizeof(block->records);
    uint8_t *to = ktrace_encode_thread(block->records, 0, &thread);

    to = ktrace_encode_number(to, end, KTRACE_CODE_RUNNING, 2);
    block->info.time = *next * TICKS_APART;
    for (block->info.events = 0; *next < events && end - to >= KTRACE_HEADER_SIZE + 16;
         block->info.events++) {
        const uint32_t ticks = (uint32_t)(*next * TICKS_APART - block->info.time);

        to = ktrace_encode_number(to, end, PAIR_ID | ticks << 8, KTRACE_HEADER_SIZE);
        to = ktrace_encode_bytes(to, end, (const uint64_t[]){*next, *next * 3}, 16);
        *next += CPUS;
    }
    return (size_t)(to - (uint8_t *)block);
}

static void put_ring(FILE *image, uint16_t cpu, uint64_t events)
{
    struct ktrace_ring_info ring = {.buffer = 1, .cpu = cpu, .info.instance = "main"};
    struct block block = {.info = {.buffer = 1, .cpu = cpu}};

    put_chunk(image, KTRACE_CHUNK_RING, &ring, sizeof(ring));
    for (uint64_t next = cpu; next < events; block.info.at.events += block.info.events) {
        put_chunk(image, KTRACE_CHUNK_BLOCK, &block, fill_block(&block, &next, events));
    }
    ring.flags = KTRACE_RING_END;
    ring.at = block.info.at;
    put_chunk(image, KTRACE_CHUNK_RING, &ring, sizeof(ring));
}

int main(int argc, char **argv)
{
    static const char metadata[] = "clock_hz 1000000000\nevent 1 bench bench/pair a:u64 b:u64\n";
    const struct ktrace_header header = {KTRACE_FORMAT_VERSION, 1, BLOCK_SIZE, CPUS, 8, 64, 0};
    static const struct {
        struct ktrace_codebook codebook;
        uint8_t lengths[PAIR_ID + 1];
    } book = {{.ids = PAIR_ID + 1}, {[PAIR_ID] = 16}};

    if (argc < 3) {
        errx(EXIT_FAILURE, "usage: long_trace EVENTS IMAGE [CTF_STREAM]");
    }
    const uint64_t events = strtoull(argv[1], NULL, 10);
    FILE *const image = create(argv[2]);
    put_chunk(image, KTRACE_CHUNK_HEADER, &header, sizeof(header));
    put_chunk(image, KTRACE_CHUNK_CODEBOOK, &book, sizeof(book.codebook) + sizeof(book.lengths));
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
