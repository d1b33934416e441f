"""The kernel traces itself from its first instruction, and its syscalls keep their promises."""
import collections
import contextlib
import itertools
import subprocess
import sys

import pytest

from harness import BUILD, KERNELS, ROOT, boot, events, info, named, run, tool


STAGES = ["options_init", "symbols_init", "memory_init", "clock_init", "ftrace_init", "trace_init",
          "irq_init", "sched_init", "smp_init", "user_init"]
DESIGNED_EVENTS = {
    "meta": "initcall/initcall_start initcall/initcall_finish task/task_newtask task/task_rename "
            "printk/console",
    "memory": "kmem/mm_page_alloc kmem/mm_page_free kmem/kmalloc kmem/kfree",
    "sched": "sched/sched_switch sched/sched_waking sched/sched_wakeup sched/sched_process_exec "
             "sched/sched_process_exit",
    "contention": "lock/contention_begin lock/contention_end lock/lock_acquired lock/lock_release",
    "ipc": "ipc/channel_write ipc/channel_read",
    "irq": "irq/irq_handler_entry irq/irq_handler_exit ipi/ipi_raise",
    "probe": "user/begin user/end user/mark user/counter",
    "arch": "arch/cpu_online tlb/tlb_flush",
    "syscall": "raw_syscalls/sys_enter raw_syscalls/sys_exit",
    "vm": "exceptions/page_fault_user vm/map vm/unmap",
    "power": "power/cpu_idle",
}
WORKLOADS = ["pingpong 300", "marks 50", "faults 40", "spawn 20", "sleep 5", "syscalls 100",
             "selftest memory", "note counter depth 3"]


def console_of(arch, append, machine=None, smp=2):
    """Boots with nothing but a console, and returns what that printed up to the end or a halt."""
    system = ["qemu-system-x86_64", "-M", machine or "microvm"] if arch == "x86_64" else \
        ["qemu-system-aarch64", "-M", "virt", "-cpu", "cortex-a53"]
    command = ["timeout", "100", *system, "-smp", str(smp), "-nodefaults", "-nic", "none",
               "-display", "none", "-serial", "stdio", "-kernel", KERNELS[arch], "-append", append]
    with subprocess.Popen(command, stdin=subprocess.DEVNULL, stdout=subprocess.PIPE) as qemu:
        log = b"".join(itertools.takewhile(lambda line: line != b"halted\r\n", qemu.stdout))
        qemu.terminate()
    assert qemu.returncode != 124, "timed out"
    return log


@pytest.mark.parametrize("smp", [1, 4])
def test_a_boot_is_traced_whole_and_in_causal_order(tmp_path, arch, smp):
    trace = tmp_path / "boot.ktrace"
    # On the host's clock, a short sleep may be over before the only CPU gets to idle.
    boot(trace, arch, "ktrace.bufsize=32 ktrace.grpmask=0xFFF", *WORKLOADS, smp=smp,
         extra=["--deterministic"] if smp == 1 else [])
    found = events(trace)

    assert found[0]["event"] == "arch/cpu_online" and found[0]["ts"] > 0
    for edge in "start", "finish":
        assert [e["fields"]["func"] for e in named(found, f"initcall/initcall_{edge}")] == STAGES
    assert [e["cpu"] for e in named(found, "arch/cpu_online")] == list(range(smp))
    assert [e["ts"] for e in found] == sorted(e["ts"] for e in found)

    written = {e["fields"]["flow"]: e["ts"] for e in named(found, "ipc/channel_write")}
    reads = named(found, "ipc/channel_read")
    assert len(reads) == 600 and all(written[e["fields"]["flow"]] <= e["ts"] for e in reads)

    running = {}
    for event in found:
        assert running.setdefault(event["cpu"], event["tid"]) == event["tid"], event
        if event["event"] == "sched/sched_switch":
            assert event["fields"]["prev_pid"] == event["tid"]
            running[event["cpu"]] = event["fields"]["next_pid"]

    seen = {(e["group"], e["event"]) for e in found}
    designed = {(group, name) for group, names in DESIGNED_EVENTS.items() for name in names.split()}
    needs_rivals = {"lock/contention_begin", "lock/contention_end", "ipi/ipi_raise"}
    assert {name for _, name in designed - seen} <= needs_rivals


