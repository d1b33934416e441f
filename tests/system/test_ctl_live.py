"""The commands for a running target, with the tools built under sanitizers."""
import os
import pty
import random
import re
import select
import signal
import socket
import threading

import pytest

from harness import SANITIZED, events, named
from served import MarkLedger, Served, wait_until

ONLY_MARKS = ["ftrace.grpmask=0", "ftrace.events=user:mark"]


@pytest.fixture(scope="module")
def guest(arch, tmp_path_factory):
    with Served(tmp_path_factory.mktemp("live"), arch, tools=SANITIZED,
                extra=["--memory", 128]) as served:
        yield served


@pytest.fixture
def target(guest):
    guest.ctl("set", "ftrace.reset", "ktrace.bufsize=8", "ktrace.mode=oneshot", "ftrace.rewind",
              "ftrace.tracing_on=1")
    yield guest
    guest.end_clients()


def stages(trace):
    return [event["ts"] for event in events(trace) if event["event"] == "initcall/initcall_start"]


def marks_by_cpu(found):
    values = {}
    for mark in named(found, "user/mark"):
        values.setdefault(mark["cpu"], []).append(mark["fields"]["value"])
    return values


def test_retain_keeps_the_boot_until_a_start_without_it(tmp_path, arch):
    with Served(tmp_path, arch, "ktrace.grpmask=0xFFF") as target:
        assert target.socket.stat().st_mode & 0o777 == 0o600
        boot = stages(target.read())
        retain = ["start", "--categories", "kernel,kernel:retain", "--buffer-size", 32]
        for _ in range(2):
            assert "left out" not in target.ctl(*retain, "--duration", 0.1).stderr
            assert b"options_init" in (tmp_path / "trace.fxt").read_bytes()
            (tmp_path / "trace.fxt").unlink()
        for refused in (["--categories", "kernel:shed"], ["-o", "absent/t.fxt"]):
            target.ctl("start", "--duration", 0, *refused, status=1)
        target.ctl(*retain, "--run", "note mark new", "-o", "both.ktrace")
        assert boot and stages(tmp_path / "both.ktrace") == boot
        assert named(events(tmp_path / "both.ktrace"), "user/mark")

        from_boot = target.counts()["boot"]
        result = target.ctl("start", "--categories", "kernel:sched", "--run", "pingpong 5", "-o",
                            "new.ktrace")
        assert from_boot > 0 and f" {from_boot} of them from the boot" in result.stderr
        assert {event["group"] for event in events(tmp_path / "new.ktrace")} == {"sched"}
        target.ctl("poweroff")
        assert not target.socket.exists()
        target.server.end(None)


def test_a_circular_boot_outlasts_ten_wraps_and_names_survive(tmp_path, arch):
    with Served(tmp_path, arch, "ktrace.bufsize=1 ktrace.grpmask=0x45 ktrace.mode=circular") as t:
        boot = stages(t.read())
        t.ctl("run", "marks 180000")
        t.ctl("run", "spawn 1000")
        found = t.events()
        counts = t.counts()
    assert counts["overwritten"] > 9 * counts["kept"]
    assert boot and stages(tmp_path / "read.ktrace") == boot
    assert {loss["fields"]["cause"] for loss in named(found, "ktrace/lost")} == {"overwritten"}
    exits = named(found, "sched/sched_process_exit")
    assert len({event["comm"] for event in exits}) > 100
    assert all(event["comm"] not in ("", "<...>") for event in found
               if event["event"] != "ktrace/lost")


@pytest.mark.parametrize("mode, cause", [("oneshot", "full"), ("circular", "overwritten")])
def test_a_small_buffer_size_reports_what_it_left_out(target, mode, cause):
    result = target.ctl("start", "--categories", "kernel:probe", "--buffer-size", 1,
                        "--buffering-mode", mode, "--run", "marks 25000", "-o", "cut.ktrace")
    left_out = int(re.search(r"left out the (\d+)", result.stderr)[1])
    found = events(target.folder / "cut.ktrace")
    losses = named(found, "ktrace/lost")
    assert sum(loss["fields"]["count"] for loss in losses) == left_out > 0
    assert {loss["fields"]["cause"] for loss in losses} == {cause}
    assert len(found) - len(losses) + left_out == target.counts()["kept"] == 4 * 25000 + 2
    for loss in losses:
        on_its_cpu = [event for event in found if event["cpu"] == loss["cpu"]]
        assert on_its_cpu[-1 if mode == "oneshot" else 0] == loss


