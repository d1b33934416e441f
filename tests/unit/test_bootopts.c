#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>
#include <stdio.h>
#include <string.h>

#include "bootopts/bootopts.h"

#define DEFAULTS "ktrace.bufsize=32\n"
#define COUNT(array) (sizeof(array) / sizeof((array)[0]))

static struct bootopts options;
static char warnings[4096];

/* Returns the settings that follow the defaults. */
static const char *boot_with(const char *built_in, const char *initrd, const char *config,
                             const char *cmdline)
{
    static char file[2 * BOOTCONFIG_MAX_SIZE];
    static char settings[BOOTOPTS_SETTINGS_SIZE + 1];
    size_t size = (size_t)snprintf(file, sizeof(file), "%s%s", initrd, config);

    if (config[0] != '\0') {
        size +=
            bootconfig_make_trailer(strlen(initrd), config, strlen(config), (uint8_t *)file + size);
    }
    KTRACE_TEXT_IN(messages, warnings);
    const struct bootopts_input input = {built_in, cmdline, (uint8_t *)file, size, &messages};
    memset(&options, 0x55, sizeof(options));
    warnings[0] = '\0';
    bootopts_parse(&options, &input);
    snprintf(settings, sizeof(settings), "%.*s", (int)options.settings_size, options.settings);
    assert_memory_equal(settings, DEFAULTS, strlen(DEFAULTS));
    return settings + strlen(DEFAULTS);
}

static const char *boot(const char *cmdline)
{
    return boot_with(NULL, "", "", cmdline);
}

static const char *boot_config(const char *config)
{
    return boot_with(NULL, "", config, NULL);
}

static void nothing_gives_the_defaults(void **state)
{
    (void)state;
    assert_string_equal(boot("console=ttyS0 virtio_mmio.device=512@0xfeb00000:5 quiet"), "");
    assert_string_equal(warnings, "");
    assert_int_equal(options.arguments_size, 0);
    assert_false(options.switches.dump_after_boot || options.switches.dump_on_panic ||
                 options.switches.stop_on_warning);
    assert_false(options.switches.boot_snapshot[0] || options.panic_stage[0]);
}

static void a_mask_may_be_spelled_many_ways(void **state)
{
    static const char *const lines[] = {
        "ktrace.grpmask=4095",
        "ktrace.grpmask=0xFFF",
        "ktrace.grpmask=0Xfff",
        "ktrace.grpmask=\"0xFFF\"",
        "ktrace.grpmask='0xfff'",
        "\"ktrace.grpmask=0xFFF\"",
        "\t\r\n ktrace.grpmask=04095\r\n",
        "ktrace.grpmask=\" 0xfff \"",
        "KTRACE.GRPMASK=0xFFF",
        "\xef\xbb\xbfktrace.grpmask=4095",
        "a=\"b ktrace.grpmask=1\" it's\vktrace.grpmask=4095 c'",
    };
    (void)state;
    for (size_t i = 0; i < COUNT(lines); i++) {
        assert_string_equal(boot(lines[i]), "ktrace.grpmask=4095\n");
        assert_string_equal(warnings, "");
    }
}

static void a_bad_value_is_named_and_leaves_the_earlier_one(void **state)
{
    static const char *const words[] = {
        "ktrace.bufsize=-1",
        "ktrace.bufsize=32M",
        "ktrace.bufsize=",
        "ktrace.bufsize",
        "ktrace.bufsize=0x",
        "ktrace.bufsize=1.5",
        "ktrace.bufsize=\"4",
        "ktrace.grpmask=FFF",
        "ktrace.grpmask=0xg",
        "ktrace.grpmask=0x100000000",
        "ktrace.dump=maybe",
        "tp_printk",
        "ftrace_filters=a",
        "debug.panic=a/b",
        "trace_instance=a.b",
        "kprobe_event=x,f",
        "kprobe_event=p",
        "trace_trigger=a",
        "kernel.ftrace=function",
        "\u00a0trace_event=a",
        "\u201ctrace_event=a\u201d",
        "quiet\u00a0kprobe_event=p,f",
    };
    (void)state;
    for (size_t i = 0; i < COUNT(words); i++) {
        char line[128];
        snprintf(line, sizeof(line), "ktrace.bufsize=8 %s ktrace.grpmask=1", words[i]);
        assert_string_equal(boot(line), "ktrace.bufsize=8\nktrace.grpmask=1\n");
        assert_memory_equal(warnings + strlen("warning: "), words[i], strlen(words[i]));
    }
}

