"""Slices, the schedule and the views, on traces whose right answers are known by construction."""
import json
import random
import re
from xml.etree import ElementTree

import pytest

from harness import boot, events, run, tool
from image import IDLE, LEAF, MIDDLE, OUTER, Image, small_system
from readers import (FUNCGRAPH_QUERY, as_json, database, dump, export, fxt_slices, jsonl,
                     needs_perfetto, needs_trace_cmd, perfetto, pftrace_slices, protobuf_packets,
                     trace_cmd)

WORKER, OTHER = (5, "worker"), (6, "other")
SLICES = [(100, 100, "clocks"), (210, 290, "memory"), (650, 40, "IRQ (timer)"), (700, 20, "middle"),
          (700, 500, "alpha"), (800, 200, "write"), (810, 100, "outer"), (820, 30, "leaf"),
          (860, 0, "send"), (920, 40, "lock wait (heap)"), (1150, 0, "alpha"), (1400, 200, "read"),
          (1450, 0, "take"), (1700, 0, "tick")]
HOSTILE = ["</script><b>\"'", "\x1b[2J\n.quit\x07", b"\xff\xc2\x9b;&\\\xe2\x80\xae"]


@pytest.fixture
def trace(tmp_path):
    return tmp_path / "t.ktrace"


def slices(trace, *selection):
    """As (start, length, name, cut), after checking that the three formats with slices agree."""
    found = pftrace_slices(export(trace, "pftrace", *selection))
    assert fxt_slices(export(trace, "fxt", *selection)) == found
    assert sorted(database(trace, *selection)(
        "SELECT ts, dur, name, cut IS NOT NULL FROM slice WHERE name != 'ready'")) == found
    return found


@pytest.mark.parametrize("options", [{}, {"order": ">"}, {"instances": ["main", "copy", "third"]}])
def test_every_span_is_one_slice(trace, options):
    assert slices(small_system(**options).save(trace)) == [(*each, False) for each in SLICES]
    switches = [(*bundle["cpu"], *event["timestamp"], *switch["prev_pid"], *switch["next_pid"])
                for packet in protobuf_packets(trace.with_suffix(".pftrace"))
                for bundle in packet.get("ftrace_events", []) for event in bundle["event"]
                for switch in event.get("sched_switch", [])]
    assert switches == [(0, 600, 0, 7), (1, 950, 0, 8), (0, 1300, 7, 0), (1, 2000, 8, 0)]
    assert as_json("report", trace)["events"] == 30


@needs_perfetto
@pytest.mark.parametrize("extension", ["pftrace", "fxt"])
def test_perfetto_shows_what_the_trace_holds(trace, extension):
    found = perfetto(
        export(small_system().save(trace), extension),
        slices="SELECT ts, dur, name FROM slice ORDER BY 1, 2",
        sched="SELECT ts, dur, cpu, tid, thread.name, pid, process.name, end_state FROM sched "
              "JOIN thread USING (utid) JOIN process USING (upid) WHERE tid != 0 ORDER BY ts",
        woken="SELECT ts, dur FROM thread_state WHERE state IN ('R', 'W') AND waker_utid NOT NULL",
        flows="SELECT a.ts, b.ts FROM flow JOIN slice a ON a.id = slice_out "
              "JOIN slice b ON b.id = slice_in",
        counters="SELECT ts, CAST(value AS INT) FROM counter",
        owners="SELECT tid FROM slice JOIN thread_track t ON t.id = track_id "
               "JOIN thread USING (utid) WHERE slice.name IN ('write', 'read') ORDER BY ts")
    assert found == {
        "slices": SLICES, "woken": [(870, 80)], "flows": [(860, 1450)], "counters": [(1100, -4)],
        "sched": [(600, 700, 0, 7, "alpha", 7, "alpha", "S"),
                  (950, 1050, 1, 8, "beta", 7, "alpha", "X")],
        "owners": [(7,), (8,)]}


@needs_perfetto
def test_funcgraph_tracks_hold_only_functions(trace):
    found = perfetto(export(small_system().save(trace), "pftrace"), calls=FUNCGRAPH_QUERY,
                     idle="SELECT track.name FROM slice JOIN track ON track.id = track_id "
                          "WHERE slice.name = 'middle'",
                     thread="SELECT tid FROM thread_track t JOIN thread USING (utid) "
                            "WHERE t.name = 'Funcgraph'")
    assert found == {"calls": [("outer", 1, 100), ("leaf", 1, 30)],
                     "idle": [("swapper1 -funcgraph",)], "thread": [(7,)]}


