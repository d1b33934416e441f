"""fdrd: every numbered mark ends up in its logs exactly once, or in a counted gap."""
import re
import resource
import signal

import pytest

from harness import ARCHES, BUILD, ROOT, SAMPLES, SANITIZED, events, named, run, tool
from served import MarkLedger, Served, wait_until

FORMATS = ["log", "ktrace"]


def serve(folder, arch):
    return Served(folder, arch, "ktrace.bufsize=1", extra=["--memory", 64], tools=SANITIZED)


@pytest.fixture(scope="module")
def guest(tmp_path_factory):
    with serve(tmp_path_factory.mktemp("fdrd"), "x86_64") as served:
        yield served


@pytest.fixture
def target(guest):
    yield guest
    guest.end_clients()
    guest.ctl("set", "--lenient", "ftrace.instance.fr.remove")


def start(target, folder, *lines, ready="recording"):
    (folder / "fr.conf").write_text("".join(f"{line}\n" for line in lines))
    daemon = target.spawn("fdrd", "-c", folder, "--logrotate-dir", folder, cwd=folder)
    daemon.await_message(ready)
    return daemon


def save_marks(target, folder, saveto, ring="", minfree=0, **options):
    return start(target, folder, f"instance fr {ring}", "enable user/mark", f"saveto {saveto}",
                 f"minfree {minfree}", **options)


def rotated(log):
    return sorted(log.parent.glob(f"{log.name}.*"), key=lambda path: int(path.suffix[1:]))


def ledger_of(period, *files):
    ledger = MarkLedger(period)
    for file in files:
        if ".ktrace" not in file.name:
            ledger.add_text(file.read_text())
        elif file.stat().st_size > 0:
            ledger.add_trace(file)
    return ledger


def mark_names(file):
    if ".ktrace" in file.name:
        return [mark["fields"]["name"] for mark in named(events(file), "user/mark")]
    return re.findall(r"name=(\S+)", file.read_text())


def await_drain(target):
    wait_until(lambda: target.counts("fr")["kept"] == 0, "the drain")


@pytest.mark.parametrize("suffix", FORMATS)
def test_marks_survive_ten_rotations_by_fdrd_itself(target, tmp_path, suffix):
    log = tmp_path / f"marks.{suffix}"
    daemon = save_marks(target, tmp_path, f"{log} 128k", ring="64k")
    runs = 0
    while len(rotated(log)) < 10:
        target.ctl("run", "marks 6000")
        runs += 1
    daemon.end()
    assert ledger_of(6000, *rotated(log), log).totals() == [6000 * runs] * 4
    assert all(file.stat().st_size <= 128 * 1024 for file in rotated(log))
    assert "fr" not in target.ctl("status", "--counts").stdout


@pytest.mark.parametrize("suffix, how", [("log", "create"), ("ktrace", "copytruncate")])
def test_logrotate_runs_at_the_start_and_at_the_maximum_size(target, tmp_path, suffix, how):
    folder = tmp_path / "a b;$(c)"
    folder.mkdir(mode=0o700)
    log = folder / f"marks.{suffix}"
    log.write_text("from before\n")
    (folder / "fr").write_text(f'"{log}" {{\n rotate 99\n start 100\n {how}\n}}\n')
    (folder / "fr").chmod(0o600)
    daemon = save_marks(target, folder, f"{log.name} 128k")
    target.ctl("run", "marks 15000")
    assert "warning" not in daemon.end().stderr
    oldest, *files = reversed(rotated(log))
    assert oldest.read_text() == "from before\n" and len(files) >= 10
    assert files[-1].suffix == ".100"
    assert ledger_of(15000, *files, log).kept == 60000


def test_another_programs_logrotate_file_is_not_run(target, tmp_path):
    theirs, log = tmp_path / "access.txt", tmp_path / "marks.log"
    theirs.write_text("requests\n")
    log.write_text("from before\n")
    (tmp_path / "fr").write_text(f"{theirs} {log} {{\n rotate 0\n}}\n")
    assert str(theirs) in save_marks(target, tmp_path, log).end().stderr
    assert theirs.read_text() == "requests\n" and len(rotated(log)) == 1


def test_a_link_stays_a_link(target, tmp_path):
    (tmp_path / "real.log").write_text("from before\n")
    for link, points_to in (("file", "real.log"), ("output", "/dev/stdout")):
        (tmp_path / link).symlink_to(points_to)
        daemon = save_marks(target, tmp_path, link)
        target.ctl("run", "marks 1")
        assert daemon.end().stdout.count("mark:") == 4 * (link == "output")
        assert (tmp_path / link).is_symlink()
    assert (tmp_path / "real.log.1").read_text() == "from before\n"


def test_a_native_size_with_no_room_for_events_is_refused(target, tmp_path):
    log = tmp_path / "marks.ktrace"
    save_marks(target, tmp_path, f"{log} 4k", ready="larger size").end(None, status=1)
    assert log.stat().st_size <= 4096


