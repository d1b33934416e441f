"""Boot options and bootconfigs, from what the user types to the trace."""
import pytest

from harness import SAMPLES, boot, events, info, named
from served import Served, wait_until

MIB = 1 << 20


def ring_bytes(trace, instance="main"):
    return sum(ring["bytes"] for ring in info(trace)["rings"] if ring["instance"] == instance)


def groups(found):
    return {event["group"] for event in found}


def boot_with_config(tmp_path, arch, text, append=""):
    (tmp_path / "a.bconf").write_bytes(text.encode())
    boot(tmp_path / "a.ktrace", arch, append, extra=["--bootconfig", tmp_path / "a.bconf"])
    return tmp_path / "a.ktrace"


def test_mistakes_are_named_and_the_rest_applies(tmp_path, arch):
    trace = tmp_path / "a.ktrace"
    mistakes = ["ktrace.bufsize=lots", "ktrace.grpmask=FFF", "ktrace.bogus", "tp_printk"]
    line = f'trace_event=kmem ktrace.grpmask=1  ktrace.grpmask="0X4" ktrace.bufsize=0x4 ' \
           f'{" ".join(mistakes)} console=ttyS0'
    console = boot(trace, arch, line).stderr
    assert info(trace)["cmdline"] == line
    assert 0.95 * 4 * MIB <= ring_bytes(trace) <= 4 * MIB
    assert groups(events(trace)) == {"sched", "memory"}
    warnings = info(trace)["warnings"]
    assert len(warnings) == len(mistakes)
    for mistake in mistakes:
        assert mistake in console and any(mistake in warning for warning in warnings)


def test_a_config_from_windows_sets_up_instances_and_runs_programs(tmp_path, arch):
    trace = boot_with_config(tmp_path, arch, "\r\n".join([
        "\ufeffkernel.trace_buf_size = 64K",
        "ftrace.instance.late {",
        "\tevent.user.mark { enable; filter = value >= 8 }  # the last two",
        "\tbuffer_size = 32K",
        "}",
        'init.run = "marks 10", "faults 3"',
        "ktrace.grpmask = 0x200", ""]), append="ktrace.grpmask=0x40")
    found = events(trace)
    assert info(trace)["warnings"] == []
    assert (ring_bytes(trace), ring_bytes(trace, "late")) == (4 * 64 * 1024, 4 * 32 * 1024)
    assert groups(found) == {"probe"}
    assert [event["fields"]["name"] for event in named(found, "user/begin")][-1] == "faults"
    assert sorted(event["fields"]["value"] for event in found if event["instance"] == "late") == \
        [8] * 4 + [9] * 4


def test_linuxs_options_start_instances_probes_triggers_and_the_graph(tmp_path, arch):
    trace = tmp_path / "a.ktrace"
    boot(trace, arch, "ftrace=function_graph fgraph_filters=handle_mm_fault fgraph_max_depth=1 "
         "trace_instance=own,user:begin kprobe_event=p:nop,sys_nop,$arg1 "
         'trace_trigger="end.traceoff if name == \'syscalls\'"', "syscalls 5", "syscalls 7")
    found = events(trace)
    assert info(trace)["warnings"] == []
    assert len(named(found, "kprobes/nop")) == 5
    assert [event["instance"] for event in named(found, "user/begin")] == ["own", "own"]
    assert {event["fields"]["func"] for event in named(found, "ftrace/funcgraph_entry")} == \
        {"handle_mm_fault"}


@pytest.mark.parametrize("sample, lacking", [
    ("boottrace", ["vfs_read", "vfs*", "signal", "sym-addr"]),
    ("functiongraph", ["pci_proc_init"]),
    ("tracing", ["vfs_read", "vfs_write", "initrd_load", "event-fork", "sym-addr", "orig_cpu"]),
])
def test_linuxs_configs_boot_with_a_warning_for_each_thing_we_lack(tmp_path, arch, sample, lacking):
    path = SAMPLES / "bootconfig" / f"{sample}.bconf"
    if not path.exists():
        pytest.skip(f"{path} is absent")
    warnings = "\n".join(info(boot_with_config(tmp_path, arch, path.read_text()))["warnings"])
    assert [name for name in lacking if name not in warnings] == []


def test_boot_options_also_work_on_a_running_target(tmp_path):
    with Served(tmp_path, "x86_64", smp=1, extra=["-v"]) as target:
        target.ctl("set", "trace_event=user:mark", "kernel.trace_buf_size=64K", "dump_on_oops")
        assert "tp_printk" in target.ctl("set", "tp_printk", status=1).stderr
        target.ctl("run", "marks 3")
        trace = target.read()
        assert len(named(events(trace), "user/mark")) == 3 and ring_bytes(trace) == 64 * 1024
        target.spawn("ktrace-ctl", "run", "crash panic")
        wait_until(lambda: "halted" in target.server.stderr, "the panic")
        assert "@KT1 " in target.server.stderr
