"""What tracing costs in the guest besides its records: rules, sites, setting up, and the launch."""
import json
import statistics
import tempfile
import time
from pathlib import Path

from common import DUMP, run
from guest import CALLS, KERNEL_NAMES, SYSCALLS, Guest

FUNCTIONS_PER_CALL = 2  # syscall_dispatch and sys_nop
TRACE_POINTS_PER_CALL = 2
EXIT = "ftrace.event.raw_syscalls.sys_exit"


def cost_over_build(guest: Guest, name: str, per_call: int, variable: str) -> None:
    """The cost of each of `per_call` things that `variable` takes out of the build."""
    extra = guest.loop().instructions - guest.loop(build=guest.variant(name, variable)).instructions
    guest.say(f"{name}.instructions", extra / CALLS / per_call)


def cost_after_uninstall(guest: Guest) -> None:
    times = guest.marks("", *[SYSCALLS] * 3,
                        "trace set ftrace.instance.ktracer.tracer=function", "syscalls 10",
                        "trace set ftrace.instance.ktracer.tracer=nop", *[SYSCALLS] * 3)
    loops = [end - begin for begin, end in zip(times[::2], times[1::2])]
    guest.say("after_uninstall.extra_instructions", min(loops[4:]) - min(loops[:3]))


def cost_of_sampling(guest: Guest) -> None:
    """With the timer's interrupt, on a CPU that runs 10^9 instructions a second."""
    workload = "syscalls 500000"
    off, on = guest.loop("", workload), guest.loop("ktrace.profile_hz=1000", workload)
    extra = on.instructions - off.instructions
    guest.say("sample.instructions", extra / on.records)
    guest.say("sampling_at_1_khz.percent", 100 * extra / off.instructions)


def setting_up(guest: Guest, name: str, append: str) -> None:
    guest.boot(f"ktrace.grpmask=0xFFF {append}", options=("--deterministic", "--memory", 1024))
    stages = json.loads(run(DUMP, "report", "--json", guest.trace))["stages"]
    guest.say(f"{name}.instructions",
              next(stage["total_ns"] for stage in stages if stage["name"] == "trace_init"))


def launch_time(guest: Guest, name: str, *programs: str) -> None:
    seconds = []
    for _ in range(5):
        began = time.monotonic()
        guest.boot("ktrace.grpmask=0xFFF", *programs)
        seconds.append(time.monotonic() - began)
    guest.say(f"{name}.seconds", statistics.median(seconds))


def measure(guest: Guest) -> None:
    guest.record_cost("two_fields_on_8_cpus", "trace_event=sys_exit", smp=8)
    cost_over_build(guest, "trace_point_off", TRACE_POINTS_PER_CALL,
                    "KERNEL_CFLAGS=-DKTRACE_COMPILED_GROUPS=0xeff")
    setting_up(guest, "trace_init_for_200_mib", "ktrace.bufsize=200")
    setting_up(guest, "trace_init", "")
    guest.say("first_event.instructions", guest.events()[0]["ts"])

    guest.hit_cost("rejecting_filter", f"trace_event=sys_exit {EXIT}.filter=id==9999")
    guest.hit_cost("histogram_hit", f"{EXIT}.actions=hist:keys=id:vals=ret")
    cost_over_build(guest, "uninstalled_site", FUNCTIONS_PER_CALL, f"TRACED_CFLAGS_{guest.arch}=")
    cost_after_uninstall(guest)
    cost_of_sampling(guest)

    launch_time(guest, "launch_to_boot_trace")
    launch_time(guest, "launch_to_full_ring", "marks 250000")
    assert guest.rings("dropped") > 0
    guest.say("full_ring.usable_percent", 100 * guest.rings("used_bytes") / 2**25)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        for each in KERNEL_NAMES:
            measure(Guest(each, Path(scratch)))