def test_an_overloaded_ring_counts_every_loss_and_says_so(target):
    target.ctl("set", "ftrace.buffer_size=16K", *ONLY_MARKS)
    target.ctl("run", "marks", "5000")
    result = target.ctl("stop", "-o", "full.ktrace")
    ledger = MarkLedger(5000).add_trace(target.folder / "full.ktrace")
    assert ledger.totals() == [5000] * 4
    assert ledger.lost > 0 and f"{ledger.lost} lost" in result.stderr


def test_a_flood_costs_a_quiet_instance_nothing(target):
    target.ctl("set", "ftrace.buffer_size=16K", "ktrace.mode=circular", *ONLY_MARKS,
               "ftrace.instance.quiet.events=user:begin", "ftrace.instance.quiet.buffer_size=8K")
    target.ctl("run", "marks 20000")
    assert [event["event"] for event in target.events("--instance", "quiet")] == ["user/begin"]
    assert target.counts()["overwritten"] > 0
    target.ctl("set", "ftrace.instance.quiet.remove")
    for command in (["read", "-o", "t.ktrace"], ["rewind"], ["stop"], ["pipe"]):
        assert "quiet" in target.ctl(*command, "--instance", "quiet", status=1).stderr
    assert "quiet" not in target.settings()


def test_a_stream_is_longer_than_its_ring_and_ctrl_c_leaves_it_whole(target):
    target.ctl("set", "ftrace.buffer_size=64K")
    start = target.spawn("ktrace-ctl", "start", "--categories", "kernel:probe", "--buffering-mode",
                         "streaming", "-o", "stream.ktrace")
    start.await_message("Ctrl-C")
    for _ in range(6):
        target.ctl("run", "marks 2000")
        wait_until(lambda: target.counts()["kept"] == 0, "the drain")
    start.end(signal.SIGINT)
    assert marks_by_cpu(events(target.folder / "stream.ktrace")) == \
        {cpu: 6 * list(range(2000)) for cpu in range(4)}


def test_an_idle_target_streams_next_to_nothing_and_shows_progress(target):
    terminal, its_end = pty.openpty()
    start = target.spawn("ktrace-ctl", "start", "--buffering-mode", "streaming", "--duration", 1,
                         "-o", "idle.ktrace", stderr=its_end)
    start.end(None)
    assert re.search(rb"\r\d+ s, \d+ events", os.read(terminal, 4096))
    os.close(terminal)
    os.close(its_end)
    assert len(events(target.folder / "idle.ktrace")) < 1500


def test_pipe_prints_each_event_once(target):
    target.ctl("set", *ONLY_MARKS)
    pipe = target.spawn("ktrace-ctl", "pipe")
    target.ctl("run", "marks 100")
    wait_until(lambda: pipe.stdout.count("\n") == 400, "the first marks")
    target.ctl("run", "marks 100")
    ledger = MarkLedger(100).add_text(pipe.end(signal.SIGINT).stdout)
    assert ledger.totals() == [200] * 4 and ledger.lost == 0
    assert target.ctl("pipe", "--duration", 0).stdout == ""


def test_set_takes_status_back_in_each_form(target):
    target.ctl("set", "ftrace.instance.slow.events=raw_syscalls:sys_exit", "ktrace.grpmask=0x14",
               "ftrace.instance.slow.event.raw_syscalls.sys_exit.filter=ret < 0 && id != 3",
               "trace_event=user:mark")
    saved = target.settings()
    assert all(re.match(r"[\w.+-]+=", line) for line in saved.splitlines())
    assert "ret < 0" in saved and "user:mark" in saved
    (target.folder / "saved").write_bytes(b"\xef\xbb\xbf" + saved.replace("\n", "\r\n").encode())
    for arguments, options in [(saved.splitlines(), {}), ([saved], {}), (["-f", "saved"], {}),
                               (["-"], {"input": saved})]:
        target.ctl("set", "ftrace.instance.slow.remove", "ftrace.reset")
        target.ctl("set", *arguments, **options)
        assert target.settings() == saved
    refused = target.ctl("set", "ftrace.instance.slow.remove", "ftrace.mode=round", status=1)
    assert "round" in refused.stderr and target.settings() == saved
    target.ctl("set", "ftrace.instance.slow.remove")


