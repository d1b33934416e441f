"""Reads ktrace-dump's output with nothing that shares its code."""
import csv
import io
import json
import shutil
import sqlite3
import struct
import subprocess
from pathlib import Path

import pytest

from harness import SANITIZED, run

needs_perfetto = pytest.mark.skipif(shutil.which("trace_processor_shell") is None,
                                    reason="Perfetto's trace_processor_shell is not on the PATH")
needs_trace_cmd = pytest.mark.skipif(shutil.which("trace-cmd") is None,
                                     reason="trace-cmd is not installed")
FUNCGRAPH_QUERY = """SELECT slice.name, COUNT(*) AS calls, SUM(dur) AS total_dur
    FROM slice JOIN track ON slice.track_id = track.id
    WHERE track.name = 'Funcgraph' GROUP BY slice.name ORDER BY total_dur DESC LIMIT 20"""


def dump(*arguments, **options):
    """Runs the build that is under sanitizers, which tell their findings by a status of 70."""
    return run("env", "ASAN_OPTIONS=exitcode=70", "UBSAN_OPTIONS=exitcode=70",
               SANITIZED / "ktrace-dump", *arguments, **options)


def jsonl(trace, *arguments, **options):
    return [json.loads(line)
            for line in dump("-f", "jsonl", *arguments, trace, **options).stdout.splitlines()]


def as_json(command, trace, *arguments, **options):
    return json.loads(dump(command, "--json", *arguments, trace, **options).stdout)


def export(trace, extension, *arguments, **options):
    output = trace.with_suffix("." + extension)
    dump("-o", output, *arguments, trace, **options)
    return output


def database(trace, *arguments, **options):
    connection = sqlite3.connect(":memory:")
    connection.executescript(dump("-f", "sql", *arguments, trace, **options).stdout)
    return lambda query: connection.execute(query).fetchall()


def perfetto(path, lossy=False, **queries):
    """Loads the file once, checks that it raised no error, and gives each query's rows."""
    queries["errors"] = ("SELECT DISTINCT name FROM stats "
                         "WHERE severity IN ('error', 'data_loss') AND value > 0")
    script = path.with_suffix(".query")
    script.write_text("".join(f"SELECT 0 AS next_query;\n{query};\n" for query in queries.values()))
    text = run("trace_processor_shell", "-q", script, path).stdout
    results = {}
    for name, part in zip(queries, text.split('"next_query"\n0\n')[1:], strict=True):
        rows = [row for row in csv.reader(io.StringIO(part)) if row][1:]
        results[name] = [tuple(int(cell) if cell.lstrip("-").isdigit() else cell for cell in row)
                         for row in rows]
    assert results.pop("errors") == [("ftrace_cpu_has_data_loss",)] * lossy
    return results


def trace_cmd(trace, *arguments):
    """The lines that trace-cmd reports, with single blanks."""
    result = run("trace-cmd", "report", "-t", export(trace, "dat", *arguments))
    assert result.stderr == "" and "FAILED TO PARSE" not in result.stdout
    return [" ".join(line.split()) for line in result.stdout.splitlines()[1:]]


def protobuf_packets(path):
    """By protoc. A message is a dict from a field's name to its values."""
    with path.open("rb") as data:
        text = subprocess.run(["protoc", "--decode=Trace", "-I", Path(__file__).parent,
                               "perfetto_subset.proto"],
                              stdin=data, capture_output=True, text=True, check=True)
    assert text.stderr == ""
    stack = [{}]
    for line in map(str.strip, text.stdout.splitlines()):
        name, _, value = line.partition(": ")
        if line == "}":
            stack.pop()
        elif not value:
            stack[-1].setdefault(name.removesuffix(" {"), []).append(message := {})
            stack.append(message)
        else:
            stack[-1].setdefault(name, []).append(
                value[1:-1].encode().decode("unicode_escape").encode("latin1")
                .decode(errors="replace")
                if value[0] == '"' else int(value, 0))
    return stack[0]["packet"]


def pair(marks):
    """Turns (track, time, name or None to end, cut) into sorted (start, length, name, cut)."""
    open_slices, slices = {}, []
    for track, time, name, cut in marks:
        if name is not None:
            open_slices.setdefault(track, []).append((time, name))
        else:
            start, name = open_slices[track].pop()
            slices.append((start, time - start, name, cut))
    assert not any(open_slices.values())
    return sorted(slices)


def pftrace_slices(path):
    marks, names = [], {}
    for packet in protobuf_packets(path):
        for entry in packet.get("interned_data", [{}])[0].get("event_names", []):
            names[entry["iid"][0]] = entry["name"]
        for event in packet.get("track_event", []):
            place = event["track_uuid"][0], packet["timestamp"][0]
            cut = any(note.get("name") == ["cut"] for note in event.get("debug_annotations", []))
            if event["type"][0] in (1, 3):
                marks.append((*place, (event.get("name") or names[event["name_iid"][0]])[0], False))
            if event["type"][0] in (2, 3):
                marks.append((*place, None, cut))
    return pair(marks)


def fxt_slices(path):
    data = path.read_bytes()
    assert data[:8] == struct.pack("<Q", 0x0016547846040010)
    strings, marks, stream = {0: ""}, [], io.BytesIO(data)

    def word():
        return struct.unpack("<Q", stream.read(8))[0]

    def text(reference):
        if not reference & 0x8000:
            return strings[reference]
        size = reference & 0x7fff
        return stream.read(size + -size % 8)[:size].decode()

    while (start := stream.tell()) < len(data):
        header = word()
        end = start + 8 * (header >> 4 & 0xfff)
        if header & 15 == 2:
            strings[header >> 16 & 0x7fff] = text(0x8000 | header >> 32 & 0x7fff)
        elif header & 15 == 4:
            kind, time, _, thread = header >> 16 & 15, word(), word(), word()
            _, name, names = text(header >> 32 & 0xffff), text(header >> 48), []
            for _ in range(header >> 20 & 15):
                argument_start, argument = stream.tell(), word()
                names.append(text(argument >> 16 & 0xffff))
                stream.seek(argument_start + 8 * (argument >> 4 & 0xfff))
            assert stream.tell() + 8 * (kind in (1, 8, 10)) == end
            if kind in (0, 2):
                marks.append((thread, time, name, False))
            if kind in (0, 3):
                marks.append((thread, time, None, "cut" in names))
        assert start < end <= len(data)
        stream.seek(end)
    return pair(marks)
