"""The graph of -finstrument-functions takes the settings that a patched one takes."""
import pytest

from harness import BUILD, events, named, run
from pretend import EVENTS, HOSTED

PROGRAM = r"""
#include <setjmp.h>
static jmp_buf recovery;
static int fails;
void become(uint64_t id);
void leaf(void) { now += 1000; if (fails) longjmp(recovery, 1); }
void inner(void) { now += 5000; leaf(); }
void other(void) { leaf(); }
void outer(void) { inner(); other(); }
void jumper(void) { fails = 1; if (setjmp(recovery) == 0) inner(); fails = 0; other(); }
void deep(int levels) { if (levels > 1) deep(levels - 1); }
void yield(uint64_t id, uint64_t last) {
    if (id < last) { become(id + 1); cpu = !cpu; become(id + 1); yield(id + 1, last); become(id); }
}
void changer(void) { ktrace_set("ftrace.ftrace.graph_max_depth=2", 31, 0, NULL); outer(); }
void become(uint64_t id) { ktrace_set_thread(&(struct ktrace_thread_record){.id = id}); }
static void put(void *context, char byte) { putchar(byte); }
static void synchronize(void) {}
#define SYMBOL(name) {(uintptr_t)name, 1, #name, "main.c"}
static int lower(const void *a, const void *b) { return *(long *)a < *(long *)b ? -1 : 1; }
int main(int count, char **words) {
    static uint64_t heap[40000];
    static char said[200];
    static struct ktrace_text text = {said, 0, sizeof said};
    struct ktrace_symbol symbols[] = {SYMBOL(leaf), SYMBOL(inner), SYMBOL(other), SYMBOL(outer),
        SYMBOL(jumper), SYMBOL(deep), SYMBOL(yield), SYMBOL(changer)};
    qsort(symbols, 8, sizeof *symbols, lower);
    start();
    ktrace_use_array_as_heap(heap, sizeof heap, synchronize);
    ktrace_use_symbols(symbols, 8);
    if (ktrace_set(words[2], strlen(words[2]), 0, &text) != 0) return fputs(said, stderr), 1;
    become(1);
    switch (words[1][0]) {
    case 'o': outer(); break;
    case 'p': outer(); become(2); other(); break;
    case 'j': jumper(); break;
    case 'd': deep(11); other(); break;
    case 'y': yield(1, 3); break;
    case 'm': yield(1, 6); break;
    case 'c': changer(); break;
    }
    ktrace_dump_to_console(&reader, put, NULL);
}
"""
SWITCHES = ["-DKTRACE_INSTRUMENT=1", "-DKTRACE_TRIGGERS=0", "-DKTRACE_INSTRUMENT_DEPTH=8",
            "-DKTRACE_INSTRUMENT_THREADS=4", "-DRING=65536", "-DCPUS=2", f"-I{BUILD}/dist", "-w"]
UNTRACED = "-finstrument-functions-exclude-function-list=main,start,become,put,lower,synch,ktrace_"


@pytest.fixture(scope="module")
def programs(tmp_path_factory):
    folder = tmp_path_factory.mktemp("instrument")
    (folder / "main.c").write_text(HOSTED + EVENTS + PROGRAM)
    run("gcc", *SWITCHES, "-c", BUILD / "dist/ktrace.c", cwd=folder)
    for level in ("-O0", "-O2"):
        run("gcc", *SWITCHES, level, "-finstrument-functions", UNTRACED, "main.c", "ktrace.o",
            "-o", f"target{level}", cwd=folder)
    return folder


def trace(folder, scenario, settings, level="-O0"):
    lines = "\n".join(f"ftrace.{line}" for line in settings.split())
    (folder / "dump").write_text(run(folder / f"target{level}", scenario, lines).stdout)
    return events(folder / "dump", status=None)


def calls(found, kind="entry"):
    """Each call's name, after a dot for each level of its depth."""
    return " ".join("." * event["fields"]["depth"] + event["fields"]["func"]
                    for event in named(found, f"ftrace/funcgraph_{kind}"))


def lost(found):
    return sum(event["fields"]["calls"] for event in named(found, "ftrace/funcgraph_overrun"))


@pytest.mark.parametrize("level", ["-O0", "-O2"])
@pytest.mark.parametrize("settings, expected", [
    ("", "outer .inner ..leaf .other ..leaf"),
    ("tracer=nop", ""),
    ("ftrace.graph_max_depth=2", "outer .inner .other"),
    ("ftrace.graph_roots=other", "other .leaf"),
    ("ftrace.graph_roots=inner,other ftrace.graph_max_depth=1", "inner other"),
    ("ftrace.graph_notraces=inner", "outer .other ..leaf"),
    ("ftrace.notraces=inner", "outer .leaf .other ..leaf"),
    ("ftrace.filters=o*", "outer .other"),
    ("ftrace.graph_roots=other ftrace.filters=inner options=funcgraph-union", "inner other .leaf"),
    ("ftrace.graph_threshold=3", "outer .inner"),
])
def test_settings_choose_the_calls(programs, level, settings, expected):
    found = trace(programs, "outer", settings, level)
    assert sorted(calls(found).split()) == sorted(calls(found, "exit").split())
    assert sorted(calls(found).split()) == sorted(expected.split())


def test_pids_choose_the_threads(programs):
    assert calls(trace(programs, "pids", "ftrace.pids=2")) == "other .leaf"


@pytest.mark.parametrize("level", ["-O0", "-O2"])
def test_calls_that_a_longjmp_left_are_no_longer_parents(programs, level):
    found = trace(programs, "jump", "", level)
    assert calls(found) == "jumper .inner ..leaf .other ..leaf"
    assert calls(found, "exit") == "..leaf .other jumper"


def test_calls_that_are_too_deep_are_counted(programs):
    found = trace(programs, "deep", "")
    assert calls(found).endswith(" .......deep other .leaf") and lost(found) == 3
    assert calls(found, "exit").count("deep") == 8


def test_each_thread_has_its_own_depth_on_any_cpu(programs):
    found = trace(programs, "yield", "")
    assert calls(found) == calls(found, "exit") == "yield yield yield"


def test_calls_that_lose_their_stack_to_another_thread_are_counted(programs):
    found = trace(programs, "many", "")
    assert calls(found).count("yield") == 6
    assert (calls(found, "exit").count("yield"), lost(found)) == (4, 2)


def test_new_settings_start_a_new_graph(programs):
    assert calls(trace(programs, "change", "")) == "changer outer .inner .other"


@pytest.mark.parametrize("line, reason", [
    ("ftrace.ftrace.graph_roots=iner", "nearest: inner"),
    ("ftrace.ftrace.filters=leaf:traceoff", "needs KTRACE_FUNCTIONS"),
    ("ftrace.options=funcgraph-retval", "no patched function sites"),
])
def test_what_cannot_work_is_refused(programs, line, reason):
    assert reason in run(programs / "target-O0", "outer", line, status=1).stderr
