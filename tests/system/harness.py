"""What the system tests share: where things were built, and how to run them as a user would."""
import json
import os
import re
import subprocess
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
BUILD = Path(os.environ.get("KTRACE_BUILD", ROOT / "build"))
SANITIZED = BUILD / "sanitized/bin"
# `make test` sets this to the sanitized tools.
TOOLS = Path(os.environ.get("KTRACE_TOOLS", BUILD / "bin"))
SAMPLES = ROOT.parent / "shared" / "samples"
ARCHES = ["x86_64", "arm64"]
KERNELS = {"x86_64": BUILD / "x86_64/kernel.elf", "arm64": BUILD / "arm64/kernel.img"}


def check_sanitizers(messages):
    """They exit with 1, as a tool's own failure does."""
    assert not re.search(r"==ERROR: \w+Sanitizer|: runtime error: ", messages), messages[-4000:]


def run(*command, status=0, timeout=120, **options):
    """Runs a command and checks its exit status, unless that is None."""
    options.setdefault("stdin", None if "input" in options else subprocess.DEVNULL)
    result = subprocess.run([str(word) for word in command], capture_output=True, text=True,
                            errors="replace", timeout=timeout, **options)
    check_sanitizers(result.stderr)
    assert status in (None, result.returncode), \
        f"{command}: exit {result.returncode}\n{result.stdout[-2000:]}{result.stderr[-4000:]}"
    return result


def tool(name, *arguments, **options):
    return run(TOOLS / name, *arguments, **options)


def boot(output, arch, append, *programs, smp=4, extra=(), **options):
    """Runs `ktrace-ctl boot -o output`."""
    runs = [word for program in programs for word in ("--run", program)]
    return tool("ktrace-ctl", "boot", "--arch", arch, "--smp", smp, "--append", append, *runs,
                *extra, "-o", output, **options)


def events(trace, *selection, **options):
    lines = run(BUILD / "bin/ktrace-dump", "-f", "jsonl", *selection, trace,
                **options).stdout.splitlines()
    return [json.loads(line) for line in lines]


def named(found, name):
    return [event for event in found if event["event"] == name]


def info(trace, **options):
    return json.loads(tool("ktrace-dump", "info", "--json", trace, **options).stdout)