def test_context_switches_show_inside_an_init_stage(tmp_path, arch):
    boot(tmp_path / "t.ktrace", arch, "ktrace.grpmask=5", extra=["--deterministic"])
    found = events(tmp_path / "t.ktrace")
    start, finish = [i for i, e in enumerate(found) if e["fields"].get("func") == "smp_init"]
    assert named(found[start:finish], "sched/sched_switch")
    assert found[finish]["ts"] - found[start]["ts"] < 100_000  # instructions


@pytest.mark.parametrize("smp", [1, 4])
def test_the_syscalls_from_user_mode(tmp_path, arch, smp):
    checks = ["reads", "rewind", "errors", "groups", "live"]
    result = boot(tmp_path / "t.ktrace", arch, "ktrace.bufsize=2 ktrace.grpmask=0xFFF",
                  *[f"selftest {check}" for check in checks], smp=smp, extra=["-v"])
    assert all(f"{check} passed" in result.stderr for check in checks)


def test_a_boot_mask_gives_its_groups_alone_with_the_right_threads(tmp_path, arch):
    boot(tmp_path / "t.ktrace", arch, "ktrace.grpmask=0x48", "contend 200", "marks 3")
    found = events(tmp_path / "t.ktrace")
    assert {e["group"] for e in found} <= {"probe", "contention"}
    assert {(e["cpu"], e["comm"]) for e in named(found, "user/mark")} == \
        {(cpu, f"marks/{cpu}") for cpu in range(4)}


def test_tracing_can_start_later_and_a_rewind_leaves_no_boot_event(tmp_path, arch):
    trace = tmp_path / "t.ktrace"
    boot(trace, arch, "", "note mark early", "trace start 0x40", "note mark late")
    assert [e["fields"]["name"] for e in events(trace)] == ["late"]
    boot(trace, arch, "ktrace.grpmask=0x41", "note mark early", "trace rewind", "note mark late")
    found = events(trace)
    assert not named(found, "initcall/initcall_start")
    assert [e["fields"]["name"] for e in named(found, "user/mark")] == ["late"]


@pytest.mark.parametrize("smp", [1, 4])
def test_a_full_ring_keeps_the_oldest_and_counts_the_rest(tmp_path, arch, smp):
    trace = tmp_path / "t.ktrace"
    result = boot(trace, arch, "ktrace.bufsize=1 trace_event=user:mark", "marks 200000", smp=smp)
    found = events(trace)
    for ring in info(trace)["rings"]:
        mine = [e for e in found if e["cpu"] == ring["cpu"]]
        assert ring["kept"] + ring["dropped"] == ring["written"] == 200000
        assert [e["fields"]["value"] for e in mine[:-1]] == list(range(ring["kept"]))
        assert mine[-1]["fields"] == {"count": ring["dropped"], "cause": "full"}
    assert "lost" in result.stderr


@pytest.mark.parametrize("smp", [3, 7, 8])
def test_nearly_all_of_bufsize_is_usable(tmp_path, arch, smp):
    boot(tmp_path / "t.ktrace", arch, "ktrace.bufsize=1 ktrace.grpmask=0x40", "marks 24000",
         smp=smp)
    rings = info(tmp_path / "t.ktrace")["rings"]
    assert len(rings) == smp
    assert 0.95 * 2**20 <= sum(ring["used_bytes"] for ring in rings)
    assert sum(ring["bytes"] for ring in rings) <= 2**20


def test_a_size_past_memory_is_cut_and_0_disables(tmp_path, arch):
    trace = tmp_path / "t.ktrace"
    result = boot(trace, arch, "ktrace.bufsize=4096 ktrace.grpmask=1", extra=["--memory", 128])
    found = info(trace)
    assert "ktrace.bufsize" in result.stderr and "ktrace.bufsize" in found["warnings"][0]
    assert 50 * 2**20 < sum(ring["bytes"] for ring in found["rings"]) <= 64 * 2**20

    result = boot(trace, arch, "ktrace.bufsize=0 ktrace.grpmask=1", "trace start", status=1)
    assert "status -2" in result.stderr and info(trace)["rings"] == []


