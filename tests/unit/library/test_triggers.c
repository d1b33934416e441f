/* Triggers, histograms, synthetic events and the latency tracers. */
#include <stdio.h>
#include <string.h>

#include "rig.h"

#define MARK "ftrace.event.user.mark."
#define BEGIN "ftrace.event.user.begin."
#define END "ftrace.event.user.end."

static void marks(int64_t count)
{
    for (int64_t value = 0; value < count; value++, rig.clock++) {
        KTRACE(mark, value % 2 ? "odd" : "even", value);
    }
}

static void slice(const char *name, int64_t value, uint64_t nanoseconds)
{
    KTRACE(begin, name, value);
    rig.clock += nanoseconds;
    KTRACE(end, name, 0);
}

static const char *histograms(void)
{
    return shown("hist", "text");
}

TEST(triggers_switch_tracing_by_condition_and_count)
{
    rig_boot("ftrace.tracing_on=0\nftrace.events=mark\n" MARK
             "actions=traceon:1 if value >= 5\n" MARK "actions+=traceoff if value == 7\n" MARK
             "actions+=stacktrace:1 if value > 5");
    marks(20);
    assert_string_equal(values("main", "value"), "5 6 7");
    assert_string_equal(values("main", "event"), "mark mark kernel_stack mark");
    set(MARK "actions=!traceoff\nftrace.tracing_on=1\nftrace.rewind");
    marks(9);
    assert_int_equal(take_count(), 9);
}

TEST(triggers_switch_other_events_and_histograms)
{
    rig_boot(BEGIN "actions=enable_event:user:mark:1\n" END "actions=disable_event:user:mark\n" MARK
                   "actions=hist:keys=name\n" END "actions+=disable_hist:user:mark");
    for (int round = 0; round < 2; round++) {
        marks(1);
        KTRACE(begin, "b", 0);
        marks(3);
        KTRACE(end, "b", 0);
    }
    assert_string_equal(values("main", "value"), "0 1 2");
    assert_has(histograms(), "Hits: 4\n");
}

TEST(a_snapshot_keeps_what_came_before_it)
{
    rig_boot("ftrace.events=mark\n" MARK "actions=snapshot:1 if value >= 1");
    marks(4);
    assert_string_equal(values("main/snapshot", "value"), "0 1");
    assert_string_equal(values("main", "value"), "2 3");
}

TEST(the_option_stacktrace_follows_each_event_with_its_stack)
{
    rig_boot("ftrace.events=mark,call\nftrace.options=stacktrace");
    marks(1);
    KTRACE(call, 1, 0);
    assert_string_equal(values("main", "event"), "mark kernel_stack call kernel_stack");
}

TEST(keys_take_modifiers_and_values_add_up)
{
    static const char *const cases[][2] = {
        {"keys=name:vals=value:sort=value.descending",
         "{ name: odd } hitcount: 5 value: 25\n{ name: even"},
        {"keys=value.log2:sort=value", "{ value: ~ 2^3 } hitcount: 4"},
        {"keys=value.buckets=4 if value > 0", "{ value: ~ 0-3 } hitcount: 3"},
        {"keys=common_pid.execname,cpu", "init [ 1], cpu: 0 } hitcount: 10"},
        {"keys=common_stacktrace", "inner+0x5"},
        {"keys=name:vals=hitcount.percent,hitcount.graph:nohitcount",
         "} hitcount (%): 50.00 hitcount: ####"},
        {"who=name:key=who", "{ who: odd } hitcount: 5"},
        {"keys=comm:x=-value+10:vals=$x", "x: 55"},
        {"keys=comm:x=value*4/2+2:vals=$x", "hitcount: 10 x: 110"},
        {"keys=name:v=value:onmax($v).save(common_comm,value)",
         "max: 9 common_comm: init value: 9"}};

    rig_boot("");
    for (size_t i = 0; i < COUNT(cases); i++) {
        set(MARK "actions=hist:%s", cases[i][0]);
        marks(10);
        assert_has(histograms(), cases[i][1]);
    }
}

TEST(a_full_table_counts_what_it_drops)
{
    rig_boot(MARK "actions=hist:keys=value:vals=value:size=128");
    marks(200);
    assert_has(histograms(), "Hits: 128\n Entries: 128\n Dropped: 72");
}

TEST(a_histogram_pauses_continues_and_clears)
{
    static const char *const steps[][2] = {{"", "Hits: 1\n"},
                                           {":pause", "Hits: 1\n"},
                                           {":continue", "Hits: 2\n"},
                                           {":clear", "Hits: 1\n"}};

    rig_boot("");
    for (size_t i = 0; i < COUNT(steps); i++) {
        set(MARK "actions+=hist:%s%s if value < 5",
            i % 2 ? "key=name:val=hitcount:size=256" : "keys=name", steps[i][0]);
        marks(1);
        assert_has(histograms(), steps[i][1]);
    }
}

