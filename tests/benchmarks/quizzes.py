"""How many levels a quiz settles, against random questions, in simulated classes with known skills.

python tests/benchmarks/quizzes.py [FIRST_SEED] [CLASSES]

A class of 30 has answered 12 questions of a bank of 100 on 8 skills. A level is settled if
`is_settled` says so and it is the true one: good for a skill that the student has, and fail for one
that they lack. A wrongly settled one counts against.
"""

import sys
from pathlib import Path

import numpy as np
import pandas as pd

from whykt import quiz, read_log
from whykt.models import KnowledgeFilter
from whykt.teaching.classwork import classwork
from whykt.teaching.quiz import is_settled

sys.path.insert(0, str(Path(__file__).parents[1]))
from classes import exam, random_q_matrix

STUDENTS, BANK, SKILLS, ANSWERED, COUNT, DRAWS = 30, 100, 8, 12, 5, 3


def settled_by(seed):
    """The levels that each way of choosing settles, beyond those settled before."""
    answers, has = exam(random_q_matrix(seed, BANK, SKILLS), STUDENTS, seed)
    bank = answers[["exercise", "concepts"]].drop_duplicates()
    first, rest = list(bank.exercise[:ANSWERED]), list(bank.exercise[ANSWERED:])

    def log_after(questions):
        given = answers[answers.exercise.isin([*first, *questions])]
        day = np.where(given.exercise.isin(first), "2026-03-02", "2026-03-03")
        return classwork(read_log(given.assign(time=day, quiz=day, sitting=1), bank))

    def settled(questions):
        log = log_after(questions)
        state = KnowledgeFilter().fit(log).state(log)
        state = state[is_settled(state) & (state.level != "fair")]
        truth = has.loc[list(zip(state.student, state.concept, strict=True))].to_numpy()
        return np.where((state.level == "good") == truth, 1, -1).sum()

    before, random = settled([]), np.random.default_rng(seed)
    chosen = [each.exercise.id for each in quiz(log_after([]), COUNT).questions]
    found = {f"whykt, {COUNT}": settled(chosen)}
    for count in (COUNT, 2 * COUNT, 3 * COUNT):
        draws = [settled(random.choice(rest, count, replace=False)) for _ in range(DRAWS)]
        found[f"random, {count}"] = np.mean(draws)
    return pd.Series(found) - before


if __name__ == "__main__":
    start, classes = (*map(int, sys.argv[1:]), *(100, 40)[len(sys.argv) - 1 :])
    table = pd.DataFrame(map(settled_by, range(start, start + classes)))
    print(f"Levels settled, of {STUDENTS * SKILLS}")
    print(table.agg(["mean", "sem"]).T.round(1))
