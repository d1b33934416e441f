"""The proofs in tests/ring/ pass on the ring as it is, and fail on a copy that lacks a guard."""
import platform
import re
import shutil

import pytest

from harness import ROOT, run

LIBRARY = ROOT / "lib/ktrace"
PROOFS = ROOT / "tests/ring"
CORE = ("base", "ring", "image", "core")
FLAGS = ["-std=c11", "-D_GNU_SOURCE", "-pthread", "-DKTRACE_SETTINGS=0", "-DKTRACE_MAX_CPUS=2",
         "-DKTRACE_BLOCK_SIZE=256"]
STEPPED = {"writer_steps", "nested", "migration", "reader_steps"}

# Name: proof, file, text, replacement.
MUTANTS = {
    "a record may overrun its block": (
        "model", "events.h", "end <= room, 1", "end <= room + 8, 1"),
    "the wrap ignores the pin": (
        "model", "ring.h", "slot + 1 : KTRACE_LOAD(ring->pin)", "slot + 1 : 0"),
    "a small record slips in after a drop": (
        "model", "ring.c", "ring->closed = 1;", ""),
    "drops are not counted": (
        "model", "ring.c", "ring_count(&ring->full);", ""),
    "a count does not carry": (
        "model", "ring.c", "counter->high_after + (low == 0)", "counter->high_after"),
    "48 bits of time never run out": (
        "model", "ring.c", "ring->deadline = block->time + RING_TIME_SPAN;",
        "ring->deadline = UINT64_MAX;"),
    "an older boot's blocks count as unread": (
        "model", "ring.c", "slot < ring->opened && !", "!"),
    "a rewind keeps the old events": (
        "model", "control.c", "ktrace_ring_consume(ring, &end);", ""),
    "a switch leaves the old thread in force": (
        "model", "record.c", "ktrace_buffer_ring(buffer, index)->deadline = 0;", ""),
    "a half-read block loses its thread": (
        "model", "ring_read.c", "kept = length;", ""),
    "a record is published before it is stored": (
        "writer_steps", "events.h", "reservation->block = block;",
        "KTRACE_RELEASE(block->fill, fill); KTRACE_COMPILER_FENCE();"
        "reservation->block = block;"),
    "a slot is reused while its number stands": (
        "writer_steps", "ring.c", "KTRACE_STORE(block->sequence, 0);",
        "KTRACE_STORE(block->at.events, events);"),
    "a carry is read half done": (
        "writer_steps", "ring_read.c", "(low >> 31 ? older : newer)", "(newer)"),
    "the general writer has no guard": (
        "nested", "ring.c", "KTRACE_STORE(ring->room, 0);", ""),
    "the fast writer has no guard": (
        "nested", "events.h", "KTRACE_STORE(ring->room, 0);", ""),
    "nested writes are not counted": (
        "nested", "ring.c", "ring_count(&ring->nested);", ""),
    "interrupts are not masked": (
        "migration", "events.h", "saved = ktrace_port_mask_interrupts()", "saved = 0"),
    "the number is not checked after the copy": (
        "reader_steps", "ring_read.c", "return KTRACE_LOAD(block->sequence) == sequence;",
        "return true;"),
    "the reader leaves a block that may still grow": (
        "reader_steps", "ring_read.c", "last = copy.sequence == end->sequence", "last = false"),
    "the reader goes past the end that it noted": (
        "reader_steps", "ring_read.c", "last ? end->fill : copy.fill", "copy.fill"),
    "the writer does not wait for the tail": (
        "threads", "ring.c", "            return false;", ""),
    "two CPUs share a ring": (
        "threads", "dispatch.c", "ktrace_this_cpu(), id,", "ktrace_state.cpus, id,"),
}

# The model also holds without any one of these, since the [intact] fences imply them: the reader's
# acquire of `fill`, the release of `head`, and both barriers of `opened`.
MODEL_MUTANTS = {
    "[finished] writer": ("RELEASE(FILL(head)", "STORE(FILL(head)"),
    "[fresh] number, writer": ("RELEASE(SEQUENCE(slot)", "STORE(SEQUENCE(slot)"),
    "[fresh] number, reader": ("ACQUIRE(SEQUENCE(from)", "LOAD(SEQUENCE(from)"),
    "[fresh] head, reader": ("ACQUIRE(HEAD", "LOAD(HEAD"),
    "[intact] writer": ("RELEASE_FENCE(); /*", "/*"),
    "[intact] zeroed number": ("STORE(SEQUENCE(slot), 0);", ""),
    "[intact] reader": ("ACQUIRE_FENCE(); /*", "/*"),
    "[consumed] writer": ("< tail_sequence)", "<= tail_sequence)"),
    "[consumed] reader": ("            find_block();",
                          "tail_sequence = (consuming -> next_sequence + 1 : tail_sequence);"
                          "find_block();"),
    "second look at the head": ("whole && again == end_slot", "whole"),
}


