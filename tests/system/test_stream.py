"""The one-way stream: each event is shown once, or counted under its true cause."""
import os
import pty
import random
import re
import signal
import socket
import subprocess
import tty

import pytest

from harness import SANITIZED, events, run
from pretend import EVENTS, HOSTED, compile_target
from served import Background, MarkLedger, wait_until

MAIN = r"""
static struct ktrace_stream stream;
static size_t pull(size_t size) {
    char bytes[64];
    return fwrite(bytes, 1, ktrace_stream_pull(&stream, bytes, size), stdout);
}
/* COUNT events on each CPU, NANOSECONDS apart, with room for BYTES on the line after each. */
int main(int count, char **words) {
    start();
    ktrace_start(KTRACE_GRP_ALL, strcmp(words[4], "circular") ? KTRACE_STREAMING : KTRACE_CIRCULAR);
    for (int i = 0; i < atoi(words[1]); i++) {
        for (cpu = 0; cpu < CPUS; cpu++) {
            now += atoll(words[2]);
            KTRACE(mark, "n", i);
        }
        cpu = 0;
        if (i == 50) ktrace_describe("arch named-late");
        for (int left = atoi(words[3]); left > 0 && pull(left < 7 ? left : 7) > 0;) left -= 7;
    }
    while (pull(64) > 0) {}
}
"""


def build(folder, cpus):
    program = compile_target(folder, HOSTED + EVENTS + MAIN, "cc", "-DRING=8192", f"-DCPUS={cpus}",
                             "-DKTRACE_BLOCK_SIZE=1024")

    def stream(count, gap_ns=500_000, room=14, mode="circular"):
        return subprocess.check_output([program, *map(str, (count, gap_ns, room, mode))])
    return stream


@pytest.fixture(scope="module")
def stream(tmp_path_factory):
    return build(tmp_path_factory.mktemp("stream"), 1)


def listen(folder, data, status=0):
    (folder / "bytes").write_bytes(data)
    with (folder / "bytes").open() as line:
        return run(SANITIZED / "ktrace-ctl", "listen", "-o", "t.ktrace", "-", stdin=line,
                   cwd=folder, status=status)


def ledger_of(folder, result, missed=0):
    """Checks that what was shown is what was saved."""
    shown, saved = MarkLedger(1 << 32), MarkLedger(1 << 32)
    shown.reached[0] = saved.reached[0] = missed
    shown.add_text(result.stdout)
    saved.add_trace(folder / "t.ktrace")
    assert (shown.kept, shown.totals()) == (saved.kept, saved.totals())
    return saved


def causes(folder):
    return {event["fields"].get("cause") for event in events(folder / "t.ktrace")} - {None}


def test_a_clean_line_gives_every_event_of_every_cpu(tmp_path):
    result = listen(tmp_path, build(tmp_path, 3)(9000, room=42))
    ledger = ledger_of(tmp_path, result)
    assert (ledger.totals(), ledger.lost) == ([9000] * 3, 0)
    assert result.stderr == "ktrace-ctl: wrote t.ktrace: 27000 events, 0 lost\n"
    assert len(events(tmp_path / "bytes")) == 27000


def test_console_text_may_come_between_any_two_bytes(stream, tmp_path):
    data, text = stream(500), iter(b"temperature \x1b[1m21\r\n" * 9999)
    mixed = b"".join(data[at:at + 3] + bytes([next(text)]) for at in range(0, len(data), 3))
    result = listen(tmp_path, "d\u00e9but\n".encode() + mixed)
    assert ledger_of(tmp_path, result).kept == 500
    assert result.stderr.startswith("console: d\u00e9but\nconsole: temperature \\x1b[1m21\n")


@pytest.mark.parametrize("count, gap_ns, room", [
    (20000, 500_000, 14), (40, 10**9, 7000), (40000, 500_000, 3)], ids=["busy", "quiet", "full"])
def test_a_late_host_gets_the_descriptions_and_says_what_it_missed(stream, tmp_path, count, gap_ns,
                                                                   room):
    data = stream(count, gap_ns, room)
    result = listen(tmp_path, data[len(data) // 2:])
    missed = re.search(r"missed the first (\d+) events", result.stderr)
    ledger = ledger_of(tmp_path, result, int(missed[1]) if missed else 0)
    assert ledger.totals() == [count] and ledger.kept > count // 10
    assert count < 50 or b"named-late" in (tmp_path / "t.ktrace").read_bytes()


@pytest.mark.parametrize("seed", range(4))
def test_lost_and_changed_bytes_are_counted_exactly(stream, tmp_path, seed):
    data, dice = bytearray(stream(20000)), random.Random(seed)
    for _ in range(12):
        at = dice.randrange(200, len(data) * 3 // 4)
        data[at:at + dice.choice([1, 1, 30, 900])] = dice.randbytes(dice.choice([0, 0, 1]))
    result = listen(tmp_path, data, status=3)
    ledger = ledger_of(tmp_path, result)
    assert ledger.totals() == [20000] and 0 < ledger.lost < 3000
    assert causes(tmp_path) == {"damaged"} and "the line lost or damaged" in result.stderr


@pytest.mark.parametrize("mode, cause", [("circular", "overwritten"), ("streaming", "full")])
def test_a_line_that_is_too_slow_loses_events_on_the_target(stream, tmp_path, mode, cause):
    ledger = ledger_of(tmp_path, listen(tmp_path, stream(20000, room=1, mode=mode)))
    assert ledger.totals() == [20000] and ledger.kept > 1000 and causes(tmp_path) == {cause}


def test_a_reset_begins_a_new_file_and_takes_no_name_that_is_in_use(stream, tmp_path):
    (tmp_path / "t-2.ktrace").write_text("mine")
    assert "was reset" in listen(tmp_path, stream(3000)[:-40] + stream(70)).stderr
    assert 2900 < len(events(tmp_path / "t.ktrace")) < 3000
    assert len(events(tmp_path / "t-3.ktrace")) == 70
    assert (tmp_path / "t-2.ktrace").read_text() == "mine"


def test_what_cannot_be_decoded_or_counted_is_said(stream, tmp_path):
    assert "baud" in listen(tmp_path, random.Random(1).randbytes(9999), status=1).stderr
    assert "listen for longer" in listen(tmp_path, stream(1000)[-3000:], status=1).stderr
    assert not list(tmp_path.glob("*.ktrace"))
    data = stream(1000)
    assert "uncounted" in listen(tmp_path, data[:-3] + data[-2:], status=3).stderr


def test_events_show_as_they_come_from_a_serial_device_and_a_port(stream, tmp_path):
    board, line = pty.openpty()
    tty.setraw(line)
    with socket.create_server(("127.0.0.1", 0)) as server:
        for source in (["--baud", 115200, os.ttyname(line)],
                       [f"127.0.0.1:{server.getsockname()[1]}"]):
            command = Background(tmp_path, [SANITIZED / "ktrace-ctl", "listen", *source])
            with open(board if len(source) > 1 else server.accept()[0].detach(), "wb") as sender:
                sender.write(stream(100))
                sender.flush()
                wait_until(lambda: command.stdout.count("\n") == 100, "the events")
                command.end(signal.SIGINT)
    os.close(line)
