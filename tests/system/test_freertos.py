"""The hooks for FreeRTOS, called by the scheduler of examples/cortex-m3/rtos and by stand-ins."""
import json
import re

import pytest

from harness import BUILD, ROOT, events, named, run, tool

DIST = BUILD / "dist"
EXAMPLE = ROOT / "examples/cortex-m3"
MS = 1_000_000

# The hooks that the example's scheduler has no use for, each amid FreeRTOS's names there.
OTHER_HOOKS = r"""
#include "board.h"
#include "scheduler.h"
typedef uint32_t UBaseType_t;
#define uxQueueType ucQueueType
#define queueQUEUE_IS_MUTEX 1
KTRACE_DEFINE_EVENTS(APP_EVENTS);
static uint64_t memory[1024];
static struct task worker = {.pcTaskName = "worker"}, victim = {.pcTaskName = "victim"};
static struct QueueDefinition semaphore = {.ucQueueType = 3}, mutex = MUTEX("bus");
static struct QueueDefinition queue = QUEUE("mail");
static void spin(void) { for (;;) {} }
static void work(void)
{
    const struct { const char *pcTimerName; } timer = {"blink"};
    const struct {
        _Alignas(4) char pcTaskName[16];
        uint32_t uxTaskNumber, uxPriority, ulNotifiedValue[2];
    } notified = {"victim", victim.uxTaskNumber, 1, {0, 7}}, *pxTCB = &notified;
    const uint32_t xTicksToWait = 5, xTicksToDelay = 6;
    bool xEntryTimeSet = false;

    traceTASK_SUSPEND(&victim);
    for (const uint32_t start = TIMER->value; start - TIMER->value < CLOCK_HZ / 1000;) {}
    traceMOVED_TASK_TO_READY_STATE(&victim);
    traceTASK_NOTIFY_FROM_ISR(1);
    traceTASK_PRIORITY_SET(&victim, 3);
    traceTASK_DELETE(&victim);
    traceTASK_DELAY();
    traceTASK_NOTIFY_WAIT_BLOCK(0);
    traceEVENT_GROUP_SYNC_BLOCK((void *)8, 1, 3);
    traceBLOCKING_ON_QUEUE_PEEK(&semaphore);
    traceQUEUE_SEND_FROM_ISR(&semaphore);
    traceQUEUE_RECEIVE_FROM_ISR(&semaphore);
    traceQUEUE_SEND_FROM_ISR_FAILED(&queue);
    traceQUEUE_SEND(&mutex);
    traceQUEUE_RECEIVE_FAILED(&mutex);
    xEntryTimeSet = true;
    traceQUEUE_RECEIVE_FAILED(&mutex);
    traceTIMER_COMMAND_RECEIVED(&timer, 1, 0);
    traceTIMER_EXPIRED(&timer);
    traceMALLOC((void *)16, 24);
    traceFREE((void *)16, 24);
    traceISR_EXIT_TO_SCHEDULER();
    ktrace_stop();
    UART->data = '!', UART->data = '\n';
    spin();
}
int main(void)
{
    static const struct ktrace_config config = {.events = &ktrace_events, .memory = memory,
        .size = sizeof(memory), .cpus = 1, .groups = KTRACE_GRP_ALL, .clock_hz = CLOCK_HZ};

    UART->control = TIMER->control = 1;
    TIMER->reload = TIMER->value = UINT32_MAX;
    ktrace_init(&config);
    task_create(&worker, 2, work);
    task_create(&victim, 1, spin);
    scheduler_start();
}
"""


def run_firmware(folder, last_words):
    tool("ktrace-ctl", "boot", "--until", last_words, "-o", folder / "ram.ktrace", "--",
         "qemu-system-arm", "-M", "mps2-an385", "-nic", "none", "-display", "none", "-icount",
         "shift=6,sleep=off", "-kernel", folder / "rtos.elf", "-serial", f"file:{folder}/uart")


def build(folder, *options):
    run("cp", "-r", f"{EXAMPLE}/.", folder)
    return lambda: run("make", "-B", "rtos.elf", f"KTRACE={DIST}", *options, cwd=folder)


def threads_of(trace):
    return {row["comm"]: row for row in json.loads(
        tool("ktrace-dump", "threads", "--json", trace).stdout)}


@pytest.mark.parametrize("cpu", ["cortex-m3", "cortex-m0"])
def test_an_inversion_shows_who_held_the_mutex(tmp_path, cpu):
    assert "warning" not in build(tmp_path, f"CPU={cpu}")().stderr
    run_firmware(tmp_path, "20 rounds")
    (tmp_path / "late").write_bytes((tmp_path / "uart").read_bytes()[9000:])
    result = tool("ktrace-ctl", "listen", "-o", tmp_path / "late.ktrace", tmp_path / "late")
    assert "joined late" in result.stderr
    for trace in (tmp_path / "late.ktrace", tmp_path / "ram.ktrace"):
        report = tool("ktrace-dump", "report", trace).stdout
        longest = re.search(r"spi_bus .*\n +held by logger-1 .* the longest ([\d.]+) ms", report)
        assert 15 < float(longest[1]) < 15.5
        waits = {wait["on"]: wait for wait in threads_of(trace)["control"]["waits"]}
        bus = next(wait for on, wait in waits.items() if "spi_bus" in on)
        assert 10 * MS < bus["total_ns"] / bus["count"] < 12 * MS
        found = events(trace)
        assert {(event["fields"]["why"], event["fields"]["to"])
                for event in named(found, "task/task_priority")} == {("inherit", 3),
                                                                     ("disinherit", 1)}
        # Inheriting a priority wakes nobody.
        assert all(event["comm"] != "control" for event in named(found, "sched/sched_waking")
                   if event["fields"]["comm"] == "logger")


def test_each_other_hook_writes_its_event(tmp_path):
    make = build(tmp_path)
    (tmp_path / "rtos/main.c").write_text(OTHER_HOOKS)
    make()
    run_firmware(tmp_path, "!")
    text = tool("ktrace-dump", tmp_path / "ram.ktrace").stdout
    lines = [line.split(": ", 1)[1] for line in text.splitlines() if "worker-1 " in line]
    assert [re.sub(r" ?(queue|mutex|object)=0x\w+", "", line) for line in lines] == [
        "task_suspend: comm=victim pid=2 prio=1",
        "sched_waking: comm=victim pid=2 prio=1",
        "task_notify: comm=victim pid=2 prio=1 value=7",
        "task_priority: comm=victim pid=2 prio=1 to=3 why=set",
        "task_delete: comm=victim pid=2 prio=1",
        "sched_wait: ticks=6 on=delay",
        "sched_wait: ticks=5 on=notification",
        "sched_wait: ticks=5 on=event group",
        "sched_wait: ticks=5 on=semaphore",
        "semaphore_give: items=0 name=",
        "semaphore_take: items=0 name=",
        "queue_failure: items=0 name=mail",
        "queue_failure: items=1 name=bus",
        "contention_end: ret=-1",
        "timer_command: command=1 name=blink",
        "timer_expire: name=blink",
        "heap_allocate: address=0x10 size=24",
        "heap_free: address=0x10 size=24"]
    assert MS < threads_of(tmp_path / "ram.ktrace")["victim"]["blocked_ns"] < 1.2 * MS
