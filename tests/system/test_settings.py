"""Instances and filters on a running kernel."""
import fnmatch
import random

import pytest

from harness import events, info, named


def random_filter(chooser, depth=0):
    """Returns a filter on user/mark, and the same as a Python expression."""
    kind = chooser.randrange(7 if depth < 3 else 4)
    if kind < 2:
        operator, number = chooser.choice(["==", "!=", "<", "<=", ">", ">=",
                                           "&"]), chooser.randrange(40)
        return f"value {operator} {hex(number) if kind else number}", f"(value {operator} {number})"
    if kind == 2:
        return chooser.choice([("cpu == 1", "(cpu == 1)"), ("CPU & CPUS{0,2-3}", "(cpu != 1)"),
                               ("common_pid > 0", "True"), ('name != "n"', "False")])
    if kind == 3:
        glob = chooser.choice(["marks/[02]", "*3", "m?rks*", "*/[!1]", "marks"])
        return f'comm ~ "{glob}"', f"matches(comm, {glob!r})"
    (left, first), (right, second) = random_filter(chooser, depth + 1), random_filter(chooser,
                                                                                      depth + 1)
    return [(f"!({left})", f"(not ({first}))"),
            (f"{left}&&{right}", f"{first} and {second}"),
            (f"({left} || {right})", f"({first} or {second})")][kind - 4]


def test_fifteen_instances_each_keep_what_their_own_filter_passes(target):
    chooser = random.Random(7)
    for _ in range(3):
        filters = {f"i{number}": random_filter(chooser) for number in range(15)}
        target.ctl("set", *[line for name, (text, _) in filters.items() for line in (
            f"ftrace.instance.{name}.buffer_size=16K", f"ftrace.instance.{name}.rewind",
            f"ftrace.instance.{name}.events=user:mark",
            f"ftrace.instance.{name}.event.user.mark.filter={text}")])
        target.ctl("run", "marks 40")
        found = target.events()
        for name, (text, python) in filters.items():
            expected = {(cpu, value) for cpu in range(4) for value in range(40) if eval(
                python, {"cpu": cpu, "value": value, "comm": f"marks/{cpu}",
                         "matches": fnmatch.fnmatchcase})}
            kept = [(e["cpu"], e["fields"]["value"]) for e in found if e["instance"] == name]
            assert sorted(kept) == sorted(expected), text
    assert "16 instances" in target.ctl("set", "ftrace.instance.more.mode=oneshot", status=1).stderr


@pytest.mark.parametrize("text, column, cause", [
    ("value == 1 && bogus > 2", 15, "no such field"), ("value = 1", 7, "expected one of"),
    ("(value == 1", 1, "not closed"), ("value == 1)", 11, "never opened"),
    ('name == "n', 9, "quote"), ("name > 3", 6, "does not suit"), ("value == 1x", 10, "number"),
    ("name == \u201cn\u201d", 9, "curly"), ("name == \u2018n\u2019", 9, "curly"),
    ("(" * 17 + "value == 1" + ")" * 17, 17, "16 deep")])
def test_a_bad_filter_points_at_its_column_and_nothing_changes(target, text, column, cause):
    before = target.settings()
    result = target.ctl("set", "ftrace.instance.new.groups=all", "ktrace.grpmask=4",
                        f"ftrace.event.user.mark.filter={text}", status=1)
    assert cause in result.stderr and f"column {column}" in result.stderr
    lines = result.stderr.splitlines()
    shown = next(index for index, line in enumerate(lines) if line.endswith(text))
    assert lines[shown + 1].index("^") - lines[shown].index(text) == column - 1
    assert target.settings() == before


def test_events_are_chosen_by_group_subsystem_name_and_cpu(target):
    target.ctl("set", "ftrace.instance.a.groups=ipc", "ftrace.instance.b.event.user.enable",
               "ftrace.instance.b.event.user.end.enable=0", "ftrace.instance.c.events=user/mark",
               "ftrace.instance.c.cpumask=a", "ftrace.instance.d.events=raw_syscalls",
               'ftrace.instance.d.event.raw_syscalls.filter=id == "nop"',
               "ftrace.instance.e.groups=all", "ftrace.instance.e.tracing_on=0")
    for program in "pingpong 2", "marks 1", "syscalls 3":
        target.ctl("run", program)
    found = target.events()
    chosen = {name: [e for e in found if e["instance"] == name] for name in "abcde"}
    assert {e["group"] for e in chosen["a"]} == {"ipc"} and len(chosen["a"]) == 8
    assert {e["event"] for e in chosen["b"]} == {"user/begin", "user/mark"}
    assert sorted(e["cpu"] for e in chosen["c"]) == [1, 3]
    assert [e["fields"]["id"] for e in chosen["d"]] == ["nop"] * 6
    assert not chosen["e"]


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


def test_status_restores_every_kind_of_setting(target):
    target.ctl("set", "ftrace.event.kprobes.p.probes=sys_nop $arg1",
               "ftrace.event.synthetic.s.fields=u64 v",
               "ftrace.instance.a.events=kprobes:p,sched:*,!sched_waking",
               "ftrace.instance.a.cpumask=3",
               "ftrace.instance.a.event.user.mark.actions="
               "hist:keys=value:onmatch(user.mark).s(value)",
               "ftrace.instance.a.event.user.mark.actions+=traceoff:2 if value == 99",
               "ftrace.instance.a.event.sched.filter=prev_pid > 1", "ftrace.tracer=function_graph",
               "ftrace.options=funcgraph-retval,nofuncgraph-irqs",
               "ftrace.ftrace.graph_roots=sys_n*",
               "ftrace.ftrace.graph_threshold=3ms", "ftrace.ftrace.pids=7,9", "ktrace.grpmask=0x14")
    saved = target.settings()
    target.reset()
    assert target.settings() != saved
    target.ctl("set", saved)
    assert target.settings() == saved


def test_a_snapshot_keeps_what_came_before_it(target):
    target.ctl("set", "ftrace.instance.a.events=user:mark",
               'ftrace.instance.a.event.user.mark.actions=snapshot:1 if name == "two"')
    for name in "one", "two", "three":
        target.ctl("run", f"note mark {name}")
    assert [(e["instance"], e["fields"]["name"])
            for e in named(events(target.read()), "user/mark")] == \
        [("a/snapshot", "one"), ("a/snapshot", "two"), ("a", "three")]
