"""The function tracer and the function graph."""
import collections
import os
import re

import pytest

from harness import BUILD, ROOT, boot, events, named, run, tool
from served import Served

ENTRY, EXIT = "ftrace/funcgraph_entry", "ftrace/funcgraph_exit"


def traced(folder, arch, append, *programs, **options):
    boot(folder / "t.ktrace", arch, append, *programs, **options)
    return events(folder / "t.ktrace")


def call_paths(found):
    """Checks that calls nest on each thread, and returns each entry's chain of open calls."""
    stacks = collections.defaultdict(list)
    paths = []
    for event in found:
        stack = stacks[event["instance"], event["tid"] or -1 - event["cpu"]]
        if event["event"] == ENTRY:
            assert event["fields"]["depth"] == len(stack), (event, stack)
            stack.append(event["fields"]["func"])
            paths.append(tuple(stack))
        elif event["event"] == EXIT:
            assert stack.pop() == event["fields"]["func"], (event, stack)
            assert event["fields"]["depth"] == len(stack), (event, stack)
        elif event["event"] == "user/mark" and event["fields"]["name"] == "removed":
            stacks.clear()
    return paths


@pytest.mark.parametrize("smp", [1, 4])
def test_the_graph_of_a_whole_boot_nests_and_counts_exactly(tmp_path, arch, smp):
    found = traced(tmp_path, arch, "ftrace=function_graph", "syscalls 777", "pingpong 50",
                   "spawn 10",
                   "contend 20", "faults 30", "sleep 3", "marks 10", smp=smp)
    paths = call_paths(found)
    assert paths.count(("syscall_dispatch", "sys_nop")) == 777
    assert paths.count(("syscall_dispatch", "sys_channel_write")) == 100
    assert ("irq_init",) in paths and any("irq_dispatch" in path for path in paths)
    assert any(path[-2:] == ("do_page_fault", "handle_mm_fault") for path in paths)


def test_two_tracers_at_once_each_get_what_they_would_alone(tmp_path, arch):
    """Callers stay true although the graph has hooked the returns, after tail calls too."""
    def calls(append):
        found = traced(tmp_path, arch, "ftrace=function " + append, "faults 5", "spawn 2", smp=1,
                       extra=["--deterministic"])
        call_paths(found)
        return [(e["fields"]["func"], e["fields"]["parent"])
                for e in named(found, "ftrace/function")
                if e["comm"] in ("faults", "worker-0")]

    alone = calls("")
    assert ("handle_mm_fault", "do_page_fault") in alone
    assert calls("ftrace.instance.g.tracer=function_graph") == alone


def test_functions_are_chosen_by_glob_exclusion_folder_and_process(tmp_path, arch):
    found = traced(tmp_path, arch,
                   "ftrace=function ftrace_filter=sys_*,page_a* ftrace_notrace=sys_process_* "
                   "ftrace.instance.arch.tracer=function "
                   "ftrace.instance.arch.ftrace.filters=arch/* "
                   "ftrace.instance.one.tracer=function ftrace.instance.one.ftrace.pids=3",
                   "syscalls 5", "marks 2")
    by_instance = collections.defaultdict(list)
    for event in found:
        by_instance[event["instance"]].append(event)
    names = {e["fields"]["func"] for e in by_instance["main"]}
    assert {"sys_nop", "page_alloc"} <= names
    assert all(re.match("sys_(?!process_)|page_a", name) for name in names)
    sources = "".join(path.read_text() for path in (ROOT / "arch" / arch).glob("*.c"))
    assert by_instance["arch"] and all(e["fields"]["func"] + "(" in sources
                                       for e in by_instance["arch"])
    assert {e["comm"] for e in by_instance["one"]} == {"marks",
                                                       *(f"marks/{cpu}" for cpu in range(4))}


def test_roots_depth_exclusions_and_interrupts(tmp_path, arch):
    def instance(name, options="", **keys):
        settings = ["tracer=function_graph", f"options={options}",
                    *[f"ftrace.{key}={value}" for key, value in keys.items()]]
        return " ".join(f"ftrace.instance.{name}.{setting}" for setting in settings)

    found = traced(tmp_path, arch, " ".join([
        instance("root", graph_roots="do_page_fault", graph_max_depth=2,
                 options="nofuncgraph-irqs"),
        instance("both", graph_roots="do_page_fault", filters="do_page_fault,page_alloc,sys_nop"),
        instance("union", graph_roots="do_page_fault", filters="sys_nop",
                 options="funcgraph-union"),
        instance("mute", graph_notraces="do_page_fault"),
        instance("calm", options="nofuncgraph-irqs")]), "faults 5", "syscalls 2", "sleep 2")

    def paths(name):
        return set(call_paths([e for e in found if e["instance"] == name]))

    assert paths("root") == {("do_page_fault",), ("do_page_fault", "handle_mm_fault")}
    assert paths("both") == {("do_page_fault",), ("do_page_fault", "page_alloc")}
    assert {path[0] for path in paths("union")} == {"do_page_fault", "sys_nop"}
    assert any("page_alloc" in path for path in paths("union"))
    assert not any("handle_mm_fault" in path for path in paths("mute"))
    assert any("irq_dispatch" in path for path in paths("mute"))
    assert not any("irq_dispatch" in path or "sched_timer_interrupt" in path
                   for path in paths("calm"))


