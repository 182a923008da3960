"""What every predictor offers."""

from abc import ABC, abstractmethod
from typing import TYPE_CHECKING, Any, ClassVar, Generic, Self

import pandas as pd
from typing_extensions import TypeVar

from ..records import Log, Queries
from ..records.arrays import Floats, Ints
from ..records.progress import working
from ..retrieval.embedder import DEFAULT_EMBEDDER
from .needs import check_needs
from .training_fingerprint import Roster

if TYPE_CHECKING:
    from .mastery.estimate import KnowledgeFilter

# What a model has learnt: JSON values and numeric arrays, in nested dicts and lists.
Weights = dict[str, Any]

CORRECT = "correct"  # the default kind of outcome: right or wrong

P = TypeVar("P")  # one prediction
Batch = TypeVar("Batch", default=Floats)  # a prediction for each query: an array or a list

FACTORS = {
    "base": "how often answers are right in general",
    "difficulty": "how other students did on this exercise",
    "ability": "the student's overall record",
    "concepts": "the student's record on these concepts",
    "related": "the student's record on related exercises",
    "recent": "the student's latest answers",
    "attempts": "the student's earlier attempts at this exercise",
    "practice": "the amount, order and timing of the student's practice",
}


class Predictor(ABC, Generic[Batch]):
    """The outcome of an answer, from other students and the student's own past.

    A subclass takes no arguments, keys on exercise ids and concept names, and never reads a
    history at or past `seen`. Until it is fitted, it acts as if fitted on no students.
    """

    name: ClassVar[str]
    outcome: ClassVar[str] = CORRECT  # the kind that it predicts; a task names the kind it takes
    needs: ClassVar[tuple[str, ...]] = ()  # of "text" and "links"
    side_by_side: ClassVar[bool] = False  # whether several can be fitted in threads; not inherited
    stopped: str | None = None  # set by a `learn` that ends at its time limit, saying so
    embedder: str = DEFAULT_EMBEDDER  # for a model that reads exercises' texts

    def __init__(self) -> None:
        self.meta: dict[str, Any] = {}  # the caller's own JSON values, saved with the model
        self.roster = Roster()

    def fit(self, cohort: Log, seed: int = 0) -> Self:
        """Learn from these students, who may be none, and forget any earlier fit."""
        if self.needs and len(cohort):
            check_needs(self.name, self.needs, cohort)
        self.stopped = None
        with working(f"Fitting {self.name}"):
            self.learn(cohort, seed)
        self.roster = Roster.of(cohort)
        return self

    def learnt_from(self, log: Log) -> Ints:
        """For each student of `log`, how many of their answers the model was fitted on."""
        return self.roster.answers_of(log)

    @abstractmethod
    def learn(self, cohort: Log, seed: int) -> None:
        """The model's own part of `fit`."""

    @abstractmethod
    def predict(self, queries: Queries) -> Batch:
        """A prediction for each query. For `CORRECT`, a probability strictly between 0 and 1."""

    def factors(self, queries: Queries) -> dict[str, Floats] | None:
        """Log-odds that sum to each prediction, by key of `FACTORS`; None if it has none."""
        return None

    def knowledge_filter(self) -> "KnowledgeFilter | None":
        """The mastery filter that was fitted with it; None if it has none."""
        return None

    def mastery(self, log: Log) -> pd.DataFrame | None:
        """`student`, `concept` and `mastery` (0 to 1) now, for each concept a student has met.

        None if the model has no state per concept.
        """
        return None

    @abstractmethod
    def weights(self) -> Weights:
        """Everything that `learn` found."""

    @abstractmethod
    def restore(self, weights: Weights) -> None:
        """Take back what `weights` gave."""
