"""Instances on a running kernel."""
from harness import info


def test_a_quiet_instance_hears_of_no_switch(target):
    target.ctl("set", "ftrace.instance.quiet.events=user:counter")
    target.ctl("run", "pingpong 200")
    rings = info(target.read("--instance", "quiet"))["rings"]
    assert [ring["used_bytes"] for ring in rings] == [0] * 4


def test_instances_come_and_go_while_all_cpus_write(target):
    target.ctl("set", "ftrace.events=user:mark", "ktrace.mode=circular")
    load = target.spawn("ktrace-ctl", "run", "marks 150000")
    rounds = 0
    while load.running() or rounds < 3:
        target.ctl("set", "ftrace.instance.x.events=user:mark",
                   f"ftrace.instance.x.buffer_size={8 + rounds}K")
        target.ctl("set", "ftrace.instance.x.remove" if rounds % 2 else "ftrace.instance.x.zero")
        rounds += 1
    load.end(None)
    assert target.counts()["written"] == 4 * 150000


def test_a_refusal_reaches_the_user_and_nothing_changes(target):
    before = target.settings()
    result = target.ctl("set", "ftrace.instance.new.groups=all",
                        "ftrace.event.user.mark.filter=value == 1 && bogus > 2", status=1)
    assert "no such field, at column 15" in result.stderr
    assert target.settings() == before
