/* Instances, the choice of events, status, and the manual's table of keys. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "ktrace/settings/keys.h"
#include "rig.h"

#define A "ftrace.instance.a."

TEST(the_manual_lists_the_table_of_keys)
{
    static char manual[32768];
    FILE *file = fopen("docs/settings.md", "r");
    size_t rows = 0;

    assert_true(file != NULL && fread(manual, 1, sizeof(manual) - 1, file) > 0);
    fclose(file);
#define ROW(pattern, needs, phase, shape, parse, show, argument, meaning) \
    assert_has(manual, "| `P." pattern "` | " meaning " |\n");
    KTRACE_KEYS(ROW)
    for (const char *at = manual; (at = strstr(at + 1, "\n| `P.")) != NULL;) {
        assert_non_null(ktrace_keys[rows++].pattern);
    }
}

TEST(settings_read_the_same_however_they_were_saved)
{
    rig_boot("");
    set(A "mode=oneshot\n" A "buffer_size=16K\n" A "events=test:numbers\n" A "tracing_on=0");
    char *clean = strdup(query(KTRACE_QUERY_SETTINGS));
    set(A "remove");
    set("\xef\xbb\xbf# saved on Windows\r\n\r\n\tFTRACE.Instance.a.Mode = OneShot\r\n"
        "ktrace.instance.a.buffer_size\t=\t\"0x10 kB\"\r\n" A "events += test/numbers,\r\n" A
        "tracing_on=False\r\n");
    assert_string_equal(query(KTRACE_QUERY_SETTINGS), clean);
    free(clean);
}

TEST(status_restores_every_kind_of_setting)
{
    rig_boot("");
    set("ftrace.event.kprobes.p.probes=leaf $arg1\nftrace.event.synthetic.s.fields=u64 v\n" A
        "buffer_size=8K\n" A "events=kprobes:p,sched:*,!sched_waking\n" A "cpumask=2\n" A
        "event.user.mark.actions=hist:keys=value:onmatch(user.mark).s(value)\n" A
        "event.user.mark.actions+=traceoff:2 if value == 99\n" A
        "event.sched.filter=prev_pid > 1\n" A
        "alloc_snapshot\nftrace.tracer=function_graph\nktrace.shadow_depth=2\n"
        "ftrace.options=funcgraph-retval,nofuncgraph-irqs\nftrace.ftrace.graph_roots=*er\n"
        "ftrace.ftrace.graph_threshold=3ms\nftrace.ftrace.pids=7,9\nktrace.grpmask=0x14\n"
        "ftrace.ftrace.graph_max_depth=4\nftrace.ftrace.filters=!*,*er:traceon:3\nftrace.event_pid="
        "4\nftrace.ftrace.notrace_pids=5\nftrace.event.user.end.actions=hist:keys=name:pause if "
        "value > 1");
    char *saved = strdup(query(KTRACE_QUERY_SETTINGS));
    assert_has(saved, "ftrace.ftrace.graph_roots=outer,inner\n");
    assert_has(saved, "filters+=inner:traceon:3\n");
    assert_has(saved, "hist:keys=name:pause if value > 1\n");
    assert_has(saved, "ftrace.options+=nofuncgraph-irqs\n");
    set(A "remove\nftrace.reset\nftrace.event.kprobes.p.probes=\nktrace.shadow_depth=0");
    assert_string_not_equal(query(KTRACE_QUERY_SETTINGS), saved);
    set("ftrace.event.synthetic.s.fields=\n%s", saved);
    assert_string_equal(query(KTRACE_QUERY_SETTINGS), saved);
    free(saved);
}

TEST(events_are_chosen_by_group_subsystem_name_and_cpu)
{
    rig_boot("ftrace.groups=computed");
    set("ftrace.instance.b.bufsize=1\nftrace.instance.b.event.user.enable\n"
        "ftrace.instance.b.event.user.end.enable=0\n" A "buffer_size=8K\n" A "events=user/mark\n" A
        "cpumask=0,00000002\nftrace.instance.off.buffer_size=8K\nftrace.instance.off.groups=all\n"
        "ftrace.instance.off.tracing_on=0");
    for (rig.cpu = 0; rig.cpu < 2; rig.cpu++, rig.clock++) {
        KTRACE(call, 1, 0);
        KTRACE(mark, "m", rig.cpu);
        KTRACE(end, "e", 0);
    }
    rig.cpu = 0;
    assert_string_equal(values("main", "event"), "call call");
    assert_string_equal(values("b", "event"), "mark mark");
    assert_string_equal(values("a", "value"), "1");
    assert_string_equal(values("off", "event"), "");
}

TEST(each_syscall_has_its_events_while_a_setting_names_them)
{
    rig_boot("ftrace.events=*:*");
    assert_null(strstr(query(KTRACE_QUERY_EVENTS), "sys_enter_"));
    set("ftrace.events=syscalls:sys_enter_read,sys_exit_*\nftrace.event.syscalls.sys_exit_write."
        "filter=ret < 0");
    for (uint64_t call = 0; call < 4; call++, rig.clock++) {
        KTRACE(sys_enter, call % 2);
        KTRACE(sys_exit, call % 2, 2 - (int64_t)call);
    }
    assert_string_equal(values("main", "event"),
                        "sys_enter_read sys_exit_read sys_enter_read sys_exit_read sys_exit_write");
    assert_has(query(KTRACE_QUERY_SETTINGS), "events+=syscalls:sys_enter_read\n");
    assert_refused("ftrace.events=syscalls:sys_enter_open", "no event");
    set("ftrace.reset");
    assert_null(strstr(query(KTRACE_QUERY_EVENTS), "sys_enter_"));
}

TEST(events_are_chosen_by_their_thread_and_by_the_one_that_they_wake)
{
    const union ktrace_name name = {"woken"};

    rig_boot("ftrace.events=mark,sched_waking\nftrace.event_pid=2,3\nftrace.event_notrace_pid=3");
    for (uint64_t id = 1; id <= 3; id++, rig.clock++) {
        run_thread(id, "each");
        KTRACE(mark, "m", (int64_t)id);
        KTRACE(sched_waking, &name, id + 1, 0, 0);
    }
    assert_string_equal(values("main", "value"), "2");
    assert_string_equal(values("main", "pid"), "2 3");
}

TEST(a_refusal_gives_its_reason_and_changes_nothing)
{
    static const char *const cases[][2] = {
        {"tracer=nop", "starts with 'ftrace.'"},
        {"ftrace.tracr=nop", "nearest: tracer"},
        {"ftrace.event.user.mark.colour=1", "an event takes"},
        {"ftrace.instance.a/b.mode=oneshot", "an instance's name"},
        {A "rewind", "no instance 'a'"},
        {"ftrace.remove", "main cannot"},
        {"ftrace.mode=sideways", "not one of"},
        {"ftrace.tracing_on=maybe", "neither"},
        {"ftrace.buffer_size=big", "not a size"},
        {"ftrace.buffer_size=1", "at least"},
        {"ftrace.buffer_size=99999999999999G", "more than the memory allows"},
        {"ftrace.cpumask=zz", "mask"},
        {"ftrace.grpmask=0x100000000", "not a number"},
        {"ftrace.groups=shed", "nearest: sched"},
        {"ftrace.events=sched:sched_swtch", "nearest: sched/sched_switch"},
        {"ftrace.events=usr", "nearest: user"},
        {"ftrace.event.usr.enable", "no subsystem 'usr'"},
        {"ftrace.options=colour", "no option"},
        {"ftrace.options=markers,noevent-fork,sym-addr", "'sym-addr' is not supported: it shapes"},
        {"ftrace.options=nomarkers", "always on"},
        {"ftrace.options=event-fork", "always off"},
        {"ftrace.tracer=wakeup_rt", "not supported"},
        {"ftrace.trace_clock=tai", "not supported"},
        {"ftrace.events=:mod:ext4", "no modules"},
        {"ftrace.ftrace.filters=*:mod:ext4", "no modules"},
        {"ftrace.cpumask=1,0,00000003", "up to 64"},
        {"ftrace.ftrace.pids=1,2,3,4,5,6,7,8,9", "at most 8"},
        {"ftrace.ftrace.pids=me", "not a process"},
        {"ftrace.ftrace.graph_threshold=soon", "not a time"},
        {"ftrace.ftrace.filters=laef", "nearest: leaf"},
        {"ftrace.ftrace.filters=no_site", "no site"}};
    char settings[256];

    rig_boot("");
    for (size_t i = 0; i < COUNT(cases); i++) {
        snprintf(settings, sizeof(settings),
                 "ftrace.instance.new.buffer_size=8K\nftrace.event.user.mark.filter=value > 1\n%s",
                 cases[i][0]);
        assert_refused(settings, cases[i][1]);
    }
    assert_int_equal(ktrace_set("a\0b", 3, 0, NULL), KTRACE_ERR_INVALID_ARGS);
}

TEST(at_boot_a_bad_setting_is_a_warning_and_early_events_meet_the_rest)
{
    rig_start_early();
    KTRACE(mark, "early", 1);
    KTRACE(mark, "early", 2);
    KTRACE(begin, "unwanted", 2);
    rig_boot(
        "ktrace.bufsize=4000\nftrace.events=nothing,mark\nftrace.event.user.filter=value == 2");
    assert_has(rig.messages, "warning: ftrace.events: no event or subsystem 'nothing'");
    assert_has(rig.messages, "cut to");
    assert_string_equal(values("main", "value"), "2");
}

TEST(with_no_heap_the_boot_keeps_its_early_ring)
{
    static const char settings[] = "ktrace.bufsize=32\nftrace.events=mark";
    KTRACE_TEXT_IN(messages, rig.messages);

    rig_start_early();
    KTRACE(mark, "early", 1);
    ktrace_set_at_boot(1, settings, strlen(settings), &messages);
    KTRACE(mark, "late", 2);
    KTRACE(begin, "unwanted", 3);
    assert_has(rig.messages, "no heap");
    assert_string_equal(values("main", "value"), "1 2");
}

TEST(there_are_sixteen_instances_and_each_gives_its_memory_back)
{
    rig_boot("");
    const size_t before = rig.heap_used;
    for (int i = 1; i < 16; i++) {
        set("ftrace.instance.i%d.buffer_size=8K\n"
            "ftrace.instance.i%d.event.user.mark.actions=hist:keys=value if value > 1",
            i, i);
    }
    assert_refused(A "mode=oneshot", "16 instances");
    for (int i = 1; i < 16; i++) {
        set("ftrace.instance.i%d.remove", i);
    }
    assert_int_equal(rig.heap_used, before);
}

TEST(an_array_serves_as_the_heap_and_joins_what_is_freed)
{
    static uint64_t heap[1 << 19];

    rig_start_early();
    assert_refused("ftrace.event.user.mark.filter=value > 1", "no heap");
    assert_int_equal(ktrace_use_array_as_heap(heap, sizeof(heap), NULL), KTRACE_OK);
    assert_int_equal(ktrace_use_array_as_heap(heap, sizeof(heap), NULL), KTRACE_ERR_BAD_STATE);
    for (size_t round = 0; round < 20; round++) {
        set(A "buffer_size=1M\n" A "event.test.numbers.filter=byte > 1\n" A
              "event.test.numbers.actions=hist:keys=port");
        set(A "remove");
    }
    set(A "buffer_size=%zu", sizeof(heap) - KTRACE_BLOCK_SIZE);
}

TEST(rewind_zero_resize_and_snapshot_say_what_they_discard)
{
    static const char *const actions[] = {"rewind", "zero", "buffer_size=32K"};

    rig_boot("ftrace.events=mark");
    for (size_t i = 0; i < COUNT(actions); i++) {
        KTRACE(mark, "old", 0);
        set("ftrace.%s", actions[i]);
        assert_has(rig.messages, "note: main: discarded 1 events");
        assert_string_equal(values("main", "name"), "");
    }
    KTRACE(mark, "before", 0);
    set("ftrace.snapshot");
    KTRACE(mark, "after", 0);
    assert_string_equal(values("main/snapshot", "name"), "before");
    assert_string_equal(values("main", "name"), "after");
    set("ftrace.alloc_snapshot=0");
    assert_string_equal(values("main/snapshot", "name"), "");
}

TEST(queries_list_what_can_be_traced)
{
    rig_boot("");
    assert_has(query(KTRACE_QUERY_GROUPS), "power 0x800\ncomputed 0x100000\n");
    assert_has(query(KTRACE_QUERY_EVENTS), "test/call computed id:u32 func:sym\n");
    assert_has(query(KTRACE_QUERY_FUNCTIONS), "inner 0x2000 kernel/b.c\n");
    assert_has(query(KTRACE_QUERY_TRACERS), "nop\nfunction\nfunction_graph\nirqsoff\nwakeup\n");
    assert_int_equal(ktrace_query(0, NULL), KTRACE_ERR_INVALID_ARGS);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_manual_lists_the_table_of_keys),
        cmocka_unit_test(settings_read_the_same_however_they_were_saved),
        cmocka_unit_test(status_restores_every_kind_of_setting),
        cmocka_unit_test(events_are_chosen_by_group_subsystem_name_and_cpu),
        cmocka_unit_test(each_syscall_has_its_events_while_a_setting_names_them),
        cmocka_unit_test(events_are_chosen_by_their_thread_and_by_the_one_that_they_wake),
        cmocka_unit_test(a_refusal_gives_its_reason_and_changes_nothing),
        cmocka_unit_test(at_boot_a_bad_setting_is_a_warning_and_early_events_meet_the_rest),
        cmocka_unit_test(with_no_heap_the_boot_keeps_its_early_ring),
        cmocka_unit_test(there_are_sixteen_instances_and_each_gives_its_memory_back),
        cmocka_unit_test(an_array_serves_as_the_heap_and_joins_what_is_freed),
        cmocka_unit_test(rewind_zero_resize_and_snapshot_say_what_they_discard),
        cmocka_unit_test(queries_list_what_can_be_traced),
    };
    return rig_run(tests, COUNT(tests));
}
