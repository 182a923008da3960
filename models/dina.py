"""DINA, the cognitive diagnosis model: an exercise needs all of its concepts, and nobody learns."""

import numpy as np
import pandas as pd
from numba import njit
from scipy import sparse
from scipy.special import softmax

from ..records import Bank, Log, Queries
from ..utils.arrays import Floats, Ints, Mask
from .base import Predictor, Weights
from .deduplicate import deduplicated
from .vocabulary import Vocabulary, tags_of

_ROUNDS, _TOLERANCE = 200, 1e-5
_START = 0.2  # of guesses and slips
_PRIOR_ANSWERS = 2  # for each guess and slip, at the rate over all exercises
_PRIOR_STUDENTS = 10  # spread evenly over the profiles


class DINA(Predictor):
    """Deterministic inputs, noisy "and" gate (Junker and Sijtsma, 2001), fitted by EM.

    A student has one of the 2^K profiles of K concepts. With every concept of an exercise they are
    right unless they slip, and otherwise only if they guess.

    Attributes:
        prior: Each profile's share. Bit k of its number says whether concept k is known.
        guess: By exercise slot, and so is `slip`. The last is for an unseen exercise.
    """

    name = "dina"
    needs = ("few concepts",)
    vocabulary = Vocabulary()
    prior: Floats = np.ones(1)
    guess: Floats = np.array([0.5])
    slip: Floats = np.array([0.5])

    def learn(self, cohort: Log, seed: int) -> None:
        cohort = deduplicated(cohort)
        self.vocabulary = known = Vocabulary.of(cohort)
        self.prior = np.full(2 ** len(known.concepts), 0.5 ** len(known.concepts))
        self.guess = self.slip = np.full(known.size, _START if len(cohort) else 0.5)
        if not len(cohort):
            return
        slots, able = known.slots(cohort.bank, cohort.exercise), np.ones((known.size, 1), bool)
        able = able.repeat(len(self.prior), axis=1)
        used, first = np.unique(slots, return_index=True)
        able[used] = self._able(cohort.bank, cohort.exercise[first])
        place, shape = (cohort.student, slots), (len(cohort.students), known.size)
        right, wrong = (
            sparse.csr_array((each.astype(float), place), shape)
            for each in (cohort.correct, 1 - cohort.correct)
        )
        for _ in range(_ROUNDS):
            before = np.r_[self.guess, self.slip]
            self._improve(right, wrong, able)
            if np.abs(np.r_[self.guess, self.slip] - before).max() < _TOLERANCE:
                break

    def _improve(self, right: sparse.csr_array, wrong: sparse.csr_array, able: Mask) -> None:
        """One round of EM. The counts are by student and slot, and `able` by slot and profile."""
        chance = np.where(able, 1 - self.slip[:, None], self.guess[:, None])
        likelihood = right @ np.log(chance) + wrong @ np.log1p(-chance)
        posterior = softmax(likelihood + np.log(self.prior), axis=1)
        shares = posterior.sum(axis=0) + _PRIOR_STUDENTS / len(self.prior)
        rights, wrongs = right.T @ posterior, wrong.T @ posterior
        self.prior = shares / shares.sum()
        self.guess = _rate((rights * ~able).sum(axis=1), (wrongs * ~able).sum(axis=1))
        self.slip = _rate((wrongs * able).sum(axis=1), (rights * able).sum(axis=1))

    def _able(self, bank: Bank, exercises: Ints) -> Mask:
        """By exercise and profile, whether it has all the concepts. An unseen one isn't needed."""
        owner, tags = tags_of(bank, exercises)
        slots = self.vocabulary.lookup(bank).concept_slot[tags]
        bits = (1 << slots) * (slots < len(self.vocabulary.concepts))
        needed = np.bincount(owner, bits, len(exercises)).astype(int)[:, None]
        return np.arange(len(self.prior)) & needed == needed

    def _chances(self, log: Log, exercises: Ints) -> Floats:
        slots = self.vocabulary.slots(log.bank, exercises)[:, None]
        return np.where(self._able(log.bank, exercises), 1 - self.slip[slots], self.guess[slots])

    def predict(self, queries: Queries) -> Floats:
        log = queries.history
        codes, row = np.unique(np.r_[log.exercise, queries.exercise], return_inverse=True)
        chances = self._chances(log, codes)
        return self._expected(queries, chances, row[: len(log)], chances, row[len(log) :])

    def mastery(self, log: Log) -> pd.DataFrame | None:
        """The posterior chance that the concept is known; .5 for one that the cohort lacks."""
        rows, concepts = tags_of(log.bank, log.exercise)
        student, concept = np.unique(np.stack([log.student[rows], concepts]), axis=1)
        slots = self.vocabulary.lookup(log.bank).concept_slot[:, None]
        seen = slots < len(self.vocabulary.concepts)
        known = np.where(seen, np.arange(len(self.prior)) >> slots & 1, 0.5)
        codes, row = np.unique(log.exercise, return_inverse=True)
        queries = Queries.at_ends(log, student, np.zeros(len(student), int))
        mastery = self._expected(queries, self._chances(log, codes), row, known, concept)
        names = np.array([each.name for each in log.bank.concepts], dtype=object)
        columns = {"student": log.students[student], "concept": names[concept]}
        return pd.DataFrame(columns | {"mastery": mastery})

    def _expected(
        self, queries: Queries, chances: Floats, answered: Ints, values: Floats, asked: Ints
    ) -> Floats:
        log = queries.history
        first = log.starts[queries.student]
        past = first, queries.seen, answered, log.correct
        return _posterior_means(self.prior, chances, *past, values, asked)

    def weights(self) -> Weights:
        rates = {"prior": self.prior, "guess": self.guess, "slip": self.slip}
        return {"vocabulary": self.vocabulary.weights(), **rates}

    def restore(self, weights: Weights) -> None:
        self.vocabulary = Vocabulary(**weights["vocabulary"])
        self.prior, self.guess, self.slip = (weights[each] for each in ("prior", "guess", "slip"))


def _rate(events: Floats, others: Floats) -> Floats:
    pooled = (events.sum() + _START) / (events.sum() + others.sum() + 1)
    return (events + _PRIOR_ANSWERS * pooled) / (events + others + _PRIOR_ANSWERS)


@njit(cache=True, nogil=True)
def _posterior_means(
    prior: Floats,
    chances: Floats,
    first: Ints,
    seen: Ints,
    answered: Ints,
    correct: Ints,
    values: Floats,
    asked: Ints,
) -> Floats:
    """For each query, the mean of its row of `values` over the profiles, given its past."""
    means, posterior, start, read = np.empty(len(first)), prior.copy(), -1, 0
    for query in range(len(first)):
        if first[query] != start or seen[query] < read:
            posterior, start, read = prior.copy(), first[query], 0
        for row in range(start + read, start + seen[query]):
            chance = chances[answered[row]]
            posterior *= chance if correct[row] else 1 - chance
            posterior = np.maximum(posterior / posterior.sum(), 1e-300)
        means[query], read = (posterior * values[asked[query]]).sum(), seen[query]
    return means