def replaced(text, old, new):
    assert text.count(old) == 1, f"the mutation no longer fits: {old}"
    return text.replace(old, new)


def build(folder, *flags, mutation=None, objects=None):
    """Builds the proofs on a copy of the library, reusing the `objects` that did not change."""
    shutil.copytree(LIBRARY, folder / "ktrace")
    sources = [path for layer in CORE for path in folder.glob(f"ktrace/{layer}/*.c")]
    sources += PROOFS.glob("*.c")
    if mutation:
        changed = next(folder.rglob(mutation[0]))
        changed.write_text(replaced(changed.read_text(), *mutation[1:]))
        for path in objects.glob("*.o"):
            shutil.copy(path, folder)
        sources = {"events.h": [PROOFS / "rig.c"],
                   "ring.h": folder.glob("ktrace/ring/*.c")}.get(changed.name, [changed])
    run("gcc", *FLAGS, *flags, "-I.", "-c", *sources, cwd=folder)
    run("gcc", *FLAGS, *flags, *folder.glob("*.o"), "-o", "proof", cwd=folder)
    return folder / "proof"


def prove(program, proof, **options):
    if proof in STEPPED and platform.machine() != "x86_64":
        pytest.skip("single-stepping needs an x86_64 host")
    return run(program, proof, **options)


@pytest.fixture(scope="module")
def unchanged(tmp_path_factory):
    return build(tmp_path_factory.mktemp("ring"), "-O2", "-static")


@pytest.mark.parametrize("proof", sorted({mutant[0] for mutant in MUTANTS.values()}))
def test_the_ring_passes(unchanged, proof):
    assert int(prove(unchanged, proof).stdout.split()[0]) > 100


@pytest.mark.parametrize("flags", ["-fsanitize=address,undefined -fno-sanitize-recover=all",
                                   "-DKTRACE_CLOCK_BITS=32", "-DKTRACE_CLOCK_BITS=16 -Os"])
def test_the_ring_matches_the_model_in_other_builds(tmp_path, flags):
    prove(build(tmp_path, *flags.split()), "model")


@pytest.mark.parametrize("name", MUTANTS)
def test_a_proof_fails_if(unchanged, tmp_path, name):
    proof, *mutation = MUTANTS[name]
    mutant = build(tmp_path, "-O2", "-static", mutation=mutation, objects=unchanged.parent)
    result = prove(mutant, proof, status=None)
    # Two writers in one ring may also wreck it so that the process dies.
    assert "violated" in result.stderr or (proof == "threads" and result.returncode < 0)


def check_model(folder, text, optimization):
    (folder / "ring.pml").write_text(text)
    run("spin", "-a", "ring.pml", cwd=folder)
    run("gcc", optimization, "-w", "-DSAFETY", "-DCOLLAPSE", "pan.c", "-o", "pan", cwd=folder)
    return run(folder / "pan", "-n", "-w22", cwd=folder).stdout


def test_the_ring_is_safe_when_stores_are_reordered(tmp_path):
    result = check_model(tmp_path, (PROOFS / "ring.pml").read_text(), "-O1")
    assert "errors: 0" in result and "not completed" not in result and "too small" not in result


@pytest.mark.parametrize("name", MODEL_MUTANTS)
def test_the_spin_model_fails_without(tmp_path, name):
    mutant = replaced((PROOFS / "ring.pml").read_text(), *MODEL_MUTANTS[name])
    assert "assertion violated" in check_model(tmp_path, mutant, "-O0")


def test_the_code_has_each_barrier_of_the_spin_model():
    def barriers(text):
        found = re.findall(r"(RELEASE|ACQUIRE)(_FENCE|\))?[^;\n]*; +/\* \[(\w+)\]", text)
        return sorted((label, kind, bool(fence)) for kind, fence, label in found)

    fast_path = barriers((LIBRARY / "include/internal/events.h").read_text())
    code = barriers("".join(path.read_text() for path in LIBRARY.glob("ring/*.c")))
    tail = [("consumed", "ACQUIRE", False), ("consumed", "RELEASE", False)]
    assert code == sorted(barriers((PROOFS / "ring.pml").read_text()) + tail)
    assert fast_path == [("finished", "RELEASE", False)]
