"""Who chooses which wrong option: what a cohort's mistakes go together with."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy import sparse

from ...records.arrays import Floats, Ints
from ..base import Weights
from .candidate_options import Slate, Slots, cells, one_hot
from .error_features import PERIODS, Habits

_SLOPE_PRIOR = 20.0  # information, in answers of variance 1
_PAIR_PRIOR, _PERIOD_PRIOR = 10.0, 10.0  # choices


class Mistakes(NamedTuple):
    """Each student's first wrong choice on each exercise."""

    student: Ints
    slot: Ints
    period: Ints
    traits: Floats  # a column a trait

    def take(self, rows: np.ndarray) -> "Mistakes":
        return Mistakes._make(column[rows] for column in self)


@dataclass(frozen=True, eq=False)
class Patterns:
    counts: Floats  # by slot: the students whose first wrong choice it was
    together: sparse.csr_array  # slots by slots: the students who made both
    periods: sparse.csr_array  # periods by slots
    centres: Floats  # exercises by traits: the mean among those who went wrong
    slopes: Floats  # slots by traits, in log-odds

    @classmethod
    def of(cls, mistakes: Mistakes, slots: Slots) -> "Patterns":
        chose = one_hot(mistakes.slot, slots.size)
        counts, owner = chose.sum(axis=0), slots.owner[mistakes.slot]
        by_student = one_hot(mistakes.student, mistakes.student.max(initial=0) + 1).T @ chose
        met = chose @ slots.members
        totals = np.maximum(met.sum(axis=0), 1)
        centres = met.T @ mistakes.traits / totals[:, None]
        departures = mistakes.traits - centres[owner]
        share = (counts / totals[slots.owner])[:, None]
        information = share * (met.T @ departures**2)[slots.owner]
        slopes = chose.T @ departures / (information + _SLOPE_PRIOR)
        periods = one_hot(mistakes.period, PERIODS).T @ chose
        return cls(counts, (by_student.T @ by_student).tocsr(), periods.tocsr(), centres, slopes)

    def terms(self, slate: Slate, habits: Habits) -> dict[str, Floats]:
        """For each entry of the slate, the numbers that a weighted sum makes its score of."""
        share = slate.shares(self.counts)
        usual = np.log(share)
        period = one_hot(habits.period, PERIODS, habits.period > 0)
        terms = {
            "usual": usual,
            "together": _lift(self.together, habits.mistakes, _PAIR_PRIOR, slate, share),
            "period": _lift(self.periods, period, _PERIOD_PRIOR, slate, share),
            **habits.leanings,
        }
        errors = np.diff(habits.mistakes.indptr)[slate.query]
        terms["together.mean"] = 3 * terms["together"] / np.sqrt(errors + 1)
        for n, (name, trait) in enumerate(habits.traits.items()):
            departure = trait[slate.query] - self.centres[slate.owner, n]
            terms[f"slope.{name}"] = self.slopes[slate.slot, n] * departure
            terms[f"usual.{name}"] = usual * departure
        for name in ("habit", "run"):  # one who rushes or flounders keeps to one letter
            for trait in ("form", "haste"):
                terms[f"{name}.{trait}"] = terms[name] * habits.traits[trait][slate.query]
        return terms

    def weights(self) -> Weights:
        tables = {"together": self.together, "periods": self.periods}
        return vars(self) | {name: [t.data, t.indices, t.indptr] for name, t in tables.items()}

    @classmethod
    def restored(cls, weights: Weights) -> "Patterns":
        size = len(weights["counts"])
        together = sparse.csr_array(tuple(weights["together"]), (size, size))
        periods = sparse.csr_array(tuple(weights["periods"]), (PERIODS, size))
        for table in (together, periods):
            table.check_format()
        return cls(weights["counts"], together, periods, weights["centres"], weights["slopes"])


def _lift(
    table: sparse.csr_array, cues: sparse.csr_array, prior: float, slate: Slate, share: Floats
) -> Floats:
    """Over a query's cues: the log of how much more often than usual an option went with each."""
    cues.sort_indices()
    pairs = cues[slate.query].tocoo()
    seen = cells(table, pairs.col, slate.slot[pairs.row])
    # The entries of one query have the same cues in the same order.
    place = np.arange(pairs.nnz) - np.searchsorted(pairs.row, pairs.row)
    cue = cues.indptr[slate.query[pairs.row]] + place
    expected = np.bincount(cue, seen)[cue] * share[pairs.row]
    lifts = np.log((seen + prior) / (expected + prior))
    return np.bincount(pairs.row, lifts, len(share)).astype(float)