TEST(histograms_of_one_name_share_a_table)
{
    rig_boot(BEGIN "actions=hist:name=both:keys=name\n" END "actions=hist:name=both:keys=name");
    slice("s", 0, 1);
    assert_has(histograms(), "{ name: s } hitcount: 2");
    assert_refused(MARK "actions=hist:name=both:keys=value", "columns differ");
}

TEST(variables_cross_events_and_drive_the_actions)
{
    rig_boot("ftrace.event.synthetic.took.fields=char what[]; u64 us\n"
             "ftrace.event.synthetic.took.fields+=int sum\n"
             "ftrace.event.synthetic.moved.fields=unsigned long to\nftrace.events=synthetic\n" BEGIN
             "actions=hist:keys=common_pid:t0=common_timestamp.usecs,n=value\n" END
             "actions=hist:keys=common_pid:us=common_timestamp.usecs-user.begin.$t0:sum=1-$n*2:"
             "onmatch(user.begin).trace(took,name,$us,$sum)\n"
             "ftrace.event.synthetic.took.actions=hist:keys=what:v=sum:onchange($v).moved(us)");
    assert_string_equal(rig.messages, "");
    slice("s", 1, 3000);
    slice("s", 1, 5000);
    KTRACE(end, "alone", 0);
    slice("s", 30, 7000);
    assert_string_equal(values("main", "us"), "3 5 7");
    assert_string_equal(values("main", "sum"), "-1 -1 -59");
    assert_string_equal(values("main", "to"), "3 7");
    assert_refused(BEGIN "actions=", "needs an event or a histogram");
    assert_refused("ftrace.event.synthetic.took.fields=", "needs an event or a histogram");
}

TEST(variables_hold_strings_and_stacks)
{
    rig_boot("ftrace.event.synthetic.s.fields=char[] what; unsigned long[] stack; long long n; "
             "char who[16]\n"
             "ftrace.events=s\n" BEGIN
             "actions=hist:keys=common_pid:w=name,st=common_stacktrace,c=comm\n" END
             "actions=hist:keys=common_pid:mine=$st:onmatch(user.begin).s($w,$mine,value,$c)\n"
             "ftrace.event.synthetic.s.actions=hist:keys=stack.stacktrace,what");
    assert_string_equal(rig.messages, "");
    KTRACE(begin, "began", 0);
    KTRACE(end, "ended", -4);
    assert_string_equal(values("main", "what"), "began");
    assert_string_equal(values("main", "who"), "init");
    assert_string_equal(values("main", "n"), "-4");
    assert_has(values("main", "stack"), "inner\",\"outer");
    assert_has(histograms(), "outer+0x5/0x40\n, what: began } hitcount: 1");
}

TEST(long_keys_that_differ_anywhere_stay_apart)
{
    char name[200] = "";

    rig_boot(MARK "actions=hist:keys=name");
    for (size_t i = 0; i < 2 * (sizeof(name) - 1); i++) {
        memset(name, 'a', sizeof(name) - 1);
        name[i / 2] = 'b';
        KTRACE(mark, name, 0);
    }
    assert_has(histograms(), "Hits: 398\n Entries: 199\n");
}

TEST(a_snapshot_is_of_the_greatest_value_of_all_rows)
{
    rig_boot("ftrace.events=mark\n" MARK "actions=hist:keys=name:v=value:onmax($v).snapshot()");
    KTRACE(mark, "a", 9);
    KTRACE(mark, "b", 2);
    assert_string_equal(values("main/snapshot", "value"), "9");
}

TEST(a_slice_is_cut_where_triggers_turned_its_events_off)
{
    rig_boot("ftrace.events=user:begin,user:end\n" MARK
             "actions=disable_event:user:end if value == 0\n" MARK
             "actions+=enable_event:user:end if value == 1");
    KTRACE(begin, "job", 0);
    marks(2);
    rig.clock += 1000000;
    KTRACE(end, "job", 0);
    assert_has(shown("report", "json"), "\"cut\": 1");
}

TEST(a_histogram_may_be_given_key_by_key)
{
    rig_boot(MARK "hist.1.keys=name\n" MARK "hist.1.var.v=value\n" MARK "hist.1.onmax.var=$v\n" MARK
                  "hist.1.onmax.snapshot\n" MARK "hist.1.filter=value < 3\n" MARK
                  "hist.2.keys=cpu\n" MARK "hist.2.pause");
    assert_has(query(KTRACE_QUERY_SETTINGS),
               "actions=hist:keys=name:v=value:onmax($v).snapshot() if value < 3\n" MARK
               "actions+=hist:keys=cpu");
    assert_refused(MARK "hist.colour=red", "no key 'colour'");
}

