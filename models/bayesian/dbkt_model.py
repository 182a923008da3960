"""Dynamic BKT (Käser and others, 2017): forgetting, and links between concepts."""

from dataclasses import replace

import numpy as np
from scipy import sparse

from ...records import Bank
from ...records.arrays import Floats, Ints
from ..base import Weights
from ..timeline import Timeline
from .bkt_forget_model import ForgettingBKT
from .hmm import RATES, ahead, forward
from .parameters import Parameters
from .predictors import fitted, observations

_CUTS = (0.3, 0.7, 0.9)  # between levels of the linked concepts' mean chance of being known
_LEVELS = len(_CUTS) + 2  # level 0: the student has met none of them


class DynamicBKT(ForgettingBKT):
    """Prior, learn and forget depend on the state of a concept's prerequisites and dependents.

    That state comes from a first pass, which traces each concept alone.
    """

    name = "dbkt"
    needs = ("links",)

    def __init__(self) -> None:
        super().__init__()
        self.links: list[tuple[str, str]] = []
        self.alone, self.parameters = self.parameters, _with_contexts(self.parameters)

    def estimate(self, timeline: Timeline) -> None:
        super().estimate(timeline)
        self.links = sorted(set(timeline.log.bank.links)) if len(timeline.log) else []
        self.alone, self.parameters = self.parameters, _with_contexts(self.parameters)
        cell = self._cells(timeline, timeline.concepts.row, timeline.concept)
        self.parameters = fitted(self.parameters, timeline, cell)

    def known(self, timeline: Timeline, query: Ints, concept: Ints) -> Floats:
        rates, past = self.parameters.rates, Timeline.of(timeline.log)
        cell = self._cells(past, past.concepts.row, past.concept)
        _, after = forward(rates, cell, *observations(past))
        latest = timeline.on_concepts(query, concept).latest
        return ahead(rates, self._cells(timeline, query, concept), latest, after)

    def _cells(self, timeline: Timeline, query: Ints, concept: Ints) -> Ints:
        _, after = forward(self.alone.rates, self.slots(timeline), *observations(timeline))
        dependents = self._dependents(timeline.log.bank)
        below, above = (
            _level(timeline, after, query, sparse.coo_array(linked[concept]))
            for linked in (dependents.T.tocsr(), dependents)
        )
        return self.parameters.cell(self.slots(timeline, concept), below * _LEVELS + above)

    def _dependents(self, bank: Bank) -> sparse.csr_array:
        """A row for each concept of the bank, marking those that build on it."""
        codes = bank.concept_codes
        pairs = [(codes[a], codes[b]) for a, b in self.links if a in codes and b in codes]
        source, target = np.array(pairs, int).reshape(-1, 2).T
        return sparse.csr_array((np.ones(len(pairs)), (source, target)), (len(codes), len(codes)))

    def weights(self) -> Weights:
        return super().weights() | {"alone": vars(self.alone), "links": self.links}

    def restore(self, weights: Weights) -> None:
        super().restore(weights)
        self.alone = Parameters(**weights["alone"])
        self.links = [(source, target) for source, target in weights["links"]]


def _with_contexts(parameters: Parameters) -> Parameters:
    return replace(parameters, shifts=np.zeros((_LEVELS**2, len(RATES))))


def _level(timeline: Timeline, after: Floats, query: Ints, linked: sparse.coo_array) -> Ints:
    """How well each query's student knows the concepts that its row of `linked` marks."""
    latest = timeline.on_concepts(query[linked.row], linked.col).latest
    met = np.bincount(linked.row, latest >= 0, len(query))
    known = np.bincount(linked.row, after[latest], len(query)) / np.maximum(met, 1)
    return np.where(met > 0, 1 + np.digitize(known, _CUTS), 0)
