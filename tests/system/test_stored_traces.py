"""
Traces that earlier releases stored, in tests/traces. They are never made again: each has to give
the events that the release which wrote it showed.
"""
import hashlib
import json

import pytest

from harness import ROOT, named
from readers import as_json, dump, jsonl

TRACES = ROOT / "tests/traces"


def digest(found):
    keys = "ts", "cpu", "tid", "comm", "instance", "event", "fields"
    text = json.dumps([[event[key] for key in keys] for event in found], sort_keys=True)
    return hashlib.sha256(text.encode()).hexdigest()[:16]


@pytest.mark.parametrize("name, count, expected", [("version-1.ktrace", 355, "a95128727cd590dc"),
                                                   ("version-2.ktrace", 1950, "6d8589a30cf0f0e9")])
def test_a_boot_opens_whole(name, count, expected):
    found, rings = jsonl(TRACES / name), as_json("info", TRACES / name)["rings"]
    assert len(found) == sum(ring["written"] for ring in rings) == count
    assert len(named(found, "ipc/channel_write")) >= 6
    assert named(found, "initcall/initcall_start")[0]["fields"] == {"func": "options_init"}
    assert digest(found) == expected
    assert len(as_json("report", TRACES / name)["stages"]) > 5


def test_a_histogram_opens():
    assert "Hits: 36" in dump("hist", TRACES / "version-2.ktrace").stdout


@pytest.mark.parametrize("name", ["version-1.log", "version-1.ram"])
def test_a_console_dump_and_memory_open_whole(name, tmp_path):
    """Two CPUs wrote 1000 marks by turns, 10 ns apart, to rings that wrapped."""
    dump("-o", tmp_path / "copy.ktrace", TRACES / name)
    for trace in TRACES / name, tmp_path / "copy.ktrace":
        assert [(each["ts"], each["cpu"], each["comm"], each["fields"]["value"])
                for each in named(jsonl(trace), "user/mark")] == [
            (10 * i + 10, i % 2, ("even", "odd")[i % 2], i) for i in range(334, 1000)]
        assert [ring["overwritten"] for ring in as_json("info", trace)["rings"]] == [167, 167]
