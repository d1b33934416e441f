"""Waits, locks, hangs, samples and spans that do not nest, on traces made for each."""
import re

import pytest

from image import FILTERED, IDLE, LEAF, MIDDLE, OUTER, SCHEMAS, Image
from readers import (as_json, database, dump, export, fxt_slices, needs_perfetto, perfetto,
                     pftrace_slices)

LOW, HIGH, OTHER = (5, "low"), (6, "high"), (7, "other")
NOBODY = 2**64 - 1


@pytest.fixture
def trace(tmp_path):
    return tmp_path / "t.ktrace"


def rows(report, key, *columns):
    return {row.get("name", row.get("comm")): tuple(row[column] for column in columns)
            for row in (report[key] if key else report)}


def inversion():
    """`high` is woken by a timer, and waits for a lock of `low`'s while `other` has the CPU."""
    image = Image(cpus=1)
    ring = image.ring().on(*IDLE).switch(0, HIGH).add(10, "nap", "sensor").switch(20, LOW)
    ring.add(100, "grab", 0x40, "bus").add(200, "isr", "timer").add(210, "ready", *HIGH)
    ring.add(220, "rti").switch(230, HIGH, 256).add(300, "want", 0x40, NOBODY, "bus")
    ring.switch(310, OTHER, 2).switch(900, LOW).add(1000, "drop", 0x40).add(1000, "ready", *HIGH)
    ring.switch(1010, HIGH, 256).add(1020, "grab", 0x40, "bus").add(1050, "drop", 0x40)
    ring.add(1090, "nap", "sensor").switch(1100, LOW).add(2000, "tick", 0)
    return image


def test_threads_say_what_they_waited_on_and_who_woke_them(trace):
    high = next(row for row in as_json("threads", inversion().save(trace)) if row["tid"] == 6)
    assert high == {
        "tid": 6, "comm": "high", "running_ns": 190, "runnable_ns": 30, "blocked_ns": 1780,
        "unknown_ns": 0, "absent_ns": 0, "activations": 1,
        "response_ns": dict.fromkeys(["min", "median", "p99", "max"], 890),
        "waits": [{"on": "sensor", "kind": "object", "count": 2, "total_ns": 1090,
                   "longest_ns": 900, "open": True,
                   "woken_by": [{"interrupt": "timer", "count": 1}]},
                  {"on": "bus", "kind": "lock", "count": 1, "total_ns": 690, "longest_ns": 690,
                   "open": False, "woken_by": [{"tid": 5, "comm": "low", "count": 1}]}]}
    text = dump("threads", trace).stdout
    assert "blocked on lock bus: 690 ns in 1 wait; woken by low-5 (1)" in text
    assert "high;bus 690\n" in dump("-f", "folded", "--off-cpu", trace).stdout


def test_the_report_says_who_held_a_lock_and_for_how_long(trace):
    report = as_json("report", inversion().save(trace))
    assert report["lock_waits"][0]["total_ns"] == 720 and not report["stuck"]
    assert report["lock_waits"][0]["holders"][0] == {
        "tid": 5, "comm": "low", "kept_waiting_ns": 700, "holds": 1, "held_ns": 900,
        "longest_ns": 900}
    text = dump("report", trace).stdout
    assert "held by low-5 for 900 ns; others waited 700 ns" in text
    assert re.search(r"\n  low-5 +1.220 us", text)
    assert (100, 900, "holding (bus)", False) in pftrace_slices(export(trace, "pftrace"))


def crossed(then=None):
    image = Image()
    first, second = image.ring(0).on(*IDLE), image.ring(1).on(*IDLE)
    first.switch(5, LOW).add(10, "trap", 2).add(30, "want", 2, 6, "b").switch(40, IDLE, 2)
    second.switch(5, HIGH)
    if then is not None:
        then(second)
    second.add(50, "want", 1, 5, "a").switch(60, IDLE, 2).add(500, "tick", 0)
    return image


