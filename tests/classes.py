"""Simulated classes whose truth is known, for testing levels and what the report flags."""

import numpy as np
import pandas as pd
from scipy.special import expit
from scipy.stats import norm

from whykt.models import KnowledgeFilter
from whykt.records import read_log
from whykt.teaching.class_analysis import analyse_class
from whykt.teaching.classwork import classwork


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


def random_q_matrix(seed, exercises=24, skills=6):
    """Each exercise needs one to three skills."""
    random = np.random.default_rng(seed)
    order = random.permuted(np.tile(np.arange(skills), (exercises, 1)), axis=1)
    return order < random.integers(1, 4, (exercises, 1))


def exam(q_matrix, students, seed, needs="all"):
    """An exam's answers, and who has each skill. Exercises need `all` their skills, or a `share`.

    Skills correlate .5 before they are cut at 30% to 80% of students. Guesses and slips are from
    .05 to .25.
    """
    random, (exercises, skills) = np.random.default_rng(seed), q_matrix.shape
    latent = (random.normal(size=(students, 1)) + random.normal(size=(students, skills))) / 2**0.5
    has = latent < norm.ppf(random.uniform(0.3, 0.8, skills))
    share = has @ q_matrix.T.astype(float) / q_matrix.sum(axis=1)
    guess, slip = random.uniform(0.05, 0.25, (2, exercises))
    chance = guess + (1 - slip - guess) * (share == 1 if needs == "all" else share)
    tags = [";".join(f"skill {k}" for k in np.flatnonzero(row)) for row in q_matrix]
    student, exercise = np.indices(chance.shape).reshape(2, -1)
    answers = pd.DataFrame(
        {
            "student": [f"s{n}" for n in student],
            "exercise": [f"q{n}" for n in exercise],
            "concepts": np.array(tags)[exercise],
            "correct": (random.random(chance.shape) < chance).ravel().astype(int),
        }
    )
    cells = [[f"s{n}" for n in range(students)], [f"skill {k}" for k in range(skills)]]
    return answers, pd.Series(has.ravel(), pd.MultiIndex.from_product(cells))


def diagnosis_errors(answers, has):
    """Shares: of mastered skills rated fail, of the others rated good, and of all rated rightly."""
    log = read_log(answers)
    state = KnowledgeFilter().fit(log).state(log).set_index(["student", "concept"])
    good, fail = (state.level.reindex(has.index) == level for level in ("good", "fail"))
    return fail[has].mean(), good[~has].mean(), good.where(has, fail).mean()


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
    filter = KnowledgeFilter().fit(work)
    return analyse_class(work, filter.state(work), filter.tags_help)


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
