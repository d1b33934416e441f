"""The two files of `make dist` build anywhere, and need nothing but the port."""
import re
from concurrent.futures import ThreadPoolExecutor
from os import cpu_count

import pytest

from harness import BUILD, ROOT, run

DIST = BUILD / "dist"
KERNEL = ROOT / "tests/portable/kernel.c"
PORT = {f"ktrace_port_{name}" for name in ("mask_interrupts", "restore_interrupts", "cpu", "clock")}
WARNINGS = ("-Wall -Wextra -Wpedantic -Werror -Wshadow -Wundef -Wvla -Wconversion -Wcast-qual "
            "-Wformat=2 -Wwrite-strings").split()
C = ["-std=c11", "-Wstrict-prototypes", "-Wmissing-prototypes", *WARNINGS]
FREESTANDING = ["-ffreestanding", "-fno-pic", "-fno-stack-protector", "-ffunction-sections",
                "-fdata-sections", f"-I{DIST}"]
LINK = ["-nostdlib", "-static", "-Wl,--gc-sections,-e,kernel_entry"]

# Name: gcc, clang's target, flags.
TARGETS = {
    "x86_64": ("x86_64-linux-gnu-gcc", "x86_64-linux-gnu", "-mgeneral-regs-only"),
    "arm64": ("aarch64-linux-gnu-gcc", "aarch64-none-elf", "-mgeneral-regs-only -mstrict-align"),
    "rv32": ("riscv64-unknown-elf-gcc", "riscv32-unknown-elf",
             "-march=rv32imac -mabi=ilp32 -mno-relax -DKTRACE_CLOCK_BITS=32"),
    "rv64": ("riscv64-unknown-elf-gcc", "riscv64-unknown-elf",
             "-march=rv64imac -mabi=lp64 -mcmodel=medany -mno-relax"),
    "cortex-m0": ("arm-none-eabi-gcc", "thumbv6m-none-eabi",
                  "-mcpu=cortex-m0 -mthumb -DKTRACE_CLOCK_BITS=24 -DKTRACE_BLOCK_SIZE=1000"),
    "cortex-m3": ("arm-none-eabi-gcc", "thumbv7m-none-eabi",
                  "-mcpu=cortex-m3 -mthumb -DKTRACE_CLOCK_BITS=32 -DKTRACE_MAX_CPUS=1"),
}
PACKS = {"x86_64": "x86_64", "arm64": "arm64", "rv32": "riscv64", "rv64": "riscv64",
         "cortex-m0": "cortex-m", "cortex-m3": "cortex-m"}
# The folder in which `make test-compilers` puts the newest gcc and clang.
NEWEST = BUILD / "newest/bin"
# Optimized builds are slow, so they go to the targets that most need helpers from libgcc.
MATRIX = [("cortex-m0", "gcc", "-Os"), ("cortex-m0", "clang", "-Os"), ("rv32", "clang", "-Os"),
          ("arm64", "gcc", "-Os"), ("cortex-m3", "gcc", "-Os -flto"),
          ("x86_64", "clang", "-O1 -flto"),
          *((target, compiler, "-O0 pack") for target in TARGETS for compiler in ("gcc", "clang"))]

SWITCHES = ["-DKTRACE_SETTINGS=0 -DKTRACE_CONSOLE=0 -DKTRACE_MAX_CPUS=1 -DKTRACE_BLOCK_SIZE=256",
            "-DKTRACE_SETTINGS=0 -DKTRACE_INSTRUMENT=1 -DKTRACE_FAST_PATH=0",
            "-DKTRACE_TRIGGERS=0 -DKTRACE_INSTRUMENT=1 -DKTRACE_MAX_INSTANCES=1",
            "-DKTRACE_COMPILED_GROUPS=4 -DKTRACE_MAX_EVENTS=4096"]


def symbols(path, *options):
    return {line.split()[0] for line in run("nm", "-P", *options, path).stdout.splitlines()}


def link(folder, target, compiler, options):
    """Links a kernel with no libc and no libgcc."""
    gcc, triple, flags = TARGETS[target]
    command = [gcc] if compiler == "gcc" else ["clang", f"--target={triple}"]
    pack = options.replace("pack", f'-DKTRACE_CONFIG="arch/{PACKS[target]}/ktrace_arch.h"')
    command += [*flags.split(), *pack.split(), *FREESTANDING, *C]
    run(*command, "-c", DIST / "ktrace.c", KERNEL, cwd=folder)
    if "-flto" not in options:
        assert symbols(folder / "ktrace.o", "-u") <= (PORT if pack == options else set())
    linker = ["-fuse-ld=lld", "-Qunused-arguments"] if compiler == "clang" else []
    run(*command, *linker, *LINK, "ktrace.o", "kernel.o", "-o", "kernel", cwd=folder)
    assert symbols(folder / "kernel", "-u") == set()
    assert "kernel_entry" in symbols(folder / "kernel")


@pytest.fixture(scope="module")
def matrix(tmp_path_factory):
    with ThreadPoolExecutor(cpu_count()) as pool:
        yield {case: pool.submit(link, tmp_path_factory.mktemp("link"), *case) for case in MATRIX}


@pytest.mark.parametrize("case", MATRIX, ids=" ".join)
def test_the_library_links_with_only_the_port(matrix, case):
    matrix[case].result()