static void sizes_keep_their_order_and_never_wrap(void **state)
{
    (void)state;
    assert_string_equal(boot("ktrace.bufsize=0 trace_buf_size=1M ktrace.bufsize=0x1000"),
                        "ktrace.bufsize=0\nftrace.buffer_size=1M\nktrace.bufsize=4096\n");
    assert_string_equal(boot("ktrace.bufsize=18446744073709551617"), "ktrace.bufsize=4294967295\n");
}

static void linux_options_become_settings(void **state)
{
    static const char *const cases[][2] = {
        {"ftrace=function ftrace_filter=a*,b ftrace-notrace=c",
         "ftrace.ftrace.filters+=a*,b\nftrace.ftrace.notraces+=c\nftrace.tracer=function\n"},
        {"ftrace_graph_filter=a fgraph_filters=b fgraph_notraces=c ftrace_graph_max_depth=2",
         "ftrace.ftrace.graph_roots+=a\nftrace.ftrace.graph_roots+=b\n"
         "ftrace.ftrace.graph_notraces+=c\nftrace.ftrace.graph_max_depth=2\n"},
        {"trace_options=stacktrace trace_clock=mono alloc_snapshot ktrace.mode=circular",
         "ftrace.options+=stacktrace\nftrace.trace_clock=mono\nftrace.alloc_snapshot\n"
         "ftrace.mode=circular\n"},
        {"trace_instance=a trace_instance=b^traceoff,sched,irq:*",
         "ftrace.instance.a.tracing_on=1\nftrace.instance.b.tracing_on=0\n"
         "ftrace.instance.b.events+=sched,irq:*\n"},
        {"trace_trigger=\"a.hist:keys=x,y.hex,b.traceoff:1 if s == \"t\"\"",
         "ftrace.event.*.a.actions+=hist:keys=x,y.hex\n"
         "ftrace.event.*.b.actions+=traceoff:1 if s == \"t\"\n"},
        {"kprobe_event=p,f,$arg1,$arg2;r:out,g,$retval",
         "ftrace.event.kprobes.p_f_0.probes+=f $arg1 $arg2\n"
         "ftrace.event.kprobes.out.probes+=g%return $retval\n"
         "ftrace.event.kprobes.p_f_0.enable\nftrace.event.kprobes.out.enable\n"},
        {"kprobe_event=\"p:mine/in f a=%di\"",
         "ftrace.event.mine.in.probes+=f a=%di\nftrace.event.mine.in.enable\n"},
        {"ftrace.events=a ftrace.event.a.b.enable=0 ktrace.unknown=1",
         "ktrace.unknown=1\nftrace.events+=a\nftrace.event.a.b.enable=0\n"},
    };
    (void)state;
    for (size_t i = 0; i < COUNT(cases); i++) {
        assert_string_equal(boot(cases[i][0]), cases[i][1]);
        assert_string_equal(warnings, "");
    }
}

static void switches_reach_the_kernel(void **state)
{
    (void)state;
    assert_string_equal(boot("ktrace.dump ftrace_dump_on_oops traceoff_on_warning "
                             "ftrace_boot_snapshot debug.panic=sched_init"),
                        "ftrace.instance.main.alloc_snapshot\n");
    assert_true(options.switches.dump_after_boot && options.switches.dump_on_panic &&
                options.switches.stop_on_warning);
    assert_string_equal(options.switches.boot_snapshot, "main");
    assert_string_equal(options.panic_stage, "sched_init");
    boot("ktrace.dump ktrace.dump=off dump_on_oops=orig_cpu");
    assert_true(options.switches.dump_on_panic && !options.switches.dump_after_boot);
    assert_non_null(strstr(warnings, "dump_on_oops=orig_cpu: "));
}