def test_a_cycle_of_lock_waits_is_named_first(trace):
    assert as_json("report", crossed().save(trace))["deadlocks"] == [[
        {"tid": 5, "comm": "low", "waits_for": "b", "held_by": 6},
        {"tid": 6, "comm": "high", "waits_for": "a", "held_by": 5}]]
    text = dump("report", trace).stdout
    assert text.startswith("Deadlock:\n  low-5 waits for b, held by high-6\n")
    assert re.search(r"CPU 0 +idle.*\n.*\n  low-5 +blocked for 460 ns, in syscall write, wants "
                     "lock b of high-6", text)
    assert "deadlock" in dump("diff", "--fail-over", "5", trace, trace, status=1).stdout


@pytest.mark.parametrize("then", [lambda ring: ring.add(45, "ready", *LOW),
                                  lambda ring: ring.lose(1)], ids=["woken", "lost"])
def test_a_wait_that_may_be_over_makes_no_deadlock(trace, then):
    assert as_json("report", crossed(then).save(trace))["deadlocks"] == []


def test_a_panic_or_a_hang_opens_the_report(trace):
    image = inversion()
    image.lines.append("hang no answer for 5 s")
    assert re.match(r"Hang: no answer for 5 s\nAt the end.*\n  CPU 0 +runs low-5",
                    dump("report", image.save(trace)).stdout)
    image.lines[-1] = "panic 2000 0 5 out of luck"
    assert dump("report", image.save(trace)).stdout.startswith("Panic: out of luck\n")


def test_requests_timers_and_spans_that_do_not_nest(trace):
    image = Image(cpus=1)
    ring = image.ring().on(*LOW).add(10, "ask", 1, "read").add(20, "ask", 2, "write")
    ring.add(30, "open", "transfer").add(40, "open", "checksum").add(50, "shut", "transfer")
    ring.add(70, "shut", "checksum").add(80, "open", "handed over").switch(90, HIGH)
    ring.add(100, "answer", 2).add(110, "shut", "handed over").add(120, "ring", "blink")
    ring.add(125, "answer", 1).add(130, "rung")
    expected = [(10, 115, "read"), (20, 80, "write"), (30, 20, "transfer"), (40, 30, "checksum"),
                (80, 30, "handed over"), (120, 10, "timer (blink)")]
    image.save(trace)
    for found in pftrace_slices(export(trace, "pftrace")), fxt_slices(export(trace, "fxt")):
        assert found == [(*each, False) for each in expected]
    report = as_json("report", trace)
    assert [rows(report, key, "total_ns") for key in ("requests", "timers")] == [
        {"read": (115,), "write": (80,)}, {"blink": (10,)}]


def test_an_end_whose_begin_came_before_the_trace_takes_no_other_threads_span(trace):
    image = Image()
    image.ring(0).on(*LOW).add(10, "open", "job").add(90, "shut", "job")
    image.ring(1).on(*HIGH).add(20, "shut", "job")
    assert rows(as_json("report", image.save(trace)), "spans", "calls", "total_ns") == {
        "job": (1, 80)}


def test_begins_with_no_end_hide_no_later_span(trace):
    image = Image()
    for n in range(1500):
        ring = image.ring().on(*LOW).add(1000 * n, "open", "job").add(1000 * n + 10, "open", "job")
        ring.add(1000 * n + (900 if n == 1400 else 110), "shut", "job")
    assert rows(as_json("report", image.save(trace)), "spans", "calls", "cut", "longest_ns") == {
        "job": (3000, 1500, 890)}


def test_an_interrupt_with_no_exit_takes_no_later_one(trace):
    image = Image(cpus=1, schemas={
        **SCHEMAS, "isr": "os hw/isr n:u8 line:str role=begin kind=interrupt label=line",
        "rti": "os hw/rti n:u8 role=end kind=interrupt"})
    ring = image.ring().on(*LOW).add(10, "isr", 5, "timer").add(500, "rti", 7)
    ring.add(1000, "isr", 5, "timer").add(1010, "rti", 5).add(2000, "isr", 5, "timer")
    ring.switch(2010, HIGH).switch(9000, LOW).add(9010, "rti", 5)
    cpu = as_json("report", image.save(trace))["cpus"][0]
    assert (cpu["interrupt_ns"], cpu["interrupts_cut"]) == (10, 2)
    assert "2 interrupts have no exit" in dump("report", trace).stderr