TEST(an_event_that_comes_back_keeps_its_id_and_its_memory)
{
    rig_boot("ftrace.event.synthetic.s.fields=u8 a");
    const size_t before = rig.heap_used;
    for (int round = 0; round < 2 * KTRACE_MAX_EVENTS; round++) {
        set("ftrace.event.synthetic.s.fields=");
        set("ftrace.event.synthetic.s.fields=u8 a");
    }
    set("ftrace.event.synthetic.s.fields=");
    assert_true(rig.heap_used < before);
}

TEST(what_cannot_work_is_refused_with_its_reason)
{
    static const char *const cases[][2] = {
        {"explode", "no trigger"},
        {"!traceon", "has no trigger"},
        {"traceon:soon", "not a count"},
        {"enable_event:user:nothing", "no event"},
        {"traceon if nope > 1", "no such field"},
        {"hist:vals=value", "needs keys="},
        {"hist:keys=value:clear", "no such histogram"},
        {"hist:keys=value:nohitcount", "another value"},
        {"hist:keys=value:clock=tai", "not supported"},
        {"hist:keys=value:x=(value+1)*2", "brackets are not supported"},
        {"hist:keys=value:x=name+1", "not a number"},
        {"hist:keys=nope", "no field 'nope'"},
        {"hist:keys=name.log2", "modifier"},
        {"hist:keys=value:vals=name", "not a number"},
        {"hist:keys=value:x=$unset", "$unset"},
        {"hist:keys=value:sort=name", "cannot sort"},
        {"hist:keys=value:size=1000000", "131072"},
        {"hist:keys=value:onmatch(user.end).s(value)", "no histogram to match"},
        {"hist:keys=value:onmatch(user.mark).none(value)", "no synthetic event"},
        {"hist:keys=value:onmatch(user.mark).s(name)", "argument 1"},
        {"hist:keys=value:onmatch(user.mark).s()", "has no argument"},
        {"hist:keys=value:onsight(value).s(value)", "expected onmatch"}};
    char settings[256];

    rig_boot("ftrace.event.synthetic.s.fields=u64 v");
    for (size_t i = 0; i < COUNT(cases); i++) {
        snprintf(settings, sizeof(settings), MARK "actions=%s", cases[i][0]);
        assert_refused(settings, cases[i][1]);
    }
    assert_refused("ftrace.event.synthetic.t.fields=float f", "not TYPE NAME");
    assert_refused("ftrace.event.synthetic.t.fields=u8 a; u8 a", "two fields");
}

TEST(the_latency_tracers_keep_each_new_worst_case)
{
    static const uint64_t lengths[] = {100, 50, 300, 200};
    struct ktrace_wakeup wakeup = {0};

    rig_boot(
        "ftrace.tracer=irqsoff\nftrace.instance.w.buffer_size=8K\nftrace.instance.w.tracer=wakeup");
    for (size_t i = 0; i < COUNT(lengths); i++) {
        ktrace_thread_woken(&wakeup);
        rig.clock++;
        ktrace_interrupts_masked(RIG_OUTER);
        rig.clock += lengths[i];
        ktrace_interrupts_unmasking(RIG_LEAF);
        ktrace_thread_running(&wakeup);
    }
    assert_string_equal(values("main/snapshot", "latency"), "300");
    assert_string_equal(values("main/snapshot", "ended"), "leaf");
    assert_string_equal(values("w/snapshot", "latency"), "301");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(triggers_switch_tracing_by_condition_and_count),
        cmocka_unit_test(triggers_switch_other_events_and_histograms),
        cmocka_unit_test(a_snapshot_keeps_what_came_before_it),
        cmocka_unit_test(the_option_stacktrace_follows_each_event_with_its_stack),
        cmocka_unit_test(keys_take_modifiers_and_values_add_up),
        cmocka_unit_test(a_full_table_counts_what_it_drops),
        cmocka_unit_test(a_histogram_pauses_continues_and_clears),
        cmocka_unit_test(histograms_of_one_name_share_a_table),
        cmocka_unit_test(variables_cross_events_and_drive_the_actions),
        cmocka_unit_test(variables_hold_strings_and_stacks),
        cmocka_unit_test(long_keys_that_differ_anywhere_stay_apart),
        cmocka_unit_test(a_snapshot_is_of_the_greatest_value_of_all_rows),
        cmocka_unit_test(a_slice_is_cut_where_triggers_turned_its_events_off),
        cmocka_unit_test(a_histogram_may_be_given_key_by_key),
        cmocka_unit_test(an_event_that_comes_back_keeps_its_id_and_its_memory),
        cmocka_unit_test(what_cannot_work_is_refused_with_its_reason),
        cmocka_unit_test(the_latency_tracers_keep_each_new_worst_case),
    };
    return rig_run(tests, COUNT(tests));
}