static void a_mask_precedes_single_events_from_any_source(void **state)
{
    (void)state;
    assert_string_equal(
        boot_with("trace_event=a", "", "ftrace.event.b.enable\n", "trace_event=c ktrace.grpmask=4"),
        "ktrace.grpmask=4\nftrace.event.b.enable\nftrace.events+=a\nftrace.events+=c\n");
}

static void config_keys_apply_in_the_order_of_need(void **state)
{
    (void)state;
    assert_string_equal(
        boot_config("ftrace.instance.i { tracer = function; ftrace.filters = a, b; events = c\n"
                    "event { enable = ''; s.e.hist.1 { keys = x, y; onmax.save = p, q; pause }\n"
                    "synthetic.n.fields = u64 a, u8 b }; buffer_size = 1M }\n"),
        "ftrace.instance.i.buffer_size=1M\n"
        "ftrace.instance.i.event.synthetic.n.fields+=u64 a\n"
        "ftrace.instance.i.event.synthetic.n.fields+=u8 b\n"
        "ftrace.instance.i.event.s.e.hist.1.keys=x,y\n"
        "ftrace.instance.i.event.s.e.hist.1.onmax.save=p,q\n"
        "ftrace.instance.i.event.s.e.hist.1.pause\n"
        "ftrace.instance.i.event.enable\nftrace.instance.i.events+=c\n"
        "ftrace.instance.i.ftrace.filters+=a\nftrace.instance.i.ftrace.filters+=b\n"
        "ftrace.instance.i.tracer=function\n");
    assert_string_equal(warnings, "");
}

static void nothing_in_a_config_is_ignored_silently(void **state)
{
    (void)state;
    assert_string_equal(boot_config("kernel.console = ttyS0\nftrace.tracer = a, b\nother.key\n"
                                    "ktrace.bufsize = lots\n"),
                        "");
    assert_non_null(strstr(warnings, "kernel.console: "));
    assert_non_null(strstr(warnings, "ftrace.tracer: "));
    assert_non_null(strstr(warnings, "other.key: "));
    assert_non_null(strstr(warnings, "ktrace.bufsize=lots: "));
}

static void a_broken_config_is_a_warning_and_the_rest_applies(void **state)
{
    (void)state;
    assert_string_equal(boot_with("", "", "ftrace.tracer = function\n}\n", "ktrace.grpmask=1"),
                        "ktrace.grpmask=1\n");
    assert_string_equal(
        warnings, "warning: bootconfig ignored, for an error at 2:1: Unexpected closing brace\n");
}

static void no_value_can_start_a_line(void **state)
{
    (void)state;
    assert_string_equal(boot_config("ftrace.event.a.b.filter = 'x\r\nftrace.remove'\n"),
                        "ftrace.event.a.b.filter=x  ftrace.remove\n");
    assert_string_equal(boot("\"ftrace.a\nb=c\nd\" ktrace.bufsize=\"\033[2J\n1\""),
                        "ftrace.a b=c d\n");
    assert_memory_equal(warnings, "warning: ktrace.bufsize= [2J 1: ", 32);
}

static void sources_join_in_linuxs_order(void **state)
{
    static const char arguments[] =
        "early\0run=a 1\0run=b\0flag\0run=c 2\0ktrace.dump\0run=d 3\0freeze";
    (void)state;
    assert_string_equal(
        boot_with("ktrace.grpmask=1 -- early", "#ktrace-init\r\nrun=d 3\r\n\n# c\nfreeze",
                  "init { run = a 1, b; flag }\nkernel.ktrace.grpmask = 2\n"
                  "kernel.trace_event = 'a b'\n",
                  "ktrace.grpmask=3  x -- run=\"c 2\" ktrace.dump"),
        "ktrace.grpmask=1\nktrace.grpmask=2\nktrace.grpmask=3\nftrace.events+=a b\n");
    assert_string_equal(
        options.cmdline,
        "ktrace.grpmask=1 ktrace.grpmask=2 trace_event=\"a b\" ktrace.grpmask=3  x -- "
        "early run=\"a 1\" run=b flag run=\"c 2\" ktrace.dump");
    assert_int_equal(options.arguments_size, sizeof(arguments));
    assert_memory_equal(options.arguments, arguments, sizeof(arguments));
    assert_false(options.switches.dump_after_boot);
}

