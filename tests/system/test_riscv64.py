"""The kernel of examples/riscv64, built from the folder that `make dist` writes and no more."""
import re
import shutil
from collections import Counter

import pytest

from harness import BUILD, ROOT, events, info, named, run, tool

EXAMPLE = ROOT / "examples/riscv64"


@pytest.fixture(scope="module")
def kernel(tmp_path_factory):
    folder = tmp_path_factory.mktemp("riscv64")
    shutil.copytree(EXAMPLE, folder, dirs_exist_ok=True,
                    ignore=shutil.ignore_patterns("*.elf", "*.o"))
    shutil.copytree(BUILD / "dist", folder / "dist", ignore=shutil.ignore_patterns("*.gz"))
    assert "warning" not in run("make", "KTRACE=dist", cwd=folder).stderr
    return folder / "kernel.elf"


def boot(kernel, folder, append):
    run("qemu-system-riscv64", "-M", "virt", "-smp", "2", "-display", "none", "-nic", "none",
        "-kernel", kernel, "-append", append, "-serial", f"file:{folder}/log", timeout=60)
    return folder / "log"


def test_the_tracing_code_is_under_100_lines():
    whole = [EXAMPLE / name for name in ("tracing.c", "tracing.h", "ktrace_config.h")]
    lines = [line for path in EXAMPLE.glob("*.[chS]") for line in path.read_text().splitlines()
             if (line if path in whole else re.search("ktrace_|KTRACE|tracing_|traced", line))]
    assert len(lines) < 100


def test_the_command_line_gives_the_schedule_a_graph_and_a_probe(kernel, tmp_path):
    append = ("ktrace.bufsize=2 trace_event=sched ftrace=function_graph "
              "ftrace_graph_filter=count_primes kprobe_event=r:counted,count_primes,n=$retval:u8"
              ";p:entered,count_primes,cpu=%tp")
    log = boot(kernel, tmp_path, append)
    found = events(log)
    assert "warning" not in log.read_text() and info(log)["cmdline"] == append
    assert {(e["cpu"], e["fields"]["next_comm"]) for e in named(found, "sched/sched_switch")} >= \
        {(0, "one"), (1, "two"), (1, "three")}
    for kind in "entry", "exit":
        calls = Counter(e["fields"]["func"] for e in named(found, f"ftrace/funcgraph_{kind}"))
        assert (calls["count_primes"], calls["is_prime"]) == (6, 3 * (8 + 98))
    assert Counter(e["fields"]["n"] for e in named(found, "kprobes/counted")) == {4: 3, 25: 3}
    assert Counter(e["fields"]["cpu"] for e in named(found, "kprobes/entered")) == {0: 2, 1: 4}


def test_one_call_in_the_timers_interrupt_gives_samples(kernel, tmp_path):
    samples = named(events(boot(kernel, tmp_path, "ktrace.profile_hz=1000")), "profile/sample")
    stacks = [each["fields"]["stack"] for each in samples]
    assert ["idle"] in stacks
    assert not any(name.startswith("0x") for stack in stacks for name in stack)


def test_the_boot_after_a_panic_prints_the_trace_that_was_left(kernel, tmp_path):
    log = boot(kernel, tmp_path, "crash trace_event=work ftrace=function_graph")
    assert "the trace of boot 1 is kept" in log.read_text()
    assert len(named(events(log), "work/primes_counted")) == 6
    tail = tool("ktrace-dump", log).stdout.split("asked for a crash")[-1]
    assert re.search("panic.*supervisor.*thread_main", tail, re.S)
