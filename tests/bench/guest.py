"""
Measures a cost inside the guest. Under --deterministic a nanosecond is an instruction, so a cost is
the time of a workload with something on, less that with it off, over the records that it added.
"""
import json
import os
from pathlib import Path
from typing import Any, NamedTuple

from common import BUILD, CTL, DUMP, report, ring_total, run

KERNEL_NAMES = {"x86_64": "kernel.elf", "arm64": "kernel.img"}
CALLS = 20000
SYSCALLS = f"syscalls {CALLS}"


class Loop(NamedTuple):
    instructions: int
    records: int


class Guest:
    def __init__(self, arch: str, folder: Path) -> None:
        self.arch = arch
        self.trace = folder / "bench.ktrace"

    def say(self, name: str, value: float) -> None:
        report({f"{self.arch}.{name}": value})

    def boot(self, append: str, *programs: str, options: tuple[object, ...] = ()) -> None:
        runs = [word for program in programs for word in ("--run", program)]
        run(CTL, "boot", "--arch", self.arch, "--append", append, *options, *runs, "-o", self.trace)

    def events(self, *options: str) -> list[Any]:
        lines = run(DUMP, "-f", "jsonl", *options, self.trace).splitlines()
        return [json.loads(line) for line in lines]

    def rings(self, field: str) -> int:
        return ring_total(self.trace, field)

    def variant(self, name: str, variable: str) -> Path:
        """Builds this architecture's kernel with one more variable of make."""
        build = BUILD / "bench" / name
        run("make", f"-j{os.cpu_count()}", f"BUILD={build}", variable,
            build / self.arch / KERNEL_NAMES[self.arch])
        return build

    def marks(self, append: str, *programs: str, smp: int = 1, build: Path = BUILD) -> list[int]:
        """Runs the programs, and gives the times at which their loops began and ended."""
        kernel = build / self.arch / KERNEL_NAMES[self.arch]
        self.boot(f"ktrace.bufsize=96 trace_event=user:begin,user:end {append}", *programs,
                  options=("--deterministic", "--smp", smp, "--kernel", kernel))
        assert self.rings("dropped") == 0
        return [event["ts"] for event in self.events("-e", "user:begin", "-e", "user:end")]

    def loop(self, append: str = "", workload: str = SYSCALLS, smp: int = 1,
             build: Path = BUILD) -> Loop:
        times = self.marks(append, workload, smp=smp, build=build)
        inside = run(DUMP, "-f", "jsonl", "--from", f"{times[0]}ns", "--to", f"{times[-1]}ns",
                     self.trace)
        return Loop(times[-1] - times[0], inside.count("\n") - len(times))

    def record_cost(self, name: str, append: str, workload: str = SYSCALLS, smp: int = 1,
                    baseline: Path = BUILD) -> None:
        off = self.loop("", workload, smp, baseline)
        on = self.loop(append, workload, smp)
        self.say(f"{name}.instructions", (on.instructions - off.instructions) / on.records)
        self.say(f"{name}.bytes", self.rings("used_bytes") / self.rings("kept"))

    def hit_cost(self, name: str, append: str, hits: int = CALLS) -> None:
        self.say(f"{name}.instructions",
                 (self.loop(append).instructions - self.loop().instructions) / hits)
