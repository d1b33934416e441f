"""The proofs in tests/ring/ pass on the ring as it is, and fail with any of its guards broken."""
import platform
import re

import pytest

from harness import ROOT, run

LIBRARY = ROOT / "lib/ktrace"
PROOFS = ROOT / "tests/ring"
CORE = ("base", "format", "ring", "image", "core")
FLAGS = ["-std=c11", "-D_GNU_SOURCE", "-pthread", '-DKTRACE_CONFIG="mutants.h"', f"-I{PROOFS}",
         f"-I{ROOT}/lib"]
STEPPED = {"writer_steps", "nested", "migration", "reader_steps"}

# Each proof, and the KTRACE_MUTANT points that it must notice.
MUTANTS = {
    "model": "OVERRUN PIN_IGNORED SLIPS_IN_AFTER_DROP DROPS_UNCOUNTED NO_CARRY TIME_NEVER_RUNS_OUT"
             " OLD_BLOCKS_UNREAD REWIND_KEEPS_EVENTS OLD_THREAD_STAYS CUT_LOSES_THREAD"
             " HANDLES_OUTLIVE_BLOCK",
    "writer_steps": "PUBLISHED_EARLY NUMBER_STANDS CARRY_HALF_READ",
    "nested": "NO_GUARD NESTED_UNCOUNTED",
    "migration": "UNMASKED",
    "reader_steps": "NO_SECOND_LOOK LEAVES_OPEN_BLOCK READS_PAST_END",
    "threads": "TAIL_IGNORED CPUS_SHARE_RING",
}
PROOF_OF = {mutant: proof for proof, names in MUTANTS.items() for mutant in names.split()}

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


def build(folder, *flags):
    """As one file, which compiles in a fraction of the time."""
    sources = [path for layer in CORE for path in sorted(LIBRARY.glob(f"{layer}/*.c"))]
    (folder / "library.c").write_text("".join(f'#include "{path}"\n' for path in sources))
    run("gcc", *FLAGS, *flags, "library.c", *PROOFS.glob("*.c"), "-o", "proof", cwd=folder)
    return folder / "proof"


def prove(program, proof, *mutant, **options):
    if proof in STEPPED and platform.machine() != "x86_64":
        pytest.skip("single-stepping needs an x86_64 host")
    return run(program, proof, *mutant, **options)


@pytest.fixture(scope="module")
def unchanged(tmp_path_factory):
    return build(tmp_path_factory.mktemp("ring"), "-O2", "-static")


@pytest.fixture(scope="module")
def breakable(tmp_path_factory):
    return build(tmp_path_factory.mktemp("mutants"), "-O2", "-static", "-DRIG_MUTANTS")


@pytest.mark.parametrize("proof", MUTANTS)
def test_the_ring_passes(unchanged, proof):
    assert int(prove(unchanged, proof).stdout.split()[0]) > 100


@pytest.mark.parametrize("flags", ["-fsanitize=address,undefined -fno-sanitize-recover=all"
                                   " -DKTRACE_ASSERTIONS=1 -DRIG_MUTANTS",
                                   "-DKTRACE_CLOCK_BITS=32", "-DKTRACE_CLOCK_BITS=16 -Os"])
def test_the_ring_matches_the_model_in_other_builds(tmp_path, flags):
    prove(build(tmp_path, *flags.split()), "model")


@pytest.mark.parametrize("mutant", PROOF_OF)
def test_a_proof_fails_with(breakable, mutant):
    result = prove(breakable, PROOF_OF[mutant], mutant, status=None)
    # Two writers in one ring may also wreck it so that the process dies.
    assert "violated" in result.stderr or (PROOF_OF[mutant] == "threads" and result.returncode < 0)


def test_every_mutation_point_is_tried():
    source = "".join(path.read_text() for path in LIBRARY.rglob("*.[ch]"))
    assert set(re.findall(r"KTRACE_MUTANT\(([A-Z_]+)\)", source)) == set(PROOF_OF)
    assert len({name[:8] for name in PROOF_OF}) == len(PROOF_OF)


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
        return {(label, kind, bool(fence)) for kind, fence, label in found}

    code = barriers("".join(path.read_text() for path in LIBRARY.rglob("*.[ch]")))
    tail = [("consumed", "ACQUIRE", False), ("consumed", "RELEASE", False)]
    assert code == barriers((PROOFS / "ring.pml").read_text()) | set(tail)
