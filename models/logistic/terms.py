"""The terms of a logistic model, and their sparse features for a set of queries."""

from dataclasses import dataclass
from typing import Literal

import numpy as np
from scipy import sparse

from ..timeline import Chain, Timeline
from ..vocabulary import Vocabulary, tags_of

Count = Literal["right", "wrong", "all"]
Record = Literal["answers", "concepts", "attempts"]  # a chain of `Timeline`


@dataclass(frozen=True)
class Term:
    """A weight times 1, or times log(1 + `count` of the earlier answers in `record`).

    A term on concepts is summed over those of the exercise. Its weights have a Gaussian prior.
    """

    factor: str  # a key of `FACTORS`
    per: Literal["exercise", "concept"] | None = None  # by default, one weight serves all
    count: Count | None = None
    record: Record = "concepts"
    mean: float = 0
    variance: float = 1

    def size(self, vocabulary: Vocabulary) -> int:
        sizes = {"exercise": vocabulary.size, "concept": len(vocabulary.concepts) + 1, None: 1}
        return sizes[self.per]

    def features(self, timeline: Timeline, vocabulary: Vocabulary) -> sparse.csr_array:
        """A row a query, and a column a weight."""
        bank, exercises = timeline.log.bank, timeline.queries.exercise
        record = self.record if self.count or self.per == "concept" else "answers"
        chain: Chain = getattr(timeline, record)
        value, slot = np.ones(len(chain.query)), np.zeros(len(chain.query), int)
        if self.count:
            right = timeline.correct
            counted = {"right": right, "wrong": 1 - right, "all": np.ones(len(right))}[self.count]
            value = np.log1p(chain.running_total(counted)[chain.latest])
        if self.per == "concept":
            slot = vocabulary.lookup(bank).concept_slot[tags_of(bank, exercises)[1]]
        elif self.per == "exercise":
            slot = vocabulary.slots(bank, exercises)[chain.query]
        shape = len(exercises), self.size(vocabulary)
        return sparse.csr_array((value, (chain.query, slot)), shape)


BASE = Term("base", mean=0.5)
EXERCISE_EASE = Term("difficulty", "exercise", variance=0.5)
CONCEPT_EASE = Term("difficulty", "concept", variance=0.3)


def by_concept(factor: str, count: Count, mean: float) -> tuple[Term, Term]:
    """A slope for each concept: one that all share, and each concept's departure from it."""
    return Term(factor, None, count, mean=mean), Term(factor, "concept", count, variance=0.03)


def wins_and_fails(factor: str, record: Record, mean: float) -> tuple[Term, Term]:
    return Term(factor, None, "right", record, mean), Term(factor, None, "wrong", record, -mean)


CONCEPT_RECORD = (*by_concept("concepts", "right", 0.5), *by_concept("concepts", "wrong", -0.5))