def test_arguments_and_results_are_recorded(tmp_path, arch):
    found = traced(tmp_path, arch,
                   "ftrace=function_graph trace_options=funcgraph-args,funcgraph-retval "
                   "ftrace_filter=sys_system_info,sys_sleep ftrace.instance.f.tracer=function "
                   "ftrace.instance.f.options=func-args "
                   "ftrace.instance.f.ftrace.filters=sys_ktrace_write",
                   "sleep 7", "marks 0", "note counter x 123456789012", smp=3)
    assert [e["fields"]["arg1"] for e in named(found, ENTRY)
            if e["fields"]["func"] == "sys_sleep"] == [7]
    assert [e["fields"]["retval"] for e in named(found, EXIT) if e["comm"] == "marks"] == [3]
    last = named(found, "ftrace/function")[-1]["fields"]
    assert (last["arg1"], last["arg3"], last["arg4"]) == (3, 1, 123456789012)


def test_two_hundred_installs_under_load_leave_every_tree_nested(tmp_path, arch):
    with Served(tmp_path, arch, "ktrace.bufsize=128 trace_event=user:mark "
                "ftrace.event.user.mark.filter=name!=n") as target:
        loads = [target.spawn("ktrace-ctl", "run", program)
                 for program in ("pingpong 3000", "contend 1000", "spawn 300", "faults 3000")]
        target.ctl("run", "selftest patching")
        for load in loads:
            load.end(None)
        found = target.events()
        assert len(named(found, "user/mark")) == 200 and not named(found, "ktrace/lost")
        assert call_paths(found)
        target.ctl("run", "selftest errors")


def test_uninstalling_restores_the_bytes_and_text_stays_read_only(tmp_path, arch):
    probe = "sys_nop code=@handle_mm_fault text=@kernel_page_table alias=@kernel_page_table+4088"
    tracer = "trace set ftrace.instance.f.tracer="
    found = traced(tmp_path, arch, f'ftrace.event.kprobes.look.probes="{probe}" trace_event=look',
                   "syscalls 1", tracer + "function", "syscalls 1", tracer + "nop", "syscalls 1")
    before, during, after = [e["fields"] for e in named(found, "kprobes/look")]
    assert before["code"] == after["code"] != during["code"]
    for fields in before, during, after:
        writable = fields["text"] & 2 if arch == "x86_64" else not fields["text"] & 0x80
        assert fields["text"] & 1 and not writable and fields["alias"] == fields["faults"] == 0


def test_a_site_in_the_tracer_fails_the_build(tmp_path, arch):
    run("cp", "-a", BUILD / arch, tmp_path)
    os.utime(tmp_path / arch / "kernel/entry.untraced.o", (0, 0))
    result = run("make", f"BUILD={tmp_path}", "FILE_FLAGS=-fpatchable-function-entry=2",
                 tmp_path / arch / "kernel.elf", cwd=ROOT, status=2)
    assert "entry_syscall is tracer or trap-entry code" in result.stderr
    assert not (tmp_path / arch / "kernel.elf").exists()


@pytest.fixture(scope="module")
def checked_kernel(tmp_path_factory):
    """For x86_64, with landing pads and the library's assertions."""
    folder = tmp_path_factory.mktemp("checked")
    run("make", "-j2", f"BUILD={folder}", folder / "x86_64/kernel.elf",
        "KERNEL_CFLAGS=-DKTRACE_ASSERTIONS=1 -fcf-protection=full -g0", cwd=ROOT, timeout=300)
    return folder / "x86_64/kernel.elf"


@pytest.mark.parametrize("mode", ["oneshot", "circular"])
def test_a_busy_kernel_breaks_no_assertion(tmp_path, checked_kernel, mode):
    boot(tmp_path / "t.ktrace", "x86_64",
         f"ktrace.grpmask=0xfff ktrace.mode={mode} ktrace.bufsize=1 "
         "ftrace=function_graph trace_trigger=sched_waking.stacktrace", "pingpong 500", "faults 50",
         extra=["--kernel", checked_kernel])
    shown = tool("ktrace-dump", "info", tmp_path / "t.ktrace")
    assert "warning" not in shown.stdout.lower() and "stopped itself" not in shown.stderr
    assert len(named(events(tmp_path / "t.ktrace"), ENTRY)) > 1000


def test_probes_and_the_graph_work_behind_x86s_landing_pads(tmp_path, checked_kernel):
    """docs/porting.md does the same on arm64."""
    found = traced(tmp_path, "x86_64", "ftrace=function_graph ftrace_graph_filter=handle_mm_fault "
                   "kprobe_event=p:in,handle_mm_fault,code=@handle_mm_fault:x32", "faults 5",
                   extra=["--kernel", checked_kernel])
    pads = [e["fields"]["code"] for e in named(found, "kprobes/in")]
    assert len(pads) >= 5 and set(pads) == {0xfa1e0ff3}
    assert call_paths(found).count(("handle_mm_fault",)) == len(pads)


def test_a_panic_under_the_graph_names_its_true_callers(tmp_path, arch):
    boot(tmp_path / "t.ktrace", arch, "ftrace=function_graph", "crash panic", status=1)
    tail = tool("ktrace-dump", tmp_path / "t.ktrace").stdout.split("asked for one")[-1]
    assert re.search("sys_system_stop.*syscall_dispatch.*entry_syscall", tail, re.S)
    assert "trampoline" not in tail
