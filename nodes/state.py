"""The state that flows through the graph, and the context that every node is given."""

import operator
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Annotated, Any, Literal, TypedDict

from ..llm import Chat
from ..models import KnowledgeFilter, Predictor
from ..records import Log, Target
from ..retrieval import Cohort, Selector
from .prompts import Prompts
from .rendering import Mode
from .tasks import Task
from .types import Call, Claim, ConceptState, Observation, Prediction

Recipe = Literal["grounded", "paper", "direct"]
Update = dict[str, Any]

DEFAULT_SHOTS = 8


class State(TypedDict):
    past: Log  # of one student, ending before the target; only `observe` reads it
    target: Target
    observation: Observation
    knowledge: list[ConceptState]
    interpretations: list[Claim]
    prediction: Prediction
    explanation: list[Claim]
    retrying: bool  # set by `check` for the one retry
    extras: Annotated[dict[str, Any], operator.or_]  # whatever a task's own nodes add


@dataclass(frozen=True)
class Context:
    """What a run is set up with. Nothing here has seen the student being traced."""

    task: Task[Any]
    model: Predictor[Any]
    filter: KnowledgeFilter
    cohort: Cohort
    selector: Selector
    shots: int | None  # a number limits every node to that many answers
    mode: Mode
    recipe: Recipe
    chat: Chat | None
    prompts: Prompts
    peers: int = 0
    language: str = "English"
    explain: bool = True  # False stops at the probability
    unfinished: bool = False  # True takes a spent budget as a failed call, and goes on
    calls: list[Call] = field(default_factory=list)  # of the node now running
    failures: list[str] = field(default_factory=list)  # likewise

    @property
    def thorough(self) -> bool:
        """Whether to find what only an explanation needs. A task's own nodes may read it too."""
        return self.explain or self.task.has_own_nodes

    @property
    def llm(self) -> Chat:
        """The chat model, on paths that are only taken with one."""
        assert self.chat is not None
        return self.chat


Node = Callable[[State, Context], Update]
