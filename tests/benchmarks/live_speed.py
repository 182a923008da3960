"""What it costs to follow a student, as ratios in one run. Exits 1 if a bound is missed.

python tests/benchmarks/live_speed.py [LOG]

A step is one answer added and one prediction. The model is fitted on four students in five, and
the answers of the others, end to end, make histories of any length.
"""

import statistics
import sys
import tracemalloc
from dataclasses import replace
from time import process_time

import numpy as np

from whykt.models import create, follow
from whykt.records import Bank, Exercise, Queries, Target, read_log
from whykt.records.simulate import simulate

SHORT, LONG, STEPS, ROUNDS, LARGE_BANK, BOUND = 50, 5_000, 25, 41, 200_000, 2


def seconds(action, *arguments):
    started = process_time()
    action(*arguments)
    return process_time() - started


def history(log, length):
    return log.regroup(np.arange(length) % len(log), [length], log.students[:1])


def step(follower, answers):
    for answer in answers:
        facts = {"time": answer.time, "score": answer.score, "duration": answer.duration}
        follower.add(answer.exercise, answer.correct, **facts)
        follower.predict(answer.exercise)


def recompute(model, past, answers):
    for answer in answers:
        model.predict(Queries.after(past, Target(answer.exercise)))


def costs(model, past, answers):
    """Milliseconds: a step, the batch path's prediction, a state, and starting to follow."""
    follower = follow(model, past)
    steps = seconds(step, follower, answers), seconds(recompute, model, past, answers)
    others = seconds(follower.state), seconds(follow, model, past)
    return [1e3 * each / len(answers) for each in steps] + [1e3 * each for each in others]


def kilobytes(model, past):
    tracemalloc.start()
    followers = [follow(model, past) for _ in range(20)]
    size = tracemalloc.get_traced_memory()[0] / len(followers)
    tracemalloc.stop()
    return size / 1e3


log = read_log(sys.argv[1:] or simulate(students=1_000, answers=100))
held = np.arange(len(log.students)) % 5 == 0
model, others = create("evidence").fit(log.of_students(~held)), log.of_students(held)
bank = Bank([*log.bank, *(Exercise(f"unused {n}") for n in range(LARGE_BANK))])
cases = {
    f"{SHORT} answers": history(others, SHORT),
    f"{LONG:,} answers": history(others, LONG),
    f"{SHORT}, large bank": replace(history(others, SHORT), bank=bank),
}
rounds = [others.answers_at(np.arange(STEPS) + n * STEPS) for n in range(ROUNDS)]
found = np.array([[costs(model, past, answers) for past in cases.values()] for answers in rounds])
print(f"{'CPU ms':18}{'step':>8}{'batch':>8}{'state':>8}{'start':>8}{'kB':>8}")
for (name, past), row in zip(cases.items(), np.median(found, axis=0), strict=True):
    print(f"{name:18}{''.join(f'{each:8.3f}' for each in row)}{kilobytes(model, past):8.0f}")
longer, larger = (statistics.median(found[:, case, 0] / found[:, 0, 0]) for case in (1, 2))
print(f"A step costs {longer:.2f} times as much after {LONG:,} answers (bound {BOUND}),")
print(f"and {larger:.2f} times as much with {LARGE_BANK:,} more exercises (bound {BOUND}).")
sys.exit(bool(max(longer, larger) > BOUND))
