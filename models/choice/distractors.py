"""Which wrong option a student chooses, given that they miss the key: a conditional logit."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from ...records import Log, Queries
from ...records.arrays import Floats, Ints
from ...records.progress import progress
from ..base import Weights
from ..timeline import trimmed
from .candidate_options import Slate, Slots
from .error_features import Habits, habits
from .options import Offer, Options
from .patterns import Mistakes, Patterns

# The weights when there is no cohort, and what a cohort's are drawn towards. Others start from 0.
CONSTANTS = {
    "usual": 1.0,
    "together": 0.2,
    "habit": 0.1,
    "lately": 0.1,
    "was_wrong": -0.5,
    "was_right": 3.0,
}
_PRECISION = {"together": 1.0, "was_wrong": 1.0, "was_right": 1.0, "last_time": 1.0}
_USUAL_PRECISION = 20.0
_FOLDS, _ROUNDS = 5, 8
# Bounds on memory: students are learnt from, in a random order, until either is reached.
_MOST_MISTAKES, _MOST_PAIRS = 60_000, 10_000_000


class Distractors:
    def __init__(self, options: Options, patterns: Patterns, weights: dict[str, float]) -> None:
        self.options, self.slots = options, Slots(options)
        self.patterns, self.term_weights = patterns, weights

    @classmethod
    def of(cls, cohort: Log, options: Options, seed: int) -> "Distractors":
        """From a cohort marked by the key. Each fold is described by the patterns of the others."""
        cohort, slots = _affordable(cohort, seed), Slots(options)
        rows = np.flatnonzero((cohort.correct == 0) & (cohort.response >= 0))
        queries = Queries.at_rows(cohort, rows)
        slate, found = _described(queries, options.offers(queries), options, slots)
        slot, traits = slots.of_rows(cohort)[rows], np.column_stack(list(found.traits.values()))
        first = ~pd.Index(queries.student * len(cohort.bank) + queries.exercise).duplicated()
        mistakes = Mistakes(queries.student, slot, found.period, traits).take(first)
        fold, terms = queries.student[slate.query] % _FOLDS, {}
        for own in progress(range(_FOLDS), "Learning the wrong options"):
            others = Patterns.of(mistakes.take(mistakes.student % _FOLDS != own), slots)
            for name, values in others.terms(slate, found).items():
                terms.setdefault(name, np.zeros(len(fold)))[fold == own] = values[fold == own]
        weights = _fit(terms, slate, slate.slot == slot[slate.query])
        return cls(options, Patterns.of(mistakes, slots), weights)

    def predict(self, queries: Queries, offers: Sequence[Offer]) -> Floats:
        """Each query's wrong options in turn. The history must be marked by the key."""
        slate, found = _described(queries, offers, self.options, self.slots)
        terms = self.patterns.terms(slate, found)
        scores = [weight * terms[name] for name, weight in self.term_weights.items()]
        return slate.softmax(np.sum(scores, axis=0))

    def weights(self) -> Weights:
        return {"patterns": self.patterns.weights(), "terms": self.term_weights}

    @classmethod
    def restored(cls, weights: Weights, options: Options) -> "Distractors":
        return cls(options, Patterns.restored(weights["patterns"]), dict(weights["terms"]))


def _affordable(cohort: Log, seed: int) -> Log:
    order = np.random.default_rng(seed).permutation(len(cohort.students))
    wrong = np.bincount(cohort.student, 1 - cohort.correct, len(order))[order]
    pairs = np.minimum(wrong, len(cohort.bank)) ** 2
    room = (wrong.cumsum() - wrong < _MOST_MISTAKES) & (pairs.cumsum() - pairs < _MOST_PAIRS)
    return cohort.of_students(order[room])


def _described(
    queries: Queries, offers: Sequence[Offer], options: Options, slots: Slots
) -> tuple[Slate, Habits]:
    slate = Slate([queries.history.bank[code] for code in queries.exercise.tolist()], offers, slots)
    return slate, habits(trimmed(queries), slate, options, slots)


def _fit(terms: dict[str, Floats], slate: Slate, chosen: Ints) -> dict[str, float]:
    """Newton's method on the likelihood, with a normal prior around the constants."""
    design = np.array(list(terms.values()))
    prior = np.array([CONSTANTS.get(name, 0.0) for name in terms])
    precision = np.array([_PRECISION.get(name, _USUAL_PRECISION) for name in terms])
    weights = prior.copy()
    for _ in range(_ROUNDS):
        p = slate.softmax(weights @ design)
        centred = design - np.array([slate.total(p * term) for term in design])
        slope = centred @ chosen - precision * (weights - prior)
        step = np.linalg.solve((centred * p) @ centred.T + np.diag(precision), slope)
        weights += step / max(1, abs(step).max())
    return dict(zip(terms, weights.tolist(), strict=True))
