"""The interface of every predictor, and a short way to implement it."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import is_dataclass, replace
from functools import lru_cache
from typing import Any, ClassVar, Generic, NamedTuple, Self

import numpy as np
import pandas as pd
from typing_extensions import TypeVar

from ..records import Answer, InputError, Log, Queries, Target
from ..retrieval.embedder import DEFAULT_EMBEDDER
from ..utils.arrays import Floats, Ints
from ..utils.progress import working
from .mastery.estimate import KnowledgeFilter
from .training_fingerprint import TrainingFingerprint
from .vocabulary import Vocabulary

# What a model has learnt: JSON values and numeric arrays, in nested dicts and lists. It goes into
# the model file as it is, so its keys are a stored format.
Weights = dict[str, Any]

CORRECT = "correct"  # the default kind of outcome: right or wrong

P = TypeVar("P")  # one prediction
Predictions = TypeVar("Predictions", default=Floats)  # one for each query: an array or a list

FACTORS = {
    "base": "a typical student on a typical exercise",
    "difficulty": "how hard the exercise is",
    "ability": "the student's overall record",
    "concepts": "the student's record on these concepts",
    "related": "the student's record on related exercises",
    "recent": "the student's latest answers",
    "attempts": "the student's earlier attempts at this exercise",
    "practice": "the amount, order and timing of the student's practice",
}


class Predictor(ABC, Generic[Predictions]):
    """Predicts the outcome of an answer from other students and the student's own past.

    A subclass defines `learn`, `predict`, `weights` and `restore`. Its constructor takes no
    arguments. It identifies exercises by id and concepts by name, since codes differ between logs.
    For query `i` it reads only the first `queries.seen[i]` answers of the student. Until it is
    fitted, it acts as if it had been fitted on no students.

    Attributes:
        name: What `--model` calls it.
        outcome: The kind of outcome that it predicts: "correct", "choice", "score" or "code".
        needs: What the cohort must have besides answers: any of "text", "links", "few concepts".
        side_by_side: Whether several can be fitted at once in threads. It counts only on the class
            that sets it, and not on a subclass.
        fits_knowledge: Whether `fit` also fits a mastery filter, which is then saved with it.
        stopped: A message, set by a `learn` that ended at its time limit.
        embedder: The sentence embedder, for a model that reads exercises' texts.
        meta: The caller's own JSON values, which are saved with the model.
        fingerprint: Hashes that recognise the students whom it was fitted on.

    Example:
        >>> import numpy as np
        >>> from whykt.records.demo import demo_class
        >>> class Constant(Predictor):
        ...     name, rate = "constant", 0.5
        ...
        ...     def learn(self, cohort, seed):
        ...         self.rate = (int(cohort.correct.sum()) + 1) / (len(cohort) + 2)
        ...
        ...     def predict(self, queries):
        ...         return np.full(len(queries), self.rate)
        ...
        ...     def weights(self):
        ...         return {"rate": self.rate}
        ...
        ...     def restore(self, weights):
        ...         self.rate = weights["rate"]
        >>> log = demo_class()
        >>> Constant().fit(log).predict(Queries.at_rows(log, np.arange(3))).shape
        (3,)
    """

    name: ClassVar[str]
    outcome: ClassVar[str] = CORRECT
    needs: ClassVar[tuple[str, ...]] = ()
    side_by_side: ClassVar[bool] = False
    fits_knowledge: bool = False
    knowledge: KnowledgeFilter | None = None
    stopped: str | None = None
    embedder: str = DEFAULT_EMBEDDER

    def __init__(self) -> None:
        self.meta: dict[str, Any] = {}
        self.fingerprint = TrainingFingerprint()

    def fit(self, cohort: Log, seed: int = 0) -> Self:
        """Learn from some students, and forget any earlier fit.

        Args:
            cohort: The training students, who may be none.
            seed: The seed of every random choice in fitting.

        Returns:
            The model itself.

        Raises:
            InputError: The cohort lacks something in `needs`.
        """
        if self.needs and len(cohort):
            _check_needs(self.name, self.needs, cohort)
        self.stopped = None
        with working(f"Fitting {self.name}"):
            self.learn(cohort, seed)
            self.knowledge = KnowledgeFilter().fit(cohort) if self.fits_knowledge else None
        self.fingerprint = TrainingFingerprint.of(cohort)
        return self

    def settable(self) -> dict[str, Any]:
        """The settings that may follow its name, as in `dkt:width=200`, with their values.

        By default they are the fields of a dataclass in the attribute `settings`.
        """
        settings = getattr(self, "settings", None)
        return dict(vars(settings)) if is_dataclass(settings) else {}

    def configure(self, changes: Mapping[str, Any]) -> None:
        """Change some of those, before a fit."""
        self.settings: Any = replace(self.settings, **changes)

    def learnt_from(self, log: Log) -> Ints:
        """For each student of `log`, how many of their first answers the model was fitted on."""
        return self.fingerprint.answers_of(log)

    def for_student(self, own: Log) -> Self:
        """The model for the one student of `own`: itself, unless it was fitted on them too."""
        count = int(self.learnt_from(own).sum())
        return (
            self.leaving_out(own.regroup(np.arange(count), [count], own.students))
            if count
            else self
        )

    def leaving_out(self, answers: Log) -> Self:
        """A copy that doesn't count these `answers` of one training student as other students'.

        By default it is the model itself.
        """
        return self

    @abstractmethod
    def learn(self, cohort: Log, seed: int) -> None:
        """The subclass's part of `fit`, which calls it with the same arguments."""

    @abstractmethod
    def predict(self, queries: Queries) -> Predictions:
        """Predict the outcome of each query.

        Args:
            queries: For each prediction the student, the exercise, and how much of the student's
                history may be read.

        Returns:
            A prediction for each query. For the outcome "correct", it is the probability of a
            right answer, strictly between 0 and 1.
        """

    def factors(self, queries: Queries) -> dict[str, Floats] | None:
        """Split the log-odds of each of the `queries` into additive parts.

        Returns:
            For some keys of `FACTORS`, a value for each query. None if the model has no such parts.
        """
        return None

    def chances(self, queries: Queries) -> Floats | None:
        """Only the chance of a right answer, if that is much quicker than `predict`; else None."""
        return None

    def knowledge_filter(self) -> KnowledgeFilter | None:
        """The mastery filter that was fitted with the model, or None if it has none."""
        return self.knowledge or (KnowledgeFilter() if self.fits_knowledge else None)

    def mastery(self, log: Log) -> pd.DataFrame | None:
        """Estimate mastery after all the answers in `log`.

        Returns:
            `student`, `concept` and `mastery` (0 to 1) for each concept that a student has met.
            None if the model has no state per concept.
        """
        filter = self.knowledge_filter()
        return filter and filter.state(log)[["student", "concept", "mastery"]]

    @abstractmethod
    def weights(self) -> Weights:
        """Everything that `learn` found, as JSON values and numeric arrays."""

    @abstractmethod
    def restore(self, weights: Weights) -> None:
        """Set the model's state from what `weights()` returned."""


