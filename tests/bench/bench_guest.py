"""
What tracing costs inside the guest. Under --deterministic a nanosecond is an instruction, so a cost
is the time of `syscalls 20000` with something on, less that with it off, over the records made.
"""
import json
import os
import statistics
import tempfile
import time
from pathlib import Path
from typing import Any, NamedTuple

from common import BUILD, CTL, DUMP, report, ring_total, run

KERNEL_NAMES = {"x86_64": "kernel.elf", "arm64": "kernel.img"}
CALLS = 20000
WORKLOAD = f"syscalls {CALLS}"
FUNCTIONS_PER_CALL = 2  # syscall_dispatch and sys_nop
TRACE_POINTS_PER_CALL = 2
EXIT = "ftrace.event.raw_syscalls.sys_exit"


class Loop(NamedTuple):
    instructions: int
    events: int


class Guest:
    def __init__(self, arch: str, folder: Path) -> None:
        self.arch = arch
        self.trace = folder / "bench.ktrace"

    def say(self, name: str, value: float) -> None:
        report({f"{self.arch}.{name}": value})

    def boot(self, append: str, *programs: str, options: tuple[object, ...] = ()) -> None:
        runs = [word for program in programs for word in ("--run", program)]
        run(CTL, "boot", "--arch", self.arch, "--append", append, *options, *runs, "-o", self.trace)

    def events(self) -> list[Any]:
        return [json.loads(line) for line in run(DUMP, "-f", "jsonl", self.trace).splitlines()]

    def rings(self, field: str) -> int:
        return ring_total(self.trace, field)

    def loops(self, append: str, *programs: str, smp: int = 1, build: Path = BUILD) -> list[Loop]:
        kernel = build / self.arch / KERNEL_NAMES[self.arch]
        self.boot(f"ktrace.grpmask=0x40 {append}", *programs,
                  options=("--deterministic", "--smp", smp, "--kernel", kernel))
        assert self.rings("dropped") == 0
        events = self.events()
        marks = [index for index, event in enumerate(events) if event["group"] == "probe"]
        return [Loop(events[end]["ts"] - events[begin]["ts"], end - begin - 1)
                for begin, end in zip(marks[::2], marks[1::2])]

    def loop(self, append: str = "", smp: int = 1, build: Path = BUILD) -> Loop:
        return self.loops(append, WORKLOAD, smp=smp, build=build)[0]

    def record_cost(self, name: str, append: str, together: int = 1, smp: int = 1) -> None:
        off, on = self.loop(smp=smp), self.loop(append, smp=smp)
        self.say(f"{name}.instructions",
                 (on.instructions - off.instructions) / on.events * together)
        self.say(f"{name}.bytes", self.rings("used_bytes") / self.rings("kept") * together)

    def hit_cost(self, name: str, append: str) -> None:
        self.say(f"{name}.instructions",
                 (self.loop(append).instructions - self.loop().instructions) / CALLS)

    def cost_over_build(self, name: str, per_call: int, variable: str) -> None:
        """The cost of each of `per_call` things that `variable` takes out of the build."""
        build = BUILD / "bench" / name
        run("make", f"-j{os.cpu_count()}", f"BUILD={build}", variable,
            build / self.arch / KERNEL_NAMES[self.arch])
        extra = self.loop().instructions - self.loop(build=build).instructions
        self.say(f"{name}.instructions", extra / CALLS / per_call)

    def cost_after_uninstall(self) -> None:
        loops = self.loops("", *[WORKLOAD] * 3,
                           "trace set ftrace.instance.ktracer.tracer=function", "syscalls 10",
                           "trace set ftrace.instance.ktracer.tracer=nop", *[WORKLOAD] * 3)
        self.say("after_uninstall.extra_instructions",
                 min(loop.instructions for loop in loops[4:]) -
                 min(loop.instructions for loop in loops[:3]))

    def launch_time(self, name: str, *programs: str) -> None:
        seconds = []
        for _ in range(5):
            began = time.monotonic()
            self.boot("ktrace.grpmask=0xFFF", *programs)
            seconds.append(time.monotonic() - began)
        self.say(f"{name}.seconds", statistics.median(seconds))


def measure(guest: Guest) -> None:
    guest.record_cost("event", "ktrace.grpmask=0x140")
    guest.record_cost("event_of_two_fields", "trace_event=sys_exit")
    guest.record_cost("event_of_two_fields_on_8_cpus", "trace_event=sys_exit", smp=8)
    guest.cost_over_build("trace_point_off", TRACE_POINTS_PER_CALL,
                          "KERNEL_CFLAGS=-DKTRACE_COMPILED_GROUPS=0xeff")
    guest.boot("ktrace.grpmask=0xFFF", options=("--deterministic",))
    guest.say("first_event.instructions", guest.events()[0]["ts"])

    guest.hit_cost("rejecting_filter", f"trace_event=sys_exit {EXIT}.filter=id==9999")
    guest.hit_cost("histogram_hit", f"{EXIT}.actions=hist:keys=id:vals=ret")
    guest.hit_cost("probe_of_two_arguments", "kprobe_event=p:p,sys_nop,$arg1,$arg2 trace_event=p")
    guest.record_cost("function", "ftrace=function")
    guest.record_cost("graph_pair", "ftrace=function_graph", together=2)
    guest.cost_over_build("uninstalled_site", FUNCTIONS_PER_CALL, f"TRACED_CFLAGS_{guest.arch}=")
    guest.cost_after_uninstall()

    guest.launch_time("launch_to_boot_trace")
    guest.launch_time("launch_to_full_ring", "marks 135000")
    assert guest.rings("dropped") > 0
    guest.say("full_ring.usable_percent", 100 * guest.rings("used_bytes") / 2**25)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        for each in KERNEL_NAMES:
            measure(Guest(each, Path(scratch)))
