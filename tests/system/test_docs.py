"""
Runs the `sh` blocks of the README and the docs as they are printed. A page is one script, in a copy
of the source tree, with the tools installed. A target is served for the pages that need one.
"""
import contextlib
import os
import re
import shutil
import signal
import subprocess

import pytest

from harness import BUILD, ROOT, boot, run
from served import Served

# What the rest of CI runs anyway, what takes minutes, and what would change this machine.
NOT_RUN = re.compile(r"^(sudo |git clone |cd ktrace$|\.ci/run|make (test|lint|bench|fuzz|install))")
NEEDS_TARGET = re.compile(r"^(ktrace-ctl (?!boot)|ktracer |tracebox |fdrd )", re.M)


def commands_of(page):
    blocks = re.findall(r"^```sh\n(.*?)^```", page.read_text(), re.M | re.S)
    return "".join(line for line in "".join(blocks).splitlines(True) if not NOT_RUN.match(line))


PAGES = [page for page in [*ROOT.glob("README.md"), *sorted(ROOT.glob("docs/*.md"))]
         if commands_of(page)]


@pytest.fixture(scope="module")
def installed(tmp_path_factory):
    prefix = tmp_path_factory.mktemp("prefix")
    run("make", "install", f"BUILD={BUILD}", f"PREFIX={prefix}", cwd=ROOT, timeout=900)
    boot(prefix / "boot.ktrace", "x86_64", "ktrace.grpmask=0xFFF", "pingpong 100")
    return prefix


def copy_of_source(folder):
    left_out = shutil.ignore_patterns(".git", "build", "*.ktrace", "*.pftrace", "*.fxt", "*.sock")
    shutil.copytree(ROOT, folder, ignore=left_out, dirs_exist_ok=True)
    (folder / "build").symlink_to(BUILD)


def run_script(script, folder, environment):
    with open(folder / "script.log", "w+", errors="replace") as log:
        shell = subprocess.Popen(["bash", "-exc", script], cwd=folder, env=environment, stdout=log,
                                 stderr=log, stdin=subprocess.DEVNULL, start_new_session=True)
        try:
            status = shell.wait(300)
        finally:
            with contextlib.suppress(ProcessLookupError):
                os.killpg(shell.pid, signal.SIGTERM)
        log.seek(0)
        assert status == 0, log.read()[-3000:]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_the_commands_of_a_page_work(installed, tmp_path, page):
    script = commands_of(page)
    copy_of_source(tmp_path)
    shutil.copy(installed / "boot.ktrace", tmp_path)
    environment = {"PATH": f"{installed}/bin:{os.environ['PATH']}",
                   "PKG_CONFIG_PATH": str(installed / "lib/pkgconfig")}
    with contextlib.ExitStack() as stack:
        if NEEDS_TARGET.search(script) and "--serve" not in script:
            target = stack.enter_context(Served(tmp_path, "x86_64", "ktrace.grpmask=0xFFF"))
            environment["KTRACE_TARGET"] = str(target.socket)
        run_script(script, tmp_path, environment)

    for trace in tmp_path.glob("*.pftrace"):
        if shutil.which("trace_processor_shell") is None:
            pytest.skip(f"the commands ran, but {trace.name} needs trace_processor_shell")
        count = run("trace_processor_shell", "-Q", "select count(*) from slice", trace).stdout
        assert int(count.split()[-1]) > 0, f"{trace.name} opens with nothing in it"
