"""Simulated classes whose truth is known, for testing what the report flags."""

import numpy as np
import pandas as pd
from scipy.special import expit

from whykt.records import read_log
from whykt.teaching.class_analysis import analyse_class
from whykt.teaching.classwork import classwork
from whykt.teaching.mastery_filter import ClassMasteryFilter


def simulated(
    seed, students=30, quizzes=3, questions=10, spread=0.0, ease=1.0, marks=1, plant=None
):
    """Weekly quizzes on topics A to C. With no `spread` in ability, the students are identical.

    `marks` is each question's maximum. `plant(frame)` may change the `log_odds` of any answers.
    """
    random = np.random.default_rng(seed)
    student, item = np.indices((students, quizzes * questions)).reshape(2, -1)
    quiz = item // questions
    ability, own = random.normal(0, spread, students), random.normal(ease, 0.8, item.max() + 1)
    frame = pd.DataFrame(
        {
            "student": [f"s{n}" for n in student],
            "exercise": [f"q{n}" for n in item],
            "concepts": np.array(list("ABC"))[item % 3],
            "quiz": [f"Quiz {n + 1}" for n in quiz],
            "sitting": 1,
            "time": 1.7e9 + quiz * 7 * 86_400,
            "log_odds": ability[student] + own[item],
        }
    )
    if plant:
        plant(frame)
    score = random.binomial(marks, expit(frame.pop("log_odds"))) / marks
    frame["correct"] = (score >= 0.5).astype(int)
    return frame.assign(score=score) if marks > 1 else frame


def practice(seed, students=600, dud=None):
    """Each student takes eight exercises in their own order, and learns from all but `dud`."""
    random = np.random.default_rng(seed)
    order = random.permuted(np.tile(np.arange(8), (students, 1)), axis=1)
    taught = 0.6 * (order != dud)
    log_odds = random.normal(-2, 0.5, (students, 1)) + taught.cumsum(axis=1) - taught
    return pd.DataFrame(
        {
            "student": np.repeat(np.arange(students), 8),
            "exercise": [f"q{n}" for n in order.ravel()],
            "concepts": "A",
            "correct": (random.random(order.shape) < expit(log_odds)).ravel().astype(int),
        }
    )


def stuck_student(frame):
    frame.loc[frame.student == "s0", "log_odds"] = -1.5


def slipping_student(frame):
    own = frame.student == "s0"
    frame.loc[own, "log_odds"] = np.where(frame.quiz[own] == frame.quiz.max(), -2, 2.5)


def shared_gap(frame):
    members = frame.student.isin([f"s{n}" for n in range(6)])
    frame.loc[members & (frame.concepts == "B"), "log_odds"] = -2


def hard_topic(frame):
    frame.loc[frame.concepts == "C", "log_odds"] -= 1.5


def wrong_key(frame):
    frame.loc[frame.exercise == "q4", "log_odds"] *= -1


def reviewed(source):
    work = classwork(read_log(source))
    return analyse_class(work, ClassMasteryFilter().fit(work).state(work))


def labels(found):
    """Which kinds of flag a review has."""
    return {
        "told apart": found.tells_apart,
        "stuck": bool(found.stuck),
        "slipping": bool(found.slipping),
        "improving": bool(found.improving),
        "group": bool(found.groups),
        "wrong key": any(each.wrong_key for each in found.exercises),
        "no improvement": any(each.no_improvement for each in found.exercises),
    }