@pytest.mark.parametrize("lines, line, cause", [
    (["# typos", "", "ktrace.mode=circular", "ftrace.events=sched:sched_swich"], 4, "sched_switch"),
    (["ftrace.event.user.mark.filter=name == n\u00a0&& value > 1"], 1, "n<no-break space>&&"),
    (["ftrace.event.kprobes.p.probes=sys_nop first=$arg1",
      "ftrace.event.kprobes.p.filter=second == 1"], 2, "second")])
def test_a_settings_file_is_blamed_by_its_line(target, lines, line, cause):
    (target.folder / "mine").write_text("\r\n".join(lines))
    for flags, status, severity in [([], 1, "error"), (["--lenient", "--check"], 0, "warning")]:
        message = target.ctl("set", *flags, "-f", "mine", status=status).stderr
        assert f"mine:{line}: {severity}: " in message and cause in message


def test_list_and_run(target):
    for subject, member in [("events", "sched/sched_switch"), ("categories", "kernel:irq"),
                            ("functions", "__schedule"), ("tracers", "function_graph")]:
        assert member in target.ctl("list", subject).stdout.splitlines()
    assert "139" in target.ctl("run", "segfault", status=1).stderr
    assert "no_such" in target.ctl("run", "no_such", status=1).stderr


def test_a_killed_start_leaves_nothing_and_a_second_one_is_told_why(target):
    first = target.spawn("ktrace-ctl", "start", "--buffering-mode", "streaming", "-o", "1.ktrace")
    first.await_message("Ctrl-C")
    refused = target.ctl("start", "--duration", 0, "-o", "2.ktrace", status=1)
    assert f"process {first.process.pid}" in refused.stderr
    first.end(signal.SIGKILL, status=None)
    assert "ftrace.tracing_on=0" in target.settings()
    assert not [*target.folder.glob("1.ktrace"), *target.folder.glob(".*")]
    target.ctl("start", "--categories", "kernel:probe", "--background")
    target.ctl("run", "marks 3")
    target.ctl("stop", "-o", "2.ktrace")
    assert len(named(events(target.folder / "2.ktrace"), "user/mark")) == 12


def test_an_empty_trace_says_why(target):
    assert "empty" in target.ctl("read", "-o", "empty.ktrace").stderr
    target.ctl("set", "ftrace.instance.idle.buffer_size=16K")
    advice = target.ctl("read", "--instance", "idle", "-o", "empty.ktrace").stderr
    target.ctl("set", "ftrace.instance.idle.remove")
    assert "no event or tracer was enabled" in advice
    target.ctl("set", "ktrace.bufsize=0")
    assert "bufsize=0" in target.ctl("start", "--duration", 0, status=1).stderr


def frame(kind, argument=0, payload=b"", version=1, length=None):
    def checksum(data):
        total = ~0
        words = [int.from_bytes(data[at:at + 4], "little") for at in range(0, len(data) + 1, 4)]
        for word in [len(data), *words]:
            total = (total ^ word) * 0x9e3779b1 & 0xffffffff
            total ^= total >> 15
        return total.to_bytes(4, "little")

    header = b"KL" + bytes([version, kind, 0, 0, 7, 0]) + argument.to_bytes(4, "little") + \
        (len(payload) if length is None else length).to_bytes(4, "little") + checksum(payload)
    return header + checksum(header) + payload


def test_rubbish_and_stalled_clients_harm_nobody(target):
    target.ctl("set", *ONLY_MARKS)
    target.ctl("run", "marks 20000")
    before = target.settings()
    sent = [random.Random(1).randbytes(100000),
            frame(2, payload=b"ftrace.rewind\nftrace.tracing_on=0\n")[:-5],
            frame(2, length=1 << 30),
            frame(4) + frame(5, 1 << 30) * 1000,
            frame(0x7f) + frame(0x40) + frame(0x99) + frame(5, 100) + frame(0x30)] + [b""] * 70
    clients = [socket.socket(socket.AF_UNIX) for _ in sent]
    for client, data in zip(clients, sent):
        client.connect(str(target.socket))
        client.sendall(data)
    clients[-1].sendall(frame(1, version=9))
    assert clients[-1].recv(24)[8:12] == (-2).to_bytes(4, "little", signed=True)
    for _ in range(2):
        assert MarkLedger(20000).add_trace(target.read()).kept == 80000
        assert target.settings() == before
        for client in clients:
            client.close()


