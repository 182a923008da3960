"""How often the choice task names a misconception: misconceptions.py [DBE_KT22]."""

import sys
from pathlib import Path

import numpy as np

from whykt import models
from whykt.records import read_log
from whykt.records.folds import student_folds

sys.path.insert(0, str(Path(__file__).parents[1]))
from choosers import EXERCISES, LURES, choosers

CLASSES = 10


def fitted(log):
    return models.create("evidence", "choice").fit(log)


def named(model, frame):
    """The option named for each student before their sixth answer, the last on Fractions."""
    log = read_log(frame, exercises=EXERCISES)
    histories = map(log.answers, range(len(log.students)))
    found = (model.misconception(each[:5], each[5].exercise) for each in histories)
    return [each and each.option for each in found]


def simulated(size):
    shares = []
    for seed in range(CLASSES):
        planted, plain = (
            fitted(read_log(choosers(size, h, seed), exercises=EXERCISES)) for h in (0.3, 0)
        )
        holders, others = (choosers(100, h, CLASSES + seed) for h in (1, 0))
        found = [option == LURES["e5"] for option in named(planted, holders)]
        false_alarms = [list(map(bool, named(model, others))) for model in (planted, plain)]
        shares.append(np.mean([found, *false_alarms], axis=1))
    line = "{} students: holders {:.1%}, their classmates {:.1%}, where nobody holds one {:.1%}"
    print(line.format(size, *np.mean(shares, axis=0)))


def real(folder):
    log, missed, rows = read_log(folder / "train.csv", exercises=folder / "exercises.csv"), 0, []
    folds = student_folds(log, 5)
    for fold in range(5):
        model = fitted(log.of_students(folds != fold))
        for answers in map(log.answers, np.flatnonzero(folds == fold)):
            for n, answer in enumerate(answers):
                if answer.response in (None, answer.exercise.answer):
                    continue
                missed += 1
                if found := model.misconception(answers[:n], answer.exercise):
                    counts = model.options.counts[answer.exercise.id]
                    wrong = sum(c for o, (c, _) in counts.items() if o != answer.exercise.answer)
                    rows.append((answer.response == found.option, counts[found.option][0] / wrong))
    print(f"named before {len(rows)} of {missed} wrong answers")
    if rows:
        print("then chosen in {:.0%}, against {:.0%} as a rule".format(*np.mean(rows, axis=0)))


if __name__ == "__main__":
    for size in (30, 60, 120, 240):
        simulated(size)
    for folder in sys.argv[1:]:
        real(Path(folder))
