"""The state, as a node of the form `node(state, context)` reads it."""

from typing import Any, NotRequired, TypedDict

from ..models.mastery.ratings import Rating
from ..records import Log, Target
from .types import Claim, ConceptState, Observation, Prediction

Update = dict[str, Any]  # the keys that a node changes

DEFAULT_SHOTS = 8


class State(TypedDict):
    """What is known so far in one trace. A key is absent until a node has given it.

    The graph stores the same keys as plain data: see `whykt.graph.state`.
    """

    student: str
    past: Log  # the student's answers before the target; after observe, those that --shots allows
    target: Target
    ratings: list[Rating]  # a teacher's
    supposed: list[int]  # the numbers of the answers in `past` that are only supposed
    today: NotRequired[float]  # the epoch seconds of `--now`
    observation: Observation
    knowledge: list[ConceptState]
    interpretations: list[Claim]
    prediction: Prediction
    explanation: list[Claim]
    rejected: list[Claim]  # an LLM's drafts that failed the check
    retrying: bool  # set by check for the one retry
    extras: dict[str, Any]  # JSON values from your own nodes, which later prompts show
