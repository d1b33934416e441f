"""KTRACE_LOG() against the C library's printf, and the field types, from a program on the host."""
import subprocess

import pytest

from harness import named
from pretend import EVENTS, HOSTED, compile_target
from readers import dump, jsonl

LOGS = r'''
    "no arguments"
    "100%% of %d%%", 7
    "%d %i %u %x %X %o", -1, INT32_MIN, UINT32_MAX, 0xabcU, 0xabcU, 8U
    "%hhd %hhu %hd %hu", (signed char)-3, (unsigned char)250, (short)-300, (unsigned short)65000
    "%hhd %hx", 0x1ff, 0x12345
    "%ld %lu %lld %llx", -5L, ~0UL, (long long)INT64_MIN, 0x123456789abcdefULL
    "%zu %zd %td %jd", sizeof(long), (ssize_t)-2, (ptrdiff_t)-9, (intmax_t)1 << 40
    "%d %lld %d %lld", 1, 2LL << 32, 3, 4LL << 32
    "[%5d] [%-5d] [%05d] [%+d] [% d] [%.3d] [%8.3d]", 42, 42, -42, 42, 42, 42, -42
    "[%#x] [%#o] [%#010x] [%#x] [%.0d]", 255, 8, 255, 0, 0
    "[%*d] [%-*d] [%*d] [%.*d] [%.*d]", 4, 1, 4, 2, -4, 3, 3, 4, -1, 5
    "%c%c [%3c] [%-3c]", 'o', 'k', 'x', 'y'
    "%s and %s, %d then %s", "one", changing, 3, ""
    "[%8s] [%-8s] [%.2s] [%.*s] [%6.1s]", "ab", "ab", "abc", 2, "abc", "xyz"
    "%.3s!", unended
    "%p %p [%20p]", (void *)0x1234, (void *)NULL, (void *)0xabc
    "%p %s", (void *)8, "only the second is text"
    "%f %.2f %e %g %10.3f %a", 1.5, 2.675, 1e-10, 100000000.0, -3.14159, 0.5
    "%f %d %f", 0.25f, 1, -0.0
    "%d %d %d %d %d %d %d %d %d %d", 1, 2, 3, 4, 5, 6, 7, 8, 9, 10
    "%d %d", bits.three, (bool)2
    "caf\xc3\xa9 %s", "\xe2\x82\xac"
'''.strip().splitlines()

MAIN = r"""
#define BOTH(...) do { printf(__VA_ARGS__); putchar('\n'); KTRACE_LOG(__VA_ARGS__); } while (0)
static void put(void *file, char byte) { fputc(byte, file); }
int main(void) {
    static struct ktrace_thread threads[200];
    static const char unended[3] = "abc";
    static uint8_t data[2000];
    struct { int three : 3; } bits = {-2};
    char changing[8] = "before";
    union { float value; uint32_t bits; } single = {-1.25f};
    union { double value; uint64_t bits; } twice = {1e100};

    start();
    for (int round = 0; round < 20; round++) {
        LOGS
    }
    strcpy(changing, "after");
    for (int i = 0; i < 2000; i++) data[i] = i;
    for (int i = 0; i < 1000; i++) {
        struct ktrace_thread *thread = &threads[i * 7 % 200];
        char *name = malloc(16);

        sprintf(name, "name%d", i % 300);
        thread->record.id = 0xffff000000000000 + i * 7 % 200;
        thread->priority = i / 200 - 2;
        ktrace_make_name(&thread->record.name, name);
        ktrace_thread_changed(thread);
        KTRACE(mixed, thread, name, data + i, i % 5, &data[0] + i, i % 2, "same");
    }
    KTRACE(reals, single.bits, twice.bits);
    KTRACE(blob, data, sizeof data);
    KTRACE(blob, NULL, 0);
    FILE *file = fopen("console.log", "w");
    ktrace_dump_to_console(&reader, put, file);
    fprintf(stderr, "%p", (void *)data);
    return fclose(file);
}
"""
OWN_EVENTS = r"""KTRACE_STANDARD_EVENTS(EVENT) GROUP(own, 0x1000) \
    EVENT(own, types, mixed, "", (thread, who), (literal, name), (bytes, data), (ptr, at), \
          (bool, odd), (literal, same)) \
    EVENT(own, types, reals, "", (f32, single), (f64, twice)) \
    EVENT(own, types, blob, "", (bytes, data))"""


@pytest.fixture(scope="module", params=["gcc", "clang"])
def traced(request, tmp_path_factory):
    """The trace, and the program's output."""
    folder = tmp_path_factory.mktemp(request.param)
    source = (HOSTED + EVENTS.replace("KTRACE_STANDARD_EVENTS(EVENT)", OWN_EVENTS) +
              MAIN.replace("LOGS", "".join(f"BOTH({line});" for line in LOGS)))
    program = compile_target(folder, source, request.param, "-DRING=262144", "-DKTRACE_SETTINGS=0")
    return folder / "console.log", subprocess.run([program], cwd=folder, check=True, timeout=60,
                                                  capture_output=True, encoding="utf-8")


def test_a_log_message_is_what_printf_prints(traced):
    trace, output = traced
    assert [each["fields"]["msg"] for each in named(jsonl(trace), "log/message")] == \
        output.stdout.splitlines()
    assert "one and before, 3 then" in dump(trace).stdout


def test_each_type_reads_back(traced):
    trace, output = traced
    found = jsonl(trace)
    assert [each["fields"] for each in named(found, "types/mixed")] == [
        {"comm": f"name{i % 300}", "pid": 0xffff000000000000 + i * 7 % 200, "prio": i // 200 - 2,
         "name": f"name{i % 300}", "data": bytes(byte % 256 for byte in range(i, i + i % 5)).hex(),
         "at": int(output.stderr, 16) + i, "odd": i % 2 == 1, "same": "same"} for i in range(1000)]
    assert named(found, "types/reals")[0]["fields"] == {"single": -1.25, "twice": 1e100}
    long, empty = (each["fields"]["data"] for each in named(found, "types/blob"))
    assert long.startswith(bytes(range(200)).hex()) and long.endswith("...") and empty == ""
