"""The sampling profile, and the workloads that the report has to explain."""
from collections import Counter

from harness import BUILD, boot, events, named
from readers import as_json, dump, export, needs_perfetto, perfetto
from served import Served, wait_until

EXACT = ["--deterministic"]


def stacks(trace, *arguments):
    return [each["fields"]["stack"] for each in named(events(trace, *arguments), "profile/sample")]


def test_hotspots_shows_its_shares(arch, tmp_path):
    trace, elf = tmp_path / "hot.ktrace", ["--elf", BUILD / arch / "hotspots.elf"]
    boot(trace, arch, "ktrace.profile_hz=10000", "hotspots 100", smp=2, extra=EXACT)
    lines = [line.rsplit(" ", 1) for line in dump("-f", "folded", *elf, trace).stdout.splitlines()]
    counts = {stack: int(count) for stack, count in lines if stack.startswith("hotspots;")}
    assert 995 <= sum(counts.values()) <= 1010
    report = {row["name"]: row["self"] for row in as_json("report", trace, *elf)["samples"]}
    for name, share in ("hot_a", 600), ("hot_b", 300), ("hot_c", 100):
        assert abs(report[name] - share) <= 30
        assert report[name] == counts[f"hotspots;program_start;program_main;{name}"]


def test_a_stack_passes_hooked_returns_and_goes_on_in_the_program(arch, tmp_path):
    trace = tmp_path / "graph.ktrace"
    boot(trace, arch, "ktrace.profile_hz=100000 ftrace=function_graph", "faults 300", smp=1,
         extra=EXACT)
    found = stacks(trace, "--thread", "faults", "--elf", BUILD / arch / "faults.elf")
    usual = Counter(map(tuple, found)).most_common(1)[0][0]
    assert usual[:3] == ("handle_mm_fault", "do_page_fault", "entry_page_fault")
    assert usual[-3:] == ("trap_common", "program_main", "program_start")


@needs_perfetto
def test_perfetto_has_each_sample(arch, tmp_path):
    trace, elf = tmp_path / "hot.ktrace", ["--elf", BUILD / arch / "hotspots.elf"]
    boot(trace, arch, "ktrace.profile_hz=5000 ktrace.grpmask=0xFFF", "hotspots 20", smp=1,
         extra=EXACT)
    found = perfetto(export(trace, "pftrace", *elf), leaves="""
        SELECT f.name, COUNT(*) FROM perf_sample JOIN stack_profile_callsite c ON callsite_id = c.id
        JOIN stack_profile_frame f ON frame_id = f.id WHERE f.name GLOB 'hot_?' GROUP BY 1""")
    leaves = Counter(stack[0] for stack in stacks(trace, *elf) if stack[0].startswith("hot_"))
    assert {name: int(count) for name, count in found["leaves"]} == leaves and len(leaves) == 3


def test_each_instance_has_its_own_rate(arch, tmp_path):
    trace = tmp_path / "two.ktrace"
    boot(trace, arch, "ktrace.profile_hz=1000", "sleep 5",
         "trace set ftrace.instance.fast.profile_hz=4000", "sleep 50",
         "trace set ftrace.instance.fast.profile_hz=0 ftrace.profile_hz=0", "sleep 50",
         smp=2, extra=EXACT)
    found = named(events(trace), "profile/sample")
    start = min(each["ts"] for each in found if each["instance"] == "fast")
    counts = Counter((each["instance"], each["cpu"]) for each in found if each["ts"] >= start)
    for cpu in 0, 1:
        assert 50 <= counts["main", cpu] <= 52 and 200 <= counts["fast", cpu] <= 206


def test_sampling_starts_on_idle_cpus_of_a_running_target(arch, tmp_path):
    with Served(tmp_path, arch, smp=2) as target:
        target.ctl("set", "ftrace.profile_hz=1000", "ftrace.tracing_on=1")
        target.ctl("run", "sleep 200")
        assert {each["cpu"] for each in named(target.events(), "profile/sample")} == {0, 1}


def test_a_deadlock_is_named_and_contention_is_not(arch, tmp_path):
    trace = tmp_path / "stuck.ktrace"
    boot(trace, arch, "ktrace.grpmask=0xFFF", "contend 3", extra=EXACT)
    report = as_json("report", trace)
    assert report["deadlocks"] == [] and report["lock_waits"][0]["name"] == "shared"

    with Served(tmp_path, arch, "ktrace.grpmask=0x8") as target:
        target.spawn("ktrace-ctl", "run", "crash deadlock")
        (cycle,) = wait_until(lambda: as_json("report", target.read())["deadlocks"], "a deadlock")
    assert {(each["comm"], each["tid"]) for each in cycle} == {
        (one["comm"], other["held_by"]) for one, other in (cycle, cycle[::-1])}
    assert sorted(each["comm"] for each in cycle) == ["rival_a", "rival_b"]
    assert sorted(each["waits_for"] for each in cycle) == ["left", "right"]
