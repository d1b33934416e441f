"""Names from an ELF file, for a target that sends none."""
import pytest

from harness import run
from image import SCHEMAS, Image
from readers import as_json, dump, jsonl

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
    guessed = dump("--elf", program, trace)
    assert f"--load-offset {LOADED_AT:#x}" in guessed.stderr and "f=second" in guessed.stdout
    assert "second();" in dump("-f", "graph", "--elf", program, "--load-offset", hex(LOADED_AT),
                               trace).stdout


def addresses_in(program, offset=0):
    return [(name, int(address, 16) + offset) for address, _, name in
            map(str.split, run("nm", "--defined-only", program).stdout.splitlines())]


def link(path, *sources, flags=("-static", "-no-pie")):
    """Each source is a file's name and its text."""
    for name, text in sources:
        (path.parent / name).write_text(text)
    run("gcc", "-nostdlib", "-Wl,-e,0", *flags, *[name for name, _ in sources], "-o", path,
        cwd=path.parent)
    return path


def test_several_files_statics_of_one_name_and_cpp_names(tmp_path):
    static = "__attribute__((used)) static void init(void) {}"
    program = link(tmp_path / "program", ("net.c", static), ("disk.c", static),
                   ("motor.c", "void _ZN5motor4Loop4stepEi(void) {}"))
    library = link(tmp_path / "library.so", ("codec.c", "void decode(void) {}"), flags=["-shared"])
    image = Image()
    for i, (name, address) in enumerate(addresses_in(program) + addresses_in(library, LOADED_AT)):
        if name in ("init", "decode") or "motor" in name:
            image.ring().add(10 * i, "enter", address, 0).add(10 * i + 5, "leave", address, 0)
    rows = as_json("funcs", image.save(tmp_path / "t"), "--elf", program, "--elf", library,
                   "--load-offset", hex(LOADED_AT))["functions"]
    assert sorted((row["name"], row["calls"]) for row in rows) == [
        ("decode", 1), ("init", 1), ("init@disk.c", 1), ("motor::Loop::step", 1)]


def test_each_process_has_its_own_file_and_a_lock_its_symbol(tmp_path):
    files = [link(tmp_path / name, (f"{name}.c", f"long {name}_lock; void {name}_loop(void) {{}}"))
             for name in ("ping", "pong")]
    image = Image()
    for tid, path in enumerate(files, 1):
        at = dict(addresses_in(path))
        ring = image.ring(tid - 1).on(tid, "main", tid, path.name)
        ring.add(10, "peek", [at[f"{path.name}_loop"]])
        ring.add(20, "want", at[f"{path.name}_lock"], 2**64 - 1, "").add(30, "got")
    report = as_json("report", image.save(tmp_path / "t"), "--elf", files[0], "--elf", files[1])
    assert [row["name"] for key in ("samples", "lock_waits") for row in report[key]] == [
        "ping_loop", "pong_loop", "ping_lock", "pong_lock"]


def test_a_file_that_nothing_vouches_for_is_doubted_and_a_thumb_pointer_is_bare(tmp_path):
    program = build(tmp_path / "program", "arm-none-eabi-gcc")
    image = Image(schemas={**SCHEMAS, "fire": "os timer/fire callback:sym"})
    image.word_bytes = 4
    image.ring().add(1, "fire", dict(addresses_in(program))["second"] | 1)
    result = dump("--elf", program, image.save(tmp_path / "t"))
    assert result.stdout.endswith("callback=second\n") and "cannot be checked" in result.stderr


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
