"""ktrace-dump's reader and its text, on traces of a kernel that it has never heard of."""
import gzip
import json
import os
import pty
import random
import re
import subprocess

import pytest

import harness
from harness import BUILD, named
from image import (BLOCK, ENABLED, FILTERED, IDLE, LEAF, MIDDLE, ON, OUTER, REWOUND, SCHEMAS, Image,
                   small_system)
from readers import as_json, database, dump, jsonl

WORKER = (5, "worker")


@pytest.fixture
def trace(tmp_path):
    return tmp_path / "t.ktrace"


def ticks(count, **options):
    image = Image(schemas={"tick": SCHEMAS["tick"]}, **options)
    for n in range(count):
        image.ring(n % 2).on(*WORKER).add(1000 + n, "tick", n)
    return image


def numbers(events):
    return [event["fields"]["n"] for event in named(events, "app/tick")]


@pytest.mark.parametrize("order", "<>")
def test_an_unknown_event_shows_its_name_and_every_type_of_field(trace, order):
    image = Image(order=order, schemas={
        "all": "new new/thing a:u8 b:s16 c:x32 d:u64 e:s64 f:sym g:sym48 h:comm i:u8 j:str k:str "
               "names=i:calls role=future hue=blue"})
    image.lines.append("future keyword")
    image.extra_chunks.append(image.chunk(99, b"future"))
    image.ring().on(*WORKER).add(1234567891, "all", 255, -2, 0xbeef, 2**64 - 1, -2**63, OUTER + 4,
                                 LEAF, "name", 2, "", "x" * 300)
    image.save(trace)
    assert jsonl(trace) == [{
        "ts": 1234567891, "cpu": 0, "tid": 5, "comm": "worker", "instance": "main", "group": "new",
        "event": "new/thing",
        "fields": {"a": 255, "b": -2, "c": 0xbeef, "d": 2**64 - 1, "e": -2**63, "f": "outer",
                   "g": "leaf", "h": "name", "i": "write", "j": "", "k": "x" * 300}}]
    assert dump(trace).stdout.splitlines()[-1] == (
        "          worker-5       [000]     1.234567: thing: a=255 b=-2 c=0xbeef "
        f"d={2**64 - 1} e={-2**63} f=outer+0x4 g=leaf h=name i=write j= k={'x' * 300}")
    assert " 1.234567891: " in dump("--ns", trace).stdout


def test_numbers_of_every_length(trace):
    choice, image = random.Random(2), Image()
    values = [10**power + step for power in range(20) for step in (-1, 0, 1)]
    values += [choice.getrandbits(bits) for bits in range(1, 65) for _ in range(30)]
    for value in values:
        image.ring().add(1, "tick", value)
    assert numbers(jsonl(image.save(trace))) == values


def test_text_has_ftraces_forms(trace):
    image = Image()
    ring = image.ring(1).on(*IDLE).switch(1000, WORKER, 256).add(2000, "hit", LEAF, MIDDLE)
    ring.add(3000, "frames", [LEAF + 1, OUTER + 9, 0x77]).lose(9)
    lines = dump(image.save(trace)).stdout.splitlines()
    assert lines[:3] == ["# tracer: nop", "#", "# entries-in-buffer/entries-written: 3/12   #P:2"]
    assert [line.strip() for line in lines if line[0] != "#"] == [
        "<idle>-0       [001]     0.000001: swap: to=5 to_name=worker why=R+ ==>",
        "worker-5       [001]     0.000002: leaf <-outer",  # a call can be a function's last
        "worker-5       [001]     0.000003: <stack trace>",
        "=> leaf", "=> outer", "=> 0x77", "CPU:1 [LOST 9 EVENTS] full"]


def test_sixty_four_cpus_merge_by_time_and_late_records_go_to_their_place(trace):
    image, choice, expected = Image(cpus=64, block_events=7), random.Random(1), []
    for time in range(1000, 9000, 2):
        cpu = choice.randrange(64)
        ring = image.ring(cpu).on(*WORKER)
        if choice.random() < 0.2:
            expected.append((choice.randrange(time) | 1, choice.randrange(64),
                             {"f": "leaf", "d": 0}))
            ring.add(time, "late", LEAF, 0, *expected[-1][:2])
        else:
            expected.append((time, cpu, {"n": time}))
            ring.add(time, "tick", time)
    found = [(event["ts"], event["cpu"], event["fields"]) for event in jsonl(image.save(trace))]
    assert [event[0] for event in found] == sorted(event[0] for event in expected)
    assert sorted(found, key=str) == sorted(expected, key=str)


