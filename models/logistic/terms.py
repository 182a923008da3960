"""The terms of a logistic model, and their sparse features for a set of queries."""

from dataclasses import dataclass
from typing import Literal

import numpy as np
from scipy import sparse

from ..timeline import Chain, Timeline
from ..vocabulary import Vocabulary, tags_of

Count = Literal["right", "wrong", "all"]
ChainName = Literal["answers", "concepts", "attempts"]  # an attribute of `Timeline`


@dataclass(frozen=True)
class LogisticTerm:
    """A coefficient times 1, or times log(1 + a count of earlier answers).

    A term on concepts is summed over those of the exercise.

    Attributes:
        factor: The key of `FACTORS` that it counts towards.
        per: Whether each exercise or concept has its own coefficient. By default all share one.
        count: Which earlier answers are counted. With None, the feature is 1.
        chain: Whether they are counted overall, on each concept, or on the same exercise.
        mean: The mean of the coefficients' Gaussian prior.
        variance: Its variance.
    """

    factor: str
    per: Literal["exercise", "concept"] | None = None
    count: Count | None = None
    chain: ChainName = "concepts"
    mean: float = 0
    variance: float = 1

    def size(self, vocabulary: Vocabulary) -> int:
        """The number of coefficients in a model with this `vocabulary`."""
        sizes = {"exercise": vocabulary.size, "concept": len(vocabulary.concepts) + 1, None: 1}
        return sizes[self.per]

    def features(self, timeline: Timeline, vocabulary: Vocabulary) -> sparse.csr_array:
        """A row for each query of `timeline`, and a column for each coefficient."""
        bank, exercises = timeline.log.bank, timeline.queries.exercise
        once_a_query = not self.count and self.per != "concept"
        chain: Chain = timeline.answers if once_a_query else getattr(timeline, self.chain)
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


def concept_slopes(factor: str, count: Count, mean: float) -> tuple[LogisticTerm, LogisticTerm]:
    """A slope on `count` that all concepts share, with this prior `mean`, and each one's own."""
    return (
        LogisticTerm(factor, count=count, mean=mean),
        LogisticTerm(factor, per="concept", count=count, variance=0.03),
    )


def wins_and_fails(factor: str, chain: ChainName, mean: float) -> tuple[LogisticTerm, LogisticTerm]:
    """Slopes on the right and the wrong answers in `chain`, with prior means of ±`mean`."""
    return (
        LogisticTerm(factor, count="right", chain=chain, mean=mean),
        LogisticTerm(factor, count="wrong", chain=chain, mean=-mean),
    )


INTERCEPT = LogisticTerm("base", mean=0.5)
EXERCISE_EASE = LogisticTerm("difficulty", per="exercise", variance=0.5)
CONCEPT_EASE = LogisticTerm("difficulty", per="concept", variance=0.3)
