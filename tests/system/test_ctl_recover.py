"""Getting the trace of a served guest that has died, or that does not know it is being read."""
import random
import signal
import time

import pytest

from harness import KERNELS, SANITIZED, events, named, tool
from served import Background, MarkLedger, Served, wait_until

MARKS = "ktrace.bufsize=1 ktrace.grpmask=0x40"


def serve(tmp_path, arch, append=MARKS, **options):
    return Served(tmp_path, arch, append, extra=["--memory", 32], **options)


def marks(trace):
    return [(mark["instance"], mark["fields"]["name"])
            for mark in named(events(trace), "user/mark")]


@pytest.mark.parametrize("how, message", [("panic", "panicked"), ("hang", "did not answer")])
def test_every_instance_is_recovered_from_a_dead_guest(tmp_path, arch, how, message):
    with serve(tmp_path, arch, tools=SANITIZED) as target:
        target.ctl("set", "ftrace.instance.other.events=user:mark",
                   "ftrace.instance.other.buffer_size=8K")
        assert message in target.ctl("run", f"crash {how}", "--timeout", 1, status=1).stderr
        assert "recover" in target.ctl("status", "--timeout", 0.3, status=1).stderr
        target.ctl("recover", "-o", "dead.ktrace")
        assert sorted(marks(tmp_path / "dead.ktrace")) == [("main", "last"), ("other", "last")]
        target.ctl("poweroff")
        target.server.end(None, status=1 if how == "panic" else 0)


def test_each_reset_offers_the_boot_before_it_alone(tmp_path, arch):
    with serve(tmp_path, arch) as target:
        assert "previous" in target.ctl("read", "--previous", "-o", "p.ktrace", status=1).stderr
        for name in ("one", "two"):
            target.ctl("run", f"note mark {name}")
            assert "rebooted" in target.ctl("run", "crash reset", status=1).stderr
            assert marks(target.read("--previous")) == [("main", name), ("main", "last")]
            assert marks(target.read()) == []


@pytest.mark.parametrize("how", ["panic", "reset"])
def test_a_stream_gets_what_a_dying_target_freed_and_never_sent(tmp_path, arch, how):
    """Another reader stands in for the read whose reply is lost."""
    with serve(tmp_path, arch, tools=SANITIZED) as target:
        target.ctl("run", "marks 300")
        pipe = target.spawn("ktrace-ctl", "pipe")
        wait_until(lambda: pipe.stdout.count("value=299") == 4, "the first marks")
        pipe.process.send_signal(signal.SIGSTOP)
        target.ctl("run", "marks 300")
        target.read("--consume")
        target.ctl("run", f"crash {how}", status=1)
        pipe.end(signal.SIGCONT, status=1)
    lines = [line for line in pipe.stdout.splitlines() if "name=n " in line or "LOST" in line]
    ledger = MarkLedger(300).add_text("\n".join(lines))
    assert (ledger.totals(), ledger.lost) == ([600] * 4, 0) and "name=last" in pipe.stdout


@pytest.mark.parametrize("how, mode", [
    ("panic", "oneshot"), ("panic", "streaming"), ("hang", "streaming"), ("reset", "oneshot"),
    ("reset", "streaming")])
def test_a_session_that_the_target_dies_in_still_writes_its_file(tmp_path, how, mode):
    with serve(tmp_path, "x86_64") as target:
        target.ctl("start", "--buffering-mode", mode, "--run", "note mark first", "--run",
                   f"crash {how}", "--timeout", 2 if how == "hang" else 20, "-o", "t.ktrace",
                   status=1)
    assert marks(tmp_path / "t.ktrace") == [("main", "first"), ("main", "last")]


def test_stops_under_load_each_decode_whole(tmp_path, arch):
    pause = random.Random(3).random
    with serve(tmp_path, arch, "ktrace.mode=circular trace_buf_size=12K") as target:
        target.ctl("set", "ftrace.events=user:mark")
        target.spawn("ktrace-ctl", "run", "marks 4000000000")
        wait_until(lambda: target.counts()["overwritten"] > 0, "the load")
        for stop in range(25):
            time.sleep(pause() / 100)
            target.ctl("recover", "-o", f"{stop}.ktrace")
    newest = [sum(MarkLedger(1 << 32).add_trace(tmp_path / f"{stop}.ktrace").totals())
              for stop in range(25)]
    assert newest == sorted(newest) and len(set(newest)) > 12


def test_any_qemu_gives_its_trace_through_qmp(tmp_path):
    qemu = Background(tmp_path, [
        "timeout", 60, "qemu-system-x86_64", "-M", "pc", "-m", 64, "-nodefaults",
        "-display", "none", "-serial", "stdio",
        "-qmp-pretty", f"unix:{tmp_path}/qmp,server=on,wait=off",
        "-kernel", KERNELS["x86_64"], "-append", f'{MARKS} -- "run=crash panic"'])
    try:
        wait_until(lambda: "halted" in qemu.stdout, "the panic")
        for flag in ("qmp", "target"):
            tool("ktrace-ctl", "recover", f"--{flag}", "qmp", "-o", f"{flag}.ktrace", cwd=tmp_path)
            assert marks(tmp_path / f"{flag}.ktrace") == [("main", "last")]
    finally:
        qemu.end(status=None)