def test_more_late_records_than_are_sorted_at_once(trace):
    image, times = Image(block_events=1000), list(range(60_000))
    random.Random(4).shuffle(times)
    for time in times:
        image.ring().add(10**6, "late", LEAF, time, time, 1)
    assert re.findall(r"\[001\] +0\.0*(\d+): enter: f=leaf d=\1$",
                      dump("--ns", image.save(trace)).stdout, re.M) == list(map(str, sorted(times)))


@pytest.mark.parametrize("hz", [32768, 25_000_000, 10**9, 3_600_000_000])
def test_time_is_exact_across_every_wrap(trace, hz):
    zero = 2**32 - 1000
    image = Image(hz=hz, zero=zero, block_events=2)
    times = [zero, 2**32 - 1, 2**32, 2**32 + 5 * hz, 2**48 - 1, 2**48 + 1]
    for time in times:
        image.ring().add(time, "tick", 0)
    assert [event["ts"] for event in jsonl(image.save(trace))] == [
        (time - zero) * 10**9 // hz for time in times]


def test_a_missing_rate_and_a_stuck_clock_are_warned_of(trace):
    result = dump(ticks(4, hz=0).save(trace))
    assert "--clock-hz" in result.stderr
    assert jsonl(trace, "--clock-hz", "1000")[0]["ts"] == 10**9
    assert dump("--clock-hz", "1000", trace).stderr == ""
    image = Image()
    for n in range(20):
        image.ring().add(0, "tick", n)
    assert "the clock is stuck" in dump(image.save(trace)).stderr
    assert numbers(jsonl(trace)) == list(range(20))


def test_each_loss_is_in_its_place_and_in_the_counts(trace):
    image = Image()
    ring = image.ring().on(*WORKER).lose(3, "overwritten").add(10, "tick", 0).lose(2, "nested")
    ring.add(20, "tick", 1).on(6, "other", 6, "other").add(30, "tick", 2).lose(40)
    image.ring(1).on(*WORKER).add(25, "tick", 3)
    assert [(event["ts"], *event["fields"].values()) for event in jsonl(image.save(trace))] == [
        (10, 3, "overwritten"), (10, 0), (10, 2, "nested"), (20, 1), (25, 3), (30, 2),
        (30, 40, "full")]
    counts = as_json("info", trace)["rings"][0]
    assert [counts[key] for key in "written kept overwritten dropped consumed used_bytes".split()
            ] == [48, 3, 3, 42, 0, 3 * 16 + 120]
    assert [ring["kept"] for ring in as_json("info", trace, "--cpu", "1")["rings"]] == [1]
    assert "lost 40 events" in dump("-e", "isr", trace).stderr
    assert len(named(jsonl(trace, "-e", "isr"), "ktrace/lost")) == 3


def test_a_panic_ends_the_trace(trace):
    image = ticks(4)
    image.lines += ["panic 1002 1 5 out of luck", f"backtrace {LEAF + 256:#x} {OUTER + 1:#x}"]
    panic, backtrace = jsonl(image.save(trace))[-2:]
    assert (panic["event"], panic["comm"], panic["cpu"], panic["ts"], panic["fields"]) == (
        "ktrace/panic", "worker", 1, 1003, {"message": "out of luck"})
    assert backtrace["fields"] == {"caller": ["leaf", "outer"]}
    assert dump(trace).stdout.endswith("\n => leaf+0x100\n => outer+0x1\n")
    for name in ("text", "graph", "sql", "pftrace", "fxt", "ktracedump"):
        result = dump("-f", name, trace)
        assert re.search("out of luck.*leaf.*outer", result.stdout, re.S), name
        assert "panicked: out of luck" in result.stderr


@pytest.mark.parametrize("selection, times", [
    ("--group start", [100, 200, 210, 500]),
    ("--event hw", [650, 690]),
    ("--event mail:send,tick", [860, 1700]),
    ("--event *trap --cpu 1", [1400, 1600]),
    ("--thread beta --to 1.45us", [1400, 1450]),
    ("--thread 8 --thread 99 --from 0.0000017", [1700, 2000]),
    ("--cpu 0-1 --from 690ns --to 700NS --instance main", [690, 700, 700])])
def test_selection(trace, selection, times):
    assert [event["ts"] for event in jsonl(small_system().save(trace), *selection.split())] == times


@pytest.mark.parametrize("words, complaint", [
    ("--event tikc", "nearest: app/tick"), ("--group stard", "nearest: start"),
    ("--instance x", "no instance"), ("--cpu 2", "no CPU 2"), ("--cpu 1-0", "ranges"),
    ("--from 1h", "a time"), ("--from 99999999999s", "a time"), ("--from 2 --to 1", "before"),
    ("-f xml", "choices"), ("--json", "jsonl"), ("--clock-hz 0", "whole number"),
    ("-f ktrace --cpu 0", "takes no --cpu"), ("reprot", "command"), ("diff", "two traces"),
    ("-o t.ktrace", "overwritten"), ("-o out.doc", "extension"), ("--bogus", "--help")])
def test_wrong_usage_is_explained(trace, words, complaint):
    result = dump(*words.split(), small_system().save(trace), status=2, cwd=trace.parent)
    assert complaint in result.stderr and result.stdout == ""


@pytest.mark.parametrize("flags, reason", [
    (ON, "ktrace.grpmask"), (ON | ENABLED | REWOUND, "rewound"), (ENABLED, "tracing_on=0"),
    (ON | ENABLED | FILTERED, "filters"), (None, "ktrace.bufsize=0")])
def test_an_empty_trace_says_why(trace, flags, reason):
    image = Image()
    if flags is not None:
        image.flags = flags
        image.ring()
    assert reason in dump(image.save(trace)).stderr


def test_a_cut_at_any_byte_gives_the_whole_records_and_says_so(trace):
    image = ticks(12, block_events=3)
    data = b"".join(image.chunks())
    ends = {n: data.index(image.pack("QQ", 1 | 1 << 12 | 1000 + n << 16, n)) + 16
            for n in range(12)}
    for size in range(1, len(data)):
        trace.write_bytes(data[:size])
        tools = harness.TOOLS if size % 13 == 0 else BUILD / "bin"  # sanitizers start slowly
        result = harness.run(tools / "ktrace-dump", trace, status=3)
        assert f"cut short at offset {size}" in result.stderr
        assert [int(n) for n in re.findall(r"n=(\d+)", result.stdout)] == [
            n for n in range(12) if ends[n] <= size]


def test_damage_costs_one_block_and_gives_its_offset(trace):
    chunks = ticks(18, block_events=3).chunks()
    offset = sum(map(len, chunks[:4]))
    for place in (0, 8, 11, 60):
        data = bytearray(b"".join(chunks))
        data[offset + place] ^= 0x40
        trace.write_bytes(data)
        assert f"{len(chunks[4])} bytes at offset {offset}" in dump(trace, status=3).stderr
        found = jsonl(trace, status=3)
        assert numbers(found) == [n for n in range(18) if n not in (6, 8, 10)]
        assert named(found, "ktrace/lost")[0]["fields"] == {"count": 3, "cause": "damaged"}


def test_a_bad_record_under_a_good_checksum_costs_the_rest_of_its_block(trace):
    image = ticks(18, block_events=3)
    chunks = image.chunks()
    chunks[3] = image.chunk(BLOCK, chunks[3][16:-32] + image.pack("QQQQ", 0xf001, 2**61, 0, 0))
    trace.write_bytes(b"".join(chunks))
    assert numbers(jsonl(trace, status=3)) == [n for n in range(18) if n not in (2, 4)]


def test_events_outlive_their_header_and_their_schema(trace):
    trace.write_bytes(b"".join(ticks(4).chunks()[1:]))
    assert numbers(jsonl(trace, status=3)) == [0, 1, 2, 3]
    chunks = ticks(4).chunks()
    trace.write_bytes(b"".join(chunks[:1] + chunks[2:]))
    assert jsonl(trace, status=3)[3]["fields"] == {"words": ["0x3"]}


def test_a_stream_may_give_an_id_to_another_event(trace):
    first, second = ticks(1), Image(schemas={"other": "app app/other m:u8"})
    second.ring(1).add(2000, "other", 9)
    trace.write_bytes(b"".join(first.chunks() + second.chunks()))
    assert [event["fields"] for event in jsonl(trace)] == [{"n": 0}, {"m": 9}]


def test_two_boots_in_a_file_do_not_mix(trace):
    second = ticks(2)
    second.boot = 2
    trace.write_bytes(b"".join(ticks(8).chunks() + second.chunks()))
    assert numbers(jsonl(trace)) == [0, 1]
    assert "earlier boot" in dump(trace).stderr


def test_what_is_no_trace_is_refused_and_the_old_output_stays(trace):
    newer, output = ticks(1), trace.with_suffix(".txt")
    newer.version = 3
    output.write_text("before")
    for data, reason in [(b"", "empty"), (b"hello\n", "no trace found"),
                         (gzip.compress(b"".join(ticks(50).chunks())), "gunzip"),
                         (b"".join(newer.chunks()), "version 3")]:
        trace.write_bytes(data)
        assert reason in dump("-o", output, trace, status=1).stderr
    assert "cannot read" in dump(trace.parent, status=1).stderr
    assert output.read_text() == "before" and len(list(trace.parent.iterdir())) == 2
    assert "No space" in dump("-o", "/dev/full", ticks(1).save(trace), status=1).stderr


def test_a_console_log_decodes_among_other_output(trace):
    lines = ticks(300).console_lines()
    trace.write_text("".join(f"[12:00:{i % 60:02}] {line}\r\nchatter @KT1 no\r\n"
                             for i, line in enumerate(ticks(7).console_lines() + lines)))
    assert numbers(jsonl(trace)) == list(range(300))
    assert "2 dumps; this is the last" in dump(trace).stderr


def test_a_console_log_may_start_late_and_have_damaged_lines(trace):
    lines = ticks(300).console_lines()
    lines[40] = lines[40][:30] + "init[1]: hello\n" + lines[40][30:]
    trace.write_text("\n".join(lines[12:])[20:])
    notes = dump(trace, status=3).stderr
    assert "first 13 lines" in notes and "skipped 1 damaged lines" in notes
    assert numbers(jsonl(trace, status=3)) == [n for n in range(300) if n % 2 or 100 <= n < 200]


def long_trace(path, blocks):
    image = ticks(2 * 200, block_events=200)
    chunks = image.chunks()
    with path.open("wb") as out:
        out.write(b"".join(chunks[:3]))
        for i in range(blocks):
            out.write(image.chunk(BLOCK, image.pack("IHHQ3Q", 1, 0, 200, (i << 48) + 1000, 200 * i,
                                                    0, 0) + chunks[3][56:]))
        out.write(chunks[-1])
    return path


def test_a_closed_pipe_stops_it_quietly_and_a_pipe_can_feed_it(trace):
    result = harness.run("bash", "-o", "pipefail", "-c", 'cat "$1" | "$0" - | head -1',
                         BUILD / "bin/ktrace-dump", long_trace(trace, 100))
    assert (result.stdout, result.stderr) == ("# tracer: nop\n", "")


def test_progress_shows_on_a_terminal(trace):
    """The output is held back, so the tool is slow however fast the machine is."""
    terminal, follower = pty.openpty()
    with subprocess.Popen([BUILD / "bin/ktrace-dump", long_trace(trace, 400)],
                          stdout=subprocess.PIPE, stderr=follower) as process:
        os.close(follower)
        process.stdout.read(1)
        with pytest.raises(subprocess.TimeoutExpired):
            process.wait(0.3)
        process.stdout.read()
    assert re.search(r"\rreading: +\d+%", os.read(terminal, 4096).decode())
    os.close(terminal)


def times_of(image, trace):
    result = dump("-f", "jsonl", image.save(trace))
    return [json.loads(line)["ts"] for line in result.stdout.splitlines()], result.stderr


@pytest.mark.parametrize("bits, zero, readings, times, remark", [
    (32, 2**32 - 100, [50, 60], [150, 160], ""),
    (32, 0, [1000, 2000, 2**32 + 1995, 2**32 + 4000], [1000, 2000, 2000, 4000], "backwards"),
    (24, 0, [10, 2**24 + 7, 2**25 + 12], [10, 2**24 + 7, 2**25 + 12], ""),
    (64, 0, [90000, 100000, 80000, 100500], [90000, 100000, 100000, 100500], "backwards"),
    (64, 0, [90000, 100000, 80000, 80700], [90000, 100000, 100000, 100700], "set back"),
    (64, 50000, [60000, 62000, 40, 3040], [10000, 12000, 12000, 15000], "restarted")],
    ids=["wraps early", "false wrap", "periodic", "glitch", "set back", "restart"])
def test_a_faulty_clock_is_repaired(trace, bits, zero, readings, times, remark):
    image = Image(zero=zero)
    image.clock_bits = bits
    for reading in readings:
        image.ring().add(reading, "tick", 0)
    found, said = times_of(image, trace)
    assert found == times and (remark in said if remark else said == "")


def test_cpus_go_on_together_after_a_restart_and_no_span_crosses_it(trace):
    image = Image()
    image.ring(0).add(50000, "open", "job").add(100, "shut", "job")
    image.ring(1).add(70000, "tick", 0).add(130, "tick", 1)
    assert times_of(image, trace)[0] == [50000, 70000, 70000, 70030]
    assert as_json("report", trace)["spans"][0]["cut"] == 1


def test_the_rate_may_change(trace):
    image = Image(hz=8_000_000)
    image.lines += ["clock_hz 160000000 8000"] * 2
    for reading in 4000, 8000, 168000:
        image.ring().add(reading, "tick", 0)
    assert times_of(image, trace) == ([500_000, 1_000_000, 2_000_000], "")
    image.lines[-2:] = ["clock_hz 160000000"]
    assert "rate changed" in times_of(image, trace)[1]


@pytest.mark.parametrize("evidence", ["messages", "moves"])
@pytest.mark.parametrize("lag", [0, 500])
def test_a_lagging_cpu_is_moved_until_effects_follow_causes(trace, evidence, lag):
    image = Image()
    first, second = image.ring(0).on(*IDLE), image.ring(1).on(*IDLE)
    for n in range(1, 6):
        if evidence == "messages":
            first.add(10000 * n, "send", n)
            second.add(10000 * n + 30 - lag, "take", n)
        else:
            first.switch(10000 * n - 900, WORKER).switch(10000 * n, IDLE, 0)
            second.switch(10000 * n + 30 - lag, WORKER).switch(10000 * n + 900, IDLE)
    found = jsonl(image.save(trace))
    assert [event["cpu"] for event in found] == ([0, 1] if evidence == "messages"
                                                 else [0, 0, 1, 1]) * 5
    assert ("CPU 1 lags by at least 471 ns" in dump(trace).stderr) == bool(lag)


@pytest.mark.parametrize("attributes, word", [
    ("role=begni", "begni"), ("role=begin kind=stgae", "stgae"), ("role=instant lable=n", "lable"),
    ("role=instant label=nmae", "nmae"), ("role=counter", "value")])
def test_a_mistake_in_an_events_attributes_is_named(trace, attributes, word):
    image = Image(schemas={"odd": f"app app/odd n:u32 {attributes}"})
    image.ring().add(1, "odd", 1)
    assert re.search(f"app/odd: .*{word}", dump(image.save(trace)).stderr)


@pytest.mark.parametrize("order", "<>")
def test_booleans_and_reals(trace, order):
    image = Image(order=order, schemas={
        "real": "app app/real a:bool b:f32 c:f64 d:f64 role=counter value=b"})
    image.ring().add(1, "real", True, 0.1, -1 / 3, float("nan"))
    assert jsonl(image.save(trace))[0]["fields"] == {"a": True, "b": 0.1, "c": -1 / 3, "d": None}
    assert dump(trace).stdout.endswith("a=true b=0.1 c=-0.3333333333333333 d=nan\n")
    assert database(trace)("SELECT value FROM counter") == [(pytest.approx(0.1),)]


def test_ids_that_are_pointers_are_shown_in_hex(trace):
    image, wide = Image(), 0xffff800000001000
    image.ring().on(wide, "a").switch(1, (wide + 256, "b"))
    assert re.search(f"a-{wide:#x} .* to={wide + 256:#x} ", dump(image.save(trace)).stdout)
    assert database(trace)("SELECT tid FROM thread WHERE name = 'a'") == [(hex(wide),)]
    assert len(jsonl(trace, "--thread", hex(wide))) == 1