def test_the_funcgraph_query_runs_in_sqlite3(trace):
    script = dump("-f", "sql", small_system().save(trace)).stdout
    assert run("sqlite3", "-bail", input=script + FUNCGRAPH_QUERY + ";").stdout == \
        "outer|1|100\nleaf|1|30\n"
    assert database(trace)("SELECT ts, dur, cpu, name FROM sched JOIN thread USING (utid) "
                           "WHERE tid != 0") == [(600, 700, 0, "alpha"), (950, 1050, 1, "beta")]


def test_no_slice_spans_a_loss(trace):
    image = Image()
    ring = image.ring().on(*WORKER).add(10, "enter", OUTER, 0).add(20, "tick", 0).lose(2)
    ring.add(90, "leave", OUTER, 0).add(100, "enter", LEAF, 0).add(110, "tick", 1)
    assert slices(image.save(trace)) == [
        (10, 10, "outer", True), (20, 0, "ktrace/lost", False), (20, 0, "tick", False),
        (90, 0, "leave", True), (100, 10, "leaf", True), (110, 0, "tick", False)]
    assert [(each["calls"], each["cut"], each["total_ns"])
            for each in as_json("funcs", trace)["functions"]] == [(1, 1, 10)] * 2
    assert "outer: cut, events were lost" in dump("-f", "graph", trace).stdout


def test_a_thread_that_may_have_run_where_events_were_lost_is_cut_too(trace):
    image = Image(cpus=3)
    image.ring(0).on(*WORKER).add(10, "trap", 1).on(*IDLE).add(20, "tick", 0)
    image.ring(0).on(*WORKER).add(90, "untrap", 0)
    image.ring(1).on(*IDLE).add(30, "tick", 0).lose(2)
    image.ring(2).on(*IDLE).add(10, "open", "idle").on(*OTHER).add(10, "trap", 2)
    image.ring(2).add(90, "untrap", 0).on(*IDLE).add(95, "shut", "idle")
    assert [each for each in slices(image.save(trace)) if each[0] == 10] == [
        (10, 0, "read", True), (10, 80, "write", False), (10, 85, "idle", False)]


def test_a_loss_in_one_instance_cuts_nothing_that_another_saw(trace):
    image = Image()
    image.ring(0, "main").on(*WORKER).add(10, "trap", 1).lose(1)
    image.ring(0, "quiet").on(*WORKER).add(10, "trap", 1).add(50, "untrap", 0)
    assert (10, 40, "read", False) in slices(image.save(trace))
    assert (10, 0, "read", True) in slices(trace, "--instance", "main")
    assert [event["instance"] for event in jsonl(trace, "-i", "quiet")] == ["quiet"] * 2
    assert dump(trace).stdout.count("\nquiet: ") == 2


def test_a_begin_and_an_end_from_different_recordings_do_not_pair(trace):
    image = Image()
    image.ring(0, "late").on(*WORKER).add(50, "untrap", 0).add(80, "untrap", 0)
    image.ring(0, "main").on(*WORKER).add(10, "trap", 1).add(70, "trap", 2).add(80, "untrap", 0)
    assert [each for each in slices(image.save(trace)) if each[2] != "untrap"] == [
        (10, 0, "read", True), (70, 10, "write", False)]


def test_ends_that_were_never_recorded_and_endless_nesting(trace):
    image = Image()
    ring = image.ring().on(*WORKER).add(10, "trap", 1).add(20, "trap", 2).add(30, "untrap", 0)
    ring.add(40, "enter", OUTER, 0).add(50, "enter", LEAF, 1).add(60, "leave", OUTER, 0)
    for time in range(100, 700):
        ring.add(time, "open", "deep")
    for time in range(700, 1300):
        ring.add(time, "shut", "deep")
    assert slices(image.save(trace))[:5] == [
        (10, 0, "read", True), (20, 10, "write", False), (40, 20, "outer", False),
        (50, 0, "leaf", True), (100, 1199, "deep", False)]


