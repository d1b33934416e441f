"""`ktrace-ctl record` and `tracebox`: Perfetto's TraceConfig, and globs with no config."""
import collections
import json
import re
import signal

import pytest

from harness import BUILD, ROOT, SAMPLES, SANITIZED, events, info, named, run, tool
from readers import needs_perfetto, perfetto
from served import MarkLedger, Served


@pytest.fixture(scope="module")
def guest(arch, tmp_path_factory):
    with Served(tmp_path_factory.mktemp("record"), arch,
                "ktrace.bufsize=4 ktrace.grpmask=1", tools=SANITIZED) as served:
        yield served


@pytest.fixture
def target(guest):
    before = guest.settings()
    yield guest
    guest.end_clients()
    assert guest.settings() == before


def config(ftrace, top=""):
    source = f'name: "linux.ftrace" ftrace_config {{ {ftrace} }}'
    return f"{top} data_sources {{ config {{ {source} }} }}"


def record(target, text, *programs, output="r.ktrace", **options):
    (target.folder / "r.cfg").write_bytes(text.encode())
    runs = [word for program in programs for word in ("--run", program)]
    result = target.ctl("record", "-c", "r.cfg", "--txt", *runs, "-o", output, **options)
    return target.folder / output, result.stderr


def calls(trace):
    return [event["fields"] for event in named(events(trace), "ftrace/funcgraph_entry")]


def test_roots_and_filters_are_a_union_down_to_the_depth(target):
    trace, _ = record(target, config('''enable_function_graph: true function_graph_max_depth: 2
        function_graph_roots: "__schedule" function_filters: "handle_mm_fault"'''),
                      "faults 7", "pingpong 3")
    found = calls(trace)
    assert {call["func"] for call in found if call["depth"] == 0} == \
        {"__schedule", "handle_mm_fault"}
    assert {call["depth"] for call in found} == {0, 1}


@needs_perfetto
def test_tracebox_puts_calls_on_funcgraph_tracks(target):
    (target.folder / "g.cfg").write_text(config(
        'symbolize_ksyms: true enable_function_graph: true function_graph_roots: "__schedule"',
        "buffers { size_kb: 65536 fill_policy: DISCARD } duration_ms: 200"))
    run(BUILD / "bin/tracebox", "--target", target.socket, "-c", "g.cfg", "--txt", "-o",
        "g.pftrace", cwd=target.folder)
    tracks = [name for name, in perfetto(target.folder / "g.pftrace", tracks="""
        SELECT DISTINCT track.name FROM slice JOIN track ON track_id = track.id
        WHERE slice.name = '__schedule'""")["tracks"]]
    assert "Funcgraph" in tracks
    assert any(re.fullmatch(r"swapper\d -funcgraph", name) for name in tracks)


@needs_perfetto
def test_a_glob_alone_gives_a_file_that_perfetto_opens(target):
    target.ctl("record", "--graph", "sys_no*", "-e", "sched/*", "--run", "syscalls 25", "-o",
               "glob.pftrace")
    found = perfetto(target.folder / "glob.pftrace", switches="SELECT COUNT(*) > 0 FROM sched",
                     calls="SELECT COUNT(*) FROM slice WHERE name = 'sys_nop'")
    assert found == {"calls": [(25,)], "switches": [(1,)]}


def test_a_typed_name_that_is_missing_is_an_error_with_the_nearest(target):
    for flag, typo, nearest in [("--functions", "sys_npo", "sys_nop"),
                                ("-e", "sched_swich", "sched_switch")]:
        result = target.ctl("record", flag, typo, "--duration", 0, "-o", "no.ktrace", status=1)
        assert nearest in result.stderr
    assert not (target.folder / "no.ktrace").exists()


def test_what_a_config_names_and_the_target_lacks_is_a_warning(target):
    trace, messages = record(target, config(
        '''ftrace_events: ["user/begin", "thermal/cdev_update"] atrace_categories: "gfx"
        syscall_events: ["sys_nop", "sys_futex"]
        enable_function_graph: true function_filters: "vfs_*"
        kprobe_events { probe: "sys_none" type: KPROBE_TYPE_KPROBE }''',
        'data_sources { config { name: "linux.process_stats" } }'), "syscalls 5")
    for lacking, line in [("cdev_update", 1), ("gfx", 1), ("sys_futex", 2), ("vfs_*", 3),
                          ("sys_none", 4), ("linux.process_stats", 1)]:
        assert re.search(rf"r\.cfg:{line}:[\d:]* warning: .*{re.escape(lacking)}", messages)
    assert collections.Counter(event["event"] for event in events(trace)) == \
        {"user/begin": 1, "raw_syscalls/sys_enter": 5, "raw_syscalls/sys_exit": 5}


def test_a_kprobe_of_both_ends_is_a_span_and_takes_no_new_event_id_each_time(target):
    for _ in range(2):
        trace, _ = record(
            target, config('kprobe_events { probe: "sys_nop" type: KPROBE_TYPE_BOTH }'),
            "syscalls 4")
    assert trace.read_bytes().count(b" kprobes/sys_nop") == 2
    spans = json.loads(tool("ktrace-dump", "report", "--json", trace).stdout)["spans"]
    assert [(span["name"], span["calls"]) for span in spans] == [("sys_nop", 4)]


def test_an_atrace_category_stands_for_its_events(target):
    trace, _ = record(target, config('atrace_categories: "sched"'), "pingpong 2")
    assert named(events(trace), "sched/sched_switch")