def test_a_cut_stage_keeps_its_rank_as_a_lower_bound(trace):
    image = Image(cpus=1)
    ring = image.ring().add(10, "step_in", "scan").add(20, "tick", 0).lose(9).add(100, "tick", 1)
    ring.add(900, "step_out", "scan").add(900, "step_in", "small").add(950, "step_out", "small")
    assert as_json("report", image.save(trace))["stages"][0] == {
        "name": "scan", "calls": 1, "total_ns": 810, "self_ns": 810, "longest_ns": 800, "cut": 1}
    assert re.search(r"scan +>=810 ns", dump("report", trace).stdout)


def test_threads_are_told_apart_by_life(trace):
    image, block = Image(cpus=1), 0x20001000
    ring = image.ring().on(*LOW).switch(100, (block, "upload")).switch(200, LOW)
    ring.switch(300, (block, "blink")).switch(600, LOW).add(610, "born", *HIGH)
    ring.add(620, "ready", *HIGH).switch(650, HIGH).switch(700, LOW).add(750, "kill", 6)
    ring.add(800, "tick", 0)
    found = rows(as_json("threads", image.save(trace)), None, "running_ns", "absent_ns")
    assert [found[name][0] for name in ("upload", "blink")] == [100, 300]
    assert found["high"] == (50, 560)


def test_a_real_thread_may_have_the_id_0(trace):
    image = Image(cpus=1)
    image.lines.append("idle_thread 0x99")
    image.ring().on(0, "init").add(10, "tick", 0).switch(50, (0x99, "idle")).switch(70, (0, "init"))
    image.ring().add(100, "tick", 0)
    report = as_json("report", image.save(trace))
    assert (report["threads"][0]["tid"], report["threads"][0]["running_ns"]) == (0, 70)
    assert report["cpus"][0]["idle_ns"] == 20 and " init-0 " in dump(trace).stdout


def test_switches_that_a_filter_hides_leave_the_time_unknown(trace):
    image = Image(cpus=1)
    image.flags |= FILTERED
    for time in 100, 200, 300:
        image.ring().on(*LOW).add(time, "swap", *HIGH, 1)
    report = as_json("report", image.save(trace))
    assert (report["cpus"][0]["busy_ns"], report["cpus"][0]["unknown_ns"]) == (0, 200)


def test_a_thread_that_moves_within_one_tick_runs_once(trace):
    image = Image()
    image.ring(1).on(*IDLE).switch(10, LOW).switch(50, IDLE, 256).add(90, "tick", 0)
    image.ring(0).on(*IDLE).add(10, "tick", 0).switch(50, LOW)
    assert rows(as_json("threads", image.save(trace)), None, "running_ns", "unknown_ns") == {
        "low": (80, 0)}


def test_sleep_is_left_out_of_calls_even_with_no_switches(trace):
    image = Image(cpus=1)
    ring = image.ring().on(*LOW).add(10, "enter", OUTER, 0).add(30, "enter", MIDDLE, 1)
    ring.on(*HIGH).add(40, "enter", LEAF, 0).add(900, "leave", LEAF, 0)
    ring.on(*LOW).add(910, "leave", MIDDLE, 1).add(920, "leave", OUTER, 0)
    assert rows(as_json("funcs", image.save(trace)), "functions", "total_ns", "off_cpu_ns") == {
        "leaf": (860, 0), "outer": (30, 880), "middle": (0, 880)}
    assert dump("-f", "folded", "--off-cpu", trace).stdout == "low;outer;middle 880\n"


def test_deep_recursion_counts_once_and_a_graph_is_cut_to_a_root_and_a_depth(trace):
    image = Image(cpus=1)
    ring = image.ring().on(*LOW).add(0, "enter", OUTER, 0)
    path = [MIDDLE] * 700 + [LEAF]
    for depth, function in enumerate(path, 1):
        ring.add(depth, "enter", function, depth)
    for depth, function in reversed(list(enumerate(path, 1))):
        ring.add(2000 - depth, "leave", function, depth)
    ring.add(2000, "leave", OUTER, 0)
    assert rows(as_json("funcs", image.save(trace)), "functions", "calls", "total_ns") == {
        "outer": (1, 2000), "middle": (700, 1998), "leaf": (1, 598)}
    flags = "--root", "mid*", "--depth", "2"
    assert dump("-f", "folded", *flags, trace).stdout == "low;middle 2\nlow;middle;middle 1996\n"
    lines = dump("-f", "graph", *flags, trace).stdout.splitlines()[4:]
    assert [line.split("|")[1] for line in lines] == ["  middle() {", "    middle();", "  }"]


