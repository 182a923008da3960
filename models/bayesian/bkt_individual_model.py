"""Individualised BKT (Yudelson, Koedinger and Gordon, 2013), for students never seen before."""

from dataclasses import replace

import numpy as np
from scipy.special import softmax

from ...records.arrays import Floats, Ints
from ..timeline import Timeline
from .hmm import LEARN, PRIOR, RATES, ahead, chance_right, expected_counts, forward
from .parameters import Parameters
from .predictors import BKT, observations

_SHIFTS = np.linspace(-2, 2, 5)  # each kind of student starts from one, in log-odds


class IndividualBKT(BKT):
    """Each kind of student shifts every concept's prior and learn rate.

    The kinds are equally likely at first, and then weighed by the student's own answers.
    """

    name = "bkt-individual"

    def __init__(self) -> None:
        super().__init__()
        self.parameters = _with_kinds(self.parameters)

    def estimate(self, timeline: Timeline) -> None:
        super().estimate(timeline)
        log, slot, seen = timeline.log, self.slots(timeline), observations(timeline)
        last_answer = log.starts[log.student[timeline.concepts.row] + 1] - 1

        def counts(parameters: Parameters) -> Floats:
            evidence, _ = _by_kind(parameters, timeline, slot)
            rates, chances = parameters.rates, softmax(evidence, axis=0)[:, last_answer]
            kinds = [(parameters.cell(slot, kind), each) for kind, each in enumerate(chances)]
            return np.sum([expected_counts(rates, cell, *seen, each) for cell, each in kinds], 0)

        self.parameters = _with_kinds(self.parameters).fitted(counts)

    def known(self, timeline: Timeline, query: Ints, concept: Ints) -> Floats:
        parameters, slot = self.parameters, self.slots(timeline, concept)
        evidence, afters = _by_kind(parameters, timeline, self.slots(timeline))
        latest = timeline.on_concepts(query, concept).latest
        visible = evidence[:, timeline.answers.latest[query]]
        known, total = np.zeros(len(query)), np.zeros(len(query))
        for kind, weight in enumerate(np.exp(visible - visible.max(axis=0))):
            cell = parameters.cell(slot, kind)
            known += weight * ahead(parameters.rates, cell, latest, afters[kind])
            total += weight
        return known / total


def _with_kinds(parameters: Parameters) -> Parameters:
    shifts = np.zeros((len(_SHIFTS), len(RATES)))
    shifts[:, [PRIOR, LEARN]] = _SHIFTS[:, None]
    return replace(parameters, shifts=shifts)


def _by_kind(parameters: Parameters, timeline: Timeline, slot: Ints) -> tuple[Floats, list[Floats]]:
    """For each kind: the log-likelihood of a student's answers up to each row, and the filter."""
    rates, row, seen = parameters.rates, timeline.concepts.row, observations(timeline)
    evidence, afters = [], []
    for kind in range(len(parameters.shifts)):
        cell = parameters.cell(slot, kind)
        before, after = forward(rates, cell, *seen)
        p = np.bincount(row, chance_right(rates, cell, before)) / np.diff(timeline.edges)
        likelihood = np.where(timeline.correct, p, 1 - p)
        evidence.append(timeline.answers.running_total(np.log(likelihood)))
        afters.append(after)
    return np.array(evidence), afters