def test_a_faulting_program_dies_and_the_kernel_lives(tmp_path, arch):
    result = boot(tmp_path / "t.ktrace", arch, "ktrace.bufsize=1 ktrace.grpmask=0x40", "segfault",
                  "faults 100000", "note mark alive", extra=["--memory", 64], status=1)
    assert "page fault" in result.stderr and "out of memory" in result.stderr
    assert events(tmp_path / "t.ktrace")[-1]["fields"]["name"] == "alive"


def test_busy_threads_share_a_cpu(tmp_path, arch):
    boot(tmp_path / "t.ktrace", arch, "ktrace.grpmask=4", "selftest live", smp=1)
    assert any(e["fields"]["prev_state"] == 256 and e["comm"].startswith("writer/")
               for e in named(events(tmp_path / "t.ktrace"), "sched/sched_switch"))


def test_bad_syscalls_leave_the_kernel_well(tmp_path, arch):
    fuzzers = [f"fuzz {seed} 10000{right}" for seed in (1, 2) for right in ("", " trusted")]
    result = boot(tmp_path / "t.ktrace", arch, "ktrace.bufsize=4 ktrace.grpmask=0xFFF", *fuzzers,
                  "selftest memory", extra=["-v"])
    assert result.stderr.count("10000 calls") == len(fuzzers)


@contextlib.contextmanager
def busy_host():
    hogs = [subprocess.Popen([sys.executable, "-c", "while True: pass"]) for _ in range(3)]
    try:
        yield
    finally:
        for hog in hogs:
            hog.kill()
            hog.wait()


@pytest.mark.parametrize("smp", [1, 4])
def test_deterministic_boots_are_identical_however_busy_the_host(tmp_path, arch, smp):
    def once(name):
        boot(tmp_path / name, arch, "ktrace.grpmask=0xFFF", *WORKLOADS[:6], "contend 50",
             "marks 30000", smp=smp, extra=["--deterministic"])
        return (tmp_path / name).read_bytes()

    quiet = once("a.ktrace")
    with busy_host():
        identical = once("b.ktrace") == quiet
    assert identical


def test_a_console_is_enough(tmp_path, arch):
    machines = ["microvm", "pc", "q35"] if arch == "x86_64" else ["virt"]
    for machine, smp in zip(machines, itertools.cycle([2, 4])):
        log = tmp_path / f"{machine}.log"
        log.write_bytes(console_of(
            arch, 'ktrace.grpmask=0xC1 ktrace.dump -- "run=marks 5" poweroff', machine, smp))
        counts = collections.Counter(e["event"] for e in events(log))
        assert counts["user/mark"] == 5 * smp and counts["initcall/initcall_finish"] == len(STAGES)


def test_the_dump_of_a_panic_in_the_first_stage_names_everything(tmp_path, arch):
    log = tmp_path / "console.log"
    log.write_bytes(console_of(arch, "ftrace_dump_on_oops debug.panic=options_init"))
    text = tool("ktrace-dump", log).stdout
    assert "initcall_start: func=options_init" in text and "asked for one in options_init" in text
    assert "run_stages" in text and "kernel_main" in text and "0xffff" not in text


def test_built_in_defaults_come_first(tmp_path, arch):
    kernel = tmp_path / arch / KERNELS[arch].name
    run("cp", "-a", BUILD / arch, tmp_path)
    run("make", "-j2", f"BUILD={tmp_path}", 'CMDLINE=ktrace.grpmask="0x1" ktrace.bufsize=2', kernel,
        cwd=ROOT)
    boot(tmp_path / "t.ktrace", arch, "ktrace.bufsize=4", extra=["--kernel", kernel])
    assert {e["group"] for e in events(tmp_path / "t.ktrace")} == {"meta"}
    assert sum(ring["bytes"] for ring in info(tmp_path / "t.ktrace")["rings"]) == 4 * 2**20