def sampled():
    image = Image()
    image.ring(1).on(*IDLE).add(5, "peek", [OUTER])
    for n, stack in enumerate([[LEAF, OUTER + 256]] * 3 + [[OUTER + 8]]):
        image.ring(0).on(*LOW).add(10 + n, "peek", stack)
    return image


def test_samples_are_counted(trace):
    assert dump("-f", "folded", sampled().save(trace)).stdout == "low;outer 1\nlow;outer;leaf 3\n"
    assert re.search(r"of 4, besides 1 idle\n  leaf +3 +75.0% +75.0%\n  outer +1 +25.0% +100.0%",
                     dump("report", trace).stdout)
    assert dump("-f", "folded", "--root", "leaf", trace).stdout == "low;leaf 3\n"


@needs_perfetto
def test_perfetto_has_the_samples_stacks(trace):
    assert perfetto(export(sampled().save(trace), "pftrace"), stacks="""
        SELECT tid, f.name, depth, COUNT(*) FROM perf_sample JOIN thread USING (utid)
        JOIN stack_profile_callsite c ON c.id = callsite_id
        JOIN stack_profile_frame f ON f.id = frame_id GROUP BY 1, 2, 3""")["stacks"] == [
            (0, "outer", 0, 1), (5, "leaf", 1, 3), (5, "outer", 0, 1)]


def test_an_entry_probe_and_a_return_probe_make_a_slice(trace):
    image = Image(schemas={"in": "dynamic kprobes/in ip:sym role=probe_entry label=ip",
                           "out": "dynamic kprobes/out f:sym v:s64 role=probe_return label=f",
                           "lone": "dynamic kprobes/lone ip:sym role=probe_entry label=ip"})
    image.ring().on(*LOW).add(10, "in", LEAF).add(20, "lone", OUTER).add(30, "out", LEAF, -1)
    assert database(image.save(trace))("SELECT ts, dur, name, fields FROM slice ORDER BY ts") == [
        (10, 20, "leaf", "ip=leaf f=leaf v=-1"), (20, 0, "lone", "ip=outer")]


def board(gpio=2, syscalls=(), job=1000, lines=(), ends=True, lost=0):
    image = Image(cpus=1, hz=32768)
    image.lines += lines
    ring = image.ring().add(10, "step_in", "gpio").add(10 + gpio, "step_out", "gpio")
    ring.add(100, "trap", 1).add(600, "untrap", 0).add(700, "open", "job")
    ring.add(700 + job, "shut", "job")
    for number in syscalls:
        ring.add(20000, "trap", number).add(90000, "untrap", 0)
    ring.add(100000, "step_in", "mount").lose(lost)
    if ends:
        ring.add(100500, "step_out", "mount")
    return image


@pytest.mark.parametrize("change, verdict", [
    ({"gpio": 3}, None), ({"gpio": 4}, "stage gpio"), ({"job": 10000}, "span job"),
    ({"syscalls": [2]}, "syscall write"), ({"ends": False}, "mount never ended"),
    ({"lines": ["panic 1 0 0 oops"]}, "panic"), ({"lines": ["hang timed out"]}, "hang"),
    ({"lost": 5}, "lost records")])
def test_the_gate(trace, tmp_path, change, verdict):
    text = dump("diff", "--fail-over", "5", board().save(trace),
                board(**change).save(tmp_path / "new"), status=int(verdict is not None)).stdout
    assert verdict is None or verdict in text[text.index("FAILED"):]


