"""What the benchmarks share: where things were built, running them, and printing figures."""
import json
import os
import subprocess
from pathlib import Path
from typing import Any

ROOT = Path(__file__).resolve().parents[2]
BUILD = Path(os.environ.get("KTRACE_BUILD", ROOT / "build")).resolve()
CTL, DUMP = BUILD / "bin/ktrace-ctl", BUILD / "bin/ktrace-dump"


def run_in(folder: Path, *command: object) -> str:
    result = subprocess.run([str(word) for word in command], cwd=folder, text=True, timeout=600,
                            stdin=subprocess.DEVNULL, capture_output=True, errors="replace")
    if result.returncode != 0:
        raise SystemExit(f"{command[0]} failed:\n{result.stdout}{result.stderr}")
    return result.stdout


def run(*command: object) -> str:
    return run_in(ROOT, *command)


def trace_info(trace: Path) -> Any:
    return json.loads(run(DUMP, "info", "--json", trace))


def ring_total(trace: Path, field: str) -> int:
    return sum(int(ring[field]) for ring in trace_info(trace)["rings"])


def report(figures: dict[str, float]) -> None:
    for name, value in figures.items():
        print(f"{name}\t{round(value, 2):.10g}", flush=True)
