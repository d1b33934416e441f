"""ktrace-dump on real boots: every view against a separate count from jsonl."""
import random
import re
import struct
import subprocess
from collections import Counter

import pytest

from harness import ARCHES, BUILD, KERNELS, ROOT, boot, events, named, run, tool
from readers import (FUNCGRAPH_QUERY, as_json, database, dump, export, fxt_slices, jsonl,
                     needs_perfetto, needs_trace_cmd, perfetto, pftrace_slices, protobuf_packets,
                     trace_cmd)
from served import Served

ALL = "ktrace.bufsize=32 ktrace.grpmask=0xFFF"
WORK = ["pingpong 50", "contend 5", "faults 20", "syscalls 100", "sleep 2", "note counter depth 3"]
PAIRS = {"initcall/initcall_start": "stages", "raw_syscalls/sys_enter": "syscalls",
         "lock/contention_begin": "lock_waits", "irq/irq_handler_entry": "interrupts"}
MACHINES = {"x86_64": ["qemu-system-x86_64", "-M", "microvm,memory-backend=ram"],
            "arm64": ["qemu-system-aarch64", "-M", "virt,memory-backend=ram", "-cpu", "cortex-a53"]}


@pytest.fixture(scope="module")
def trace(arch, tmp_path_factory):
    path = tmp_path_factory.mktemp("boot") / "boot.ktrace"
    boot(path, arch, ALL, *WORK)
    return path


@pytest.fixture(scope="module")
def graph(arch, tmp_path_factory):
    path = tmp_path_factory.mktemp("graph") / "graph.ktrace"
    # Deterministic, or the host's load would decide how the functions rank.
    boot(path, arch, ALL + " ftrace=function_graph", "syscalls 100", "pingpong 10",
         extra=["--deterministic"])
    return path