def test_an_idle_cpus_sleep_is_not_time_on_the_cpu(trace):
    image = Image(cpus=1)
    ring = image.ring().on(*IDLE).add(0, "enter", OUTER, 0).add(900, "enter", LEAF, 1)
    ring.add(920, "leave", LEAF, 1).add(930, "leave", OUTER, 0).on(*LOW).add(940, "tick", 0)
    guessed = dump("-f", "folded", image.save(trace))
    assert guessed.stdout == "swapper/0;outer;leaf 20\n" and "outer is taken" in guessed.stderr
    ring.on(*IDLE).add(950, "enter", MIDDLE, 0).add(955, "doze", 1).add(990, "doze", 2**32 - 1)
    ring.add(992, "leave", MIDDLE, 0)
    assert rows(as_json("funcs", image.save(trace)), "functions", "self_ns") == {
        "outer": (910,), "leaf": (20,), "middle": (7,)}


def test_a_wait_is_not_called_open_where_its_ends_are_not_recorded(trace):
    image = Image(cpus=1)
    ring = image.ring().on(*LOW).add(10, "wait", "heap").add(20, "wait", "heap")
    ring.add(5 * 10**9, "tick", 0)
    report = as_json("report", image.save(trace))
    assert rows(report, "lock_waits", "cut", "total_ns") == {"heap": (2, 0)} and not report["stuck"]


def test_copies_of_events_within_one_tick_count_once(trace):
    image = Image(cpus=1)
    image.version = 2
    for instance in "main", "copy":
        ring = image.ring(0, instance).on(*LOW)
        for number in 1, 2, 1:
            ring.add(10, "trap", number).add(10, "untrap", 0)
    image.ring(0, "copy").add(11, "trap", 1).add(11, "untrap", 0)
    assert rows(as_json("report", image.save(trace)), "syscalls", "calls", "cut") == {
        "read": (3, 0), "write": (1, 0)}


def test_spans_that_overlap_are_found_among_many_other_events(trace):
    image = Image(cpus=1, block_events=200)
    ring = image.ring().on(*LOW)
    for time, event in enumerate([("open", "a"), ("open", "b"), ("shut", "a"), ("shut", "b")]):
        ring.add(10000 * time, *event)
        for n in range(1, 5000):
            ring.add(10000 * time + n, "tick", n)
    assert rows(as_json("report", image.save(trace)), "spans", "total_ns", "cut") == {
        "a": (20000, 0), "b": (20000, 0)}


@pytest.mark.parametrize("sign", [("trap", 1), ("doze", 1)])
def test_a_syscall_or_sleep_shows_that_a_handler_is_over(trace, sign):
    image = Image(cpus=1)
    ring = image.ring().on(*LOW).add(10, "isr", "disk").add(20, "isr", "timer").add(25, "rti")
    ring.add(100, *sign).add(9000, "tick", 0)
    assert as_json("report", image.save(trace))["cpus"][0]["interrupt_ns"] == 15


def test_diff_counts_calls_that_have_no_times_and_keeps_to_a_screen(trace, tmp_path):
    def entries(functions, path):
        image = Image(cpus=1)
        ring = image.ring().on(*LOW)
        for time, function in enumerate(functions):
            ring.add(time, "hit", function, OUTER)
        return image.save(path)

    old = entries([LEAF], tmp_path / "old.ktrace")
    text = dump("diff", old, entries([LEAF] * 3 + list(range(1, 101)), trace)).stdout
    assert re.search(r"Functions, by calls\n  leaf +calls 1 -> 3\n", text) and " ns" not in text
    assert "and 71 smaller changes" in text


@needs_perfetto
@pytest.mark.parametrize("extension", ["pftrace", "fxt"])
def test_a_thread_that_is_suspended_while_ready_sleeps(trace, extension):
    image = Image(cpus=1)
    ring = image.ring().on(*IDLE).switch(0, LOW).switch(100, HIGH, 256).add(150, "halt", LOW[0])
    ring.add(900, "ready", *LOW).switch(1000, LOW).switch(1100, HIGH)
    assert rows(as_json("threads", image.save(trace)), None, "blocked_ns")["low"] == (750,)
    assert perfetto(export(trace, extension), asleep="""
        SELECT ts, dur FROM thread_state JOIN thread USING (utid)
        WHERE tid = 5 AND state = 'S' AND dur > 0""") == {"asleep": [(150, 750)]}
