/* The function tracer, the graph and probes, on simulated sites. */
#include <stdio.h>
#include <string.h>

#include "rig.h"

#define GRAPH "ftrace.tracer=function_graph\n"
#define PROBE "ftrace.event.kprobes.p.probes"

TEST(the_function_tracer_names_each_call_and_its_caller)
{
    rig_boot("ftrace.tracer=function\nftrace.instance.g.buffer_size=8K\n"
             "ftrace.instance.g.tracer=function_graph\nftrace.instance.g.ftrace.filters=outer");
    call_outer();
    assert_string_equal(values("main", "func"), "outer inner leaf");
    assert_has(values("main", "parent"), " outer inner");
    assert_string_equal(values("g", "func"), "outer outer");
    set("ftrace.tracer=nop\nftrace.instance.g.remove");
    assert_memory_equal(rig.site_kinds, "\0\0\0", 3);
}

TEST(lists_depth_and_threshold_choose_the_calls)
{
    static const char *const cases[][2] = {
        {GRAPH, "outer inner leaf leaf inner outer"},
        {"ftrace.tracer=function\nftrace.ftrace.filters=kernel/*\nftrace.ftrace.notraces=o*",
         "inner"},
        {"ftrace.tracer=function\nftrace.ftrace.filters=!inner", "outer leaf"},
        {GRAPH "ftrace.ftrace.graph_roots=inner", "inner leaf leaf inner"},
        {GRAPH "ftrace.ftrace.graph_roots=inner\nftrace.ftrace.filters=outer,inner", "inner inner"},
        {GRAPH "ftrace.ftrace.graph_roots=leaf\nftrace.ftrace.filters=outer\n"
               "ftrace.options=funcgraph-union",
         "outer leaf leaf outer"},
        {GRAPH "ftrace.ftrace.graph_notraces=inner", "outer outer"},
        {GRAPH "ftrace.ftrace.graph_max_depth=2", "outer inner inner outer"},
        {GRAPH "ftrace.ftrace.graph_threshold=2", "outer inner inner outer"},
        {GRAPH "ftrace.ftrace.pids=2", ""},
        {GRAPH "ftrace.ftrace.notrace_pids=1", ""},
        {GRAPH "ftrace.ftrace.filters=2", "inner inner"},
        {GRAPH "ftrace.ftrace.pids=2,1\nftrace.ftrace.filters=leaf", "leaf leaf"},
        {"ftrace.tracer=function\nftrace.ftrace.stops=inner", "outer inner"}};

    rig_boot("");
    for (size_t i = 0; i < COUNT(cases); i++) {
        set("ftrace.reset\nftrace.rewind\n%s", cases[i][0]);
        call_outer();
        assert_string_equal(values("main", "func"), cases[i][1]);
    }
}

TEST(a_function_triggers_whatever_the_tracer)
{
    rig_boot("ftrace.events=mark\nftrace.ftrace.filters=inner:stacktrace:1,leaf:traceoff:2");
    for (int round = 0; round < 3; round++) {
        set("ftrace.tracing_on=1");
        call_outer();
        KTRACE(mark, "after", round);
    }
    assert_string_equal(values("main", "event"), "kernel_stack mark");
    assert_refused("ftrace.ftrace.filters=leaf:dump", "no trigger 'dump'");
    assert_refused("ftrace.ftrace.notraces=leaf:traceoff", "belongs in");
    set("ftrace.ftrace.filters+=!inner:stacktrace,!leaf:traceoff");
    assert_memory_equal(rig.site_kinds, "\0\0\0", 3);
}

TEST(the_function_tracer_may_record_each_stack)
{
    rig_boot("ftrace.tracer=function\nftrace.ftrace.filters=leaf\nftrace.options=func_stack_trace");
    call_outer();
    assert_string_equal(values("main", "event"), "function kernel_stack");
}

TEST(a_graph_may_leave_out_interrupts)
{
    rig_boot(GRAPH "ftrace.options=nofuncgraph-irqs");
    call_outer();
    rig.in_interrupt = true;
    call_outer();
    assert_string_equal(values("main", "depth"), "0 1 2 2 1 0");
}

TEST(arguments_and_results_are_recorded)
{
    rig_boot(GRAPH "ftrace.options=funcgraph-args,funcgraph-retval\nftrace.ftrace.filters=outer\n"
                   "ftrace.instance.f.buffer_size=8K\nftrace.instance.f.tracer=function\n"
                   "ftrace.instance.f.options=func-args");
    call_outer();
    assert_string_equal(values("main", "arg1"), "32768");
    assert_string_equal(values("main", "retval"), "0");
    assert_string_equal(values("f", "arg2"), "0 1 2");
}