@pytest.mark.skipif(not NEWEST.exists(), reason="`make test-compilers` installs them")
@pytest.mark.parametrize("level", ["-O2", "-Os"])
@pytest.mark.parametrize("target", ["gcc", *TARGETS])
def test_the_newest_compilers_need_only_the_port(tmp_path, target, level):
    """With no -ffreestanding, which leaves them free to turn any loop into a call."""
    command = [NEWEST / "x86_64-conda-linux-gnu-gcc"] if target == "gcc" else \
        [NEWEST / "clang", f"--target={TARGETS[target][1]}", *TARGETS[target][2].split()]
    run(*command, level, "-fno-pic", "-fno-stack-protector", *C, "-c", DIST / "ktrace.c",
        cwd=tmp_path)
    assert symbols(tmp_path / "ktrace.o", "-u") == PORT


@pytest.mark.parametrize("switches", SWITCHES)
def test_optional_parts_can_be_left_out(tmp_path, switches):
    link(tmp_path, "x86_64", "gcc", switches)
    assert ("ktrace_set" in symbols(tmp_path / "ktrace.o")) == ("SETTINGS=0" not in switches)


def test_the_header_is_also_cpp(tmp_path):
    run("gcc", *FREESTANDING, "-c", DIST / "ktrace.c", cwd=tmp_path)
    for compiler in "g++", "clang++":
        run(compiler, "-std=c++11", *WARNINGS, *FREESTANDING, *LINK, "-fno-exceptions", "ktrace.o",
            "-x", "c++", KERNEL, cwd=tmp_path)


@pytest.mark.parametrize("compiler", ["gcc", "clang"])
def test_a_kernel_may_have_its_own_types_and_no_standard_headers(tmp_path, compiler):
    link(tmp_path, "x86_64", compiler, "-nostdinc -DOWN_TYPES")


@pytest.mark.parametrize("compiler", ["gcc", "clang"])
def test_one_switch_removes_all_tracing(tmp_path, compiler):
    run(compiler, "-O0", "-DKTRACE_DISABLED=1", *FREESTANDING, *C, "-c", DIST / "ktrace.c", KERNEL,
        cwd=tmp_path)
    assert symbols(tmp_path / "ktrace.o") == set()
    assert symbols(tmp_path / "kernel.o", "-u") == set()


TRAMPOLINES_CALL = ("function", "graph", "entry", "return")


def test_that_switch_covers_every_call_in_the_manual():
    headers = [path for path in (ROOT / "lib/ktrace/include").glob("*.h") if path.name != "port.h"]
    manual = "".join(path.read_text() for path in headers)
    removed = re.findall(r"#define (ktrace_\w+)", (DIST / "ktrace.h").read_text())
    calls = re.findall(r"^(?!static|typedef|KTRACE_INLINE)\w[\w ]*[ *](ktrace_\w+)\(", manual, re.M)
    assert set(calls) - set(removed) <= {f"ktrace_on_{name}" for name in TRAMPOLINES_CALL}


def test_both_files_carry_the_licence():
    for name in ("ktrace.c", "ktrace.h"):
        assert "Permission is hereby granted" in (DIST / name).read_text()[:1000]


MARK = "ftrace.event.user.mark"
DEEP_SETTINGS = f"""ftrace.rewind
ftrace.instance.a.events=syscalls:*,nothing
ftrace.instance.a.events=syscalls:*
ftrace.instance.a.zero
ftrace.instance.a.remove
ftrace.tracr=function
ftrace.tracer=function_graph
ftrace.ftrace.filters=laef
ftrace.ftrace.filters=leaf:enable_event:syscalls:sys_exit_read
ftrace.ftrace.graph_threshold=3
ftrace.event.kprobes.p.probes=leaf a=+0(+0(+0(+0(+0(+0(+0(@nothing))))))):u8[4]
ftrace.event.kprobes.p.probes=leaf a=+0($arg1):u8[4]
ftrace.event.synthetic.s.fields=u64 v
{MARK}.filter={"(" * 16}value == 99999999999999999999{")" * 16}
{MARK}.actions=hist:keys=name:v=value if value == nothing
{MARK}.actions=hist:keys=name:v=value
{MARK}.actions+=hist:key=name:v=value:clear
ftrace.event.user.end.actions=hist:keys=name:onmatch(user.mark).s(user.nothing.$v)
ftrace.event.user.end.actions=hist:keys=name:onmatch(user.mark).s(syscalls.sys_enter_read.$v)
ftrace.event.user.end.hist.onmax.save=$nothing
ftrace.event.user.end.hist.var.x=value+user.mark.$nothing
"""


@pytest.mark.parametrize("level", ["-O2", "-Os"])
def test_settings_take_under_1_kb_of_stack(tmp_path, level):
    run("gcc", level, "-mgeneral-regs-only", "-DKTRACE_FUNCTIONS=1", f"-I{DIST}", "-Wl,-z,now",
        DIST / "ktrace.c", ROOT / "tests/portable/stack.c", "-o", tmp_path / "stack")
    used = run(tmp_path / "stack", input=DEEP_SETTINGS).stdout.splitlines()
    assert len(used) == DEEP_SETTINGS.count("\n")
    assert [line for line in used if int(line.split()[0]) >= 1000] == []
