/* fdrd's native logs, fed with passes of every size. */
#include <glob.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cmocka.h>

#include "fdrd/native_log.h"

#define CPUS 4
#define PASSES 2000
#define MAX_SIZE 8192
#define MOST_RECORD_WORDS 40

/* Each ring is empty in half of the passes, which then add only their framing. */
static void feed_pass(struct chunk_sink sink, unsigned *seed)
{
    const struct ktrace_header header = {0};
    const uint64_t block[sizeof(struct ktrace_block_info) / 8 + MOST_RECORD_WORDS] = {0};

    sink_new_chunk(sink, KTRACE_CHUNK_HEADER, &header, sizeof(header), false);
    sink_new_chunk(sink, KTRACE_CHUNK_METADATA, "arch a\n", sizeof("arch a\n") - 1, false);
    for (uint16_t cpu = 0; cpu < CPUS; cpu++) {
        struct ktrace_ring_info ring = {.cpu = cpu};

        sink_new_chunk(sink, KTRACE_CHUNK_RING, &ring, sizeof(ring), false);
        if (rand_r(seed) % 2 == 0) {
            sink_new_chunk(sink, KTRACE_CHUNK_BLOCK, block,
                           sizeof(block) - 8 * (size_t)(rand_r(seed) % MOST_RECORD_WORDS), false);
        }
        ring.flags = KTRACE_RING_END;
        sink_new_chunk(sink, KTRACE_CHUNK_RING, &ring, sizeof(ring), false);
    }
    sink_new_chunk(sink, KTRACE_CHUNK_END, "", 0, false);
}

static void test_no_file_passes_the_maximum_size(void **state)
{
    char folder[] = P_tmpdir "/native-log-XXXXXX";
    char path[sizeof(folder) + 8];
    const struct instance_config config = {.name = "none", .saveto = path, .max_size = MAX_SIZE};
    struct log log;
    struct native_log native = {.log = &log};
    unsigned seed = 1;
    glob_t files;
    off_t largest = 0;

    (void)state;
    assert_non_null(mkdtemp(folder));
    snprintf(path, sizeof(path), "%s/log", folder);
    assert_true(log_open(&log, &config, folder));
    for (size_t i = 0; i < PASSES; i++) {
        feed_pass(native_log_sink(&native), &seed);
    }
    native_log_reset(&native);
    log_close(&log);

    snprintf(path, sizeof(path), "%s/*", folder);
    assert_int_equal(glob(path, 0, NULL, &files), 0);
    for (size_t i = 0; i < files.gl_pathc; i++) {
        struct stat status;

        assert_int_equal(stat(files.gl_pathv[i], &status), 0);
        largest = status.st_size > largest ? status.st_size : largest;
        unlink(files.gl_pathv[i]);
    }
    globfree(&files);
    rmdir(folder);
    assert_in_range(largest, MAX_SIZE - 64, MAX_SIZE);
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(test_no_file_passes_the_maximum_size)};
    return cmocka_run_group_tests_name("native_log", tests, NULL, NULL);
}