class Stepwise(Predictor[list[P]]):
    """A predictor that takes one student and one target at a time, and so can't see the future.

    A subclass defines `guess`. It may define a `learn` that fills `learnt`.

    Attributes:
        learnt: What was learnt from the cohort, as JSON values. It is saved with the model.

    Example:
        >>> from whykt.records.demo import demo_class
        >>> class SameAsLast(Stepwise):
        ...     name = "same-as-last"
        ...
        ...     def guess(self, past, target):
        ...         return 0.5 if not past else 0.8 if past[-1].correct else 0.3
        >>> log = demo_class()
        >>> SameAsLast().predict(Queries.at_rows(log, log.starts[:1]))
        [0.5]
    """

    def __init__(self) -> None:
        super().__init__()
        self.learnt: Weights = {}

    def fit(self, cohort: Log, seed: int = 0) -> Self:
        self.learnt = {}
        return super().fit(cohort, seed)

    def learn(self, cohort: Log, seed: int) -> None:
        """By default nothing is learnt from other students."""

    @abstractmethod
    def guess(self, past: list[Answer], target: Target) -> P:
        """Predict one outcome.

        Args:
            past: The student's answers that may be used, oldest first.
            target: The exercise to predict, and when it was shown if that is known.
        """

    def predict(self, queries: Queries) -> list[P]:
        return [self.guess(past, target) for past, target in pasts_and_targets(queries)]

    def weights(self) -> Weights:
        return self.learnt

    def restore(self, weights: Weights) -> None:
        self.learnt = weights


def pasts_and_targets(queries: Queries) -> Iterator[tuple[list[Answer], Target]]:
    """For each query, the answers that it may use and its target."""
    answers_of = lru_cache(maxsize=1)(queries.history.answers)  # queries are sorted by student
    students, seen = queries.student.tolist(), queries.seen.tolist()
    for query in range(len(queries)):
        yield answers_of(students[query])[: seen[query]], queries.target(query)


class _Requirement(NamedTuple):
    description: str
    remedy: str
    is_met: Callable[[Log], bool]


_FEW_CONCEPTS = 12
_REQUIREMENTS = {
    "text": _Requirement(
        "the text of the exercises",
        "give --exercises a file with the columns exercise and text",
        lambda log: any(exercise.text for exercise in log.bank),
    ),
    "few concepts": _Requirement(
        f"at most {_FEW_CONCEPTS} concepts",
        "tag the exercises with fewer",
        lambda log: len(Vocabulary.of(log).concepts) <= _FEW_CONCEPTS,
    ),
    "links": _Requirement(
        "prerequisite links between concepts",
        "give --links a file with the columns from and to",
        lambda log: bool(log.bank.links),
    ),
}


def unmet_needs(needs: Iterable[str], cohort: Log) -> list[str]:
    """Those of a predictor's `needs` that `cohort` does not meet."""
    return [need for need in needs if not _REQUIREMENTS[need].is_met(cohort)]


def _check_needs(model: str, needs: Iterable[str], cohort: Log) -> None:
    if unmet := [_REQUIREMENTS[need] for need in unmet_needs(needs, cohort)]:
        what = " and ".join(requirement.description for requirement in unmet)
        how = " and ".join(requirement.remedy for requirement in unmet)
        raise InputError(
            f"{cohort.source}: the model {model} needs {what}. Choose another model, or {how}."
        )
