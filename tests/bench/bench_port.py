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
          "-ffunction-sections", "-fdata-sections", f"-I{DIST}", f"-I{BOARD}",
          '-DKTRACE_CONFIG="ktrace_config.h"']
M3_INSTRUCTIONS_PER_TICK = 40  # a 25 MHz timer, and one instruction a nanosecond

# Each part of the library: the calls that it adds to those before it.
M3_PARTS = {
    "core": "init record append_string set_thread now start stop rewind",
    "with_reader": "live_root read_begin read",
    "with_console": "dump_to_console",
    "with_settings_and_link": "set link_serve link_answer use_array_as_heap",
}


def bytes_per_event(ring: Any) -> float:
    return float(ring["used_bytes"] / ring["kept"])


def host_figures(folder: Path) -> dict[str, float]:
    ours = host.build_ours(folder)
    floor = host.build(folder, "floor", PORT / "floor.c")
    figures = {"host.event.instructions": host.instructions(ours),
               "host.floor.instructions": host.instructions(floor)}
    for threads in (1, 2):
        time, least = host.nanoseconds([ours, floor], threads)
        figures[f"host.event.ns_{threads}_threads"] = time
        figures[f"host.floor.ns_{threads}_threads"] = least
    rings = trace_info(folder / "console.log")["rings"]
    assert [ring["written"] for ring in rings] == [host.TIMED_RUN] * 2
    return figures | {"host.event.bytes": bytes_per_event(rings[0])}


def m3_sizes(folder: Path) -> dict[str, float]:
    """What --gc-sections leaves of the library: code with its constants, and static RAM."""
    figures: dict[str, float] = {}
    roots: list[str] = []
    for part, calls in M3_PARTS.items():
        roots += [f"-Wl,-u,ktrace_{call}" for call in calls.split()]
        run_in(folder, *M3_GCC, f"-DKTRACE_SETTINGS={int('settings' in part)}", DIST / "ktrace.c",
               "-r", "-Wl,--gc-sections", *roots, "-o", "part.o")
        code, data, bss = run_in(folder, "arm-none-eabi-size", "part.o").splitlines()[1].split()[:3]
        figures[f"cortex_m3.{part}.code_bytes"] = int(code)
        figures[f"cortex_m3.{part}.static_ram_bytes"] = int(data) + int(bss)
    return figures


def m3_costs(folder: Path) -> dict[str, float]:
    figures = {}
    for path, fast in (("event", 0), ("fast_path_event", 1)):
        run_in(folder, *M3_GCC, "-DKTRACE_SETTINGS=0", f"-DKTRACE_FAST_PATH={fast}",
               "-Wl,--gc-sections", "-T", BOARD / "firmware.ld", PORT / "cortex_m3.c",
               BOARD / "start.c", BOARD / "port.c", DIST / "ktrace.c", "-o", "firmware.elf")
        run_in(folder, "qemu-system-arm", "-M", "mps2-an385", "-nic", "none", "-display", "none",
               "-no-reboot", "-icount", "shift=0,sleep=off", "-serial", "file:console.log",
               "-kernel", "firmware.elf")
        trace = trace_info(folder / "console.log")
        ring = trace["rings"][0]
        figures[f"cortex_m3.{path}.instructions"] = (
            int(trace["cmdline"]) * M3_INSTRUCTIONS_PER_TICK / ring["written"])
        figures["cortex_m3.event.bytes"] = bytes_per_event(ring)
    return figures


def main() -> None:
    with tempfile.TemporaryDirectory() as name:
        if platform.machine() == "x86_64":
            report(host_figures(Path(name)))
        report(m3_sizes(Path(name)))
        report(m3_costs(Path(name)))


if __name__ == "__main__":
    main()
