"""Full disks, closed pipes, rivals, typos and bad lines: each event is saved, kept or counted."""
import os
import pty
import re
import resource
import signal
import subprocess
import tty

import pytest

from harness import SANITIZED, boot, events, named, run
from pretend import hosted, read_marks
from served import MarkLedger, Served, wait_until


def serve(folder):
    return Served(folder, "x86_64", "ktrace.bufsize=8", smp=1, extra=["--memory", 64],
                  tools=SANITIZED)


@pytest.fixture(scope="module")
def guest(tmp_path_factory):
    with serve(tmp_path_factory.mktemp("faults")) as served:
        yield served


@pytest.fixture
def target(guest):
    guest.ctl("set", "ftrace.events=user:mark")
    yield guest
    guest.end_clients()
    guest.reset()


def small_disk(size):
    return {"preexec_fn": lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (size, size))}


def count_marks(trace):
    return len(named(events(trace), "user/mark"))


@pytest.mark.parametrize("command", [
    "ktrace-ctl read -o a.ktrace", "ktrace-ctl read --consume -o a.ktrace", "ktrace-ctl pipe",
    "ktrace-ctl recover -o a.ktrace", "ktrace-ctl start", "ktrace-ctl stop -o a.ktrace",
    "ktrace-ctl rewind", "ktrace-ctl poweroff", "ktrace-ctl record -e a -o a.fxt", "ktracer -t"])
@pytest.mark.parametrize("path", ["", "absent.sock"])
def test_no_target_is_a_clean_failure(tmp_path, command, path):
    name, *words = command.split()
    result = run(SANITIZED / name, *words, env={"KTRACE_TARGET": path}, cwd=tmp_path, status=1)
    assert len(result.stderr.splitlines()) == 1 and not os.listdir(tmp_path)


def test_a_full_disk_frees_nothing_that_it_did_not_take(target, tmp_path):
    target.ctl("run", "marks 30000")
    result = target.ctl("read", "--consume", "-o", tmp_path / "t.ktrace", status=1,
                        **small_disk(50000))
    assert "still on the target" in result.stderr and target.counts()["kept"] == 30000
    part, = tmp_path.iterdir()
    assert 0 < count_marks(part) < 30000


def test_a_conversion_that_does_not_fit_leaves_the_native_trace(target, tmp_path):
    result = target.ctl("record", "-e", "user/mark", "--buffer-size", 1, "--run", "marks 9000",
                        "-o", tmp_path / "t.txt", status=1, **small_disk(400000))
    part, = tmp_path.iterdir()
    assert str(part) in result.stderr and count_marks(part) == 9000


def test_a_killed_stream_keeps_what_it_freed(target, tmp_path):
    stream = target.spawn("ktrace-ctl", "start", "--categories", "kernel:probe",
                          "--buffering-mode", "streaming", "-o", tmp_path / "t.fxt")
    stream.await_message("Ctrl-C")
    target.ctl("run", "marks 500")
    wait_until(lambda: target.counts()["kept"] == 0, "the drain")
    stream.end(signal.SIGKILL, status=None)
    part, = tmp_path.iterdir()
    assert count_marks(part) == 500


def test_a_panic_needs_no_room_for_all_ram(tmp_path):
    boot(tmp_path / "t.ktrace", "arm64", "ktrace.grpmask=0x40", "marks 10", "crash panic", smp=1,
         extra=["--deterministic"], status=1, **small_disk(1 << 20))
    assert count_marks(tmp_path / "t.ktrace") == 11


def test_pipe_frees_nothing_that_its_reader_did_not_take(target):
    target.ctl("run", "marks 30000")
    shown = run("sh", "-c", f"{SANITIZED}/ktrace-ctl pipe | head -n 2", env=target.environment)
    assert (shown.stdout.count("\n"), shown.stderr) == (2, "")
    assert target.counts()["kept"] == 30000


@pytest.mark.parametrize("setting", ["zero", "buffer_size=128K", "remove"])
def test_a_stream_counts_what_a_rival_discards(target, setting):
    target.ctl("set", "ftrace.instance.a.buffer_size=64K", "ftrace.instance.a.events=user:mark")
    pipe = target.spawn("ktrace-ctl", "pipe", "--instance", "a")
    target.ctl("run", "marks 100")
    wait_until(lambda: target.counts("a")["kept"] == 0, "the drain")
    pipe.process.send_signal(signal.SIGSTOP)
    target.ctl("run", "marks 100")
    target.ctl("set", f"ftrace.instance.a.{setting}")
    pipe.process.send_signal(signal.SIGCONT)
    wait_until(lambda: pipe.stdout.count("\n") > 100, "the loss")
    pipe.end(signal.SIGINT, status=1 if setting == "remove" else 0)
    assert MarkLedger(100).add_text(pipe.stdout).totals() == [200]


@pytest.mark.parametrize("setting, status, told", [
    ("rewind", 0, "102 lost"), ("zero", 1, "unknown number")])
