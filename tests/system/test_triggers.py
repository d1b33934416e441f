"""Probes, triggers, histograms, the latency tracers, and the recipes that use them."""
import collections
import re

import pytest

from harness import ROOT, SAMPLES, boot, events, named, tool

MARK = "ftrace.event.user.mark"


def histograms(trace):
    """Each histogram's event, and its rows as (keys, columns) with its totals."""
    found = []
    for text in tool("ktrace-dump", "hist", trace).stdout.split("# event histogram")[1:]:
        rows = [(" ".join(keys.split()), {name: int(value) for name, value in
                                          re.findall(r"(\w+): +(-?\d+)", rest)})
                for keys, rest in re.findall(r"^\{(.*?)\}(.*(?:\n\t.*)*)", text, re.M)]
        totals = {name: int(value) for name,
                  value in re.findall(r"(Hits|Entries|Dropped): (\d+)", text)}
        found.append((re.search(r"event: ([\w/]+)", text)[1], rows, totals))
    return found


def rows_of(trace, event):
    return next(rows for name, rows, _ in histograms(trace) if name == event)


def test_probes_fetch_arguments_memory_and_results_and_never_fault(target):
    register = {"x86_64": "%cx", "arm64": "%x3"}[target.arch]
    target.ctl("set", "ftrace.event.kprobes.w.probes=sys_ktrace_write kind=$arg1:u8 "
               "name=+0($arg2):string "
               f"second=+1($arg2):char value={register}:s16 who=$comm online=@online_cpus:x32 "
               "tid=+0(+0(\\0)):u32 gone=+0($arg3):string cpus=@online_cpus+0:u8",
               "ftrace.event.kprobes.r.probes=sys_system_info%return $retval fact=$arg1:u32",
               "ftrace.event.kprobes.plain.probes=sys_sleep $arg1", "ftrace.events=kprobes")
    for program in "note counter depth -5", "contend 0", "sleep 2":
        target.ctl("run", program)
    found = target.events()
    assert named(found, "kprobes/w")[0]["fields"] == {
        "__probe_ip": "sys_ktrace_write", "kind": 3, "name": "depth", "second": ord("e"),
        "value": -5, "who": "note", "online": 15, "tid": 0, "gone": "(fault)", "cpus": 15,
        "faults": 0xc0}
    assert [e["fields"] for e in named(found, "kprobes/r") if e["comm"] == "contend"] == [
        {"__probe_func": "sys_system_info", "__probe_ret_ip": "syscall_dispatch", "arg1": 4,
         "fact": 0}]
    assert [e["fields"]["arg1"] for e in named(found, "kprobes/plain")
            if e["comm"] == "sleep"] == [2]


def test_a_probe_reads_the_registers_that_hold_no_argument(target):
    # The saved frame pointer is followed by the caller's return address, on both architectures.
    frame, other = {"x86_64": ("%bp", "%flags"), "arm64": ("%fp", "%lr")}[target.arch]
    target.ctl("set", f"ftrace.event.mine.p.probes=handle_mm_fault above=+8({frame}):symbol "
               f"other={other}", "ftrace.events=mine")
    target.ctl("run", "faults 3")
    fields = named(target.events(), "mine/p")[-1]["fields"]
    assert fields["above"] == "entry_page_fault" and fields["faults"] == 0
    assert fields["other"] & 0x202 == 0x202 if target.arch == "x86_64" else fields["other"] != 0


def test_triggers_switch_tracing_and_events_by_condition_and_count(target):
    target.ctl("set", "ftrace.tracing_on=0", "ftrace.events=user:mark", "ftrace.cpumask=1",
               f"{MARK}.actions=traceon:1 if value >= 5 && cpu == 0",
               f"{MARK}.actions+=traceoff if value == 8 && cpu == 0",
               f"{MARK}.actions+=stacktrace:1 if value > 5 && cpu == 0",
               "ftrace.instance.a.event.user.begin.actions=enable_event:raw_syscalls:sys_enter:1",
               "ftrace.instance.a.event.user.end.actions=disable_event:raw_syscalls:sys_enter",
               'ftrace.instance.a.event.raw_syscalls.sys_enter.filter=id == "nop"')
    for program in "syscalls 3", "syscalls 4", "marks 20":
        target.ctl("run", program)
    found = target.events()
    assert [e["fields"]["value"] for e in named(found, "user/mark")] == [5, 6, 7, 8]
    assert len(named(found, "raw_syscalls/sys_enter")) == 3
    (stack,) = named(found, "ftrace/kernel_stack")
    assert "sys_ktrace_write" in str(stack["fields"]) and "trampoline" not in str(stack["fields"])


