/* The calls of kernel.h that need no pack: the command line, panics, recovery and syscalls. */
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include "rig.h"

#define MEMORY_SIZE (4U << 20)
#define BAD_ADDRESS 8

static char console[1 << 16];

static void put(void *context, char byte)
{
    static size_t size;

    (void)context;
    assert_true(size + 1 < sizeof(console));
    console[size++] = byte;
}

static bool copy_in(void *to, uintptr_t from, size_t size)
{
    return from != BAD_ADDRESS && (size == 0 || memcpy(to, (const void *)from, size) != NULL);
}

static bool copy_out(uintptr_t to, const void *from, size_t size)
{
    return to != BAD_ADDRESS && (size == 0 || memcpy((void *)to, from, size) != NULL);
}

static struct ktrace_kernel kernel = {.events = &ktrace_events,
                                      .size = MEMORY_SIZE,
                                      .keep_previous = true,
                                      .clock_hz = 1000000000,
                                      .put = put,
                                      .copy_in = copy_in,
                                      .copy_out = copy_out};

/* Shared, so that a child's boot leaves its trace to the parent's. */
static void power_on(void)
{
    kernel.memory =
        mmap(NULL, MEMORY_SIZE, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    memset(kernel.memory, 0xa5, MEMORY_SIZE);
}

static void boot(const char *command_line)
{
    if (kernel.memory == NULL) {
        power_on();
    }
    assert_int_equal(ktrace_start_kernel(&kernel, rig.clock), KTRACE_OK);
    KTRACE(mark, "early", 0);
    KTRACE(begin, "early", 0);
    ktrace_apply_command_line(1, command_line);
    rig.clock += 5000;
    ktrace_boot_done();
}

static int32_t ask(struct ktrace_session *session, uint32_t action, uint32_t options,
                   const char *input)
{
    struct ktrace_request request = {(uintptr_t)input, strlen(input), (uintptr_t)rig.messages,
                                     sizeof(rig.messages), 0};
    const int32_t status = ktrace_sys_control(session, action, options, (uintptr_t)&request);

    rig.messages[request.output_size] = '\0';
    return status;
}

TEST(a_whole_command_line_applies_and_the_report_knows_the_boot)
{
    boot("console=ttyS0 ktrace.bufsize=1 trace_event=mark trace_evnet=x ftrace_boot_snapshot -- "
         "ktrace.grpmask=1");
    assert_has(console, "warning: trace_evnet=x: unknown option; ignored\n");
    assert_has(console, "more than the memory allows; cut to");
    assert_string_equal(values("main/snapshot", "event"), "mark");
    assert_has(shown("info", "text"), "cmdline: console=ttyS0 ktrace.bufsize=1");
    assert_has(shown("info", "text"), "warning: trace_evnet=x");
    assert_has(shown("report", "text"), "5.000 us");
}

TEST(the_default_size_fits_a_small_heap_without_a_warning)
{
    boot("ktrace.grpmask=0xFFF traceoff_on_warning");
    assert_string_equal(console, "");
    assert_string_equal(values("main", "event"), "mark begin");
    assert_true(ktrace_on_warning("late"));
}

TEST(too_little_memory_is_a_warning_and_the_boot_goes_on)
{
    power_on();
    kernel.size = 4096;
    assert_int_equal(ktrace_start_kernel(&kernel, 0), KTRACE_ERR_NO_MEMORY);
    assert_has(console, "cannot start");
    ktrace_apply_command_line(1, "ktrace.grpmask=0xFFF");
    KTRACE(mark, "ignored", 0);
    ktrace_boot_done();
    ktrace_on_panic("nothing to end");
    assert_false(ktrace_dump(false));
}

TEST(the_next_boot_reads_what_a_panic_left)
{
    static char image[1 << 16];
    struct ktrace_session session = {0};
    int status = 0;

    power_on();
    if (fork() == 0) {
        boot("trace_event=mark ftrace_dump_on_oops");
        KTRACE(mark, "last words", 0);
        ktrace_on_panic("out of luck");
        exit(strstr(console, "panic: out of luck\n@KT") == NULL);
    }
    assert_true(wait(&status) > 0 && status == 0);
    boot("ktrace.grpmask=0xFFF");
    assert_string_equal(console, "the trace of boot 1 is kept\n");
    assert_int_equal(ask(&session, KTRACE_ACTION_SELECT, KTRACE_READ_PREVIOUS, ""), KTRACE_OK);
    const int64_t size = ktrace_sys_read(&session, (uintptr_t)image, 0, sizeof(image));
    assert_int_equal(ktrace_sys_read(&session, 0, 0, 0), size);
    assert_non_null(memmem(image, (size_t)size, "last words", 10));
    assert_non_null(memmem(image, (size_t)size, "out of luck", 11));
    assert_true(ktrace_dump(true));
    ktrace_close_session(&session);
}

TEST(the_control_syscall_takes_options_and_refuses_bad_pointers)
{
    struct ktrace_session session = {0};

    boot("");
    assert_int_equal(ask(&session, KTRACE_ACTION_SET, 0, "trace_event=mark"), KTRACE_OK);
    assert_int_equal(ask(&session, KTRACE_ACTION_QUERY, KTRACE_QUERY_SETTINGS, ""), KTRACE_OK);
    assert_has(rig.messages, "events+=user:mark");
    assert_int_equal(ask(&session, KTRACE_ACTION_SET, 0, "ftrace_dump_on_oops=orig_cpu"),
                     KTRACE_ERR_INVALID_ARGS);
    assert_string_equal(
        rig.messages,
        "error: ftrace_dump_on_oops: a dump of one CPU or instance is not supported\n");
    assert_int_equal(ask(&session, KTRACE_ACTION_SELECT, KTRACE_READ_PREVIOUS, ""),
                     KTRACE_ERR_NOT_FOUND);
    assert_int_equal(ktrace_sys_control(&session, KTRACE_ACTION_SET, 0, BAD_ADDRESS),
                     KTRACE_ERR_INVALID_ARGS);
    assert_int_equal(ktrace_sys_read(&session, BAD_ADDRESS, 0, 100), KTRACE_ERR_INVALID_ARGS);
    for (uint32_t action = KTRACE_ACTION_START; action <= KTRACE_ACTION_STOP; action++) {
        assert_int_equal(ktrace_sys_control(&session, action, 0, 0), KTRACE_OK);
        KTRACE(counter, "c", action);
    }
    assert_string_equal(values("main", "value"), "1");
    assert_int_equal(ktrace_sys_control(&session, 4, 0, 0), KTRACE_ERR_INVALID_ARGS);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_whole_command_line_applies_and_the_report_knows_the_boot),
        cmocka_unit_test(the_default_size_fits_a_small_heap_without_a_warning),
        cmocka_unit_test(too_little_memory_is_a_warning_and_the_boot_goes_on),
        cmocka_unit_test(the_next_boot_reads_what_a_panic_left),
        cmocka_unit_test(the_control_syscall_takes_options_and_refuses_bad_pointers),
    };
    return rig_run(tests, COUNT(tests));
}
