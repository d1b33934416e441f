"""Builds and measures writers of one event with two 64-bit fields, as programs on this host."""
import os
import re
import subprocess
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
BUILD = Path(os.environ.get("KTRACE_BUILD", ROOT / "build"))
DIST = BUILD / "dist"
PORT = ROOT / "tests/bench/port"
SHORT_RUN, LONG_RUN, TIMED_RUN = 100_000, 300_000, 5_000_000
TIMED_REPEATS = 9


def output(folder: Path, *command: object) -> str:
    result = subprocess.run([str(word) for word in command], cwd=folder, text=True, timeout=600,
                            stdin=subprocess.DEVNULL, capture_output=True, errors="replace")
    if result.returncode != 0:
        raise SystemExit(f"{command[0]} failed:\n{result.stdout}{result.stderr}")
    return result.stdout


def build(folder: Path, name: str, *arguments: object) -> Path:
    output(folder, "gcc", "-O2", "-pthread", "-fno-pie", "-no-pie", "-I.", f"-I{PORT}",
           PORT / "loop.c", *arguments, "-o", name)
    return folder / name


def build_ours(folder: Path) -> Path:
    return build(folder, "ktrace", f"-I{DIST}", '-DKTRACE_CONFIG="host_port.h"',
                 PORT / "ktrace_writer.c", DIST / "ktrace.c")


def loop_instructions(program: Path) -> float:
    """Two runs of different length, so that start-up cancels out."""
    def count(events: int) -> int:
        output(program.parent, "valgrind", "--tool=callgrind", "--callgrind-out-file=counts",
               program, events, 1)
        return int(re.findall(r"totals: (\d+)", (program.parent / "counts").read_text())[0])

    return (count(LONG_RUN) - count(SHORT_RUN)) / (LONG_RUN - SHORT_RUN)


def instructions(program: Path) -> float:
    """For each event, beyond those of the loop and an empty call."""
    empty = build(program.parent, "empty", PORT / "empty.c")
    return loop_instructions(program) - loop_instructions(empty)


def nanoseconds(programs: list[Path], threads: int, events: int = TIMED_RUN) -> list[float]:
    """Each program's best run, loop included. They take turns, so a busy host hits all alike."""
    runs = [[int(output(program.parent, program, events, threads)) for program in programs]
            for _ in range(TIMED_REPEATS)]
    return [min(times) / events for times in zip(*runs)]
