"""What a run through the graph gives its caller."""

from dataclasses import dataclass, field, replace
from typing import Any

from ..models.misconceptions import RecurringError
from ..nodes import Call, Claim, ConceptState, Prediction
from ..nodes.types import Influence
from ..records import Answer, Exercise
from ..retrieval import Peer
from .state import plain


@dataclass(frozen=True)
class Step:
    """One execution of a node. `input` is what it read of the state, and `output` what it gave."""

    node: str
    producer: str
    input: dict[str, Any]
    output: dict[str, Any]
    calls: list[Call]
    failures: list[str]
    seconds: float

    @classmethod
    def from_dict(cls, step: dict[str, Any]) -> "Step":
        calls = [Call(**call | {"notes": tuple(call["notes"])}) for call in step["calls"]]
        return replace(cls(**step), calls=calls)


@dataclass(frozen=True)
class Trace:
    """One student on one exercise. Equal inputs give equal traces; `steps` and `run` aside.

    Attributes:
        student: Their id.
        exercise: The one predicted.
        note: Why this exercise, or that it is a new attempt or a replay.
        shots: The earlier answers that were picked.
        knowledge_state: For each concept a level, a mastery and its records. The target's lead.
        topics_help: False if the tags add nothing to the overall score; None if that is untested.
        misconceptions: The errors that recur in the student's answers beyond chance.
        interpretations: Why each shot went as it did.
        prediction: What the task asks for, with its factors.
        claims: The explanation, sentence by sentence.
        rejected: An LLM's drafts that failed the check.
        peers: How similar students did, if that was asked for.
        extras: From your own nodes.
        failures: LLM replies that couldn't be had or used.
        settings: Those that were used.
        steps: What each node read and gave.
        run: The id of the stored run.
    """

    student: str
    exercise: Exercise
    note: str
    shots: list[Answer]
    knowledge_state: list[ConceptState]
    topics_help: bool | None
    misconceptions: list[RecurringError]
    interpretations: list[Claim]
    prediction: Prediction
    claims: list[Claim]
    rejected: list[Claim]
    peers: list[Peer]
    extras: dict[str, Any]
    failures: list[str]
    settings: dict[str, Any]
    steps: list[Step] = field(repr=False, compare=False)
    run: str | None = field(default=None, repr=False, compare=False)

    @property
    def probability(self) -> float | None:
        """The chance of a right answer; None if the task gives none, or the prediction failed."""
        return self.prediction.probability

    @property
    def influences(self) -> list[Influence]:
        """How much the probability would change without each answer that matters."""
        return self.prediction.influences

    @property
    def failed(self) -> bool:
        """Whether the LLM that had to give the prediction gave none."""
        return self.prediction.value is None

    @property
    def explanation(self) -> str:
        if self.failed:
            return f"There is no prediction: {'; '.join(self.failures)}."
        return " ".join(claim.text for claim in self.claims)

    def _repr_html_(self) -> str:
        from .pages import TEMPLATES, templates_in

        return templates_in(TEMPLATES).get_template("notebook.html").render(trace=self.to_dict())

    def to_dict(self) -> dict[str, Any]:
        """What `whykt trace --json` prints."""
        head = {
            "student": self.student,
            "exercise": self.exercise.id,
            "probability": self.probability,
            "verdict": self.prediction.verdict,
            "explanation": self.explanation,
            "influences": plain(self.influences),
        }
        parts = plain(self)
        parts["target"] = parts.pop("exercise")
        return head | parts
