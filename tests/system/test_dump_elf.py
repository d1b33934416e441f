"""Names from an ELF file, for a target that sends none."""
import pytest

from harness import run
from image import Image
from readers import dump, jsonl

LOADED_AT = 0x7f0000040000
SOURCE = "int padding(int n) { return n * BEFORE; } int first(void) { return 1; } " \
         "int middle(int n) { return n * BETWEEN; } int second(void) { return 2; }"
LONGER = "n*n*n*n*n*n*n*n"


def build(path, compiler="gcc", before="1", between="1"):
    run(compiler, f"-DBEFORE={before}", f"-DBETWEEN={between}", "-nostdlib", "-Wl,-e,first", "-x",
        "c", "-", "-o", path, *["-mthumb"] * ("arm" in compiler), input=SOURCE)
    return path


def record(path, program, anchor=True, offset=LOADED_AT, word_bytes=8):
    addresses = {name: int(address, 16) + offset | (word_bytes == 4) for address, _, name in
                 map(str.split, run("nm", "--defined-only", program).stdout.splitlines())}
    image = Image()
    image.word_bytes = word_bytes
    image.lines += [f"anchor {addresses['first']:#x} first"] * anchor
    image.ring().add(1, "enter", addresses["second"], 0).add(2, "leave", addresses["second"], 0)
    return image.save(path)


def test_the_anchor_or_a_given_offset_places_the_file(tmp_path):
    program, trace = build(tmp_path / "program"), tmp_path / "t.ktrace"
    assert jsonl(record(trace, program))[0]["fields"]["f"].startswith("0x")
    assert jsonl(trace, "--elf", program)[0]["fields"]["f"] == "second"
    assert "misplaces first" in dump("--elf", program, "--load-offset", "0", trace, status=1).stderr
    record(trace, program, anchor=False)
    assert "--load-offset" in dump("--elf", program, trace, status=1).stderr
    assert "second();" in dump("-f", "graph", "--elf", program, "--load-offset", hex(LOADED_AT),
                               trace).stdout


def test_thumb_code(tmp_path):
    program = build(tmp_path / "program", "arm-none-eabi-gcc")
    trace = record(tmp_path / "t.ktrace", program, offset=0, word_bytes=4)
    assert jsonl(trace, "--elf", program)[0]["fields"]["f"] == "second"


@pytest.mark.parametrize("options, reason", [
    ({"before": LONGER}, "another address for first"), ({"between": LONGER}, "middle of middle"),
    ({"compiler": "arm-none-eabi-gcc"}, "word size")])
def test_another_build_is_refused(tmp_path, options, reason):
    trace = record(tmp_path / "t.ktrace", build(tmp_path / "program"))
    assert reason in dump("--elf", build(tmp_path / "other", **options), trace, status=1).stderr


def test_a_file_with_no_names_is_refused(tmp_path):
    program = build(tmp_path / "program")
    trace = record(tmp_path / "t.ktrace", program)
    run("strip", program)
    assert "stripped" in dump("--elf", program, trace, status=1).stderr
    assert "not an ELF" in dump("--elf", trace, trace, status=1).stderr