TEST(a_full_shadow_stack_counts_the_calls_it_misses)
{
    rig_boot(GRAPH "ktrace.shadow_depth=1");
    call_outer();
    assert_string_equal(values("main", "func"), "outer outer");
    assert_string_equal(values("main", "calls"), "1 1");
}

TEST(probes_fetch_registers_memory_and_results_and_never_fault)
{
    static const char *const cases[][2] = {{"inner v=$arg2", "1"},
                                           {"inner v=%dx:s16", "-1"},
                                           {"leaf%return v=$retval:s32", "-2"},
                                           {"leaf%return v=$arg2:u8", "2"},
                                           {"0x2000 v=$comm", "init"},
                                           {"inner v=+0(+0(%rdi)):string", "hello"},
                                           {"inner v=@data+9:char", "101"},
                                           {"inner v=-8(+0($arg1)):x32", "32776"},
                                           {"inner v=\\-5:s8", "-5"},
                                           {"inner v=%ip:symbol", "inner"},
                                           {"inner v=+0($arg3):string", "(fault)"},
                                           {"inner v=@data+8:x8[3]", "{0x68,0x65,0x6c}"},
                                           {"inner v=@data:s16[2]", "{-32760,0}"},
                                           {"inner v=@data+8:b4@3/32", "13"},
                                           {"inner v=%dx:b64@0/64", "18446744073709551615"},
                                           {"inner v=\\\"hi\"", "hi"},
                                           {"inner v=$stack3", "0"}};

    rig_boot("");
    for (size_t i = 0; i < COUNT(cases); i++) {
        set("ftrace.rewind\nftrace.events=kprobes\n" PROBE "=%s", cases[i][0]);
        call_outer();
        assert_string_equal(values("main", "v"), cases[i][1]);
    }
    assert_string_equal(values("main", "faults"), "1");
}

TEST(a_probe_may_have_several_places_and_rules)
{
    rig_boot(PROBE "=outer n=$arg2\n" PROBE "+=leaf n=$arg2\n" PROBE "+=inner n=$arg2\n"
                   "ftrace.events=p\nftrace.event.kprobes.p.filter=n != 1");
    call_outer();
    assert_string_equal(values("main", "__probe_ip"), "outer leaf");
    assert_refused(PROBE "+=leaf other=$arg1", "other fields");
    assert_refused("ftrace.event.user.mark.probes=leaf", "another kind");
    set("ftrace.event.mine.p.probes=leaf");
    assert_has(query(KTRACE_QUERY_EVENTS), "mine/p ");
    set("ftrace.event.mine.p.probes=\n" PROBE "=");
    assert_memory_equal(rig.site_kinds, "\0\0\0", 3);
}

TEST(a_probe_that_cannot_work_is_refused_with_its_reason)
{
    static const char *const cases[][2] = {{"leaf+4", "offset inside"},
                                           {"laef", "nearest: leaf"},
                                           {"no_site", "no site"},
                                           {"leaf%leave", "starts with FUNCTION"},
                                           {"leaf $retval", "%return"},
                                           {"leaf $arg7", "$arg1 to"},
                                           {"leaf %zz", "register"},
                                           {"leaf%return %di", "at a return"},
                                           {"leaf @nothing", "no symbol"},
                                           {"leaf +0($comm)", "no address"},
                                           {"leaf +0($arg1", "+OFFSET"},
                                           {"leaf $arg1:float", "not a type"},
                                           {"leaf $arg*", "not supported"},
                                           {"leaf $arg1:u8[2]", "from memory"},
                                           {"leaf $arg1:b9@0/8", "bit field"}};
    char settings[128];

    rig_boot("");
    for (size_t i = 0; i < COUNT(cases); i++) {
        snprintf(settings, sizeof(settings), PROBE "=%s", cases[i][0]);
        assert_refused(settings, cases[i][1]);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_function_tracer_names_each_call_and_its_caller),
        cmocka_unit_test(lists_depth_and_threshold_choose_the_calls),
        cmocka_unit_test(a_function_triggers_whatever_the_tracer),
        cmocka_unit_test(the_function_tracer_may_record_each_stack),
        cmocka_unit_test(a_graph_may_leave_out_interrupts),
        cmocka_unit_test(arguments_and_results_are_recorded),
        cmocka_unit_test(a_full_shadow_stack_counts_the_calls_it_misses),
        cmocka_unit_test(probes_fetch_registers_memory_and_results_and_never_fault),
        cmocka_unit_test(a_probe_may_have_several_places_and_rules),
        cmocka_unit_test(a_probe_that_cannot_work_is_refused_with_its_reason),
    };
    return rig_run(tests, COUNT(tests));
}