def test_a_serial_line_with_noise_and_a_dead_clients_half_frame(target):
    board, line = pty.openpty()
    link = socket.socket(socket.AF_UNIX)
    link.connect(str(target.socket))
    link.sendall(frame(2, payload=b"#" * 900)[:100])
    done = threading.Event()

    def relay():
        while not done.is_set():
            ready = select.select([board, link], [], [], 0.05)[0]
            if board in ready:
                link.sendall(os.read(board, 4096))
                os.write(board, b"console text with KL in it\r\n" if link not in ready else b"")
            if link in ready:
                os.write(board, link.recv(4096))

    target.ctl("set", *ONLY_MARKS)
    target.ctl("run", "marks 500")
    thread = threading.Thread(target=relay)
    thread.start()
    try:
        target.ctl("--target", os.ttyname(line), "read", "-o", "serial.ktrace")
    finally:
        done.set()
        thread.join()
        link.close()
        os.close(board)
        os.close(line)
    assert MarkLedger(500).add_trace(target.folder / "serial.ktrace").kept == 2000


def check_marks(found, least):
    """Returns the value that each CPU's marks have reached."""
    reached = {}
    for event in found:
        cpu, fields = event["cpu"], event["fields"]
        if event["event"] == "user/mark":
            assert least.get(cpu, 0) <= fields["value"] == reached.get(cpu, fields["value"])
            assert (event["comm"][:5], fields["name"]) == ("marks", "n")
            reached[cpu] = fields["value"] + 1
        elif cpu in reached:
            reached[cpu] += fields["count"]
    return reached


def test_no_record_is_torn_repeated_or_uncounted_amid_rewinds_and_mode_changes(tmp_path, arch):
    changes = ["rewind", "mode=circular", "mode=oneshot", "mode=streaming"]
    choose = random.Random(2).choice
    with Served(tmp_path, arch, "trace_buf_size=32K trace_event=user:mark") as target:
        target.spawn("ktrace-ctl", "run", "marks 4000000000")
        wait_until(lambda: target.counts()["written"] > 0, "the load")
        consuming = [choose([True, False]) for _ in range(25)]
        for number, consume in enumerate(consuming):
            change = target.spawn("ktrace-ctl", "set", f"ftrace.{choose(changes)}")
            target.read(*["--consume"] * consume, name=f"{number}.ktrace")
            change.end(None)
    taken = {}
    for number, consume in enumerate(consuming):
        reached = check_marks(events(tmp_path / f"{number}.ktrace"), taken)
        taken.update(reached if consume else {})
    assert len(taken) == 4


def test_time_is_ordered_in_a_storm_of_interrupts(target):
    target.ctl("start", "--categories", "kernel:irq,kernel:ipc", "--background")
    storm = [target.spawn("ktrace-ctl", "run", program)
             for program in ("pingpong 500", "pingpong 500", "contend 300")]
    for program in storm:
        program.end(None)
    found = target.events()
    assert len(named(found, "irq/irq_handler_entry")) > 100
    assert [event["ts"] for event in found] == sorted(event["ts"] for event in found)
    sent = set()
    for event in found:
        if event["event"] == "ipc/channel_write":
            sent.add(event["fields"]["flow"])
        elif event["event"] == "ipc/channel_read":
            assert event["fields"]["flow"] in sent
    assert len(sent) >= 2000


def test_a_second_server_is_refused_and_a_dead_ones_socket_is_reused(tmp_path):
    with Served(tmp_path, "x86_64") as first:
        assert "in use" in first.ctl("boot", "--serve", first.socket, status=1).stderr
        first.server.end(signal.SIGKILL, status=None)
        assert str(first.socket) in first.ctl("status", status=1).stderr
        second = first.spawn("ktrace-ctl", "boot", "--serve", first.socket)
        wait_until(lambda: first.ctl("status", status=None).returncode == 0, "the second server")
        second.end(signal.SIGINT)
        assert not first.socket.exists()
