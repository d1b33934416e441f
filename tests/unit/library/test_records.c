/* The records that the library writes itself: switches, log messages and samples. */
#include "rig.h"

static void switch_around(void)
{
    static struct ktrace_thread threads[] = {{.record = {.id = 7, .name = {"one"}}},
                                             {.record = {.id = 8, .name = {"two"}}}};

    for (size_t i = 0; i < 4; i++) {
        ktrace_switch(&threads[i % 2], KTRACE_ASLEEP);
        KTRACE(mark, "here", 0);
    }
}

TEST(each_instance_filters_switches_and_still_knows_the_thread)
{
    rig_boot("ftrace.events=sched_switch\nftrace.instance.a.events=sched_switch\n"
             "ftrace.instance.a.event.sched.sched_switch.filter=next_pid == 8\n"
             "ftrace.instance.b.events=user:mark\n"
             "ftrace.instance.b.event.user.mark.filter=comm == one");
    run_thread(1, "first");
    switch_around();
    assert_string_equal(values("main", "prev_pid"), "1 7 8 7");
    assert_string_equal(values("a", "prev_comm"), "one one");
    assert_string_equal(values("b", "name"), "here here");
}

TEST(one_instance_alone_gets_the_same_switches)
{
    rig_boot("ftrace.events=sched_switch");
    run_thread(1, "first");
    switch_around();
    assert_string_equal(values("main", "next_comm"), "one two one two");
}

TEST(log_messages_reach_every_instance_that_wants_them)
{
    rig_boot("ftrace.events=log:message");
    KTRACE_LOG("%d,%llx", -1, 1ULL << 40);
    KTRACE_LOG("%s:%u", "text", 2U);
    set("ftrace.instance.a.events=log:message");
    KTRACE_LOG("both:%s", "yes");
    assert_string_equal(values("main", "msg"), "-1,10000000000 text:2 both:yes");
    assert_string_equal(values("a", "msg"), "both:yes");
}

TEST(samples_come_at_the_rate_that_is_set)
{
    rig_boot("");
    assert_true(ktrace_sample(RIG_LEAF, 0) == KTRACE_NEVER);
    set("ftrace.profile_hz=1000");
    take_count();
    for (size_t tick = 0; tick < 1000; tick++) {
        rig.clock += 100000;
        ktrace_sample(RIG_LEAF, 0);
    }
    assert_in_range(take_count(), 90, 110);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_instance_filters_switches_and_still_knows_the_thread),
        cmocka_unit_test(one_instance_alone_gets_the_same_switches),
        cmocka_unit_test(log_messages_reach_every_instance_that_wants_them),
        cmocka_unit_test(samples_come_at_the_rate_that_is_set),
    };
    return rig_run(tests, COUNT(tests));
}
