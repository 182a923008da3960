"""Bayesian knowledge tracing, and its variants with forgetting, student classes and links."""

from dataclasses import replace
from typing import ClassVar

import numpy as np
import pandas as pd
from scipy import sparse
from scipy.special import expit, softmax

from ...records import Bank, Log, Queries
from ...utils.arrays import Floats, Ints
from ..base import Predictor, Weights
from ..deduplicate import deduplicated
from ..timeline import Timeline, without_hidden_rows
from ..vocabulary import Vocabulary, tags_of
from .hmm import (
    LEARN,
    PRIOR,
    RATES,
    BKTParameters,
    expected_counts,
    forward,
    known_next,
    probability_right,
)

_CLASS_SHIFTS = np.linspace(-2, 2, 5)  # in log-odds: where EM starts each class of students
_LEVEL_CUTS = (0.3, 0.7, 0.9)  # of the linked concepts' mean probability of being known
_LEVELS = len(_LEVEL_CUTS) + 2  # level 0 means that the student has met none of them


class BKT(Predictor):
    """Bayesian knowledge tracing (Corbett and Anderson, 1995).

    An answer updates each of its concepts, and is predicted by the mean of their probabilities.

    Example:
        >>> from whykt.records.demo import demo_class
        >>> list(BKT().fit(demo_class()).table().columns)
        ['prior', 'learn', 'forget', 'guess', 'slip']
    """

    name = "bkt"
    forgets: ClassVar[bool] = False

    def __init__(self) -> None:
        super().__init__()
        self.vocabulary = Vocabulary()
        self.parameters = BKTParameters.initial(0, self.forgets)

    def learn(self, cohort: Log, seed: int) -> None:
        cohort = deduplicated(cohort)
        self.vocabulary = Vocabulary((), list(Vocabulary.of(cohort).concepts))
        self.parameters = BKTParameters.initial(len(self.vocabulary.concepts), self.forgets)
        self._estimate(Timeline.of(cohort))

    def predict(self, queries: Queries) -> Floats:
        timeline = Timeline(without_hidden_rows(queries))
        query, concept = tags_of(timeline.log.bank, queries.exercise)
        known, slot = self._known(timeline, query, concept), self._slots(timeline, concept)
        return timeline.concepts.mean(probability_right(self.parameters.rates, slot, known))

    def mastery(self, log: Log) -> pd.DataFrame:
        """The probability that each concept is known at the student's next opportunity."""
        everyone = np.arange(len(log.students))
        any_exercise = np.zeros_like(everyone)
        timeline = Timeline(Queries.at_ends(log, everyone, any_exercise))
        met = np.column_stack([log.student[timeline.concepts.row], timeline.concept])
        student, concept = np.unique(met, axis=0).T
        columns = {
            "student": pd.array(log.students[student], dtype="str"),
            "concept": pd.array([log.bank.concepts[code].name for code in concept], dtype="str"),
        }
        return pd.DataFrame(columns).assign(mastery=self._known(timeline, student, concept))

    def table(self) -> pd.DataFrame:
        """Each concept's prior, learn, forget, guess and slip, before any context's shift."""
        rates = expit(self.parameters.concepts[:-1])
        return pd.DataFrame(rates, list(self.vocabulary.concepts), list(RATES))

    def weights(self) -> Weights:
        return {"vocabulary": self.vocabulary.weights(), "parameters": vars(self.parameters)}

    def restore(self, weights: Weights) -> None:
        self.vocabulary = Vocabulary(**weights["vocabulary"])
        self.parameters = BKTParameters(**weights["parameters"])

    def _estimate(self, timeline: Timeline) -> None:
        """Fit the parameters, on a timeline with a query for every answer."""
        self.parameters = _run_em(self.parameters, timeline, self._slots(timeline))

    def _known(self, timeline: Timeline, query: Ints, concept: Ints) -> Floats:
        """The probability that the student of each `query`, ascending, knows each `concept`."""
        rates = self.parameters.rates
        _, posterior = forward(rates, self._slots(timeline), *_observations(timeline))
        latest = timeline.on_concepts(query, concept).latest
        return known_next(rates, self._slots(timeline, concept), latest, posterior)

    def _slots(self, timeline: Timeline, concept: Ints | None = None) -> Ints:
        """The slots of these concept codes, or by default of each entry of the chain."""
        lookup = self.vocabulary.lookup(timeline.log.bank)
        return lookup.concept_slot[timeline.concept if concept is None else concept]