def test_text_has_a_line_for_each_event(trace):
    lines = [line for line in dump(trace).stdout.splitlines() if line[0] != "#"]
    layout = re.compile(r" *(.+)-(\d+) +\[(\d{3})\] +(\d+)\.(\d{6}): (\w+):")
    assert [(int(tid), int(cpu), int(seconds + fraction), name) for _, tid, cpu, seconds, fraction,
            name in (layout.match(line).groups() for line in lines)] == [
        (event["tid"], event["cpu"], event["ts"] // 1000, event["event"].split("/")[1])
        for event in events(trace)]


def test_every_init_stage_and_every_switch_is_exported(trace):
    found = events(trace)
    stages = [(start["ts"], end["ts"] - start["ts"], start["fields"]["func"], False)
              for start, end in zip(named(found, "initcall/initcall_start"),
                                    named(found, "initcall/initcall_finish"), strict=True)]
    assert len(stages) > 5 and set(stages) <= set(pftrace_slices(export(trace, "pftrace")))
    assert set(stages) <= set(fxt_slices(export(trace, "fxt")))
    switches = named(found, "sched/sched_switch")
    assert next(each["tid"] for each in switches if each["cpu"] == 0) == 1
    assert [event["timestamp"][0] for packet in protobuf_packets(trace.with_suffix(".pftrace"))
            for bundle in packet.get("ftrace_events", []) for event in bundle["event"]
            if "sched_switch" in event] == [each["ts"] for each in switches]


@needs_perfetto
@pytest.mark.parametrize("extension", ["pftrace", "fxt"])
def test_perfettos_counts_equal_ours(trace, extension):
    found = events(trace)
    counts = Counter(event["event"] for event in found)
    switches = named(found, "sched/sched_switch")
    seen = perfetto(export(trace, extension),
                    slices="SELECT category, COUNT(*) FROM slice WHERE category != 'sched' "
                           "GROUP BY 1",
                    sched="SELECT COUNT(*) FROM sched JOIN thread USING (utid) WHERE tid != 0",
                    flows="SELECT COUNT(*) FROM flow", counters="SELECT COUNT(*) FROM counter",
                    threads="SELECT tid, thread.name, process.name FROM thread "
                            "JOIN process USING (upid) WHERE thread.name = 'pong'")
    hidden = ("finish", "_exit", "_end", "_release", "/end", "counter", "cpu_idle")
    assert dict(seen["slices"]) == Counter(
        event["group"] for event in found
        if event["group"] != "sched" and not event["event"].endswith(hidden))
    assert seen["sched"] == [(sum(each["fields"]["next_pid"] != 0 for each in switches),)]
    assert seen["flows"] == [(counts["ipc/channel_read"],)]
    assert seen["counters"] == [(counts["user/counter"] + counts["power/cpu_idle"],)]
    pong = next(event["tid"] for event in found if event["comm"] == "pong")
    assert seen["threads"] == [(pong, "pong", "pong")]


def test_the_reports_sums_agree_with_jsonl(trace):
    found, report = events(trace), as_json("report", trace)
    totals, opened, running, woken, latencies = Counter(), {}, Counter(), {}, []
    since = {event["cpu"]: event["ts"] for event in reversed(found)}
    current = {}
    for event in found:
        name, fields, time = event["event"], event["fields"], event["ts"]
        key = (name.split("/")[0], event["cpu"] if event["group"] == "irq" else event["tid"])
        if name in PAIRS:
            opened[key] = PAIRS[name], time
        elif name.endswith(("_finish", "_exit", "_end")) and key in opened:
            section, start = opened.pop(key)
            totals[section] += time - start
        elif name == "sched/sched_wakeup":
            woken[fields["pid"]] = time
        elif name == "sched/sched_switch":
            running[event["cpu"], event["tid"] != 0] += time - since[event["cpu"]]
            since[event["cpu"]], current[event["cpu"]] = time, fields["next_pid"]
            if fields["next_pid"] in woken:
                latencies.append(time - woken.pop(fields["next_pid"]))
    for cpu, time in since.items():
        running[cpu, current.get(cpu, 0) != 0] += found[-1]["ts"] - time
    for group, length in database(trace)("SELECT category, dur FROM slice WHERE cut IS NOT NULL"):
        totals[{"syscall": "syscalls", "irq": "interrupts"}.get(group)] += length
    for name, section in PAIRS.items():
        assert sum(row["total_ns"] for row in report[section]) == totals[section], section
        assert sum(row["calls"] for row in report[section]) == len(named(found, name))
    assert [(cpu["busy_ns"], cpu["idle_ns"]) for cpu in report["cpus"]] == [
        (running[cpu, True], running[cpu, False]) for cpu in range(4)]
    assert report["events"] == len(found)
    assert report["faults"] == sum("page_fault" in event["event"] for event in found)
    assert [report["wakeup_latency"][key] for key in ("count", "median_ns", "worst_ns")] == [
        len(latencies), sorted(latencies)[(len(latencies) - 1) // 2], max(latencies)]
    lines = dump("report", trace).stdout.splitlines()
    assert len(lines) <= 50 and max(map(len, lines)) <= 100


@needs_trace_cmd
def test_trace_cmd_has_the_same_events(graph):
    lines = trace_cmd(graph)
    layout = re.compile(r".+-(\d+) \[(\d+)\] (\d+)\.(\d{9}): (\w+):")
    assert Counter((int(tid), int(cpu), int(seconds + fraction), name) for tid, cpu, seconds,
                   fraction, name in (layout.match(line).groups() for line in lines)) == Counter(
        (event["tid"], event["cpu"], event["ts"], event["event"].split("/")[1])
        for event in events(graph))
    assert any(re.search(r"sched_switch: pong:\d+ \[\d+\] S ==> ", line) for line in lines)


def test_a_contended_lock_has_holders_and_is_no_deadlock(trace):
    report, found = as_json("report", trace), events(trace, "-g", "contention")
    taken = Counter(event["tid"] for event in named(found, "lock/lock_acquired")
                    if event["fields"]["name"] == "shared")
    lock = next(row for row in report["lock_holds"] if row["name"] == "shared")
    assert {holder["tid"]: holder["holds"] for holder in lock["holders"]} == taken and taken
    assert report["deadlocks"] == [] and not report["stuck"]


def test_call_views_agree(graph):
    calls = Counter(event["fields"]["func"] for event in events(graph, "-e", "funcgraph_entry"))
    functions = as_json("funcs", graph)["functions"]
    assert {row["name"]: row["calls"] for row in functions} == calls and calls["sys_nop"] == 100
    assert sum(int(line.split()[-1]) for line in dump("-f", "folded", graph).stdout.splitlines()
               ) == sum(row["self_ns"] for row in functions)
    on_cpu = [row["total_ns"] for row in functions]
    assert on_cpu == sorted(on_cpu, reverse=True) and functions[0]["name"] == "syscall_dispatch"
    schedule = next(row for row in functions if row["name"] == "__schedule")
    assert schedule["total_ns"] < schedule["off_cpu_ns"]
    assert "__schedule " in max(dump("-f", "folded", "--off-cpu", graph).stdout.splitlines(),
                                key=lambda line: int(line.split()[-1]))
    text = dump("-f", "graph", graph).stdout
    assert len(re.findall(r"\| +sys_nop\(\)(;| \{)", text)) == 100
    assert text.count(") {\n") == len(re.findall(r"\| +\}(?! /\* \w+ \*/)", text))


@needs_perfetto
def test_perfetto_and_sqlite_answer_the_funcgraph_query_alike(graph):
    query = FUNCGRAPH_QUERY.replace("LIMIT 20", ", 1")
    rows = perfetto(export(graph, "pftrace"), calls=query)["calls"]
    assert rows == database(graph)(query)
    assert {row[0] for row in rows} <= {row["name"] for row in as_json("funcs", graph)["functions"]}
    assert [row[1] for row in rows if row[0] == "sys_nop"] == [100]
    perfetto(export(graph, "fxt"))


def test_two_instances_with_the_same_events_count_once(arch, tmp_path):
    path = tmp_path / "two.ktrace"
    config = tmp_path / "two.bconf"
    config.write_text('ftrace.instance.copy.events = "sched:*", "raw_syscalls:*"\n')
    boot(path, arch, ALL, "syscalls 100", "pingpong 20", extra=["--bootconfig", config])
    assert len(events(path, "-i", "copy")) > 200
    both, one = as_json("report", path), as_json("report", path, "-i", "main")
    assert [both[key] for key in ("events", "syscalls", "threads")] == [
        one[key] for key in ("events", "syscalls", "threads")]


def test_histograms_thresholds_and_latencies_of_a_real_kernel(arch, tmp_path):
    path, config = tmp_path / "t.ktrace", tmp_path / "t.bconf"
    config.write_text("""
        ftrace.event.raw_syscalls.sys_enter.actions = "hist:keys=id.syscall"
        ftrace.instance.masked.tracer = irqsoff
        ftrace.instance.slow { tracer = function_graph; ftrace.graph_threshold = 2us }
    """)
    boot(path, arch, ALL, "pingpong 7", extra=["--bootconfig", config, "--deterministic"])
    assert re.search(r"\{ id: channel_write +\[ *\d+\] \} hitcount: +14\n",
                     dump("hist", path).stdout)
    worst = max(event["fields"]["latency"] for event in named(events(path), "ftrace/irqsoff"))
    assert as_json("report", path)["worst_latencies"][0]["latency_ns"] == worst
    calls = database(path, "-i", "slow")("SELECT dur, cut FROM slice")
    assert len(calls) > 10 and all(length >= 2000 and not cut for length, cut in calls)


@pytest.mark.parametrize("off_and_on", ["ftrace.tracing_on=0 ftrace.tracing_on=1",
                                        "ktrace.grpmask=0 ktrace.grpmask=0xFFF"])
def test_no_slice_spans_a_time_with_tracing_off(tmp_path, arch, off_and_on):
    """One thread is inside ktrace_control both when tracing stops and when it starts again."""
    path = tmp_path / "t.ktrace"
    boot(path, arch, ALL, f"trace set {off_and_on}", "syscalls 5")
    rows = database(path)("SELECT name, cut FROM slice WHERE name IN ('ktrace_control', 'nop')")
    assert [bool(cut) for name, cut in rows if name == "nop"] == [False] * 5
    assert any(name == "ktrace_control" and cut == "events were lost" for name, cut in rows)


@pytest.mark.parametrize("resume", [("run", "trace start"), ("set", "ktrace.mode=oneshot")])
def test_no_slice_spans_a_freeze(tmp_path, arch, resume):
    with Served(tmp_path, arch, f"{ALL} -- freeze") as target:
        target.ctl(*resume)
        cuts = [cut for cut, in database(target.read())(
            "SELECT cut FROM slice WHERE name = 'ktrace_control' ORDER BY ts")]
    assert cuts[0] == "events were lost"


def test_diff_finds_500_instructions(tmp_path):
    arch = "arm64"
    slower = tmp_path / arch / KERNELS[arch].name
    run("make", "-j2", "-C", ROOT, f"BUILD={tmp_path}", "KERNEL_CFLAGS=-DEXTRA_BOOT_WORK=500",
        slower, timeout=300)
    old, again, new = (tmp_path / f"{name}.ktrace" for name in ("old", "again", "new"))
    for path, kernel in (old, KERNELS[arch]), (again, KERNELS[arch]), (new, slower):
        boot(path, arch, ALL, extra=["--deterministic", "--kernel", kernel])
    assert dump("diff", "--fail-over", "0", old, again).stdout.endswith("\nNo differences.\n")
    text = dump("diff", "--fail-over", "1", old, new, status=1).stdout
    stage, growth = re.search(r"Init stages.*\n +(\w+) +([-+]\d+) ns", text).groups()
    assert stage == "sched_init" and 450 <= int(growth) <= 550, text


@pytest.fixture(scope="module")
def crash(arch, tmp_path_factory):
    """Plain QEMU, and none of our tools: a ring wraps, the kernel panics, and all is saved."""
    folder = tmp_path_factory.mktemp("crash")
    (folder / "initrd").write_text("#ktrace-init\nrun=marks 3000\nrun=crash panic\n")
    with subprocess.Popen(
            ["timeout", "100", *MACHINES[arch], "-nodefaults", "-display", "none", "-smp", "2",
             "-m", "64M", "-object", "memory-backend-file,id=ram,size=64M,share=on,mem-path=ram",
             "-kernel", KERNELS[arch], "-initrd", "initrd", "-monitor", "stdio",
             "-serial", "file:/dev/stderr", "-append",
             "ktrace.grpmask=0x41 ktrace.mode=circular trace_buf_size=16K ftrace_dump_on_oops"],
            cwd=folder, stdin=subprocess.PIPE, stdout=subprocess.DEVNULL,
            stderr=subprocess.PIPE) as qemu:
        (folder / "log").write_bytes(b"".join(iter(
            lambda: qemu.stderr.readline().removeprefix(b"halted\r\n"), b"")))
        qemu.communicate(b"dump-guest-memory core\nquit\n")
    return folder


def test_ram_core_and_console_give_the_same_trace(crash):
    found = jsonl(crash / "ram")
    assert jsonl(crash / "core") == jsonl(crash / "log") == found
    assert [event["event"] for event in found[-2:]] == ["ktrace/panic", "ktrace/backtrace"]
    assert "syscall_dispatch" in found[-1]["fields"]["caller"]
    marks = named(found, "user/mark")
    assert marks[-1]["fields"]["name"] == "last" and named(found, "ktrace/lost")
    for cpu in range(2):
        values = [mark["fields"]["value"] for mark in marks[:-1] if mark["cpu"] == cpu]
        pinned = sum(value == place for place, value in enumerate(values))
        assert pinned < len(values) < 3000
        assert values[pinned:] == list(range(values[pinned], 3000))
    dump("-o", crash / "saved.ktrace", crash / "core")
    assert jsonl(crash / "saved.ktrace") == found


def test_a_stray_root_misleads_nothing_and_damaged_ram_never_crashes_it(crash, tmp_path):
    ram, path = bytearray((crash / "ram").read_bytes()), tmp_path / "ram"
    root = next(at.start() for at in re.finditer(b"\x89KTrRoot\x02\0\0\0", ram))
    ram[4096:8192] = ram[root:root + 4096]
    path.write_bytes(ram)
    assert events(path) == events(crash / "ram")
    choice = random.Random(3)
    extents = [root + offset for offset, _, serial, _ in
               struct.iter_unpack("<qQII", ram[root + 40:root + 40 + 24 * 4]) if serial]
    with path.open("r+b") as out:
        for _ in range(6):
            for _ in range(4):
                out.seek(choice.choice(extents[1:]) + choice.randrange(64, 1024))
                out.write(choice.randbytes(1))
            out.flush()
            assert dump("-f", "pftrace", path, status=None).returncode in (0, 3)


def test_a_kernel_that_did_not_run_is_refused(trace, arch):
    other = next(each for each in ARCHES if each != arch)
    tool("ktrace-dump", "--elf", BUILD / arch / "kernel.elf", trace)
    assert "does not match" in dump("--elf", BUILD / other / "kernel.elf", trace, status=1).stderr
