"""ktracer's flags, on a served target."""
import collections
import signal

import pytest

from harness import SANITIZED, events, named, tool
from served import Served, wait_until

ON = "ON; Trace ACTIVE; Funcs INSTALLED; ALLOCATED;"
STOPPED = "OFF; Trace NOT active; Funcs INSTALLED; ALLOCATED;"
HALTED = "OFF; Trace NOT active; Funcs NOT installed; ALLOCATED;"
FREED = "OFF; Trace NOT active; Funcs NOT installed; NOT allocated;"


@pytest.fixture(scope="module")
def guest(arch, tmp_path_factory):
    with Served(tmp_path_factory.mktemp("ktracer"), arch,
                "ktrace.bufsize=4 ktrace.grpmask=1", tools=SANITIZED) as served:
        served.ctl("stop")
        yield served


@pytest.fixture
def target(guest):
    before = guest.settings(), guest.counts()
    yield guest
    guest.end_clients()
    ktracer(guest, "-f")
    assert (guest.settings(), guest.counts()) == before


def ktracer(target, flags, *more, **options):
    return target.tool("ktracer", *flags.split(), *more, **options).stdout.splitlines()


def records(target):
    return named(target.events("--instance", "ktracer"), "ftrace/function")


def functions(target):
    return collections.Counter(record["fields"]["func"] for record in records(target))


def test_flags_act_from_left_to_right(target):
    steps = [("", FREED), ("-h -U -Z -f", FREED), ("-a sys_nop", FREED),
             ("-I", "OFF; Trace NOT active; Funcs INSTALLED; NOT allocated;"), ("-b", ON),
             ("-A 100", STOPPED), ("-B", ON), ("-h", HALTED), ("-L", ON), ("-U", HALTED),
             ("-R", ON), ("-r sys_nop", HALTED), ("-b -Z", HALTED), ("-b -z", HALTED),
             ("-L -g 0.05", HALTED), ("-L -f", FREED)]
    assert ktracer(target, " ".join(f"{flags} -t" for flags, _ in steps)) == \
        [status for _, status in steps]


def test_the_list_is_built_from_names_addresses_modules_and_files(target):
    table = [line.split() for line in target.ctl("list", "-v", "functions").stdout.splitlines()]
    address, source = next(row[1:] for row in table if row[0] == "__schedule")
    (target.folder / "list").write_text("# two\r\nsys_nop, page_alloc # more\r\n")
    assert sorted(ktracer(target, f"-l list -a {address} -r page_alloc -F")) == \
        ["__schedule", "sys_nop"]
    (target.folder / "typo").write_text("# two\nsys_nop\npage_aloc\n")
    message = target.tool("ktracer", "-l", "typo", status=1).stderr
    assert "typo:3: error" in message and "page_alloc" in message
    assert ktracer(target, f"-r {int(address, 16)} -r sys_nop -F") == []
    assert set(ktracer(target, f"-m {source.split('/')[-1][:-2]} -F")) == \
        {row[0] for row in table if row[2] == source}
    assert set(ktracer(target, "-z -m arch -F")) == \
        {row[0] for row in table if row[2].startswith("arch/")}
    assert set(ktracer(target, "-R -h -F")) == {row[0] for row in table}


def test_a_mistake_anywhere_on_the_line_changes_nothing(target):
    ktracer(target, "-a sys_nop -b")
    for flags, status, cause in [("-z -a sys_npo", 1, "sys_nop"), ("-z -m nfs*", 1, "nfs*"),
                                 ("-Z -A 1500001", 1, "1500000"), ("-z -a 0x10", 1, "0x10"),
                                 ("-z -A many", 2, "many"), ("-z -Q", 2, "-Q"),
                                 ("-z -a f1 f2", 2, "f2"), ("-z -p x", 2, "-p")]:
        assert cause in target.tool("ktracer", *flags.split(), status=status).stderr
    assert ktracer(target, "-t -F") == [ON, "sys_nop"]
    assert "empty" in target.tool("ktracer", "-z", "-b", status=1).stderr


def test_a_workload_gives_a_report_of_its_calls(target):
    report = ktracer(target, "-a sys_nop -w", "syscalls 30")
    assert sum(line.startswith("T") and "sys_nop" in line for line in report) == 30
    assert not any("FULL" in line for line in report)
    ktracer(target, "-b")
    target.ctl("run", "syscalls 5")
    assert functions(target) == {"sys_nop": 35}
    ktracer(target, "-Z")
    assert functions(target) == {}


@pytest.mark.parametrize("mode, loss", [("--circular", "overwritten"), ("--linear", "dropped")])
def test_at_least_n_records_are_kept_and_the_report_says_full(target, mode, loss):
    report = ktracer(target, f"-A 300 {mode} -a sys_nop -w", "syscalls 9000")
    counts = target.counts("ktracer")
    assert counts["kept"] >= 300 and counts["kept"] + counts[loss] == 9000 and counts[loss] > 0
    assert any("FULL" in line for line in report)


def test_a_stop_function_takes_the_last_record(target):
    ktracer(target, "-a syscall_dispatch -S sys_nop -B")
    target.ctl("run", "syscalls 50")
    assert ktracer(target, "-t") == [STOPPED]
    assert functions(target)["sys_nop"] == 1


def test_only_the_chosen_process_is_recorded(target):
    ktracer(target, "-a syscall_dispatch -w", "note mark x")
    agent = records(target)[0]["tid"]
    assert len({record["tid"] for record in records(target)}) > 1
    ktracer(target, f"-p {agent} -w", "syscalls 5")
    assert records(target) and "syscalls" not in {record["comm"] for record in records(target)}
    ktracer(target, "-p all -w", "syscalls 5")
    assert "syscalls" in {record["comm"] for record in records(target)}


def test_a_killed_timed_run_halts(target):
    timed = target.spawn("ktracer", "-g", 100)
    wait_until(lambda: ktracer(target, "-t") == [ON], "tracing")
    timed.end(signal.SIGKILL, status=None)
    assert ktracer(target, "-t") == [HALTED]
    assert "syscall_dispatch" in functions(target)


def test_the_report_comes_out_of_a_crash(tmp_path, arch):
    with Served(tmp_path, arch, "ktrace.bufsize=1", extra=["--memory", 32]) as target:
        ktracer(target, "-a sys_nop -B")
        target.ctl("run", "syscalls 12")
        target.ctl("run", "crash panic", status=1)
        target.ctl("recover", "-o", "dead.ktrace")
    assert len(named(events(tmp_path / "dead.ktrace"), "ftrace/function")) == 12
    assert tool("ktrace-dump", "-f", "ktracedump", tmp_path / "dead.ktrace").stdout.count(
        "sys_nop") == 12


def test_a_long_list_with_repeats_is_taken_once(target):
    (target.folder / "long").write_text("sys_nop\nsys_sleep, sys_nop\n" * 50000)
    listed = target.tool("ktracer", "-l", "long", "-F").stdout
    assert sorted(listed.split()) == ["sys_nop", "sys_sleep"]
