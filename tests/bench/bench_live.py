"""How fast a served guest's events reach a file with no loss, and in how much host memory."""
import os
import re
import subprocess
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

from common import BUILD, CTL, report

CPUS = 4
SHORT_RUN = 60_000  # marks on each CPU
RING = "2M"  # on each CPU


class Run(NamedTuple):
    events_per_second: float
    lost: int
    peak_kib: int


@contextmanager
def served(folder: Path, arch: str) -> Iterator[None]:
    os.environ["KTRACE_TARGET"] = str(folder / "k.sock")
    with subprocess.Popen([CTL, "boot", "--arch", arch, "--smp", str(CPUS),
                           "--append", f"trace_buf_size={RING}",
                           "--serve", folder / "k.sock"]) as server:
        try:
            while server.poll() is None and not (folder / "k.sock").exists():
                time.sleep(0.01)
            yield
        finally:
            server.terminate()


def measure(command: list[str | Path], ready: str, programs: list[str], marks: int) -> Run:
    """Times from the first program's start until the collector has every event."""
    with subprocess.Popen(command, stdin=subprocess.DEVNULL, stderr=subprocess.PIPE,
                          text=True) as collector:
        assert collector.stderr is not None
        while ready not in (line := collector.stderr.readline()):
            assert line, "the collector ended early"
        began = time.monotonic()
        for program in programs:
            subprocess.run([CTL, "run", program], check=True)
        peak = re.findall(r"VmHWM:\s*(\d+)", Path(f"/proc/{collector.pid}/status").read_text())
        collector.terminate()
        messages = collector.stderr.read()
        seconds = time.monotonic() - began
    assert collector.returncode == 0, messages
    lost = re.search(r"(\d+) (lost|events were lost)", messages)
    return Run(marks * CPUS / seconds, int(lost[1]) if lost else 0, int(peak[0]))


def find_rate(name: str, command: list[str | Path], ready: str) -> None:
    """The guest writes as fast as it can, or else with pauses until nothing is lost."""
    def run(marks: int, pause_ms: int) -> Run:
        burst = SHORT_RUN
        paced = [f"marks {burst}", f"sleep {pause_ms}"] * (marks // burst)
        return measure(command, ready, paced if pause_ms else [f"marks {marks}"], marks)

    pause_ms = 0
    while (long := run(10 * SHORT_RUN, pause_ms)).lost > 0:
        pause_ms = 2 * pause_ms or 10
    report({f"{name}.lossless_events_per_s": round(long.events_per_second),
            f"{name}.pause_ms": pause_ms,
            f"{name}.peak_kib": run(SHORT_RUN, pause_ms).peak_kib,
            f"{name}.peak_kib_10x": long.peak_kib})


def main() -> None:
    for arch in ("x86_64", "arm64"):
        with tempfile.TemporaryDirectory() as name, served(folder := Path(name), arch):
            find_rate(f"{arch}.stream",
                      [CTL, "start", "--categories", "kernel:probe",
                       "--buffering-mode", "streaming", "-o", folder / "stream.ktrace"], "tracing")
            for kind, log in (("text", "marks.log"), ("native", "marks.ktrace")):
                (folder / "marks.conf").write_text(
                    f"instance marks {RING}\nenable user/mark\nsaveto {folder / log}\nminfree 0\n")
                find_rate(f"{arch}.fdrd_{kind}", [BUILD / "bin/fdrd", "-c", folder], "recording")


if __name__ == "__main__":
    main()
