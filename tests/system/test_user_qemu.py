"""`ktrace-ctl boot -- QEMU ARGS`: the trace comes from memory, however the guest ends."""
import signal

import pytest

from harness import KERNELS, SANITIZED, events, named, run, tool
from pretend import EVENTS, compile_target, read_marks
from served import Background

FIRMWARE = EVENTS + r"""
static void semihost(int call, const void *argument) {
    register int r0 __asm__("r0") = call;
    register const void *r1 __asm__("r1") = argument;
    __asm__ volatile("bkpt 0xab" : "+r"(r0) : "r"(r1) : "memory");
}
void reset(void) {
    static char line[32];
    struct { char *text; int size; } asked = {line, sizeof line};
    semihost(0x15, &asked);
    start();
    marks(20);
    semihost(4, "ready\n");
    if (line[0] == 'e') semihost(0x18, (void *)0x20026);
    if (line[0] == 'f') semihost(0x18, (void *)0x20023);
    if (line[0] == 'r') *(volatile uint32_t *)0xe000ed0c = 0x05fa0004;
    if (line[0] == 'p') ktrace_panic("no more", NULL, 0);
    if (line[0] == 'l') __builtin_trap();
    while (line[0] == 'm') marks(1);
    for (;;) __asm__ volatile("wfi");
}
__attribute__((section(".vectors"), used)) static void *const vectors[] = {(void *)STACK, reset};
"""
LAYOUT = """ENTRY(reset) SECTIONS { .text %#x : { KEEP(*(.vectors)) *(.text*) *(.rodata*) }
    .data %#x : { *(.data*) *(.bss*) } /DISCARD/ : { *(.ARM.exidx*) } }"""


def board(folder, machine, code, data):
    (folder / "layout.ld").write_text(LAYOUT % (code, data))
    firmware = compile_target(
        folder, FIRMWARE, "arm-none-eabi-gcc", "-mthumb", "-mcpu=cortex-m3", "-ffreestanding",
        "-nostdlib", "-DKTRACE_MAX_CPUS=1", "-DKTRACE_SETTINGS=0", "-DRING=16384",
        f"-DSTACK={data + 0x20000}", "-T", "layout.ld")
    return lambda how: ["qemu-system-arm", "-M", machine, "-display", "none", "-nic", "none",
                        "-kernel", firmware, "-semihosting-config", f"enable=on,arg={how}"]


@pytest.fixture(scope="module")
def firmware(tmp_path_factory):
    return board(tmp_path_factory.mktemp("firmware"), "mps2-an385", 0, 0x20000000)


def boot(trace, command, *flags, **options):
    return run(SANITIZED / "ktrace-ctl", "boot", *flags, "-o", trace, "--", *command, **options)


@pytest.mark.parametrize("how, flags, status, message", [
    ("exit", [], 0, "wrote"), ("idle", ["--until", "ready"], 0, "wrote"),
    ("fail", [], 1, "status 1"), ("reset", [], 1, "was reset"), ("panic", [], 1, "no more"),
    ("lock-up", [], 1, "signal 6"), ("idle", ["--until", "steady", "--timeout", 1], 1, "--until")])
def test_each_ending_gives_the_trace(firmware, tmp_path, how, flags, status, message):
    result = boot(tmp_path / "t.ktrace", firmware(how), *flags, status=status)
    assert message in result.stderr and "traces" not in result.stderr
    assert read_marks(tmp_path / "t.ktrace")[0] == list(range(20))


def test_ram_behind_a_trustzone_gate(tmp_path):
    boot(tmp_path / "t.ktrace", board(tmp_path, "mps2-an505", 0x10000000, 0x38000000)("exit"))
    assert read_marks(tmp_path / "t.ktrace")[0] == list(range(20))


def test_ctrl_c_ends_a_qemu_inside_a_script(firmware, tmp_path):
    command = Background(tmp_path, [SANITIZED / "ktrace-ctl", "boot", "-o", tmp_path / "t.ktrace",
                                    "--", "sh", "-c", '"$@"; exit', "sh", *firmware("idle")])
    command.await_message("ready")
    assert "interrupted" in command.end(signal.SIGINT, status=1).stderr
    assert read_marks(tmp_path / "t.ktrace")[0] == list(range(20))


def test_a_deterministic_run_stops_at_the_text_itself(firmware, tmp_path):
    boot(tmp_path / "t.ktrace", firmware("more"), "--deterministic", "--until", "ready")
    assert read_marks(tmp_path / "t.ktrace")[0] == list(range(20))


def kernel(arch, append):
    machine = {"x86_64": ["qemu-system-x86_64", "-M", "q35"],
               "arm64": ["qemu-system-aarch64", "-M", "virt", "-cpu", "cortex-a53"]}[arch]
    return [*machine, "-smp", 2, "-m", 64, "-nic", "none", "-display", "none", "-kernel",
            KERNELS[arch], "-append", f"ktrace.bufsize=4 ktrace.grpmask=0xFFF {append}"]


def test_two_deterministic_boots_are_the_same_and_pass_the_gate(tmp_path, arch):
    traces = [tmp_path / "1.ktrace", tmp_path / "2.ktrace"]
    for trace in traces:
        result = boot(trace, kernel(arch, ""), "--deterministic", "--until", "no link")
        assert "ktrace kernel: boot" in result.stdout
    assert traces[0].read_bytes() == traces[1].read_bytes()
    tool("ktrace-dump", "diff", "--fail-over", 0, *traces)


def test_a_console_in_a_file_and_a_power_off(tmp_path, arch):
    trace = tmp_path / "t.ktrace"
    boot(trace, kernel(arch, "") + ["-serial", f"file:{tmp_path}/log"], "--until", "no link")
    assert named(events(trace), "initcall/initcall_finish")
    boot(trace, kernel(arch, '-- "run=marks 3" poweroff'))
    assert len(named(events(trace), "user/mark")) == 6


def test_a_failure_to_start_keeps_the_old_file(tmp_path):
    trace = tmp_path / "t.ktrace"
    trace.write_text("old")
    assert "machine" in boot(trace, ["qemu-system-arm", "-M", "nonesuch"], status=1).stderr
    assert "cannot run" in boot(trace, ["qemu-system-nonesuch"], status=1).stderr
    assert "--smp" in boot(trace, ["qemu-system-arm"], "--smp", 2, status=2).stderr
    assert trace.read_text() == "old"
