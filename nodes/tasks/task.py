"""A task type: how a record is rendered, what is predicted, how a reply is checked and scored."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, ClassVar, Generic, Protocol

from ... import retrieval
from ...models import Predictor
from ...models.base import P
from ...records import Answer, Bank, Exercise, Log
from ..checker.facts import Facts
from ..forms import Form
from ..rendering import Renderer
from ..types import Claim, ConceptState, Observation, Prediction
from ..wording import mistake, with_articles
from .metrics import Metric
from .validation import check_methods


class LLMQuestion(Protocol):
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
    supposed: Sequence[int] = ()  # the numbers of the answers that are only supposed


class Task(ABC, Generic[P]):
    """Subclass this to predict something else. docs/tasks.md has a whole example.

    `P` is one prediction: a JSON value or a dataclass of them. A failed one is None. A subclass
    sets `name`, `question`, `metrics` and `model`, and defines `describe`, `form`, `read` and
    `score`.
    """

    name: ClassVar[str]
    question: ClassVar[str]  # what the LLM is asked
    metrics: Mapping[str, Metric]  # the first one ranks the rows of a comparison
    model: ClassVar[str]  # the default predictor
    baselines: ClassVar[tuple[str, ...]] = ()  # the first is the one that a model has to beat
    failure_rule: ClassVar[str] = "A failed prediction is scored by the task's own rule."
    predictors: ClassVar[tuple[type[Predictor[Any]], ...]] = ()  # its own, found by their names
    outcome: ClassVar[str | None] = None  # the kind whose registered predictors it can also use
    guessable: ClassVar[bool] = True  # whether a right answer can be luck
    replace: Mapping[str, Callable[..., Any]] = {}  # by a node's name, one to run in its place
    after: Mapping[str, Callable[..., Any]] = {}  # by a node's name, a new one to run after it

    def __init_subclass__(cls) -> None:
        super().__init_subclass__()
        if not cls.__module__.startswith("whykt."):
            check_methods(cls)

    # How a record is rendered.

    def check_log(self, log: Log) -> None:
        """Raise `InputError` if the log lacks what this task needs."""

    def render(self, answer: Answer, view: Renderer) -> str:
        """One record as the LLM reads it. Put the student's own text through `view.quote`."""
        return view.record(answer)

    def render_target(self, target: Exercise, view: Renderer) -> str:
        """The exercise to predict, as the LLM reads it."""
        return view.exercise(target)

    def mistake(self, answer: Answer, history: Sequence[Answer]) -> str | None:
        """What a past answer got wrong, to follow "The student"."""
        return mistake(answer, history)

    def selector(
        self, spec: retrieval.SelectorSpec, bank: Bank, seed: int, embedder: str
    ) -> retrieval.Selector:
        """The selector that `--select` names."""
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
        """The task's own claims. The paper recipe's LLM rewords those on the topic `reason`."""
        return [Claim("prediction", self.describe(grounds.value, grounds.target))]

    def prediction(self, value: P | None, target: Exercise, producer: str) -> Prediction:
        """A value with all that follows from it. A node that predicts makes its result here."""
        if value is None:
            return Prediction(None, producer)
        summary = with_articles(self.describe(value, target))
        words = {"summary": summary, "details": self.details(value, target)}
        return Prediction(self.chance(value, target), producer, value=value, **words)

    def blend(self, own: P, llm: P, weight: float) -> P:
        """The model's prediction with the LLM's mixed in; by default the one with more weight."""
        return llm if weight > 0.5 else own

    def shift(self, value: P, log_odds: float) -> P:
        """The prediction with success this much likelier. Without this, ratings don't move it."""
        return value

    # How an LLM is asked, and how its reply is checked.

    @abstractmethod
    def form(self, target: Exercise, own: P | None) -> Form:
        """The JSON to fill in. `own`, the model's prediction, may shape it but must not show."""

    @abstractmethod
    def read(self, filled: dict[str, Any], target: Exercise, own: P | None) -> P:
        """The prediction in a filled form. Raise `UnusableReply` to ask once more."""

    def ask(self, llm: LLMQuestion, target: Exercise, own: P | None) -> P | None:
        """The LLM's prediction; by default through `form` and `read`."""
        return llm.form(self.form(target, own), lambda filled: self.read(filled, target, own))

    def faults(self, claim: Claim, plan: Claim, facts: Facts) -> Iterable[str]:
        """What is wrong with an LLM's sentence, beyond what the checker finds."""
        return ()

    # How it is scored.

    @abstractmethod
    def score(self, value: P | None, answer: Answer) -> Mapping[str, float]:
        """This answer's part in each metric. Leave out those that don't apply to it.

        An optional `loss` ranks predictions for a replay and sets an LLM's weight. Without it, the
        first metric does.
        """

    def columns(self, value: P | None, answer: Answer) -> dict[str, Any]:
        """This answer's cells in a file of predictions."""
        return {"response": answer.response, "prediction": value}

    def notes(self) -> list[str]:
        """What a reader of its scores must know."""
        return []

    def __eq__(self, other: object) -> bool:
        return type(other) is type(self) and vars(other) == vars(self)

    def __hash__(self) -> int:
        return hash(self.name)

    def __repr__(self) -> str:
        return self.name