def test_a_recording_tells_of_a_rival(target, setting, status, told):
    start = target.spawn("ktrace-ctl", "start", "--categories", "kernel:probe", "-o", "t.ktrace")
    start.await_message("Ctrl-C")
    target.ctl("run", "marks 100")
    target.ctl("set", f"ftrace.{setting}")
    assert told in start.end(signal.SIGINT, status=status).stderr


def test_a_mistyped_program_changes_nothing(target):
    target.ctl("run", "marks 5")
    (target.folder / "old.ktrace").write_text("old")
    before = target.settings()
    for command in (["ktrace-ctl", "start", "--run", "mraks", "-o", "old.ktrace"],
                    ["ktrace-ctl", "record", "-e", "mark", "--run", "mraks", "-o", "old.ktrace"],
                    ["ktracer", "-L", "-w", "mraks"], ["ktracer", "-L", "-o", "mraks/t.ktrace"]):
        assert "mraks" in target.tool(*command, status=1).stderr
    assert (target.settings(), target.counts()["kept"]) == (before, 5)
    assert (target.folder / "old.ktrace").read_text() == "old"


def test_closed_and_full_standard_streams(target, tmp_path):
    gone, pipe = os.pipe()
    os.close(gone)
    command = [SANITIZED / "ktrace-ctl", "record", "-e", "mark", "--buffer-size", "1", "--run",
               "marks 7", "-o", tmp_path / "t.ktrace"]
    for options in ({"stderr": pipe}, {"preexec_fn": lambda: os.closerange(0, 3)}):
        subprocess.run(command, env=target.environment, check=True, timeout=60, **options)
        assert count_marks(tmp_path / "t.ktrace") == 7
    os.close(pipe)
    run("sh", "-c", f"{SANITIZED}/ktracer -t >/dev/full", env=target.environment, status=1)


def test_output_goes_through_links_and_descriptors(target, tmp_path):
    target.ctl("run", "marks 2")
    (tmp_path / "link.txt").symlink_to("real.txt")
    target.ctl("read", "-o", tmp_path / "link.txt")
    assert (tmp_path / "link.txt").is_symlink() and "mark" in (tmp_path / "real.txt").read_text()
    run("sh", "-c", f"echo before >log; {SANITIZED}/ktrace-dump -f text -o /dev/fd/3 "
        f"{target.read()} 3>>log", cwd=tmp_path)
    assert re.match("before\n.* mark: ", (tmp_path / "log").read_text(), re.S)


def test_a_power_off_waits_for_a_stalled_reader(tmp_path):
    with serve(tmp_path) as target:
        target.ctl("set", "ftrace.events=user:mark")
        pipe = target.spawn("ktrace-ctl", "pipe")
        target.ctl("run", "marks 100")
        wait_until(lambda: pipe.stdout.count("\n") == 100, "the first marks")
        pipe.process.send_signal(signal.SIGSTOP)
        target.ctl("run", "marks 100")
        poweroff = target.spawn("ktrace-ctl", "poweroff")
        assert target.counts()["written"] == 200 and poweroff.running()
        assert pipe.end(signal.SIGCONT).stdout.count("\n") == 200
        poweroff.end(None)


def test_a_boot_that_powers_itself_off_gives_its_trace(tmp_path):
    boot(tmp_path / "t.ktrace", "x86_64", 'ktrace.grpmask=0x40 -- "run=marks 3" poweroff', smp=1)
    assert count_marks(tmp_path / "t.ktrace") == 3


def test_a_server_in_a_scripts_background_ignores_ctrl_c(tmp_path):
    former = signal.signal(signal.SIGINT, signal.SIG_IGN)
    try:
        with serve(tmp_path) as target:
            target.server.process.send_signal(signal.SIGINT)
            target.ctl("run", "sleep 50")
    finally:
        signal.signal(signal.SIGINT, former)


def test_a_line_that_loses_bytes_both_ways_gives_the_whole_trace(tmp_path):
    program = hosted(tmp_path, r"""
        static void transmit(const uint8_t *header, const void *payload, size_t size) {
            static int replies;
            const int drop = ++replies == 6;
            write(1, header + (replies == 9), KTRACE_FRAME_HEADER_SIZE - (replies == 9));
            write(1, (const char *)payload + drop, size - drop);
        }
        int main(void) {
            static uint8_t request[256], byte;
            static char reply[1024];
            static struct ktrace_link link = {.parser = {request, sizeof request},
                .reply = {reply, 0, sizeof reply}, .answer = ktrace_link_answer,
                .context = &reader, .send = transmit};
            start();
            marks(2000);
            for (int i = 0; read(0, &byte, 1) == 1; i++) {
                if (i != 100) ktrace_link_serve(&link, &byte, 1);
            }
        }""")
    board, line = pty.openpty()
    tty.setraw(line)
    with subprocess.Popen([program], stdin=board, stdout=board) as process:
        try:
            run(SANITIZED / "ktrace-ctl", "--target", os.ttyname(line), "read", "--consume", "-o",
                tmp_path / "t.ktrace")
        finally:
            process.kill()
            os.close(board)
            os.close(line)
    assert read_marks(tmp_path / "t.ktrace") == (list(range(2000)), "")
