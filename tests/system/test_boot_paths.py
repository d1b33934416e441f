"""The kernels as real machines start them: by GRUB on BIOS and UEFI, at EL2, and with a GICv3."""
import os
import shutil

import pytest

from harness import BUILD, KERNELS, ROOT, events, info, named, run, tool

OVMF = "/usr/share/ovmf/OVMF.fd"
OPTIONS = "ktrace.grpmask=0xFFF ktrace.dump"


def check_console_trace(folder, *qemu):
    """Boots until init has printed the trace, and reads that from the console alone."""
    log = folder / "console.log"
    log.write_text(tool("ktrace-ctl", "boot", "--until", "no link", "--timeout", 100, "-o",
                        folder / "ram.ktrace", "--", *qemu, "-smp", 2, "-m", 256, "-nic", "none",
                        "-display", "none").stdout)
    assert info(log)["cmdline"].startswith(OPTIONS) and "warning" not in log.read_text()
    found = events(log)
    assert {event["cpu"] for event in found} == {0, 1}
    return found


@pytest.fixture(scope="module")
def iso():
    run("make", f"BUILD={BUILD}", BUILD / "ktrace.iso", cwd=ROOT)
    return f"if=none,id=stick,format=raw,readonly=on,file={BUILD}/ktrace.iso"


@pytest.mark.parametrize("firmware", [[], ["-bios", OVMF]], ids=["bios", "uefi"])
def test_grub_boots_from_a_usb_stick(iso, tmp_path, firmware):
    check_console_trace(tmp_path, "qemu-system-x86_64", "-M", "q35", *firmware, "-drive", iso,
                        "-device", "qemu-xhci", "-device", "usb-storage,drive=stick,bootindex=0")


@pytest.mark.parametrize("machine", [
    "gic-version=3", "gic-version=2,virtualization=on", "gic-version=3,virtualization=on"])
def test_arm64_boots_at_el2_and_with_a_gicv3(tmp_path, machine):
    found = check_console_trace(
        tmp_path, "qemu-system-aarch64", "-M", f"virt,{machine}", "-cpu", "cortex-a57", "-kernel",
        KERNELS["arm64"], "-append", f'{OPTIONS} -- "run=marks 2" "run=sleep 5"')
    assert {mark["cpu"] for mark in named(found, "user/mark")} == {0, 1}
    assert {event["fields"]["irq"] for event in named(found, "irq/irq_handler_entry")} == {0, 27}


def test_away_from_debian_only_what_one_architecture_lacks_is_named(tmp_path):
    for name in ("gcc", "sed", "dirname", f"qemu-system-{os.uname().machine}"):
        (tmp_path / name).symlink_to(shutil.which(name))
    own, other = ("x86_64", "arm64")[::1 if os.uname().machine == "x86_64" else -1]
    script, alone = ROOT / "scripts/need-packages.sh", {"PATH": str(tmp_path)}
    run(script, "tools", own, env=alone)
    message = run(script, "tools", other, env=alone, status=1).stderr
    assert f"a gcc for {other}" in message and "qemu-system-" in message
