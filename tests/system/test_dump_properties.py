"""Generated schedules with random losses and selections, against what really happened in them."""
import random
from collections import Counter

import pytest

from image import IDLE, LEAF, MIDDLE, OUTER, Image
from readers import as_json, database, export, needs_perfetto, perfetto

CPUS, THREADS, STEP = 3, 6, 10
STATES = {"Running": "running_ns", "R": "runnable_ns", "S": "blocked_ns", None: "unknown_ns"}


def simulate(seed):
    """Returns the image, each thread's true state at every step, and the true syscalls."""
    choice, image = random.Random(seed), Image(cpus=CPUS, block_events=11)
    state = dict.fromkeys(range(1, THREADS + 1), "S")
    stacks, entered = {tid: [] for tid in state}, {}
    running, losing, history, syscalls = [0] * CPUS, [0] * CPUS, {}, set()
    loss_rate = 0.004 * (seed % 3)

    def who(tid):
        return (tid, f"t{tid}") if tid else IDLE

    def add(*event):
        if losing[cpu]:
            losing[cpu] -= 1
            image.ring(cpu).lose(1)
        else:
            image.ring(cpu).on(*who(tid)).add(time, *event)

    for time in range(100, 20000, STEP):
        cpu = choice.randrange(CPUS)
        tid, luck = running[cpu], choice.random()
        ready, asleep = ([each for each in state if state[each] == wanted] for wanted in "RS")
        if luck < loss_rate:
            losing[cpu] = choice.randrange(1, 25)
        elif luck < 0.2 and asleep:
            woken = choice.choice(asleep)
            add("ready", *who(woken))
            state[woken] = "R"
        elif luck < 0.45 and (ready or tid):
            running[cpu], sleeps = choice.choice(ready or [0]), choice.random() < 0.6
            add("swap", *who(running[cpu]), 1 if sleeps else 256)
            state.update({tid: "S" if sleeps else "R", running[cpu]: "Running"})
            state.pop(0, None)
        elif tid and luck < 0.65:
            if tid in entered:
                add("untrap", 0)
                syscalls.add((tid, entered.pop(tid), time))
            else:
                add("trap", 1)
                entered[tid] = time
        elif tid and luck < 0.82 and len(stacks[tid]) < 3:
            stacks[tid].append(choice.choice([OUTER, MIDDLE, LEAF]))
            add("enter", stacks[tid][-1], len(stacks[tid]) - 1)
        elif tid and stacks[tid]:
            add("leave", stacks[tid].pop(), len(stacks[tid]))
        history[time] = dict(state)
    return image, history, syscalls | {(tid, start, 10**9) for tid, start in entered.items()}


@pytest.fixture(params=range(6))
def system(request, tmp_path):
    image, history, syscalls = simulate(request.param)
    return image.save(tmp_path / "t.ktrace"), history, syscalls, random.Random(request.param)


def states_of(query):
    return query("SELECT tid, state, ts, ts + dur FROM thread_state JOIN thread USING (utid)")


def check_true(states, history):
    for tid, state, start, end in states:
        assert all(history[time][tid] == state for time in range(start - start % STEP, end, STEP)
                   ), (tid, state, start, end)


def test_what_is_claimed_is_true_and_all_time_is_accounted_for(system):
    trace, history, syscalls, _ = system
    query, report = database(trace), as_json("report", trace)
    window = report["last_ns"] - report["first_ns"]
    check_true([row for row in states_of(query) if row[1] is not None], history)
    for tid, start, end, cut in query("SELECT tid, ts, ts + dur, cut FROM slice JOIN track ON "
                                      "track.id = track_id JOIN thread USING (utid) "
                                      "WHERE slice.name = 'read'"):
        assert any(true[:2] == (tid, start) and (end <= true[2] if cut else end == true[2])
                   for true in syscalls)
    threads = as_json("threads", trace)
    assert [sum(row[key] for key in STATES.values()) for row in threads] == [window] * THREADS
    assert [cpu["busy_ns"] + cpu["idle_ns"] + cpu["unknown_ns"] for cpu in report["cpus"]
            ] == [window] * CPUS
    assert sum(cpu["busy_ns"] for cpu in report["cpus"]) == sum(
        row["running_ns"] for row in threads)
    assert sum(row["unknown_ns"] for row in threads) < window * THREADS * (
        0.6 if report["lost"]["total"] else 0.05)


def test_a_selection_is_the_whole_clipped(system):
    trace, _, _, choice = system
    start, end = sorted(choice.sample(range(500, 19000), 2))
    tids = choice.sample(range(1, THREADS + 1), 3)
    flags = ["--from", f"{start}ns", "--to", f"{end}ns", "--thread",
             f"{tids[0]},t{tids[1]},t{tids[2]}"]

    def clipped(rows):
        return sorted((*row[:-2], max(row[-2], start), min(row[-1], end)) for row in rows
                      if row[0] in tids and row[-2] <= end
                      and (row[-1] > start or row[-2] >= start))

    slices = ("SELECT tid, slice.name, depth, cut IS NOT NULL AND ts + dur <= %d, ts, ts + dur "
              "FROM slice JOIN track ON track.id = track_id JOIN thread USING (utid) "
              "WHERE slice.name IN ('read', 'outer', 'middle', 'leaf')" % end)
    whole, part = database(trace), database(trace, *flags)
    assert sorted(part(slices)) == clipped(whole(slices))
    times = Counter()
    for tid, key, first, last in clipped((tid, STATES[state], *rest)
                                         for tid, state, *rest in states_of(whole)):
        times[tid, key] += last - first
    assert Counter({(row["tid"], key): row[key] for row in as_json("threads", trace, *flags)
                    for key in STATES.values()}) == times
    assert [cpu["busy_ns"] + cpu["idle_ns"] + cpu["unknown_ns"]
            for cpu in as_json("report", trace, *flags)["cpus"]] == [end - start] * CPUS


def test_parts_add_up_to_the_whole(system):
    trace, _, _, choice = system
    middle = f"{choice.randrange(500, 19000)}ns"

    def sums(*selections):
        found = Counter()
        for flags in selections:
            report = as_json("report", trace, *flags)
            found.update({(row["name"], key): row[key] for key in ("total_ns", "self_ns")
                          for row in report["functions"] + report["syscalls"]})
            found.update({row["tid"]: row["running_ns"] for row in report["threads"]})
        return found

    assert sums([]) == sums(["--to", middle], ["--from", middle]) == sums(
        ["--cpu", "0"], ["--cpu", "1-2"])


@needs_perfetto
@pytest.mark.parametrize("extension", ["pftrace", "fxt"])
def test_perfetto_gives_no_thread_a_state_that_it_did_not_have(tmp_path, extension):
    image, history, _ = simulate(2)
    found = perfetto(
        export(image.save(tmp_path / "t.ktrace"), extension), lossy=extension == "pftrace",
        states="SELECT tid, CASE state WHEN 'R+' THEN 'R' WHEN 'W' THEN 'R' ELSE state END, ts, "
               "IIF(dur < 0, trace_end(), ts + dur) FROM thread_state JOIN thread USING (utid) "
               "WHERE tid BETWEEN 1 AND 99 AND state != 'T' AND dur NOT IN (0, 1)")
    assert len(found["states"]) > 200
    check_true(found["states"], history)