def test_check_refuses_more_instances_than_the_target_has(target, tmp_path):
    (tmp_path / "a.conf").write_text("".join(f"instance i{i} 8k\n" for i in range(20)))
    assert "a.conf:16: " in target.tool("fdrd", "--check", "-c", tmp_path, status=1).stderr


def test_a_log_that_logrotate_leaves_alone_is_not_lost(target, tmp_path):
    log = tmp_path / "marks.log"
    log.write_text("from before\n")
    (tmp_path / "marks.log.7").write_text("older\n")
    (tmp_path / "fr").write_text("nonsense\n")
    assert "did not rotate" in save_marks(target, tmp_path, log).end().stderr
    assert [file.read_text() for file in rotated(log)] == ["older\n", "from before\n"]


@pytest.mark.parametrize("suffix", FORMATS)
def test_sighup_reopens_and_never_truncates(target, tmp_path, suffix):
    log = tmp_path / f"marks.{suffix}"
    daemon = save_marks(target, tmp_path, log)
    for move in (False, True):
        target.ctl("run", "marks 50")
        await_drain(target)
        if move:
            log.rename(f"{log}.1")
        daemon.process.send_signal(signal.SIGHUP)
    wait_until(log.exists, "the new log")
    target.ctl("run", "marks 50")
    daemon.end()
    assert ledger_of(50, *rotated(log), log).kept == 600


@pytest.mark.parametrize("suffix", FORMATS)
def test_a_full_disk_pauses_and_the_gap_has_its_count(target, tmp_path, suffix):
    log = tmp_path / f"marks.{suffix}"
    daemon = save_marks(target, tmp_path, log, ring="8k")
    unlimited = resource.RLIM_INFINITY
    resource.prlimit(daemon.process.pid, resource.RLIMIT_FSIZE,
                     (log.stat().st_size + 50000, unlimited))
    runs = 0
    while "paused" not in daemon.stderr:
        target.ctl("run", "marks 2000")
        runs += 1
    ledger_of(2000, log)
    target.ctl("run", "marks 2000")
    resource.prlimit(daemon.process.pid, resource.RLIMIT_FSIZE, (unlimited, unlimited))
    daemon.await_message("resumed")
    daemon.end()
    ledger = ledger_of(2000, log)
    assert ledger.totals() == [2000 * (runs + 1)] * 4
    assert f"{ledger.lost} events were lost" in daemon.stderr


def test_nothing_is_written_below_minfree_and_nothing_goes_uncounted(target, tmp_path):
    log = tmp_path / "marks.log"
    daemon = save_marks(target, tmp_path, log, ring="8k", minfree=100)
    target.ctl("run", "marks 2000")
    assert "minfree" in daemon.end(status=1).stderr and log.read_text() == ""
    save_marks(target, tmp_path, log, ring="8k").end()
    ledger = ledger_of(2000, log)
    assert ledger.totals() == [2000] * 4 and ledger.lost > 0


@pytest.mark.parametrize("suffix", FORMATS)
def test_sigkill_leaves_readable_files_and_a_recording_instance(target, tmp_path, suffix):
    log = tmp_path / f"marks.{suffix}"
    daemon = save_marks(target, tmp_path, f"{log} 128k", ring="64k")
    load = target.spawn("ktrace-ctl", "run", "marks 50000")
    wait_until(lambda: len(rotated(log)) >= 2, "two rotations")
    daemon.end(signal.SIGKILL, status=None)
    load.end(None)
    ledger = ledger_of(50000, *rotated(log))
    last = log.read_bytes() if log.exists() else b""
    if suffix == "log":
        ledger.add_text(last[:last.rfind(b"\n") + 1].decode())
    elif last:
        assert tool("ktrace-dump", "info", log, status=None).returncode in (0, 3)
    target.ctl("run", "note mark after")
    save_marks(target, tmp_path, log, ring="64k").end()
    assert ledger.kept > 0 and "after" in mark_names(log)


def test_what_a_killed_fdrd_had_read_but_not_written_is_still_on_the_target(target, tmp_path):
    log = tmp_path / "marks.log"
    daemon = save_marks(target, tmp_path, log, ring="64k")
    resource.prlimit(daemon.process.pid, resource.RLIMIT_FSIZE, (20000, 20000))
    daemon.process.send_signal(signal.SIGSTOP)
    target.ctl("run", "marks 100")
    daemon.process.send_signal(signal.SIGCONT)
    daemon.await_message("paused")
    daemon.end(signal.SIGKILL, status=None)
    save_marks(target, tmp_path, log, ring="64k").end()
    assert ledger_of(100, *rotated(log), log).kept == 400


