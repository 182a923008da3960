"""Bayesian knowledge tracing (Corbett and Anderson, 1995), and the base of its variants."""

from typing import ClassVar

import numpy as np
import pandas as pd

from ...records import Log, Queries
from ...records.arrays import Floats, Ints
from ..base import Predictor, Weights
from ..deduplicate import prepared
from ..timeline import Timeline, trimmed
from ..vocabulary import Vocabulary, tags_of
from .hmm import RATES, ahead, chance_right, expected_counts, forward
from .parameters import Parameters


class BKT(Predictor):
    """An answer updates each of its concepts, and is predicted by the mean of their chances."""

    name = "bkt"
    forgets: ClassVar[bool] = False

    def __init__(self) -> None:
        super().__init__()
        self.vocabulary, self.parameters = Vocabulary(), Parameters.start(0, self.forgets)

    def learn(self, cohort: Log, seed: int) -> None:
        cohort = prepared(cohort)
        self.vocabulary = Vocabulary((), list(Vocabulary.of(cohort).concepts))
        self.parameters = Parameters.start(len(self.vocabulary.concepts), self.forgets)
        self.estimate(Timeline.of(cohort))

    def estimate(self, timeline: Timeline) -> None:
        """Fit the parameters, on a timeline with a query for every answer."""
        self.parameters = fitted(self.parameters, timeline, self.slots(timeline))

    def known(self, timeline: Timeline, query: Ints, concept: Ints) -> Floats:
        """The chance that each query's student knows each concept; `query` ascends."""
        rates = self.parameters.rates
        _, after = forward(rates, self.slots(timeline), *observations(timeline))
        latest = timeline.on_concepts(query, concept).latest
        return ahead(rates, self.slots(timeline, concept), latest, after)

    def slots(self, timeline: Timeline, concept: Ints | None = None) -> Ints:
        """Of these concept codes, or of each entry of the chain of concepts."""
        lookup = self.vocabulary.lookup(timeline.log.bank)
        return lookup.concept_slot[timeline.concept if concept is None else concept]

    def predict(self, queries: Queries) -> Floats:
        timeline = Timeline(trimmed(queries))
        query, concept = tags_of(timeline.log.bank, queries.exercise)
        known, slot = self.known(timeline, query, concept), self.slots(timeline, concept)
        return timeline.concepts.mean(chance_right(self.parameters.rates, slot, known))

    def mastery(self, log: Log) -> pd.DataFrame:
        """The chance that the concept is known at the student's next opportunity."""
        everyone = np.arange(len(log.students))
        timeline = Timeline(
            Queries(log, everyone, log.lengths, 0 * everyone, np.full(len(everyone), np.nan))
        )
        met = np.column_stack([log.student[timeline.concepts.row], timeline.concept])
        student, concept = np.unique(met, axis=0).T
        columns = {
            "student": pd.array(log.students[student], dtype="str"),
            "concept": pd.array([log.bank.concepts[code].name for code in concept], dtype="str"),
        }
        return pd.DataFrame(columns).assign(mastery=self.known(timeline, student, concept))

    def table(self) -> pd.DataFrame:
        """Each concept's prior, learn, forget, guess and slip, in no particular context."""
        rates = Parameters(self.parameters.concepts[:-1], np.zeros((1, len(RATES)))).rates
        return pd.DataFrame(rates, list(self.vocabulary.concepts), list(RATES))

    def weights(self) -> Weights:
        return {"vocabulary": self.vocabulary.weights(), "parameters": vars(self.parameters)}

    def restore(self, weights: Weights) -> None:
        self.vocabulary = Vocabulary(**weights["vocabulary"])
        self.parameters = Parameters(**weights["parameters"])


def observations(timeline: Timeline) -> tuple[Ints, Floats]:
    """For each entry of the chain of concepts: the one before it, and its outcome."""
    return timeline.concepts.previous, timeline.correct[timeline.concepts.row]


def fitted(start: Parameters, timeline: Timeline, cell: Ints) -> Parameters:
    """EM where each entry's cell is known."""
    seen, weight = observations(timeline), np.ones(len(cell))
    return start.fitted(lambda each: expected_counts(each.rates, cell, *seen, weight))
