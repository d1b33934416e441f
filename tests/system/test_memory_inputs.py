"""RAM images and console logs as debuggers and terminals really save them."""
import random
import struct
import subprocess

import pytest

from harness import SANITIZED, run
from pretend import EVENTS, compile_target, hosted, read_marks

PAGE = 4096
MAIN = r"""
static char heap[6 << 20] __attribute__((aligned(4096)));
static void put(void *context, char byte) {
    if (context != NULL) KTRACE(begin, "uart", byte);
    putchar(byte);
}
static void set(const char *text) { ktrace_set(text, strlen(text), 0, NULL); }
int main(int count, char **words) {
    start();
    if (strcmp(words[1], "heap") == 0) {
        ktrace_use_array_as_heap(heap, sizeof heap, NULL);
        set("ftrace.buffer_size=4M");
    }
    marks(atoi(words[2]));
    if (strcmp(words[1], "dump") == 0) {
        ktrace_dump_to_console(&reader, put, count > 3 ? put : NULL);
    } else if (strcmp(words[1], "read") == 0) {
        char byte;
        ktrace_use_array_as_heap(heap, sizeof heap, NULL);
        ktrace_read_begin(&reader, ktrace_live_root(), NULL, 0);
        for (int i = 0; ktrace_read(&reader, &byte, 1) == 1; i++) {
            putchar(byte);
            if (i == 9000) set(words[3]);
        }
    } else {
        fwrite(memory, sizeof memory, 1, stdout);
        fwrite(heap, sizeof heap, words[1][0] == 'h', stdout);
    }
}
"""


@pytest.fixture(scope="module")
def target(tmp_path_factory):
    program = hosted(tmp_path_factory.mktemp("target"), MAIN)
    return lambda *words: subprocess.check_output([program, *map(str, words)], timeout=60)


@pytest.fixture
def read(tmp_path):
    def read_bytes(data, status=0):
        (tmp_path / "input").write_bytes(data)
        return read_marks(tmp_path / "input", status)
    return read_bytes


@pytest.mark.parametrize("before", [1, 4, (1 << 20) - PAGE - 3])
def test_ram_may_start_anywhere(target, read, before):
    assert read(bytes(before) + target("ram", 50)) == (list(range(50)), "")


def test_a_short_image_gives_the_events_that_it_has(target, read):
    whole = target("ram", 2000)
    values, messages = read(whole[:16384], status=3)
    assert 100 < len(values) < 2000 and values[:100] == list(range(100))
    assert "too short" in messages


def test_two_traces_are_named_but_a_mirror_is_not(target, read):
    assert read(target("ram", 5) * 2) == (list(range(5)), "")
    assert "holds 2 traces" in read(target("ram", 5) + target("ram", 7))[1]


@pytest.mark.parametrize("form", ["ihex", "srec"])
def test_text_records(target, read, tmp_path, form):
    (tmp_path / "raw").write_bytes(target("ram", 50))
    run("objcopy", "-I", "binary", "-O", form, "--change-addresses", 0x2000ff00, "raw", "text",
        cwd=tmp_path)
    assert read(b"\xef\xbb\xbf\r\n" + (tmp_path / "text").read_bytes()) == (list(range(50)), "")


def test_a_big_endian_board(tmp_path):
    firmware = compile_target(tmp_path, EVENTS + r"""
        char stack[16384] __attribute__((aligned(16)));
        void run(void) { start(); marks(2000); }
        __asm__(".globl _start; _start: adrp x0, stack + 16384; add x0, x0, :lo12:stack + 16384;"
                "mov sp, x0; bl run; movz x0, 0x8400, lsl 16; movk x0, 8; hvc 0");
        """, *"""clang --target=aarch64_be-linux-gnu -ffreestanding -nostdlib -static -fuse-ld=lld
        -mgeneral-regs-only -mstrict-align -DKTRACE_SETTINGS=0 -DRING=8192
        -Wl,-Ttext=0x40200000""".split())
    run(SANITIZED / "ktrace-ctl", "boot", "-o", tmp_path / "t.ktrace", "--", "qemu-system-aarch64",
        "-M", "virt", "-cpu", "cortex-a53", "-m", 16, "-display", "none", "-nic", "none",
        "-kernel", firmware)
    values, _ = read_marks(tmp_path / "t.ktrace")
    assert len(values) > 100 and values == list(range(2000 - len(values), 2000))


def scatter(image, heap_size, entry_of):
    """Shuffles the heap's pages, and maps them with two levels of tables, from mid-table on."""
    fixed = image[:-heap_size].ljust(32 * PAGE, b"\0")
    count, first_index = heap_size // PAGE, 300
    order = random.Random(1).sample(range(count), count)
    pages = [b""] * count
    for virtual, physical in enumerate(order):
        pages[physical] = image[-heap_size:][virtual * PAGE:(virtual + 1) * PAGE]
    entries = [0] * first_index + [entry_of(len(fixed) + PAGE * page) for page in order]
    leaves = [entries[at:at + 512] for at in range(0, len(entries), 512)][::-1]
    parent = [entry_of(len(fixed) + heap_size + PAGE * i) for i in range(len(leaves))][::-1]
    tables = [struct.pack(f"<{len(t)}Q", *t).ljust(PAGE, b"\0") for t in [*leaves, parent]]
    return fixed + b"".join(pages) + b"".join(tables)


@pytest.mark.parametrize("entry_of", [
    lambda address: address | 0x8000000000000063, lambda address: address + 0x40000000 | 0x707,
    lambda address: address + 0x80000000 >> 2 | 0xc7], ids=["x86_64", "arm64", "riscv64"])
def test_a_heap_that_page_tables_scatter(target, read, entry_of):
    assert read(scatter(target("heap", 120000), 6 << 20, entry_of)) == (list(range(120000)), "")


def test_a_heap_elsewhere_and_one_that_no_table_lists(target, read):
    image = target("heap", 5000)
    assert read(image[-(6 << 20):] + image[:-(6 << 20)]) == (list(range(5000)), "")
    assert "page" in read(scatter(image, 6 << 20, lambda address: 0), status=3)[1]


@pytest.mark.parametrize("width", [2, 40, 80])
def test_a_wrapped_log(target, read, width):
    lines = [b"[  1.25] " + line for line in target("dump", 50).splitlines()]
    rows = [line[at:at + width].strip() for line in lines for at in range(0, len(line), width)]
    assert read(b"\x1b[0m\r\n".join(rows)) == (list(range(50)), "")


def test_a_log_that_repeats_lines_or_ends_in_a_cut_dump(target, read):
    lines = target("dump", 700).splitlines(True)
    assert read(b"".join(lines[:60] + lines[50:] + lines[-20:])) == (list(range(700)), "")
    values, messages = read(b"".join(lines + lines[:3]))
    assert values == list(range(700)) and "this is dump 1" in messages
    assert read(b"".join(lines) + target("dump", 9))[0] == list(range(9))


def test_a_traced_console_driver_does_not_overwrite_the_dump(target, read):
    assert read(target("dump", 1500, "traced"))[0] == list(range(1500))


@pytest.mark.parametrize("setting", ["ftrace.zero", "ftrace.buffer_size=1M"])
def test_a_read_that_loses_its_buffer_counts_the_rest(target, read, setting):
    values, messages = read(target("read", 2000, setting))
    assert 0 < len(values) < 2000 and f"lost {2000 - len(values)} events" in messages