static void what_does_not_fit_is_left_out_whole_with_a_warning(void **state)
{
    static char line[100000];
    char *at = line;
    (void)state;
    for (size_t i = 0; i < 6000; i++) {
        at = stpcpy(at, i == 4500 ? "-- " : "trace_event=abc ");
    }
    assert_int_equal(strlen(boot(line)) % strlen("ftrace.events+=abc\n"), 0);
    assert_int_equal(options.arguments_size % sizeof("trace_event=abc"), 0);
    assert_int_equal(strlen(options.cmdline), BOOTOPTS_CMDLINE_SIZE - 1);
    assert_non_null(strstr(warnings, "command line: "));
    assert_non_null(strstr(warnings, "tracing options: "));
    assert_non_null(strstr(warnings, "init's arguments: "));
}

static void options_translate_for_a_running_target(void **state)
{
    static const char text[] =
        "ftrace_filter=\r\nkernel.trace_event += sched\ntraceoff_on_warning\n"
        "# c\nftrace.events=a\nkernel.ftrace.tracer=nop\nktrace.bufsize=x";
    static const char expected[] = "ftrace.ftrace.filters=\nftrace.events+=sched\n\n"
                                   "# c\nftrace.events=a\nftrace.tracer=nop\n\n";
    char settings[256] = "";
    struct ktrace_switches switches = {0};
    KTRACE_TEXT_IN(messages, warnings);
    struct ktrace_options translation = {
        {settings, 0, sizeof(settings)}, .messages = &messages, .switches = &switches};
    (void)state;
    assert_false(ktrace_translate_lines(&translation, text, strlen(text), "error"));
    assert_string_equal(warnings, "error: ktrace.bufsize: not a number of MiB\n");
    assert_int_equal(translation.settings.size, strlen(expected));
    assert_memory_equal(settings, expected, strlen(expected));
    assert_true(switches.stop_on_warning);
}

static void the_manual_lists_the_table(void **state)
{
    static char manual[16384];
    static char table[16384];
    char *at = stpcpy(table, "| Option | Meaning |\n|---|---|\n");
    (void)state;
#define ROW(name, old, argument, apply, key, meaning)                                        \
    at = stpcpy(at, sizeof(old) > 1 ? "| `" name argument "` or `" old "` | " meaning " |\n" \
                                    : "| `" name argument "` | " meaning " |\n");
    KTRACE_OPTIONS(ROW)
    stpcpy(at, "\n");
    FILE *file = fopen("docs/boot-options.md", "r");
    assert_non_null(file);
    assert_true(fread(manual, 1, sizeof(manual) - 1, file) > 0);
    fclose(file);
    if (strstr(manual, table) == NULL) {
        fputs(table, stderr);
        fail_msg("%s", "docs/boot-options.md needs the table above");
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(nothing_gives_the_defaults),
        cmocka_unit_test(a_mask_may_be_spelled_many_ways),
        cmocka_unit_test(a_bad_value_is_named_and_leaves_the_earlier_one),
        cmocka_unit_test(sizes_keep_their_order_and_never_wrap),
        cmocka_unit_test(linux_options_become_settings),
        cmocka_unit_test(switches_reach_the_kernel),
        cmocka_unit_test(a_mask_precedes_single_events_from_any_source),
        cmocka_unit_test(config_keys_apply_in_the_order_of_need),
        cmocka_unit_test(nothing_in_a_config_is_ignored_silently),
        cmocka_unit_test(a_broken_config_is_a_warning_and_the_rest_applies),
        cmocka_unit_test(no_value_can_start_a_line),
        cmocka_unit_test(sources_join_in_linuxs_order),
        cmocka_unit_test(what_does_not_fit_is_left_out_whole_with_a_warning),
        cmocka_unit_test(options_translate_for_a_running_target),
        cmocka_unit_test(the_manual_lists_the_table),
    };
    return cmocka_run_group_tests_name("bootopts", tests, NULL, NULL);
}
