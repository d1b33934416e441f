"""The two ports in examples/, built from ktrace.c and ktrace.h alone."""
import json
import re
import shutil
import socket
import subprocess
from collections import Counter

import pytest

from harness import BUILD, ROOT, events, info, named, run, tool
from readers import needs_perfetto, perfetto
from served import wait_until

FORMATS = ["text", "jsonl", "pftrace", "fxt", "graph", "ktracedump", "sql", "folded"]
CLOCK_WRAP_NS = 25_000_000
TICK_NS = 10_000_000


def build(factory, example, *options):
    folder = factory.mktemp(example)
    shutil.copytree(ROOT / "examples" / example, folder, dirs_exist_ok=True,
                    ignore=shutil.ignore_patterns("*.elf", "*.o", "primes"))
    (folder / "two").mkdir()
    for name in ("ktrace.c", "ktrace.h"):
        shutil.copy(BUILD / "dist" / name, folder / "two")
    assert "warning" not in run("make", "KTRACE=two", *options, cwd=folder).stderr
    return folder


class Board:
    """The firmware in QEMU, from the end of its console dump on. Its UART is a terminal device."""

    def __init__(self, firmware, folder):
        self.log, self.qmp = folder / "uart.log", folder / "qmp"
        self.process = subprocess.Popen(
            ["timeout", "120", "qemu-system-arm", "-M", "mps2-an385", "-nic", "none", "-display",
             "none", "-icount", "shift=5,sleep=off", "-kernel", firmware, "-chardev",
             f"pty,id=uart,logfile={self.log}", "-serial", "chardev:uart",
             "-qmp", f"unix:{self.qmp},server=on,wait=off"],
            stdin=subprocess.DEVNULL, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, text=True)
        self.device = re.search(r"/dev/\S+", self.process.stdout.readline())[0]

    def ctl(self, *arguments, **options):
        return tool("ktrace-ctl", "--target", self.device, *arguments, **options)

    def save_ram(self, path):
        with socket.socket(socket.AF_UNIX) as connection:
            connection.connect(str(self.qmp))
            stream = connection.makefile("rw")
            save = {"val": 0x20000000, "size": 32768, "filename": str(path)}
            for command, arguments in (("qmp_capabilities", {}), ("stop", {}), ("memsave", save),
                                       ("cont", {})):
                print(json.dumps({"execute": command, "arguments": arguments}), file=stream,
                      flush=True)
                assert "return" in next(reply for reply in map(json.loads, stream)
                                        if "return" in reply or "error" in reply)


@pytest.fixture(scope="module")
def board(tmp_path_factory):
    folder = build(tmp_path_factory, "cortex-m3")
    running = Board(folder / "firmware.elf", folder)
    try:
        running.ctl("status")
        shutil.copy(running.log, folder / "console.log")
        running.dump = folder / "console.log"
        yield running
    finally:
        running.process.terminate()
        running.process.communicate()


@pytest.fixture(scope="module")
def hosted(tmp_path_factory):
    folder = build(tmp_path_factory, "hosted")
    assert run(folder / "primes", cwd=folder).stdout == "109 primes below 600\n"
    return folder


def check_readings_follow_on(trace):
    numbers = [event["fields"]["number"] for event in named(events(trace), "sensor/reading")]
    assert len(numbers) >= 5
    assert numbers == list(range(numbers[0], numbers[0] + len(numbers)))


@pytest.mark.parametrize("example", ["cortex-m3", "hosted"])
def test_a_port_is_under_40_lines(example):
    assert len((ROOT / "examples" / example / "port.c").read_text().splitlines()) < 40


def test_the_console_dump_has_the_tasks_and_interrupts_across_a_clock_wrap(board):
    found = events(board.dump)
    assert info(board.dump)["rings"][0]["bytes"] == 4096
    check_readings_follow_on(board.dump)
    assert {event["comm"] for event in named(found, "sensor/reading")} == {"sensor"}
    ticks = [event["ts"] for event in named(found, "irq/irq_handler_entry")]
    assert ticks[0] < CLOCK_WRAP_NS < ticks[-1]
    for earlier, later in zip(ticks, ticks[1:]):
        assert later - earlier == pytest.approx(TICK_NS, rel=0.01)


@needs_perfetto
def test_perfetto_shows_the_firmwares_schedule(board, tmp_path):
    trace = tmp_path / "m3.pftrace"
    tool("ktrace-dump", "-o", trace, board.dump)
    switches = named(events(board.dump), "sched/sched_switch")
    rows = perfetto(trace, rows="""SELECT name, end_state FROM sched JOIN thread USING (utid)
        ORDER BY ts""")["rows"]
    assert [name for name, _ in rows[-len(switches):]] == \
        [event["fields"]["next_comm"] for event in switches]
    assert rows[-3:-1] == [("shell", "R+"), ("sensor", "S")]


