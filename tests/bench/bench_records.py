"""What each kind of record costs in the guest. Names of rows as arguments pick some."""
import sys
import tempfile
from pathlib import Path

from guest import CALLS, KERNEL_NAMES, SYSCALLS, Guest

PINGPONG = "pingpong 5000"
FAULTS = "faults 5000"
SWITCHES = "trace_event=sched:sched_switch"
MARKS = "trace_event=user:mark"
GRAPH = "ftrace=function_graph"

# Name: boot options, workload.
ROWS = {
    "all_groups": ("ktrace.grpmask=0xFFF", PINGPONG),
    "switch": (SWITCHES, PINGPONG),
    "switch_of_64_threads": (SWITCHES, "pingpong 1000 32"),
    "ipc": ("trace_event=ipc", PINGPONG),
    "mark": (MARKS, f"marks {CALLS}"),
    "mark_of_60_bytes": (MARKS, f"marks {CALLS} {'n' * 60}"),
    "two_instances": ("trace_event=raw_syscalls ftrace.instance.b.events=raw_syscalls "
                      "ftrace.instance.b.buffer_size=4MB", SYSCALLS),
    "passing_filter": ("trace_event=sys_exit ftrace.event.raw_syscalls.sys_exit.filter=ret==0",
                       SYSCALLS),
    "graph": (GRAPH, SYSCALLS),
    "graph_with_root": (f"{GRAPH} ftrace_graph_filter=handle_mm_fault", FAULTS),
    "function": ("ftrace=function", SYSCALLS),
    "function_with_arguments": ("ftrace=function trace_options=func-args", SYSCALLS),
    "probe": ("kprobe_event=p:p,handle_mm_fault,$arg1:u32,$arg2:x64 trace_event=p", FAULTS),
    "two_fields": ("trace_event=sys_exit", SYSCALLS),
}


def call_outside_roots(guest: Guest) -> None:
    calls = guest.loop("ftrace=function", FAULTS).records
    on = guest.loop(f"{GRAPH} ftrace_graph_filter=sys_nop", FAULTS)
    assert on.records == 0
    guest.say("call_outside_roots.instructions",
              (on.instructions - guest.loop("", FAULTS).instructions) / calls)


def measure(guest: Guest, names: list[str]) -> None:
    for name, (append, workload) in ROWS.items():
        if name in names or not names:
            if workload.startswith("pingpong"):
                baseline = guest.variant("no_switch", "KERNEL_CFLAGS=-DWITHOUT_SWITCH_CALLS")
                guest.record_cost(name, append, workload, baseline=baseline)
            else:
                guest.record_cost(name, append, workload)
    if "call_outside_roots" in names or not names:
        call_outside_roots(guest)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        for each in KERNEL_NAMES:
            measure(Guest(each, Path(scratch)), sys.argv[1:])