@pytest.mark.parametrize("policy, first_is_kept", [("DISCARD", True), ("RING_BUFFER", False)])
def test_the_target_buffer_gives_size_and_policy(target, policy, first_is_kept):
    trace, _ = record(target, f"""buffers {{ size_kb: 9000 }}
        buffers {{ size_kb: 64 fill_policy: {policy} }}
        data_sources {{ config {{ name: "linux.ftrace" target_buffer: 1
            ftrace_config {{ ftrace_events: "user/mark" }} }} }}""", "marks 3000")
    assert [ring["bytes"] for ring in info(trace)["rings"]] == [16384] * 4
    values = {mark["fields"]["value"] for mark in named(events(trace), "user/mark")}
    assert (0 in values, 2999 in values) == (first_is_kept, not first_is_kept)
    assert MarkLedger(3000).add_trace(trace).totals() == [3000] * 4


def test_write_into_file_outgrows_the_rings_and_ends_at_the_file_limit(target):
    trace, messages = record(target, config('ftrace_events: "user/mark" buffer_size_kb: 32',
                                            "write_into_file: true max_file_size_bytes: 600000"),
                             *["marks 1000"] * 100)
    ledger = MarkLedger(1000).add_trace(trace)
    assert 4 * 32768 / 24 < ledger.kept < 100000


def test_two_recordings_each_get_their_own_and_a_killed_one_leaves_nothing(target):
    boot = target.read().read_bytes()
    shallow, deep, doomed = [
        target.spawn("ktrace-ctl", "record", "--graph-roots", "syscall_dispatch", "--depth", depth,
                     "-o", f"{depth}.ktrace") for depth in (1, 2, 3)]
    for recording in (shallow, deep, doomed):
        recording.await_message("Ctrl-C")
    doomed.end(signal.SIGKILL, status=None)
    assert target.read("--instance", "main").read_bytes().count(b"options_init") == \
        boot.count(b"options_init")
    target.ctl("run", "syscalls 9")
    for recording, depth, nops in [(shallow, 1, 0), (deep, 2, 9)]:
        recording.end(signal.SIGINT)
        found = calls(target.folder / f"{depth}.ktrace")
        assert {call["depth"] for call in found} == set(range(depth))
        assert sum(call["func"] == "sys_nop" for call in found) == nops


def test_a_config_works_as_people_save_it(target):
    text = (ROOT / "tests/fuzz/seeds/traceconfig/every_field.cfg").read_text()
    trace, _ = record(target, "\ufeff" + text.replace("\n", "\r\n").replace("  ", "\t"))
    assert [ring["bytes"] for ring in info(trace)["rings"]] == [128 * 1024] * 4
    assert {"raw_syscalls/sys_enter", "sched/sched_switch", "ftrace/funcgraph_entry"} <= \
        {event["event"] for event in events(trace)}


@pytest.mark.skipif(not SAMPLES.is_dir(), reason="the samples are not beside the project")
def test_perfettos_own_configs_run_unchanged(target):
    samples = sorted((SAMPLES / "traceconfig").glob("*.cfg"))
    assert samples
    for sample in samples:
        result = target.ctl("record", "-c", sample, "--txt", "--duration", 0.05, "--run",
                            "pingpong 5", "-o", "sample.pftrace")
        assert "error" not in result.stderr
        assert (" 0 events" in result.stderr) == (sample.stem in ("thermal", "ftrace_with_ksyms"))


@pytest.mark.parametrize("text, place, cause", [
    ("duration_ms: 1\nduration_ms: 2", "2:1", "line 1"),
    ("duration_ms: -1", "1:1", "whole number"),
    ("duration_ms: 604800001", "1:1", "604800000"),
    ('duration_ms: "5"', "1:1", "no quotes"),
    ("\n  buffers { size_kb: 1.5 }", "2:13", "1.5"),
    ("buffers { fill_policy: DROP }", "1:11", "DISCARD"),
    ("buffers {\nsize_kb: 1", "1:9", "not closed"),
    ("buffers {} }", "1:12", "closes nothing"),
    ("duration_ms = 5", "1:13", "colon"),
    ("// note", "1:1", "#"),
    ("a: \u201cb\u201d", "1:4", "curly quote"),
    ('a: "b\nc"', "1:4", "not closed"),
    ("a {" * 40, "1:99", "32 deep"),
    ('data_sources { config { name: "linux.ftrace" target_buffer: 1 } }', "1:16", "no such buffer"),
    (config('ftrace_events: "a\\nftrace.rewind"'), "1:63", "one name")])
def test_a_bad_config_is_refused_with_its_place(tmp_path, text, place, cause):
    (tmp_path / "bad.cfg").write_text(text)
    result = run(SANITIZED / "ktrace-ctl", "record", "-c", "bad.cfg", "--txt", "-o", "t.pftrace",
                 cwd=tmp_path, status=1)
    assert f"bad.cfg:{place}: error: " in result.stderr and cause in result.stderr
    assert "Sanitizer" not in result.stderr and not (tmp_path / "t.pftrace").exists()


def test_a_config_that_is_not_utf8_is_refused(tmp_path):
    (tmp_path / "wide.cfg").write_text("duration_ms: 1", encoding="utf-16")
    assert "UTF-16" in tool("ktrace-ctl", "record", "-c", "wide.cfg", "-o", "t.pftrace",
                            cwd=tmp_path, status=1).stderr
