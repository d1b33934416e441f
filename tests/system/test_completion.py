"""Bash completion, and the help that it takes its flags from."""
import os

import pytest

from harness import BUILD, ROOT, run


def complete(line):
    words = line.split(" ")
    script = '''source "$1"; COMP_LINE=$2; COMP_POINT=${#2}; shift 2
        COMP_WORDS=("$@"); COMP_CWORD=$(($# - 1))
        read -r -a how <<<"$(complete -p "$1")"
        "${how[-2]}" "$1" "${COMP_WORDS[-1]}" "${COMP_WORDS[-2]}"; echo "${COMPREPLY[@]}"'''
    return run("bash", "-c", script, "bash", ROOT / "tools/common/completion.bash", line, *words,
               cwd=BUILD / "bin",
               env={"PATH": f"{BUILD}/bin:{os.environ['PATH']}"}).stdout.split()


@pytest.mark.parametrize("line, offered", [
    ("ktrace-ctl re", "read record recover rewind"),
    ("ktrace-ctl boot --de", "--deterministic"),
    ("ktrace-ctl boot --arch ", "x86_64 arm64"),
    ("ktrace-ctl start --buffer", "--buffer-size --buffering-mode"),
    ("ktrace-ctl list f", "functions"),
    ("ktrace-ctl read -o ", ""),
    ("tracebox --tx", "--txt"),
    ("ktrace-dump -f f", "fxt folded"),
    ("ktrace-dump rep", "report"),
    ("ktracer --l", "--linear"),
    ("fdrd --c", "--check")])
def test_completion(line, offered):
    assert complete(line) == offered.split()


@pytest.mark.parametrize("name", ["ktrace-ctl", "tracebox", "ktracer", "fdrd"])
def test_help_has_examples_and_version_has_the_name(name):
    assert "Example" in run(BUILD / "bin" / name, "--help").stdout
    assert run(BUILD / "bin" / name, "--version").stdout.startswith(f"{name} 0.")
