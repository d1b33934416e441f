"""ktrace-dump beside babeltrace2 on like traces, its memory on 1 GiB, and recovery from RAM."""
import os
import shutil
import subprocess
import tempfile
import time
from pathlib import Path

from common import BUILD, CTL, DUMP, ROOT, report, ring_total, run

HERE = Path(__file__).parent
EVENTS = 3_000_000
GIB = 1 << 30
RUNS = 5

# The same two 64-bit fields as in long_trace.c, under a 64-bit time stamp.
CTF_METADATA = """/* CTF 1.8 */
typealias integer { size = 64; align = 8; signed = false; } := u64;
trace { major = 1; minor = 8; byte_order = le; };
clock { name = ticks; freq = 1000000000; };
typealias integer { size = 64; align = 8; signed = false; map = clock.ticks.value; } := stamp;
stream { event.header := struct { stamp timestamp; }; };
event { name = "pair"; fields := struct { u64 a; u64 b; }; };
"""


def cpu_seconds(*command: str | Path) -> float:
    process = subprocess.Popen(command, stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    assert status == 0, command
    return float(usage.ru_utime + usage.ru_stime)


def rates(folder: Path, writer: Path) -> dict[str, float]:
    """Events per CPU second: the best of some runs, taken in turns."""
    pairs, boot, ctf = folder / "pairs.ktrace", folder / "boot.ktrace", folder / "ctf"
    ctf.mkdir()
    (ctf / "metadata").write_text(CTF_METADATA)
    run(writer, EVENTS, pairs, ctf / "stream")
    run(CTL, "boot", "--append", "ktrace.grpmask=0xFFF ktrace.bufsize=128", "--run",
        "syscalls 300000", "--run", "pingpong 10000", "-o", boot)
    assert ring_total(pairs, "kept") == EVENTS
    jobs: dict[str, tuple[int, list[str | Path]]] = {
        f"dump.{name}{suffix}": (ring_total(trace, "kept"), [DUMP, "-f", name, trace])
        for suffix, trace in (("", pairs), ("_of_kernel_trace", boot))
        for name in ("text", "jsonl", "pftrace", "fxt")}
    if shutil.which("babeltrace2"):
        jobs["babeltrace2.text"] = (EVENTS, ["babeltrace2", ctf])
    best = dict.fromkeys(jobs, 0.0)
    for _ in range(RUNS):
        for name, (events, command) in jobs.items():
            best[name] = max(best[name], events / cpu_seconds(*command))
    figures: dict[str, float] = {f"{name}.events_per_cpu_s": round(rate)
                                 for name, rate in best.items()}
    if "babeltrace2.text" in best:
        figures["dump.text.times_babeltrace2"] = best["dump.text"] / best["babeltrace2.text"]
    return figures


def memory(folder: Path, writer: Path) -> dict[str, float]:
    """GNU time starts the tool, because a child's peak includes the size of whoever forked it."""
    trace, peak = folder / "long.ktrace", folder / "peak"
    run(writer, GIB // 20, trace)
    assert trace.stat().st_size >= GIB
    figures = {}
    for name in ("text", "jsonl", "pftrace", "fxt"):
        run("time", "-f", "%M", "-o", peak, DUMP, "-f", name, "-o", os.devnull, trace)
        figures[f"dump.{name}.peak_mib_for_1_gib"] = int(peak.read_text()) / 1024
    trace.unlink()
    return figures


def recovery(folder: Path) -> dict[str, float]:
    """A halted guest's 1 GiB of RAM, with a full 32 MiB ring in it and no holes in the file."""
    ram, trace, initrd = folder / "ram", folder / "recovered.ktrace", folder / "initrd"
    initrd.write_text("#ktrace-init\nrun=syscalls 2000000\nrun=crash panic\n")
    with ram.open("wb") as out:
        for _ in range(1024):
            out.write(bytes(1 << 20))
    with subprocess.Popen(
            ["timeout", "120", "qemu-system-x86_64", "-nodefaults", "-display", "none", "-serial",
             "stdio", "-M", "microvm,memory-backend=ram", "-m", "1G", "-object",
             f"memory-backend-file,id=ram,size=1G,share=on,mem-path={ram}", "-initrd", str(initrd),
             "-kernel", str(BUILD / "x86_64/kernel.elf"), "-append", "ktrace.grpmask=0xFFF"],
            stdin=subprocess.DEVNULL, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as qemu:
        assert qemu.stdout is not None and b"halted\r\n" in qemu.stdout
        qemu.terminate()
    times = []
    for _ in range(3):
        start = time.monotonic()
        run(DUMP, "-o", trace, ram)
        times.append(time.monotonic() - start)
    assert trace.stat().st_size > 30 << 20
    return {"dump.recover_from_1_gib.seconds": sorted(times)[1]}


def main() -> None:
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        writer = folder / "long_trace"
        run("gcc", "-O2", f"-I{ROOT / 'lib'}", HERE / "long_trace.c",
            ROOT / "lib/ktrace/base/checksum.c", ROOT / "lib/ktrace/format/encode.c", "-o", writer)
        report(rates(folder, writer) | memory(folder, writer) | recovery(folder))


if __name__ == "__main__":
    main()
