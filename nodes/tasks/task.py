"""A task type: how a record is rendered, what is predicted, how a reply is checked and scored."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Mapping, Sequence
from copy import copy
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, ClassVar, Generic, Protocol, Self

import numpy as np
import pandas as pd

from ... import models, retrieval
from ...models import Predictor
from ...models.contract import P
from ...records import Answer, Bank, Exercise, InputError, Log, Queries
from ...records.arrays import Floats, Ints
from ...records.errors import unknown
from ...records.progress import progress
from ..forms import Form
from ..types import Claim, ConceptState, Observation, Prediction
from ..wording import mistake
from .metrics import Marks, Means, Metric, Tally
from .validation import check_methods, misuse

if TYPE_CHECKING:
    from ..checker.facts import Facts
    from ..rendering import Renderer
    from ..state import Node


class Asking(Protocol):
    """The two ways to put a task's question to the LLM. Each gives None if the LLM fails."""

    def labels(self, labels: Sequence[str]) -> dict[str, float] | None:
        """A probability for each of a few one-word answers."""
        ...

    def form(self, form: Form, read: Callable[[dict[str, Any]], P]) -> P | None:
        """What `read` makes of the filled form. It may raise `UnusableReply`, for one retry."""
        ...


@dataclass(frozen=True)
class Grounds(Generic[P]):
    """What an explanation can draw on."""

    value: P
    prediction: Prediction
    target: Exercise
    observation: Observation
    knowledge: Sequence[ConceptState]
    model: Predictor[Any]


