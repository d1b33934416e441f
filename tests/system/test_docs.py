"""
Runs the `sh` blocks of the README and the docs as they are printed. A page is one script, in a copy
of the source tree, with the tools installed. A target is served for the pages that need one.

A `text` block straight after one shows some of its output. Each line must be there, but for its
numbers and what "..." leaves out. With KTRACE_UPDATE_DOCS=1, the pages get today's lines.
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


BLOCK = re.compile(r"^```sh\n(.*?)^```\n(?:\n```text\n(.*?)^```)?", re.M | re.S)
# A number with its sign and unit, or an address; in a call graph, the mark of a long call.
FIGURE = re.compile(r"(?:[+!#*@$] +)?(?:>=)?[-+]?\b(?:0x\w+|[0-9a-f]{16}|\d[\d.]*(?: [num]?s)?)\b")
NEXT_BLOCK = "@@ the next block"


def commands_of(page):
    return "".join(
        f"echo '{NEXT_BLOCK}'\n" + "".join(line for line in block[1].splitlines(True)
                                           if not NOT_RUN.match(line))
        for block in BLOCK.finditer(page.read_text()))


def shape_of(line):
    return " ".join(FIGURE.sub(" N ", line).split())


def real_lines(shown, output):
    """For each line that is shown, the next of the same shape in the output, or else any."""
    lines, at = output.splitlines(), 0
    shapes = [shape_of(line) for line in lines]
    for line in shown.splitlines():
        if line.endswith("..."):
            assert any(shape.startswith(shape_of(line[:-3])) for shape in shapes), line
        elif line != "":
            assert shape_of(line) in shapes, f"{line!r} is not in:\n{output[:6000]}"
            at = (shapes + shapes).index(shape_of(line), at) % len(lines) + 1
            line = lines[at - 1]
        yield line + "\n"


def check_outputs(page, log):
    text = page.read_text()
    for block, output in zip(BLOCK.finditer(text), log.split(NEXT_BLOCK + "\n")[1:]):
        if block[2] is not None:
            text = text.replace(block[2], "".join(real_lines(block[2], output)))
    if os.environ.get("KTRACE_UPDATE_DOCS"):
        page.write_text(text)


PAGES = [page for page in [*ROOT.glob("README.md"), *sorted(ROOT.glob("docs/*.md"))]
         if commands_of(page)]


@pytest.fixture(scope="module")
def installed(tmp_path_factory):
    prefix = tmp_path_factory.mktemp("prefix")
    run("make", "install", f"BUILD={BUILD}", f"PREFIX={prefix}", cwd=ROOT, timeout=900)
    boot(prefix / "boot.ktrace", "x86_64", "ktrace.grpmask=0xFFF", "pingpong 100")
    return prefix


def test_every_link_leads_somewhere():
    for page in [*ROOT.glob("*.md"), *ROOT.glob("docs/*.md")]:
        for path, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
            target = page.parent / path if path else page
            headings = re.findall(r"^#+ (.*)", target.read_text(), re.M)
            anchors = [re.sub(r"[^\w -]", "", text).lower().replace(" ", "-") for text in headings]
            assert not anchor or anchor in anchors, (page.name, path, anchor)


def copy_of_source(folder):
    left_out = shutil.ignore_patterns(".git", "build", "*.ktrace", "*.pftrace", "*.fxt", "*.sock")
    shutil.copytree(ROOT, folder, ignore=left_out, dirs_exist_ok=True)
    (folder / "build").symlink_to(BUILD)


def run_script(script, folder, environment):
    with open(folder / "script.log", "w+", errors="replace") as log:
        shell = subprocess.Popen(["bash", "-ec", script], cwd=folder, env=environment, stdout=log,
                                 stderr=log, stdin=subprocess.DEVNULL, start_new_session=True)
        try:
            status = shell.wait(300)
        finally:
            with contextlib.suppress(ProcessLookupError):
                os.killpg(shell.pid, signal.SIGTERM)
        log.seek(0)
        output = log.read()
    assert status == 0, output[-3000:]
    return output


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
        check_outputs(page, run_script(script, tmp_path, environment))

    for trace in tmp_path.glob("*.pftrace"):
        if shutil.which("trace_processor_shell") is None:
            pytest.skip(f"the commands ran, but {trace.name} needs trace_processor_shell")
        count = run("trace_processor_shell", "-Q", "select count(*) from slice", trace).stdout
        assert int(count.split()[-1]) > 0, f"{trace.name} opens with nothing in it"