def test_histograms_on_four_cpus_equal_the_records(target):
    target.ctl("set", "ftrace.events=user:mark",
               f"{MARK}.actions=hist:keys=value:vals=value:size=32768",
               f"{MARK}.actions+=hist:keys=common_cpu,name:vals=value:sort=common_cpu.descending",
               f"{MARK}.actions+=hist:keys=value.log2:sort=value",
               f"{MARK}.actions+=hist:keys=value.buckets=5000:sort=value if cpu < 2",
               f"{MARK}.actions+=hist:keys=value:size=128")
    target.ctl("run", "marks 20000")
    trace = target.read()
    counted = collections.Counter(e["fields"]["value"] for e in events(trace))
    by_value, by_cpu, by_power, by_bucket, small = histograms(trace)

    assert {int(keys.split()[1]): row["hitcount"] for keys, row in by_value[1]} == counted
    assert by_value[2] == {"Hits": 80000, "Entries": 20000, "Dropped": 0}
    assert [(keys.split()[1], row["value"]) for keys, row in by_cpu[1]] == \
        [(f"{cpu},", sum(range(20000))) for cpu in (3, 2, 1, 0)]
    assert [row["hitcount"] for _, row in by_power[1][:4]] == [8, 4, 8, 16]
    assert [row["hitcount"] for _, row in by_bucket[1]] == [10000] * 4
    assert small[2]["Entries"] == 128 and small[2]["Hits"] + small[2]["Dropped"] == 80000


def test_irqsoff_keeps_the_worst_case_and_what_led_to_it(tmp_path, arch):
    boot(tmp_path / "t.ktrace", arch, "ktrace.bufsize=0 ftrace.instance.w.tracer=irqsoff "
         "ftrace.instance.w.buffer_size=8K ftrace.instance.w.groups=all", "faults 3",
         "syscalls 5000",
         smp=1, extra=["--deterministic"])
    snapshot = [e for e in events(tmp_path / "t.ktrace") if e["instance"] == "w/snapshot"]
    worst = snapshot[-1]
    assert worst["event"] == "ftrace/irqsoff" and len(snapshot) > 1
    assert worst["fields"]["latency"] == max(
        e["fields"]["latency"] for e in named(events(tmp_path / "t.ktrace"), "ftrace/irqsoff"))
    assert re.fullmatch(r"[a-z_]+(\+0x\w+)?", worst["fields"]["began"])


class TestRecipes:
    @staticmethod
    def boot(folder, arch, config, append=""):
        trace = folder / "t.ktrace"
        boot(trace, arch, append, extra=["--deterministic", "--bootconfig", config])
        return trace

    def recipe(self, folder, arch, name, append=""):
        return self.boot(folder, arch, ROOT / f"examples/recipes/{name}.bconf", append)

    @staticmethod
    def stage_microseconds(trace):
        found = events(trace)
        starts, ends = named(found, "initcall/initcall_start"), named(found,
                                                                      "initcall/initcall_finish")
        return {start["fields"]["func"]: end["ts"] // 1000 - start["ts"] // 1000
                for start, end in zip(starts, ends)}

    def test_time_per_stage(self, tmp_path, arch):
        trace = self.recipe(tmp_path, arch, "stage-times", "trace_event=initcall")
        rows = rows_of(trace, "synthetic/stage")
        assert {keys.split()[-1]: row["us"] for keys, row in rows} == self.stage_microseconds(trace)
        assert [row["us"] for _, row in rows] == sorted((row["us"] for _, row in rows),
                                                        reverse=True)

    def test_one_stage_alone(self, tmp_path, arch):
        found = events(self.recipe(tmp_path, arch, "one-stage"))
        assert [(e["event"], e["fields"]["func"]) for e in (found[0], found[-1])] == \
            [("ftrace/funcgraph_entry", "user_init"), ("ftrace/funcgraph_exit", "user_init")]
        assert any(e["fields"]["func"] == "elf_load" for e in found)

    def test_wakeup_latency(self, tmp_path, arch):
        trace = self.recipe(tmp_path, arch, "wakeup-latency")
        assert sum(row["hitcount"] for _, row in rows_of(trace, "synthetic/wakeup")) >= 100
        found = events(trace)
        worst = max(named(found, "ftrace/wakeup"), key=lambda e: e["fields"]["latency"])
        assert worst["instance"] == "worst/snapshot"
        woken = [e for e in named(found, "sched/sched_waking")
                 if e["fields"]["pid"] == worst["tid"] and e["ts"] < worst["ts"]][-1]
        assert 0 <= worst["ts"] - woken["ts"] - worst["fields"]["latency"] < 2000

    def test_stop_on_a_condition(self, tmp_path, arch):
        found = events(self.recipe(tmp_path, arch, "stop-on-condition"))
        assert found[-1]["event"] == "ftrace/kernel_stack"
        assert found[-2]["fields"] == {"id": "channel_read", "ret": -24}

    @pytest.mark.skipif(not SAMPLES.exists(), reason="the outside samples are absent")
    def test_linuxs_initcall_latency_agrees_with_the_events(self, tmp_path, arch):
        trace = self.boot(tmp_path, arch, SAMPLES / "bootconfig/boottrace.bconf")
        rows = rows_of(trace, "synthetic/initcall_latency")
        assert {re.search(r"\] (\w+)", keys)[1]: row["lat"] for keys, row in rows} == \
            self.stage_microseconds(trace)