class Task(ABC, Generic[P]):
    """`P` is one prediction: a JSON value or a dataclass of them. A failed one is None."""

    name: ClassVar[str]
    question: ClassVar[str]  # what the LLM is asked
    metrics: Mapping[str, Metric]  # the first one ranks the rows of a comparison
    model: ClassVar[str]  # the default predictor
    baselines: ClassVar[tuple[str, ...]] = ()  # the first is the one that a model has to beat
    blind: ClassVar[tuple[str, ...]] = ()  # baselines that ignore the student, and so the shots
    failure_rule: ClassVar[str] = "A failed prediction is scored by the task's own rule."
    predictors: ClassVar[tuple[type[Predictor[Any]], ...]] = ()  # its own, found by their names
    outcome: ClassVar[str | None] = None  # the kind whose registered predictors it can also use
    guessable: ClassVar[bool] = True  # whether a right answer can be luck
    replace: Mapping[str, "Node"] = {}  # a node's name, and the function to run in its place
    after: Mapping[str, "Node"] = {}  # a node's name, and a new node to run after it

    def __init_subclass__(cls) -> None:
        super().__init_subclass__()
        if not cls.__module__.startswith("whykt."):
            check_methods(cls)

    # How a record is rendered.

    def check_log(self, log: Log) -> None:
        """Raise `InputError` if the log lacks what this task needs."""

    def render(self, answer: Answer, view: "Renderer") -> str:
        """One record as the LLM reads it. Put the student's own text through `view.quote`."""
        return view.record(answer)

    def render_target(self, target: Exercise, view: "Renderer") -> str:
        return view.exercise(target)

    def mistake(self, answer: Answer, history: Sequence[Answer]) -> str | None:
        """What a past answer got wrong, to follow "The student"."""
        return mistake(answer, history)

    def selector(
        self, spec: retrieval.SelectorSpec, bank: Bank, seed: int, embedder: str
    ) -> retrieval.Selector:
        return retrieval.selector(spec, bank, seed, embedder)

    # What is predicted.

    @abstractmethod
    def describe(self, value: P, target: Exercise) -> str:
        """The prediction in one sentence, for a teacher."""

    def details(self, value: P, target: Exercise) -> list[str]:
        """Lines to print under that sentence."""
        return []

    def chance(self, value: P, target: Exercise) -> float | None:
        """The chance of a right answer, if the prediction implies one."""
        return None

    def explain(self, grounds: Grounds[P]) -> list[Claim]:
        """The claims that end an explanation. An LLM rewrites those with the topic `reason`."""
        return [Claim("prediction", self.describe(grounds.value, grounds.target))]

    def unguided(self, prediction: Prediction) -> Claim:
        """The plan of the direct recipe's one claim."""
        return Claim("reason", "")

    def prediction(self, value: P | None, target: Exercise, producer: str) -> Prediction:
        """A value with all that follows from it. A node that predicts makes its result here."""
        if value is None:
            return Prediction(None, producer)
        words = {"summary": self.describe(value, target), "details": self.details(value, target)}
        return Prediction(self.chance(value, target), producer, value=value, **words)

    def blend(self, own: P, llm: P, weight: float) -> P:
        """The model's prediction with the LLM's mixed in; by default the weightier of the two."""
        return llm if weight > 0.5 else own

    # How an LLM is asked, and how its reply is checked.

    @abstractmethod
    def form(self, target: Exercise, own: P | None) -> Form:
        """The JSON to fill in. `own` is the model's prediction: take a shape from it, no hint."""

    @abstractmethod
    def read(self, filled: dict[str, Any], target: Exercise, own: P | None) -> P:
        """The prediction in a filled form. Raise `UnusableReply` to ask once more."""

    def ask(self, llm: Asking, target: Exercise, own: P | None) -> P | None:
        return llm.form(self.form(target, own), lambda filled: self.read(filled, target, own))

    def faults(self, claim: Claim, plan: Claim, facts: "Facts") -> Iterable[str]:
        """What is wrong with an LLM's sentence, beyond what the checker finds."""
        return ()

    # How it is scored.

    @abstractmethod
    def score(self, value: P | None, answer: Answer) -> Mapping[str, float]:
        """This answer's part in each metric. Leave out those that don't apply to it."""

    def columns(self, value: P | None, answer: Answer) -> dict[str, Any]:
        """This answer's cells in a file of predictions."""
        return {"response": answer.response, "prediction": value}

    def notes(self) -> list[str]:
        """What a reader of its scores must know."""
        return []

    # The same for many answers at once. A task may override these to be quicker.

    def batch(self, values: Sequence[P | None]) -> np.ndarray:
        """Predictions as a one-dimensional array."""
        return np.fromiter(values, object, len(values))

    def predict(self, model: Predictor[Any], queries: Queries) -> np.ndarray:
        values = self.batch(model.predict(queries))
        if values.shape != (len(queries),):
            raise InputError(f"The model {model.name} must give each query one prediction.")
        if values.dtype == object and pd.isna(values).any():
            method = getattr(model, "guess", model.predict)
            raise misuse(method, "must return a prediction, not None or NaN")
        return values

    def blend_all(self, own: np.ndarray, llm: np.ndarray, weight: float) -> np.ndarray:
        return self.batch([self.blend(*pair, weight) for pair in zip(own, llm, strict=True)])

    def marks(self, values: np.ndarray, log: Log, rows: Ints) -> Marks:
        """The scores of predictions for these rows; NaN where a metric doesn't apply."""
        pairs = zip(values, log.answers_at(rows), strict=True)
        scores = [self.score(*pair) for pair in progress(pairs, "Scoring", len(rows))]
        if strays := set().union(*scores) - self.metrics.keys():
            raise unknown("metric", min(strays), self.metrics, f"The {self.name} task's score")
        return {key: np.array([each.get(key) for each in scores], float) for key in self.metrics}

    def tally(self, marks: Marks, student: Ints) -> Tally:
        """`student` numbers the students of the marks from 0, with no gaps."""
        return Means(self.metrics, marks, student)

    def loss(self, marks: Marks) -> Floats:
        """By the first metric. It ranks predictions for a replay, and sets an LLM's weight."""
        key, metric = next(iter(self.metrics.items()))
        return np.nan_to_num(marks[key] if metric.lower_is_better else -marks[key])

    def table(self, values: np.ndarray, log: Log, rows: Ints) -> pd.DataFrame:
        return pd.DataFrame(map(self.columns, values, log.answers_at(rows)))

    # Its predictors.

    @property
    def bar(self) -> str | None:
        """The baseline that a model is flagged for not reaching."""
        return next(iter(self.baselines), None)

    @property
    def simplest(self) -> str:
        """The predictor that stands by in the recipes where an LLM predicts alone."""
        return next(iter(self.baselines), self.model)

    def predictor_names(self) -> list[str]:
        shared = models.names(self.outcome) if self.outcome else []
        return sorted({*shared, *(each.name for each in self.predictors)})

    def predictor(self, name: str) -> Predictor[Any]:
        """A new, unfitted predictor."""
        if own := next((each for each in self.predictors if each.name == name), None):
            return own()
        if ":" not in name and name not in self.predictor_names():
            raise unknown("model", name, self.predictor_names(), f"The {self.name} task")
        return self.accepted(models.create(name, self.outcome or self.name))

    def accepted(self, model: Predictor[Any]) -> Predictor[Any]:
        if model.outcome not in (self.outcome, self.name) and type(model) not in self.predictors:
            raise InputError(
                f"The model {model.name} predicts the outcome {model.outcome!r}, so it doesn't "
                f"suit the {self.name} task. Change --task or --model."
            )
        return model

    # Its nodes.

    @property
    def has_own_nodes(self) -> bool:
        return bool(self.replace or self.after)

    def without_own_nodes(self) -> Self:
        """For baselines, which such a node must not touch."""
        if not self.has_own_nodes:
            return self
        plain = copy(self)
        plain.replace, plain.after = {}, {}
        return plain

    def __eq__(self, other: object) -> bool:
        return type(other) is type(self) and vars(other) == vars(self)

    def __hash__(self) -> int:
        return hash(self.name)

    def __repr__(self) -> str:
        return self.name
