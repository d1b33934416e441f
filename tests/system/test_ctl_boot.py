"""`ktrace-ctl boot -o`: a file comes out however the boot ends, and no QEMU stays behind."""
import os
import re
import signal
import struct
from pathlib import Path

import pytest

from harness import BUILD, KERNELS, boot, events, info, named, tool
from served import Background, wait_until

MARKS = "ktrace.bufsize=4 ktrace.grpmask=0x40"
SMALL = ["--memory", 64]


def mark_names(trace):
    return [mark["fields"]["name"] for mark in named(events(trace), "user/mark")]


def is_alive(pid):
    try:
        return Path(f"/proc/{pid}/stat").read_text().split(") ")[1][0] != "Z"
    except (FileNotFoundError, ProcessLookupError):
        return False


@pytest.mark.parametrize("how, message, flags", [
    ("panic", "panicked", []), ("hang", "timed out", ["--timeout", 3]), ("reset", "was reset", [])])
def test_a_crash_still_gives_its_last_mark(tmp_path, arch, how, message, flags):
    trace = tmp_path / "t.ktrace"
    result = boot(trace, arch, MARKS, "note mark first", f"crash {how}", extra=SMALL + flags,
                  status=1)
    assert message in result.stderr and "ktrace kernel: boot" in result.stderr
    assert mark_names(trace) == ["first", "last"]
    assert os.listdir(tmp_path) == ["t.ktrace"]


def test_a_panic_in_the_first_stage_gives_a_file(tmp_path, arch):
    trace = tmp_path / "t.ktrace"
    result = boot(trace, arch, "ktrace.grpmask=1 debug.panic=options_init", extra=SMALL, status=1)
    assert "panicked" in result.stderr
    assert named(events(trace), "initcall/initcall_start")[0]["fields"]["func"] == "options_init"


@pytest.mark.parametrize("program", ["segfault", "no_such_program"])
def test_a_failed_program_fails_the_command_but_not_the_file(tmp_path, program):
    result = boot(tmp_path / "t.ktrace", "x86_64", MARKS, "note mark first", program, status=1)
    assert program in result.stderr
    assert mark_names(tmp_path / "t.ktrace") == ["first"]


@pytest.mark.parametrize("number, status, files", [
    (signal.SIGKILL, -signal.SIGKILL, []), (signal.SIGINT, 1, ["t.ktrace"])])
def test_qemu_ends_with_the_command_and_ctrl_c_gives_the_trace(tmp_path, number, status, files):
    command = Background(tmp_path, [BUILD / "bin/ktrace-ctl", "boot", "-v", "--run", "sleep 50000",
                                    "-o", tmp_path / "t.ktrace"])
    command.await_message("ktrace kernel: boot 1")
    pid = command.process.pid
    qemu, = Path(f"/proc/{pid}/task/{pid}/children").read_text().split()
    command.end(number, status=status)
    wait_until(lambda: not is_alive(qemu), "QEMU to end")
    assert [file.name for file in tmp_path.glob("*ktrace*")] == files


def test_what_is_missing_is_named_and_the_old_file_stays(tmp_path):
    trace = tmp_path / "t.ktrace"
    trace.write_text("old")
    assert "qemu-system-x86" in boot(trace, "x86_64", "", env={"PATH": ""}, status=1).stderr
    assert "absent" in boot(trace, "x86_64", "", extra=["--kernel", "absent"], status=1).stderr
    wrong = boot(trace, "x86_64", "", extra=["--kernel", KERNELS["arm64"], "--timeout", 2],
                 status=1)
    assert "printed nothing" in wrong.stderr
    assert trace.read_text() == "old" and os.listdir(tmp_path) == ["t.ktrace"]


@pytest.mark.parametrize("arguments, named_cause", [
    ("boot", "-o FILE"), ("boot -o t.ktrace --serve s", "--serve"), ("boot -o t.zip", "zip"),
    ("boot --smp 9 -o t.ktrace", "--smp"), ("boot --arch mips -o t.ktrace", "mips"),
    ("boot --memory 1.5 -o t.ktrace", "--memory"), ("start --duration soon", "soon"),
    ("start --background -o t.fxt", "--background"), ("start --buffering-mode x", "circular"),
    ("status --smp 2", "--smp"), ("read", "-o"), ("list everything", "everything"),
    ("record -o t.pftrace", "-c"), ("pipe --instance a.b", "a.b"), ("frob", "frob")])
def test_wrong_usage_is_named(tmp_path, arguments, named_cause):
    assert named_cause in tool("ktrace-ctl", *arguments.split(), cwd=tmp_path, status=2).stderr
    assert not os.listdir(tmp_path)


def test_a_bootconfig_reaches_the_kernel(tmp_path, arch):
    config = tmp_path / "boot.conf"
    config.write_text("ftrace.instance.notes.events = user:mark\nkernel.ktrace.bufsize = 1\n")
    trace = tmp_path / "t.ktrace"
    boot(trace, arch, "", "note mark here", extra=["--bootconfig", config])
    assert [(mark["instance"], mark["fields"]["name"]) for mark in events(trace)] == \
        [("notes", "here")]
    assert "ktrace.bufsize=1" in info(trace)["cmdline"]


def test_a_warning_about_a_bootconfig_gives_the_line_of_its_key(tmp_path, arch):
    config = tmp_path / "boot.conf"
    config.write_text("\ufeff# typos\r\nftrace {\r\n\tevents = user:mrak\r\n\tcolour = red\r\n}\r\n"
                      "kernel.ktrace.bufsize = big\r\n")
    warnings = boot(tmp_path / "t.ktrace", arch, "", extra=["--bootconfig", config]).stderr
    for cause, line in ("mrak", 3), ("colour", 4), ("big", 6):
        assert re.search(rf"{cause}.*boot\.conf:{line}\)", warnings), warnings


def test_a_bad_bootconfig_is_refused_before_qemu_starts(tmp_path):
    config = tmp_path / "boot.conf"
    config.write_text("a = 1\nb = 2\na = 3\n")
    result = boot(tmp_path / "t.ktrace", "x86_64", "", extra=["--bootconfig", config],
                  env={"PATH": ""}, status=1)
    assert f"{config}:3:" in result.stderr and "qemu" not in result.stderr


def test_a_bootconfig_is_attached_replaced_and_removed(tmp_path):
    initrd, config = tmp_path / "initrd", tmp_path / "boot.conf"
    initrd.write_bytes(b"abcde")
    initrd.chmod(0o600)
    config.write_text("old\n")
    tool("ktrace-ctl", "bootconfig", "attach", config, initrd)
    config.write_text("a = 1\n")
    tool("ktrace-ctl", "bootconfig", "-a", config, initrd)
    attached = b"abcdea = 1\n\0" + struct.pack("<II", 7, 0x119) + b"#BOOTCONFIG\n"
    assert initrd.read_bytes() == attached and initrd.stat().st_mode & 0o777 == 0o600
    for listed in (initrd, config):
        assert tool("ktrace-ctl", "bootconfig", "list", listed).stdout == 'a = "1"\n'
    config.write_text("a {\n")
    tool("ktrace-ctl", "bootconfig", "attach", config, initrd, status=1)
    assert initrd.read_bytes() == attached
    tool("ktrace-ctl", "bootconfig", "remove", initrd)
    assert initrd.read_bytes() == b"abcde"
