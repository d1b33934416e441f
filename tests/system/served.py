"""A guest of `ktrace-ctl boot --serve`, and the commands that a test aims at it."""
import collections
import itertools
import os
import re
import signal
import subprocess
import time

from harness import KERNELS, TOOLS, check_sanitizers, events, run, tool


def wait_until(condition, what, timeout=60):
    """Returns the condition's first true value."""
    deadline = time.monotonic() + timeout
    while not (value := condition()):
        assert time.monotonic() < deadline, f"timed out waiting for {what}"
        time.sleep(0.01)
    return value


class Background:
    """A tool that runs beside the test, with its output in files."""
    numbers = itertools.count()

    def __init__(self, folder, command, **options):
        stem = folder / f"process{next(self.numbers)}"
        self.out, self.err = stem.with_suffix(".out"), stem.with_suffix(".err")
        with self.out.open("w") as out, self.err.open("w") as err:
            options = {"stdin": subprocess.DEVNULL, "stdout": out, "stderr": err, **options}
            self.process = subprocess.Popen([str(word) for word in command], **options)

    @property
    def stdout(self):
        return self.out.read_text(errors="replace")

    @property
    def stderr(self):
        return self.err.read_text(errors="replace")

    def running(self):
        return self.process.poll() is None

    def await_message(self, text, times=1):
        wait_until(lambda: not self.running() or self.stderr.count(text) >= times, repr(text))
        assert self.stderr.count(text) >= times, self.stderr

    def end(self, number=signal.SIGTERM, status=0):
        """Signals it, unless `number` is None, and checks its exit status, unless that is."""
        if number is not None:
            self.process.send_signal(number)
        assert status in (self.process.wait(60), None), self.stderr
        check_sanitizers(self.stderr)
        return self


class Served:
    """`with Served(tmp_path, "arm64", "ktrace.grpmask=0xFFF") as target: target.ctl("status")`"""

    def __init__(self, folder, arch, append="", smp=4, extra=(), tools=TOOLS):
        self.folder, self.arch, self.smp, self.tools = folder, arch, smp, tools
        self.socket = folder / "k.sock"
        self.environment = {**os.environ, "KTRACE_TARGET": str(self.socket)}
        self.boot = ["boot", "--arch", arch, "--smp", smp, "--append", append,
                     "--kernel", KERNELS[arch], *extra]
        self.children = []

    def __enter__(self):
        self.server = self.spawn("ktrace-ctl", *self.boot, "--serve", self.socket)
        wait_until(lambda: self.socket.exists() or not self.server.running(), "the socket")
        assert self.server.running(), self.server.stderr
        return self

    def __exit__(self, *exception):
        self.end_clients()
        self.server.end(status=None)

    def end_clients(self):
        while len(self.children) > 1:
            self.children.pop().end(signal.SIGKILL, status=None)

    def tool(self, name, *arguments, **options):
        options = {"env": self.environment, "cwd": self.folder, **options}
        return run(self.tools / name, *arguments, **options)

    def ctl(self, *arguments, **options):
        return self.tool("ktrace-ctl", *arguments, **options)

    def spawn(self, name, *arguments, **options):
        options = {"env": self.environment, "cwd": self.folder, **options}
        self.children.append(Background(self.folder, [self.tools / name, *arguments], **options))
        return self.children[-1]

    def read(self, *arguments, name="read.ktrace"):
        """Runs `ktrace-ctl read`, and returns the file."""
        self.ctl("read", *arguments, "-o", self.folder / name)
        return self.folder / name

    def events(self, *arguments):
        return events(self.read(*arguments))

    def settings(self):
        return self.ctl("status").stdout

    def reset(self):
        """Back to `main` alone, empty and on, with nothing enabled or defined."""
        status = self.settings()
        instances = set(re.findall(r"^ftrace\.instance\.[\w-]+", status, re.M))
        defined = set(re.findall(r"^ftrace\.event\.\w+\.\w+\.(?:probes|fields)", status, re.M))
        self.ctl("set", *[f"{name}.remove" for name in instances], *[f"{key}=" for key in defined],
                 "ftrace.reset", "ktrace.mode=oneshot", "ftrace.rewind", "ftrace.tracing_on=1")

    def counts(self, instance="main"):
        """The sums of `status --counts` over an instance's CPUs, by their names in lower case."""
        lines = self.ctl("status", "--counts").stdout.splitlines()
        names, *rows = [line.split() for line in lines]
        return {name.lower(): sum(int(row[column]) for row in rows if row[0] == instance)
                for column, name in enumerate(names) if column >= 2}


class MarkLedger:
    """Follows the marks of `marks N` runs on each CPU: each is there once, or in a counted gap."""

    def __init__(self, period):
        self.period = period
        self.reached = collections.Counter()
        self.kept = self.lost = 0

    def mark(self, cpu, value):
        assert value == self.reached[cpu] % self.period, (cpu, value, self.reached)
        self.reached[cpu] += 1
        self.kept += 1

    def gap(self, cpu, count):
        self.reached[cpu] += count
        self.lost += count

    def add_text(self, text):
        for line in text.splitlines():
            if found := re.search(r"CPU:(\d+) \[LOST (\d+) EVENTS\] \w+$", line):
                self.gap(int(found[1]), int(found[2]))
            else:
                found = re.search(r"\[(\d+)\] .* mark: .*value=(\d+)$", line)
                assert found, line
                self.mark(int(found[1]), int(found[2]))
        return self

    def add_trace(self, trace):
        lines = tool("ktrace-dump", trace).stdout.splitlines()
        return self.add_text("\n".join(line for line in lines if not line.startswith("#")))

    def totals(self):
        return [self.reached[cpu] for cpu in sorted(self.reached)]
