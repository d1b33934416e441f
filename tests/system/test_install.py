"""Installs as a user would, deletes the source, and then uses what was installed."""
import os
import shutil
import tempfile
from pathlib import Path

import pytest

from harness import ARCHES, BUILD, ROOT, run

NOBODY = 65534
TOOLS = ["ktrace-ctl", "ktrace-dump", "ktracer", "fdrd"]
# Not the variables of the make that runs these tests.
CLEAN = {name: value for name, value in os.environ.items()
         if name in ("PATH", "HOME", "TMPDIR", "LANG")}


def make(folder, *arguments):
    return run("make", f"-j{os.cpu_count()}", *arguments, cwd=folder, env=CLEAN, timeout=900)


def files_in(folder):
    return {str(path.relative_to(folder)) for path in folder.rglob("*") if not path.is_dir()}


def unpack_tarball(source):
    make(ROOT, f"BUILD={BUILD}", "dist")
    source.mkdir()
    tarball, = (BUILD / "dist").glob("ktrace-*.tar.gz")
    run("tar", "-xzf", tarball, "--strip-components=1", "-C", source)


@pytest.fixture(scope="module")
def prefix():
    # pytest's own folders are closed to other users.
    with tempfile.TemporaryDirectory() as name:
        top = Path(name)
        top.chmod(0o755)
        unpack_tarball(top / "source")
        # The tools' speed does not matter here, and the time to build them does.
        make(top / "source", "install", f"PREFIX={top / 'prefix'}", "CFLAGS=-O0")
        shutil.rmtree(top / "source")
        yield top / "prefix"


def as_user(prefix, folder, script):
    folder.mkdir(exist_ok=True)
    folder.chmod(0o777)
    user = {"user": NOBODY, "group": NOBODY, "extra_groups": []} if os.getuid() == 0 else {}
    environment = {"PATH": f"{prefix}/bin:{os.environ['PATH']}"}
    return run("sh", "-ec", script, cwd=folder, env=environment, **user).stdout


# By name, since the `arch` fixture would have `prefix` built once for each.
@pytest.mark.parametrize("arch", ARCHES)
def test_the_main_job_runs_from_any_folder_as_any_user(prefix, arch):
    text = as_user(prefix, prefix.parent / arch, f"""
        ktrace-ctl boot --arch {arch} --append ktrace.grpmask=0xFFF --run 'pingpong 10' -o a.ktrace
        ktrace-dump -o a.pftrace a.ktrace
        ktrace-dump a.ktrace""")
    assert text.count("channel_write:") >= 20 and "initcall_start:" in text
    assert (prefix.parent / arch / "a.pftrace").stat().st_size > 0


def test_every_tool_has_help_a_version_a_man_page_and_completion(prefix):
    version = run("pkg-config", "--modversion", prefix / "lib/pkgconfig/ktrace.pc").stdout.strip()
    for name in TOOLS:
        assert "Example" in run(prefix / "bin" / name, "--help").stdout
        assert version in run(prefix / "bin" / name, "--version").stdout
        assert len(list(prefix.glob(f"share/man/man[18]/{name}.[18]"))) == 1
        completion = prefix / "share/bash-completion/completions" / name
        run("bash", "-ec", f". '{completion}'; complete -p {name}")
    assert (prefix / "bin/tracebox").resolve() == prefix / "bin/ktrace-ctl"
    assert f"ExecStart={prefix}/bin/fdrd" in (prefix / "lib/systemd/system/fdr.service").read_text()


def test_a_program_builds_with_pkg_config(prefix, tmp_path):
    flags = run("pkg-config", "--cflags", "--libs", prefix / "lib/pkgconfig/ktrace.pc").stdout
    run("gcc", *(ROOT / "examples/hosted").glob("*.c"), *flags.split(), "-pthread", cwd=tmp_path)
    run(tmp_path / "a.out", cwd=tmp_path)
    text = run(prefix / "bin/ktrace-dump", tmp_path / "primes.ktrace").stdout
    assert text.count("found: prime=") == 109


def test_destdir_takes_every_file_and_uninstall_removes_only_those(tmp_path):
    staged = tmp_path / "staged here"
    (staged / "opt/k/bin").mkdir(parents=True)
    (staged / "opt/k/bin/other").touch()
    where = [f"BUILD={BUILD}", f"DESTDIR={staged}", "PREFIX=/opt/k"]
    make(ROOT, "install", *where)
    assert {"opt/k/lib/ktrace/x86_64/kernel.elf", "opt/k/bin/fdrd"} < files_in(staged)
    assert (staged / "opt/k/lib/pkgconfig/ktrace.pc").read_text().startswith("prefix=/opt/k\n")
    make(ROOT, "uninstall", *where)
    assert files_in(staged) == {"opt/k/bin/other"}
    assert list(staged.rglob("ktrace")) == []
