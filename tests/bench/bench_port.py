"""The library alone: on the host port (x86_64), and on a Cortex-M3."""
import platform
import tempfile
from pathlib import Path
from typing import Any

import host_writers as host
from common import ROOT, report, run_in, trace_info
from host_writers import DIST, PORT

BOARD = ROOT / "examples/cortex-m3"
M3_GCC = ["arm-none-eabi-gcc", "-mcpu=cortex-m3", "-mthumb", "-Os", "-ffreestanding", "-nostdlib",
          "-ffunction-sections", "-fdata-sections", "-Wl,--gc-sections", f"-I{DIST}",
          '-DKTRACE_CONFIG="ktrace_config.h"']
HOOKS = [f"-I{BOARD}/rtos", f"-I{BOARD}", f"-I{DIST}/freertos", "-T", BOARD / "firmware.ld",
         BOARD / "start.c", BOARD / "rtos/scheduler.c", DIST / "freertos/ktrace_freertos.c",
         DIST / "ktrace.c", "-o", "firmware.elf"]
M3_INSTRUCTIONS_PER_TICK = 40 / 64  # a 25 MHz timer, and an instruction every 64 ns
ROUNDS = 1000
RING_BYTES = 4096  # the example's

# Each part of the library: the calls that it adds to those before it.
M3_PARTS = {
    "core": "init record record_parts switch now start stop rewind",
    "with_stream": "stream_pull",
    "with_console": "live_root read_begin read dump_to_console",
    "with_settings_and_link": "set link_serve link_answer use_array_as_heap",
}


def bytes_per_event(ring: Any) -> float:
    return float(ring["used_bytes"] / ring["kept"])


def host_figures(folder: Path) -> dict[str, float]:
    log = host.instructions(host.build_ours(folder, "-DAS_LOG"))
    ours = host.build_ours(folder)
    floor = host.build(folder, "floor", PORT / "floor.c")
    figures = {"host.event.instructions": host.instructions(ours),
               "host.log.instructions": log,
               "host.floor.instructions": host.instructions(floor)}
    for threads in (1, 2):
        time, least = host.nanoseconds([ours, floor], threads)
        figures[f"host.event.ns_{threads}_threads"] = time
        figures[f"host.floor.ns_{threads}_threads"] = least
    rings = trace_info(folder / "console.log")["rings"]
    assert [ring["written"] for ring in rings] == [host.TIMED_RUN] * 2
    return figures | {"host.event.bytes": bytes_per_event(rings[0])}


def flash_and_ram(folder: Path, name: str) -> tuple[int, int]:
    sizes = run_in(folder, "arm-none-eabi-size", name).splitlines()[1].split()
    code, data, bss = map(int, sizes[:3])
    return code + data, data + bss


def example_size(folder: Path, switch: str) -> tuple[int, int]:
    run_in(folder, *M3_GCC, f"-DKTRACE_{switch}", *HOOKS, BOARD / "rtos/main.c", BOARD / "port.c")
    return flash_and_ram(folder, "firmware.elf")


def m3_sizes(folder: Path) -> dict[str, float]:
    """What --gc-sections leaves of the library, and what tracing adds to the example with hooks."""
    sizes = {}
    roots: list[str] = []
    for part, calls in M3_PARTS.items():
        roots += [f"-Wl,-u,ktrace_{call}" for call in calls.split()]
        run_in(folder, *M3_GCC, f"-I{BOARD}", f"-DKTRACE_SETTINGS={int('settings' in part)}",
               DIST / "ktrace.c", "-r", *roots, "-o", "part.o")
        sizes[part] = flash_and_ram(folder, "part.o")
    untraced = example_size(folder, "DISABLED=1")
    for part, switch in (("hooks", "FAST_PATH=0"), ("hooks_own_writers", "FAST_PATH=1"),
                         ("hooks_sched_and_contention", "COMPILED_GROUPS=0xc")):
        flash, ram = example_size(folder, switch)
        sizes[part] = flash - untraced[0], ram - untraced[1] - RING_BYTES
    return {f"cortex_m3.{part}.{kind}_bytes": size for part, both in sizes.items()
            for kind, size in zip(("flash", "ram"), both)}


def m3_run(folder: Path, kind: str, *flags: str) -> list[float]:
    """The instructions of all rounds, and of the longest time with interrupts masked."""
    run_in(folder, *M3_GCC, f"-DROUND={kind.upper()}", *flags, *HOOKS, PORT / "cortex_m3.c")
    run_in(folder, "qemu-system-arm", "-M", "mps2-an385", "-nic", "none", "-display", "none",
           "-no-reboot", "-icount", "shift=6,sleep=off", "-serial", "file:console.log",
           "-kernel", "firmware.elf")
    lines = (folder / "console.log").read_text().splitlines()
    return [int(line, 16) * M3_INSTRUCTIONS_PER_TICK for line in lines[1:3]]


def m3_costs(folder: Path) -> dict[str, float]:
    figures = {}
    for kind in ("switches", "values", "queues", "interrupts"):
        untraced, _ = m3_run(folder, kind, "-DKTRACE_DISABLED=1", "-DTIME_MASKING=0")
        for name, fast in ((kind, 0), (f"{kind}_own_writers", 1)):
            traced, _ = m3_run(folder, kind, f"-DKTRACE_FAST_PATH={fast}", "-DTIME_MASKING=0")
            figures[f"cortex_m3.{name}.instructions"] = (traced - untraced) / ROUNDS
        ring = trace_info(folder / "console.log")["rings"][0]
        assert ring["kept"] == ring["written"] >= ROUNDS
        figures[f"cortex_m3.{kind}.bytes"] = ring["used_bytes"] / ROUNDS
    figures["cortex_m3.longest_masked.instructions"] = m3_run(
        folder, "queues", "-DTIME_MASKING=1")[1]
    m3_run(folder, "values", "-DTIME_MASKING=0")
    figures["cortex_m3.values.stack_bytes"] = int((folder / "console.log").read_text()[:8], 16)
    return figures


def main() -> None:
    with tempfile.TemporaryDirectory() as name:
        if platform.machine() == "x86_64":
            report(host_figures(Path(name)))
        report(m3_sizes(Path(name)))
        report(m3_costs(Path(name)))


if __name__ == "__main__":
    main()
