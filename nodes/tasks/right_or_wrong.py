"""The default task: the chance that the next answer is right."""

from typing import Any

from ...models import BASELINES
from ...models.base import CORRECT
from ...models.blend import blend, shifted
from ...records import Answer, Exercise
from ...utils.translation import _
from .. import wording
from ..forms import Choice, Form
from ..types import Claim
from .metrics import METRICS, elementwise
from .task import Grounds, LLMQuestion, Task

_LABELS = ("right", "wrong")


class RightOrWrong(Task[float]):
    """The default task. Subclass it to change a part, or to add nodes."""

    name = "right-or-wrong"
    question = "Will the student's answer to the next exercise be right or wrong?"
    metrics = METRICS
    outcome = CORRECT
    model = "evidence"
    baselines = BASELINES
    failure_rule = "A failed prediction counts as a wrong verdict, and as a probability of .5."

    def describe(self, value: float, target: Exercise) -> str:
        chance = wording.percent(value)
        if value >= 0.5:
            return _("Probably right, with a {chance} chance of a right answer.", chance=chance)
        return _("Probably wrong, with a {chance} chance of a right answer.", chance=chance)

    def chance(self, value: float, target: Exercise) -> float:
        return value

    def explain(self, grounds: Grounds[float]) -> list[Claim]:
        return [wording.verdict(grounds.prediction)]

    @elementwise
    def blend(self, own: float, llm: float, weight: float) -> Any:
        return blend(own, llm, weight)

    def shift(self, value: float, log_odds: float) -> float:
        return shifted(value, log_odds)

    def ask(self, llm: LLMQuestion, target: Exercise, own: float | None) -> float | None:
        chances = llm.labels(_LABELS)
        return None if chances is None else min(max(chances["right"], 1e-4), 1 - 1e-4)

    def form(self, target: Exercise, own: float | None) -> Form:
        return {"outcome": Choice(_LABELS), "percent_sure": Choice((55, 65, 75, 85, 95))}

    def read(self, filled: dict[str, Any], target: Exercise, own: float | None) -> float:
        sure = filled["percent_sure"]
        return (sure if filled["outcome"] == "right" else 100 - sure) / 100

    @elementwise
    def score(self, value: float | None, answer: Answer) -> dict[str, Any]:
        """The metrics of a probability are worked out from these two, over all answers."""
        return {"correct": answer.correct, "p": value}

    @elementwise
    def columns(self, value: float | None, answer: Answer) -> dict[str, Any]:
        return {"p": value}