class ForgettingBKT(BKT):
    """BKT with forgetting (Khajah, Lindsey and Mozer, 2016).

    A known concept may be lost between one opportunity and the next.
    """

    name = "bkt-forget"
    forgets = True


class IndividualBKT(BKT):
    """Individualised BKT (Yudelson, Koedinger and Gordon, 2013), for students never seen before.

    Students fall into latent classes, each of which shifts every concept's prior and learn rate.
    The classes are equally likely at first, and are then weighted by the student's own answers.
    """

    name = "bkt-individual"

    def __init__(self) -> None:
        super().__init__()
        self.parameters = _with_classes(self.parameters)

    def _estimate(self, timeline: Timeline) -> None:
        super()._estimate(timeline)
        log, slot, observations = timeline.log, self._slots(timeline), _observations(timeline)
        students_last_row = log.starts[log.student[timeline.concepts.row] + 1] - 1

        def e_step(parameters: BKTParameters) -> Floats:
            log_likelihood, _ = _forward_by_class(parameters, timeline, slot)
            responsibility = softmax(log_likelihood, axis=0)[:, students_last_row]
            rates = parameters.rates
            counts = [
                expected_counts(rates, parameters.cell(slot, context), *observations, weight)
                for context, weight in enumerate(responsibility)
            ]
            return np.sum(counts, axis=0)

        self.parameters = _with_classes(self.parameters).fitted(e_step)

    def _known(self, timeline: Timeline, query: Ints, concept: Ints) -> Floats:
        parameters, slot = self.parameters, self._slots(timeline, concept)
        log_likelihood, posteriors = _forward_by_class(parameters, timeline, self._slots(timeline))
        latest = timeline.on_concepts(query, concept).latest
        visible = log_likelihood[:, timeline.answers.latest[query]]
        known, total = np.zeros(len(query)), np.zeros(len(query))
        for context, weight in enumerate(np.exp(visible - visible.max(axis=0))):
            cell = parameters.cell(slot, context)
            known += weight * known_next(parameters.rates, cell, latest, posteriors[context])
            total += weight
        return known / total


