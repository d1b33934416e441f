"""ktrace beside Linux's ftrace, barectf, LTTng-UST and the bare floor, in one run on x86_64."""
import re
import sys
import tempfile
from pathlib import Path

import bench_port
import host_writers as host
from common import BUILD, ROOT, report, run_in
from host_writers import PORT

PEERS = ROOT / "tests/bench/peers"
QEMU = ("qemu-system-x86_64 -M pc -m 512 -icount shift=0,sleep=off -nodefaults -nic none "
        "-display none -no-reboot -serial stdio")
LTTNG_TIMED_RUN = 100_000  # few enough for its buffers


def linux_kernel() -> Path:
    """Debian's current cloud kernel, unpacked under the build folder and never installed."""
    folder = BUILD / "peers"
    folder.mkdir(exist_ok=True)
    if not list(folder.glob("boot/vmlinuz-*")):
        depends = run_in(folder, "apt-cache", "depends", "linux-image-cloud-amd64")
        run_in(folder, "apt-get", "download", re.findall(r"Depends: (linux-image\S+)", depends)[0])
        run_in(folder, "dpkg-deb", "--extract", max(folder.glob("*.deb")), ".")
    return max(folder.glob("boot/vmlinuz-*"))


def ftrace_figures(folder: Path) -> dict[str, float]:
    kernel = linux_kernel()
    print(f"ftrace.kernel\t{kernel.name}")
    run_in(folder, "gcc", "-O2", "-static", PEERS / "linux_init.c", "-o", "init")
    run_in(folder, "sh", "-c", "echo init | cpio --create --format=newc >initrd")
    log = run_in(folder, *QEMU.split(), "-kernel", kernel, "-initrd", "initrd",
                 "-append", "console=ttyS0 quiet panic=-1 mitigations=off tsc=reliable")
    if "finished" not in log:
        raise SystemExit(f"the Linux guest failed:\n{log}")
    figures = re.findall(r"figure (\S+) (\S+)", log)
    return {f"ftrace.{name}": float(value) for name, value in figures}


def host_figures(folder: Path) -> dict[str, float]:
    run_in(folder, "barectf", "generate", PEERS / "barectf.yaml")
    programs = [host.build_ours(folder), host.build(folder, "floor", PORT / "floor.c"),
                host.build(folder, "barectf", PEERS / "barectf_writer.c", "barectf.c")]
    figures = {f"host.{path.name}.instructions": host.instructions(path) for path in programs}
    for threads in (1, 2):
        for path, time in zip(programs, host.nanoseconds(programs, threads)):
            figures[f"host.{path.name}.ns_{threads}_threads"] = time
    return figures


def measure_lttng(folder: Path) -> None:
    """Runs inside the session. Under valgrind the clock is a syscall, whose cost is left out."""
    program = folder / "lttng"
    report({"host.lttng_ust.instructions": host.instructions(program)})
    for threads in (1, 2):
        time, = host.nanoseconds([program], threads, LTTNG_TIMED_RUN)
        report({f"host.lttng_ust.ns_{threads}_threads": time})


def run_lttng(folder: Path) -> None:
    host.build(folder, "lttng", f"-I{PEERS}", PEERS / "lttng_writer.c", "-llttng-ust", "-ldl")
    print(run_in(folder, "unshare", "-rmn", PEERS / "lttng_session.sh", sys.executable, __file__,
                 "--in-lttng-session"), end="")
    counts = run_in(folder, "babeltrace2", "lttng-trace", "-csink.utils.counter", "-pstep=+0")
    emitted = host.SHORT_RUN + host.LONG_RUN + 3 * host.TIMED_REPEATS * LTTNG_TIMED_RUN
    report({"host.lttng_ust.percent_recorded": 100 * int(counts.split()[0]) / emitted})


def main() -> None:
    if sys.argv[1:] == ["--in-lttng-session"]:
        measure_lttng(Path.cwd())
        return
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        report(host_figures(folder))
        run_lttng(folder)
        report(bench_port.m3_sizes(folder) | bench_port.m3_costs(folder))
        report(ftrace_figures(folder))
        for bench in "bench_records.py", "bench_guest.py":
            print(run_in(folder, sys.executable, ROOT / "tests/bench" / bench), end="")


if __name__ == "__main__":
    main()
