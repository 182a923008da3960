"""How many exercises simulated learners need to reach mastery, under each policy.

    python tests/benchmarks/practice.py [--seeds FIRST COUNT] [--kinds ...] [--policies ...]

A seed draws a syllabus, an earlier class and one learner, whom every policy then teaches from
the same start. Seeds below 1000 of `stepwise` and `gradual` are for tuning; nothing else is.
"""

import argparse
import sys
from itertools import cycle
from pathlib import Path

import numpy as np
import pandas as pd

sys.path.insert(0, str(Path(__file__).parents[1]))
from learners import CONCEPTS, KINDS, Syllabus, earlier_class, moment

from whykt.models.mastery.estimate import GOOD
from whykt.records import read_log
from whykt.teaching.plan import Planner
from whykt.teaching.recommender import Recommender

LIMIT = 1000  # exercises; a learner who needs more counts as this many
MOST = 10  # concepts, for the lesser goal


class Pupil:
    """What every policy may know: the syllabus, the answers so far, and whykt's mastery."""

    def __init__(self, syllabus, recommender, random):
        self.needs, self.main, self.random = syllabus.needs, syllabus.main, random
        self.planner, self.outcomes = Planner(recommender), []
        self.tries = np.zeros(len(self.main))

    def answer(self, exercise, correct):
        self.planner.answer(str(exercise), correct, time=moment(len(self.outcomes)))
        self.outcomes.append(correct)
        self.tries[exercise] += 1

    def mastery(self):
        return self.planner.state.mastery

    def freshest(self, concept, shuffle=True):
        own = np.flatnonzero(self.main == concept)
        own = self.random.permutation(own) if shuffle else own
        return own[self.tries[own].argmin()]


def at_random(pupil):
    """No exercise comes round again until all have."""
    while True:
        yield from pupil.random.permutation(len(pupil.main))


def fixed_order(pupil):
    yield from cycle(range(len(pupil.main)))


def three_in_a_row(pupil):
    """Textbook order, moving on after three right answers in a row."""
    for concept in cycle(range(CONCEPTS)):
        first = len(pupil.outcomes)
        while pupil.outcomes[first:][-3:] != [True] * 3:
            yield pupil.freshest(concept, shuffle=False)


def weakest(pupil):
    while True:
        yield pupil.freshest(pupil.mastery().argmin())


def weakest_ready(pupil):
    """The weakest of the concepts whose prerequisites are good."""
    while True:
        mastery = pupil.mastery()
        blocked = [(mastery[needs] < GOOD).any() for needs in pupil.needs]
        yield pupil.freshest((mastery + blocked).argmin())


def planned(pupil):
    while True:
        yield int(pupil.planner.plan(1)[0].exercise.id)


POLICIES = {
    "whykt": planned,
    "random": at_random,
    "fixed-order": fixed_order,
    "three-in-a-row": three_in_a_row,
    "weakest": weakest,
    "weakest-ready": weakest_ready,
}


def setting(kind, seed):
    random = np.random.default_rng([seed, 0])
    syllabus = Syllabus(random)
    answers = earlier_class(syllabus, KINDS[kind], random)
    return syllabus, Recommender(
        read_log(answers, exercises=syllabus.exercises(), links=syllabus.links())
    )


def exercises_needed(kind, seed, policy, syllabus, recommender):
    """Until all concepts are truly mastered at once, and until most of them are."""
    learner = KINDS[kind](syllabus, np.random.default_rng([seed, 1]))
    pupil = Pupil(syllabus, recommender, np.random.default_rng([seed, 2]))
    choices, most = POLICIES[policy](pupil), LIMIT
    while True:
        mastered = learner.mastered().sum()
        most = min(most, learner.step) if mastered >= MOST else most
        if mastered == CONCEPTS or learner.step == LIMIT:
            return learner.step, most
        exercise = next(choices)
        pupil.answer(exercise, learner.attempt(exercise))


def measure(kind, seeds, policies):
    """By policy, an array of seeds by the two goals."""
    found = {policy: [] for policy in policies}
    for seed in seeds:
        shared = setting(kind, seed)
        for policy in policies:
            found[policy].append(exercises_needed(kind, seed, policy, *shared))
    return {policy: np.array(counts) for policy, counts in found.items()}


def summary(found):
    """Means, and the first policy's mean over each one's, with paired 95% bootstrap intervals."""
    first = next(iter(found.values()))
    draws = np.random.default_rng(0).integers(len(first), size=(2000, len(first)))

    def interval(estimate, resampled, digits):
        low, high = np.percentile(resampled, [2.5, 97.5])
        return f"{estimate:.{digits}f} ({low:.{digits}f} to {high:.{digits}f})"

    def ratio(counts, goal):
        ours, theirs = first[:, goal], counts[:, goal]
        return interval(ours.mean() / theirs.mean(), ours[draws].sum(1) / theirs[draws].sum(1), 2)

    return pd.DataFrame(
        {
            "policy": policy,
            "exercises": interval(counts[:, 0].mean(), counts[draws, 0].mean(1), 0),
            "median": np.median(counts[:, 0]),
            "unfinished": (counts[:, 0] == LIMIT).sum(),
            "ratio": ratio(counts, 0),
            f"ratio for {MOST} of {CONCEPTS}": ratio(counts, 1),
        }
        for policy, counts in found.items()
    )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", nargs=2, type=int, default=[1000, 200])
    parser.add_argument("--kinds", nargs="+", choices=KINDS, default=list(KINDS))
    parser.add_argument("--policies", nargs="+", choices=POLICIES, default=list(POLICIES))
    options = parser.parse_args()
    first_seed, count = options.seeds
    for name in options.kinds:
        results = measure(name, range(first_seed, first_seed + count), options.policies)
        print(f"\nSimulated {name} learners: {count}, from seed {first_seed}")
        print(summary(results).to_string(index=False), flush=True)