def test_a_memory_dump_holds_the_wrapped_ring(board, tmp_path):
    board.ctl("set", "ktrace.grpmask=0xFFFF", "ktrace.mode=circular", "ftrace.tracing_on=1")

    def has_wrapped():
        board.save_ram(tmp_path / "ram.bin")
        return info(tmp_path / "ram.bin", status=None)["rings"][0]["overwritten"] > 0

    wait_until(has_wrapped, "the ring to wrap")
    tool("ktrace-ctl", "recover", "--qmp", board.qmp, "-o", tmp_path / "recovered.ktrace")
    for name in ("ram.bin", "recovered.ktrace"):
        check_readings_follow_on(tmp_path / name)


def test_the_firmware_is_driven_over_its_uart(board, tmp_path):
    trace = tmp_path / "live.ktrace"
    assert "sensor/reading" in board.ctl("list", "events").stdout
    assert "no event" in board.ctl("set", "ftrace.events=sensor:writing", status=1).stderr
    board.ctl("start", "--categories", "kernel:sensor", "--background")

    def has_readings():
        board.ctl("read", "-o", trace)
        return len(named(events(trace), "sensor/reading")) >= 5

    wait_until(has_readings, "readings")
    board.ctl("stop", "-o", trace)
    assert {event["event"] for event in events(trace)} - {"ktrace/lost"} == {"sensor/reading"}
    check_readings_follow_on(trace)


def test_the_firmwares_stream_is_joined_late(tmp_path_factory):
    folder = build(tmp_path_factory, "cortex-m3", "STREAM=1")
    line = folder / "uart.log"
    tool("ktrace-ctl", "boot", "--until", "300 readings", "-o", folder / "ram.ktrace", "--",
         "qemu-system-arm", "-M", "mps2-an385", "-nic", "none", "-display", "none", "-icount",
         "shift=8,sleep=off", "-kernel", folder / "firmware.elf", "-serial", f"file:{line}")
    (folder / "late").write_bytes(line.read_bytes()[9000:])
    result = tool("ktrace-ctl", "listen", "-o", folder / "t.ktrace", folder / "late")
    assert "joined late" in result.stderr and "console: 200 readings" in result.stderr
    assert re.search(r"sensor-2 .* reading: ", result.stdout)
    check_readings_follow_on(folder / "t.ktrace")
    check_readings_follow_on(folder / "ram.ktrace")


def test_the_hosted_program_gives_a_call_graph_with_exact_counts(hosted):
    found = events(hosted / "primes.ktrace", "--elf", hosted / "primes")
    for kind in ("entry", "exit"):
        records = named(found, f"ftrace/funcgraph_{kind}")
        calls = Counter(event["fields"]["func"] for event in records)
        assert calls == {"run_workers": 1, "count_primes": 3, "is_prime": 600}
    primes = named(found, "primes/found")
    assert len(primes) == 109 and {event["comm"] for event in primes} == {"worker"}
    assert {event["cpu"] for event in primes} == {1, 2, 3}


@needs_perfetto
def test_perfetto_shows_the_hosted_programs_calls(hosted, tmp_path):
    trace = tmp_path / "primes.pftrace"
    tool("ktrace-dump", "--elf", hosted / "primes", "-o", trace, hosted / "primes.ktrace")
    whole_calls = "SELECT COUNT(*) FROM slice WHERE name = 'is_prime' AND dur >= 0"
    assert perfetto(trace, calls=whole_calls)["calls"] == [(600,)]


@pytest.mark.parametrize("form", FORMATS)
def test_both_traces_open_in_every_format(board, hosted, tmp_path, form):
    tool("ktrace-dump", "-f", form, "-o", tmp_path / "m3", board.dump)
    tool("ktrace-dump", "-f", form, "-o", tmp_path / "hosted", "--elf", hosted / "primes",
         hosted / "primes.ktrace")
    # The firmware traces no calls, so it has no flame graph.
    assert (tmp_path / "m3").stat().st_size > 0 or form == "folded"
    assert (tmp_path / "hosted").stat().st_size > 0


def test_both_traces_give_a_report_a_chart_and_a_diff(board, hosted, tmp_path):
    for trace, stage in ((board.dump, "uart"), (hosted / "primes.ktrace", "start")):
        assert stage in tool("ktrace-dump", "report", trace).stdout
        tool("ktrace-dump", "chart", "-o", tmp_path / "chart.svg", trace)
        assert "<svg" in (tmp_path / "chart.svg").read_text()
        tool("ktrace-dump", "diff", "--fail-over", "0", trace, trace)


def test_the_firmware_also_builds_with_clang_and_with_no_tracing(tmp_path_factory):
    build(tmp_path_factory, "cortex-m3", "CC=clang --target=thumbv7m-none-eabi", "CFLAGS=-O0")
    folder = build(tmp_path_factory, "cortex-m3", "CFLAGS=-Os -Wall -Wextra -DKTRACE_DISABLED=1")
    assert "ktrace_" not in run("nm", folder / "firmware.elf").stdout