def test_without_saveto_pipe_harvests_a_circle_beside_another_session(target, tmp_path):
    daemon = start(target, tmp_path, "\ufeff# saved on Windows\r", "Instance\tfr 8K\r", "\r",
                   "modprobe user", "modprobe nfsv4", "enable user/ALL value >= 1000 # late ones",
                   "disable user/begin", "disable user/end", "enable user/nosuch",
                   "enable sched/sched_switch nosuch == 1")
    warned = [line.split(":")[2] for line in daemon.stderr.splitlines() if ": warning: " in line]
    assert warned == ["5", "9", "10"]
    target.ctl("start", "--categories", "kernel:probe", "--run", "marks 3000", "-o", "own.ktrace")
    assert len(events(target.folder / "own.ktrace")) == 4 * 3000 + 2
    ledger = MarkLedger(3000)
    for cpu in range(4):
        ledger.gap(cpu, 1000)
    ledger.add_text(target.ctl("pipe", "--instance", "fr", "--duration", 0).stdout)
    assert ledger.totals() == [3000] * 4 and 0 < ledger.kept < 2000
    daemon.end()


def test_a_second_daemon_is_refused_and_leaves_the_log_alone(target, tmp_path):
    log = tmp_path / "marks.log"
    first = save_marks(target, tmp_path, log)
    target.ctl("run", "marks 5")
    wait_until(lambda: log.stat().st_size > 0, "the marks")
    save_marks(target, tmp_path, log, ready="in use").end(None, status=1)
    first.end()
    assert rotated(log) == [] and ledger_of(5, log).kept == 20


@pytest.mark.parametrize("arch, suffix", zip(ARCHES, FORMATS))
def test_the_last_events_of_each_dead_boot_are_saved(tmp_path, arch, suffix):
    log = tmp_path / f"marks.{suffix}"
    first, second = serve(tmp_path, arch), serve(tmp_path, arch)
    with first:
        daemon = save_marks(first, tmp_path, log)
        first.ctl("run", "note mark one")
        first.ctl("run", "crash reset", status=1)
        daemon.await_message("recording", times=2)
        first.ctl("run", "note mark two")
        first.ctl("run", "crash panic", status=1)
        daemon.await_message("saved what the target left", times=2)
        first.ctl("poweroff")
        with second:
            daemon.await_message("recording", times=3)
            second.ctl("run", "note mark three")
            second.ctl("poweroff")
        daemon.end()
    assert [name for file in (*rotated(log), log) for name in mark_names(file)] == \
        ["one", "last", "two", "last", "three"]
    assert b"crash asked for one" in b"".join(file.read_bytes() for file in (*rotated(log), log))


def test_the_last_events_of_a_hung_target_are_saved(tmp_path):
    log = tmp_path / "marks.log"
    with serve(tmp_path, "arm64") as target:
        daemon = save_marks(target, tmp_path, log)
        target.spawn("ktrace-ctl", "run", "crash hang")
        daemon.await_message("saved what the target left")
    assert mark_names(log) == ["last"]


@pytest.mark.skipif(not SAMPLES.is_dir(), reason="the samples are not beside the project")
def test_oracles_sample_loads_with_warnings(target):
    before = target.settings()
    messages = target.tool("fdrd", "--check", "-c", SAMPLES / "fdr").stderr
    assert messages.count(": warning: ") == 41 and "nfsv4" in messages
    assert target.settings() == before


@pytest.mark.parametrize("text, line, cause", [
    ("instance a\nenabled a/b", 2, "enabled"), ("instance a\n\nsaveto", 3, "needs a value"),
    ("instance\u00a0a", 1, "no-break space"),
    ("instance a 12q", 1, "12q"), ("instance a 010", 1, "octal"), ("instance a.b", 1, "name"),
    ("instance a\nenable sched", 2, "SUBSYSTEM/EVENT"), ("enable a/b", 1, "instance NAME"),
    ("instance a\nminfree 101", 2, "101"), ("instance a\nsaveto x\nsaveto y", 3, "already"),
    ("instance a\nsaveto my log 1M", 2, "log"), ("instance a\ndisable a/b c", 2, "too many"),
    ("instance a\ninstance a", 2, "also at"), ("instance a 99999999999G", 1, "size"),
    ("instance a\nsaveto x\ninstance b\nsaveto x", 4, "also saves")])
def test_a_bad_file_is_refused_with_its_line(tmp_path, text, line, cause):
    (tmp_path / "bad.conf").write_text(text)
    (tmp_path / "ignored.conf.old").write_text("rubbish")
    message, = run(SANITIZED / "fdrd", "--check", "-c", tmp_path, status=1).stderr.splitlines()
    assert f"bad.conf:{line}: error: " in message and cause in message


def test_a_log_that_cannot_be_opened_fails_at_once(tmp_path):
    (tmp_path / "a.conf").write_text(f"instance a\nsaveto {tmp_path}/absent/a.log\n")
    result = tool("fdrd", "-c", tmp_path, "--target", tmp_path / "k.sock", status=1)
    assert "absent/a.log" in result.stderr


def test_systemd_accepts_the_unit(tmp_path):
    unit = tmp_path / "fdr.service"
    text = (ROOT / "tools/fdrd/fdr.service").read_text()
    unit.write_text(text.replace("/usr/local", str(BUILD)))
    assert "fdr.service" not in run("systemd-analyze", "verify", "--man=no", unit).stderr
