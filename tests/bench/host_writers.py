"""Builds and measures writers of one event with two 64-bit fields, as programs on this host."""
import re
from pathlib import Path

from common import BUILD, ROOT, run_in

DIST = BUILD / "dist"
PORT = ROOT / "tests/bench/port"
SHORT_RUN, LONG_RUN, TIMED_RUN = 100_000, 300_000, 5_000_000
TIMED_REPEATS = 9


def build(folder: Path, name: str, *arguments: object) -> Path:
    run_in(folder, "gcc", "-O2", "-pthread", "-fno-pie", "-no-pie", "-I.", f"-I{PORT}",
           PORT / "loop.c", *arguments, "-o", name)
    return folder / name


def build_ours(folder: Path, *flags: str) -> Path:
    return build(folder, "ktrace", *flags, f"-I{DIST}", '-DKTRACE_CONFIG="host_port.h"',
                 PORT / "ktrace_writer.c", DIST / "ktrace.c")


def loop_instructions(program: Path) -> float:
    """Two runs of different length, so that start-up cancels out."""
    def count(events: int) -> int:
        run_in(program.parent, "valgrind", "--tool=callgrind", "--callgrind-out-file=counts",
               program, events, 1)
        return int(re.findall(r"totals: (\d+)", (program.parent / "counts").read_text())[0])

    return (count(LONG_RUN) - count(SHORT_RUN)) / (LONG_RUN - SHORT_RUN)


def instructions(program: Path) -> float:
    """For each event, beyond those of the loop and an empty call."""
    empty = build(program.parent, "empty", PORT / "empty.c")
    return loop_instructions(program) - loop_instructions(empty)


def nanoseconds(programs: list[Path], threads: int, events: int = TIMED_RUN) -> list[float]:
    """Each program's best run, loop included. They take turns, so a busy host hits all alike."""
    runs = [[int(run_in(program.parent, program, events, threads)) for program in programs]
            for _ in range(TIMED_REPEATS)]
    return [min(times) / events for times in zip(*runs)]