class DynamicBKT(ForgettingBKT):
    """Dynamic BKT (Käser, Klingler, Schwing and Gross, 2017).

    Prior, learn and forget depend on how well a concept's prerequisites and dependents are known.
    That comes from a first pass, which traces each concept alone.
    """

    name = "dbkt"
    needs = ("links",)

    def __init__(self) -> None:
        super().__init__()
        self.links: list[tuple[str, str]] = []
        self.first_pass = self.parameters
        self.parameters = _with_link_contexts(self.first_pass)

    def weights(self) -> Weights:
        return super().weights() | {"alone": vars(self.first_pass), "links": self.links}

    def restore(self, weights: Weights) -> None:
        super().restore(weights)
        self.first_pass = BKTParameters(**weights["alone"])
        self.links = [(source, target) for source, target in weights["links"]]

    def _estimate(self, timeline: Timeline) -> None:
        super()._estimate(timeline)
        self.links = sorted(set(timeline.log.bank.links)) if len(timeline.log) else []
        self.first_pass = self.parameters
        self.parameters = _with_link_contexts(self.first_pass)
        cell = self._cells(timeline, timeline.concepts.row, timeline.concept)
        self.parameters = _run_em(self.parameters, timeline, cell)

    def _known(self, timeline: Timeline, query: Ints, concept: Ints) -> Floats:
        rates, past = self.parameters.rates, Timeline.of(timeline.log)
        cell = self._cells(past, past.concepts.row, past.concept)
        _, posterior = forward(rates, cell, *_observations(past))
        latest = timeline.on_concepts(query, concept).latest
        return known_next(rates, self._cells(timeline, query, concept), latest, posterior)

    def _cells(self, timeline: Timeline, query: Ints, concept: Ints) -> Ints:
        """The row of rates for each `concept`, in the context that its `query` sees."""
        rates, slot = self.first_pass.rates, self._slots(timeline)
        _, posterior = forward(rates, slot, *_observations(timeline))
        dependents = self._dependents(timeline.log.bank)
        prerequisite_level, dependent_level = (
            _level(timeline, posterior, query, sparse.coo_array(linked[concept]))
            for linked in (dependents.T.tocsr(), dependents)
        )
        context = prerequisite_level * _LEVELS + dependent_level
        return self.parameters.cell(self._slots(timeline, concept), context)

    def _dependents(self, bank: Bank) -> sparse.csr_array:
        """A row for each concept of the bank, marking those that build on it."""
        codes = bank.concept_codes
        pairs = [(codes[a], codes[b]) for a, b in self.links if a in codes and b in codes]
        source, target = np.array(pairs, int).reshape(-1, 2).T
        return sparse.csr_array((np.ones(len(pairs)), (source, target)), (len(codes), len(codes)))


def _observations(timeline: Timeline) -> tuple[Ints, Floats]:
    """For each entry of the chain of concepts: the one before it, and its outcome."""
    return timeline.concepts.previous, timeline.correct[timeline.concepts.row]


def _run_em(start: BKTParameters, timeline: Timeline, cell: Ints) -> BKTParameters:
    """EM where each entry's context, and so its `cell`, is observed."""
    observations, weight = _observations(timeline), np.ones(len(cell))
    return start.fitted(lambda current: expected_counts(current.rates, cell, *observations, weight))


def _with_classes(parameters: BKTParameters) -> BKTParameters:
    shifts = np.zeros((len(_CLASS_SHIFTS), len(RATES)))
    shifts[:, [PRIOR, LEARN]] = _CLASS_SHIFTS[:, None]
    return replace(parameters, shifts=shifts)


def _forward_by_class(
    parameters: BKTParameters, timeline: Timeline, slot: Ints
) -> tuple[Floats, list[Floats]]:
    """For each class: the log-likelihood of a student's answers up to each row, and posteriors."""
    rates, observations = parameters.rates, _observations(timeline)
    row, concepts_of_row = timeline.concepts.row, np.diff(timeline.entry_starts)
    log_likelihoods, posteriors = [], []
    for context in range(len(parameters.shifts)):
        cell = parameters.cell(slot, context)
        prior, posterior = forward(rates, cell, *observations)
        p = np.bincount(row, probability_right(rates, cell, prior)) / concepts_of_row
        likelihood = np.where(timeline.correct, p, 1 - p)
        log_likelihoods.append(timeline.answers.running_total(np.log(likelihood)))
        posteriors.append(posterior)
    return np.array(log_likelihoods), posteriors


def _with_link_contexts(parameters: BKTParameters) -> BKTParameters:
    return replace(parameters, shifts=np.zeros((_LEVELS**2, len(RATES))))


def _level(timeline: Timeline, posterior: Floats, query: Ints, linked: sparse.coo_array) -> Ints:
    """How well each query's student knows the concepts that its row of `linked` marks."""
    latest = timeline.on_concepts(query[linked.row], linked.col).latest
    met = np.bincount(linked.row, latest >= 0, len(query))
    known = np.bincount(linked.row, posterior[latest], len(query)) / np.maximum(met, 1)
    return np.where(met > 0, 1 + np.digitize(known, _LEVEL_CUTS), 0)