def random_system(seed):
    """Threads with reused pointers for ids, on rings that lose events; and the true calls."""
    choice, image, calls = random.Random(seed), Image(cpus=3, block_events=9), set()
    threads = [{"who": (0xffff800000001000 + 0x100 * i, f"t{i}"), "stack": []} for i in range(5)]
    running, losing = [None] * 3, [0] * 3

    def add(time, cpu, *event):
        if losing[cpu]:
            losing[cpu] -= 1
            image.ring(cpu).lose(1)
        else:
            image.ring(cpu).on(*(running[cpu]["who"] if running[cpu] else IDLE)).add(time, *event)

    for time in range(10, 30000, 10):
        cpu = choice.randrange(3)
        thread, luck = running[cpu], choice.random()
        if luck < 0.004:
            losing[cpu] = choice.randrange(1, 30)
        elif luck < 0.2 or thread is None:
            following = choice.choice([each for each in threads if each not in running])
            dies = thread is not None and not thread["stack"] and luck < 0.03
            add(time, cpu, "swap", *following["who"], 16 if dies else 1)
            running[cpu] = following
        elif luck < 0.55 and len(thread["stack"]) < 4:
            add(time, cpu, "enter", LEAF, len(thread["stack"]))
            thread["stack"].append(time)
        elif thread["stack"]:
            start = thread["stack"].pop()
            add(time, cpu, "leave", LEAF, len(thread["stack"]))
            calls.add((start, time - start, "leaf", False))
    return image, calls


@pytest.mark.parametrize("seed", range(4))
def test_every_uncut_slice_really_happened(trace, seed):
    image, calls = random_system(seed)
    whole = {each for each in slices(image.save(trace)) if each[2:] == ("leaf", False)}
    assert whole <= calls and len(whole) > len(calls) / 2


@needs_perfetto
@pytest.mark.parametrize("extension", ["pftrace", "fxt"])
def test_perfetto_takes_losses_and_reused_wide_ids(trace, extension):
    ours = slices(random_system(0)[0].save(trace))
    found = perfetto(trace.with_suffix("." + extension), lossy=extension == "pftrace",
                     slices="SELECT ts, dur, name FROM slice ORDER BY 1, 2, 3",
                     cut="SELECT COUNT(*) FROM slice JOIN args USING (arg_set_id) "
                         "WHERE key LIKE '%cut'",
                     lives="SELECT COUNT(*) > 1 FROM thread WHERE name = 't0'")
    assert found == {"slices": [each[:3] for each in ours], "lives": [(1,)],
                     "cut": [(sum(each[3] for each in ours),)]}


@needs_trace_cmd
def test_trace_cmd_shows_every_event_and_every_loss(trace):
    image = Image()
    ring = image.ring().on(2**63, "wide").lose(3, "overwritten").add(10, "trap", 2)
    ring.add(2**40, "say", "%s" * 150).lose(5).switch(2**40 + 1, WORKER)
    ring.add(2**40 + 2, "frames", [LEAF + 1, OUTER + 1]).lose(7)
    assert trace_cmd(image.save(trace)) == [
        "CPU:0 [3 EVENTS DROPPED]", "wide-5000000 [000] 0.000000010: trap: number=write",
        "wide-5000000 [000] 1099.511627776: say: text=" + "%s" * 150, "CPU:0 [5 EVENTS DROPPED]",
        "wide-5000000 [000] 1099.511627777: swap: to=5 to_name=worker why=1",
        "worker-5 [000] 1099.511627778: frames: all=leaf <- outer", "CPU:0 [7 EVENTS DROPPED]",
        "<idle>-0 [000] 1099.511627778: lost: count=7 cause="]
    assert len(trace_cmd(small_system(name=HOSTILE[1]).save(trace))) == 30


def test_a_target_with_no_threads(trace):
    image = Image(cpus=1)
    image.ring().add(10, "step_in", "a").add(20, "enter", LEAF, 0).add(25, "leave", LEAF, 0)
    image.ring().add(30, "step_out", "a")
    assert slices(image.save(trace)) == [(10, 20, "a", False), (20, 5, "leaf", False)]
    assert database(trace)(FUNCGRAPH_QUERY) == [("leaf", 1, 5)]
    report = dump("report", trace).stdout
    assert "Init stages" in report and not re.search("Threads|Wake-up|busy|Syscalls", report)


def test_call_views(trace):
    image = Image()
    ring = image.ring().on(*WORKER).add(1000, "enter", OUTER, 0).add(2000, "enter", LEAF, 1)
    ring.add(2750, "leave", LEAF, 1).add(3000, "tick", 4).switch(4000, IDLE)
    ring = image.ring(1).on(*WORKER).add(9000, "late", MIDDLE, 1, 5000, 1)
    ring.add(9000, "leave", MIDDLE, 1).add(13500, "leave", OUTER, 0)
    assert dump("-f", "graph", image.save(trace)).stdout.splitlines()[4:] == [
        " 0)               |  outer() {",
        " 0)   0.750 us    |    leaf();",
        " 0)               |    /* tick: n=4 */",
        " 0)               |    /* swap: to=0 to_name=idle why=S ==> */",
        " 1)   4.000 us    |    middle();",
        " 1) + 12.500 us   |  }"]
    assert dump("-f", "folded", trace).stdout == \
        "worker;outer 6750\nworker;outer;leaf 750\nworker;outer;middle 4000\n"
    assert dump("-f", "folded", "--off-cpu", trace).stdout == "worker;outer 1000\n"
    assert [line.split()[:4] for line in dump("funcs", trace).stdout.splitlines()[1:]] == [
        ["outer", "1", "11500", "6750"], ["middle", "1", "4000", "4000"],
        ["leaf", "1", "750", "750"]]


def test_a_call_that_two_tracers_saw_counts_once(trace):
    image = Image()
    image.ring(0, "graph").add(10, "enter", LEAF, 0).add(20, "leave", LEAF, 0)
    image.ring(0, "entries").add(11, "hit", LEAF, OUTER).add(30, "hit", MIDDLE, OUTER)
    assert [(row["name"], row["calls"]) for row in as_json("funcs", image.save(trace))["functions"]
            ] == [("leaf", 1), ("middle", 1)]


def test_ktracedump_has_a_section_per_cpu_and_says_full(trace):
    image = Image()
    image.ring(0).on(*WORKER).add(1000, "hit", LEAF, OUTER + 8).add(13500, "hit", MIDDLE, OUTER + 9)
    image.ring(1).on(*OTHER).lose(7, "overwritten").add(2000, "hit", OUTER, 0)
    lines = dump("-f", "ktracedump", image.save(trace)).stdout.splitlines()
    assert [line for line in lines if line[:1] in ("H", "T")][:3] == [
        "H   ZSeq Cpu   PID SpnD Function                 ElUSec   PSR SymArg0",
        "T      0   0     5    ? leaf                      0.000 ????? ?",
        "T      1   0     5    ? middle                   12.500 ????? ?"]
    assert ["FULL" in line for line in lines if "trace records" in line] == [False, False, True]
    assert re.search(r" outer +0x9 middle ", dump("-f", "ktracedump", "--all", trace).stdout)


def test_histograms_have_linuxs_layout(trace):
    image = Image()
    image.histogram(1, ["instance main", "event app/tick", "trigger hist:keys=f.sym,who",
                        "column key 2 1 u64 sym f", "column key 3 2 str - who",
                        "column value 0 1 u64 - hitcount", "column value 1 1 u64 - len",
                        "column max 5 1 u64 - lat", "sort len descending"],
                    [[3, 144, LEAF, b"a".ljust(16, b"\0"), 9], [0, 0, 0, bytes(16), 0],
                     [4, 500, OUTER, b"b".ljust(16, b"\0"), 8]], dropped=2)
    ranges = ["event hw/isr", "column key 1 1 u64 log2 n", "column value 0 1 u64 - hitcount"]
    image.histogram(2, ranges, [[1, 1]])
    image.histogram(2, ranges, [[20, 3], [10, 4]])
    text = dump("hist", image.save(trace)).stdout
    assert ("# trigger info: hist:keys=f.sym,who [active]\n#\n\n"
            f"{{ f: [{OUTER:x}] {'outer':45}, who: {'b':50} }} hitcount:          4"
            "  len:        500\n\tmax:          8\n") in text
    assert "Totals:\n    Hits: 7\n    Entries: 2\n    Dropped: 2\n" in text
    assert re.findall(r"\{ n: ~ 2\^(\d)", text) == ["4", "3"]
    assert [len(bar) for bar in re.findall(r"\|(#+)", text)] == [40, 20]
    assert "app/tick" not in dump("hist", "-e", "isr", trace).stdout


def test_the_worst_latency_is_shown_with_the_events_around_it(trace):
    image = Image()
    ring = image.ring().on(*WORKER).add(100, "worst", 50, 50, LEAF).add(150, "tick", 0)
    for n in range(1, 10):
        ring.add(200 + n, "tick", n)
    ring.add(900, "worst", 700, 200, OUTER).add(950, "tick", 10)
    summary = ("masked latency: 700 ns on CPU 0 from 0.000000200 to 0.000000900, worker-5 "
               "began=outer")
    text, report = dump(image.save(trace)).stdout, dump("report", trace).stdout
    assert summary in text and summary in report
    inside = text[text.index("begins"):text.index("ends")]
    assert re.findall(r" n=(\d+)", inside) == list("123456789")
    assert re.findall(r" n=(\d+)", report) == list("089") and "lasts 10 events" in report


def test_the_report_adds_up(trace):
    report = as_json("report", small_system().save(trace))
    assert report["milestones_ns"] == {"scheduler": 400, "user": 1500}
    assert [(each["name"], each["total_ns"]) for key in ("stages", "syscalls", "lock_waits")
            for each in report[key]] == [
        ("memory", 290), ("clocks", 100), ("read", 200), ("write", 200), ("heap", 40)]
    assert [(cpu["busy_ns"], cpu["idle_ns"], cpu["interrupt_ns"]) for cpu in report["cpus"]] == [
        (700, 1200, 0), (1050, 300, 40)]
    assert report["wakeup_latency"] == {"count": 1, "median_ns": 80, "p99_ns": 80, "worst_ns": 80,
                                        "worst_at_ns": 870, "tid": 8, "comm": "beta"}
    assert report["tracer"] == {"setup_ns": 100, "events_ns": 60, "out_of_ns": 1750,
                                "lower_bound": True, "percent": 9.14}
    assert "alpha-7 woke beta-8, which ran after 80 ns" in dump("report", trace).stdout


def test_diff_ranks_gates_and_doubts(trace, tmp_path):
    old, new = small_system().save(trace), small_system(stage_cost=29).save(tmp_path / "new")
    assert dump("diff", "--fail-over", "0", old, old).stdout.endswith("No differences.\n")
    assert re.search(r"total time\n  memory +\+29 ns \(\+10.00%\)", dump("diff", old, new).stdout)
    dump("diff", "--fail-over", "10", old, new)
    dump("diff", "--fail-over", "0", new, old)
    assert "stage memory" in dump("diff", "--fail-over", "9.9%", old, new, status=1).stdout
    other = Image(cpus=3)
    other.groups, other.lines[0] = 3, "arch third"
    other.ring().add(1, "step_in", "novel").add(5, "step_out", "novel").lose(1)
    text = dump("diff", old, other.save(new)).stdout
    for remark in ("architecture", "CPUs", "mask", "lost 1", "not deterministic", "novel.*new",
                   "memory.*gone"):
        assert re.search(remark, text)
    assert "share no" in dump("diff", "--fail-over", "5", old, Image().save(new), status=1).stdout


@pytest.mark.parametrize("name", HOSTILE)
def test_hostile_names_stay_text_in_every_format(trace, name):
    image = small_system(name=name)
    line = (name if isinstance(name, bytes) else name.encode()).replace(b"\n", b"")
    image.lines += [start + line for start in (
        b"arch ", b"cmdline ", b"warning ", b"name calls 1 ", b"panic 0 0 7 ",
        b"symbol %d 256 " % LEAF)]
    image.save(trace)
    outputs = {words: dump(*words.split(), trace) for words in (
        "-f text", "-f jsonl", "-f graph", "-f ktracedump --all", "-f sql", "-f folded", "info",
        "info --json", "report", "report --json", "report --all", "threads", "threads --json",
        "funcs", "chart -f svg", "chart -f html")}
    for words, result in outputs.items():
        assert not re.search("[\0-\t\v-\x1f\x7f-\x9f\u202e\ufffd]|^\\.quit",
                             result.stdout + result.stderr, re.M), words
    exact = name.decode(errors="replace") if isinstance(name, bytes) else name
    assert exact in [event["comm"] for event in jsonl(trace)]
    shown = database(trace)("SELECT name FROM thread WHERE tid = 7")[0][0]
    assert shown in (HOSTILE[0], r"\x1b[2J\x0a.quit\x07", r"\xff\xc2\x9b;&\\xe2\x80\xae")
    assert (700, 500, shown, False) in slices(trace)
    assert json.loads(outputs["report --json"].stdout)["threads"][1]["comm"] == shown
    picture = ElementTree.fromstring(outputs["chart -f svg"].stdout)
    assert shown in "".join(picture.itertext()) and not picture.findall(".//{*}b")
    assert outputs["chart -f html"].stdout.count("</script>") == 2
    assert all(re.fullmatch(r"[^;]+(;[^;]+){1,2} \d+", line)
               for line in outputs["-f folded"].stdout.splitlines())


def test_each_cpu_has_one_track_of_idle_states(tmp_path):
    boot(tmp_path / "t.ktrace", "x86_64", "ktrace.grpmask=0xFFF", "pingpong 20", "sleep 5")
    tool("ktrace-dump", "-o", tmp_path / "t.pftrace", tmp_path / "t.ktrace")
    cpus = {event["cpu"] for event in events(tmp_path / "t.ktrace", "-e", "cpu_idle")}
    names = re.findall(rb"(?s)(.)Idle state Cpu (\d+)", (tmp_path / "t.pftrace").read_bytes())
    assert cpus and sorted(names) == [(b"\x10", b"%d" % cpu) for cpu in sorted(cpus)]
