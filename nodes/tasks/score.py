"""The score task: the share of full marks that the next answer earns."""

import re
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np

from ...models.blend import blend, shifted
from ...models.score.forecast import ScoreForecast, score_of
from ...records import Answer, Exercise
from ...utils.translation import _, listed
from .. import wording
from ..checker.facts import Facts
from ..forms import Choice, Form
from ..rendering import Renderer
from ..types import Claim, Observation
from .metrics import Metric
from .task import Grounds, LLMQuestion, Task

_LEVELS = {"nothing": 0.0, "some": 0.25, "half": 0.5, "most": 0.75, "all": 1.0}
_IF_FAILED = 0.5
_SCORED = re.compile(r"(\d+)% (?:in|on|for) #(\d+)")
_METRICS = {
    "rmse": Metric("RMSE", lower_is_better=True, finish=np.sqrt),
    "mae": Metric("MAE", lower_is_better=True),
}


class PartialCredit(Task[ScoreForecast]):
    name = outcome = "score"
    question = "How much of the credit will the student earn on the next exercise?"
    metrics = _METRICS
    model = "evidence"
    baselines = ("exercise-mean", "student-mean")
    failure_rule = "A failed prediction counts as a score of .5."

    def render(self, answer: Answer, view: Renderer) -> str:
        """Every record shows its score, since that is what there is to predict."""
        said = answer.score is not None and 0 < answer.score < 1
        line = view.record(answer) + ("" if said else f", scoring {score_of(answer):.0%}")
        return line + _failure(answer)

    def describe(self, value: ScoreForecast, target: Exercise) -> str:
        score = f"{value.score:.0%}"
        if value.chance is None:
            return _("An expected score of {score}.", score=score)
        return _(
            "An expected score of {score}, with a {chance} chance of a right answer.",
            score=score,
            chance=wording.percent(value.chance),
        )

    def chance(self, value: ScoreForecast, target: Exercise) -> float | None:
        return value.chance

    def explain(self, grounds: Grounds[ScoreForecast]) -> list[Claim]:
        claims = _earlier_scores(grounds.observation, grounds.target)
        if grounds.value.usual is not None:
            usual = _(
                "The exercise's usual score is {score}, in the attempts learnt from.",
                score=f"{grounds.value.usual:.0%}",
            )
            claims.append(Claim("others", usual))
        return [*claims, *super().explain(grounds)]

    def blend(self, own: ScoreForecast, llm: ScoreForecast, weight: float) -> ScoreForecast:
        """Scores mix as they are, which suits squared errors, and chances in log-odds."""
        mixed = replace(own, score=(1 - weight) * own.score + weight * llm.score)
        if own.chance is None or llm.chance is None:
            return mixed
        return replace(mixed, chance=float(blend(own.chance, llm.chance, weight)))

    def shift(self, value: ScoreForecast, log_odds: float) -> ScoreForecast:
        chance = value.chance and shifted(value.chance, log_odds)
        return replace(value, score=shifted(value.score, log_odds), chance=chance)

    def ask(
        self, llm: LLMQuestion, target: Exercise, own: ScoreForecast | None
    ) -> ScoreForecast | None:
        """The mean of five levels, by their probabilities."""
        if (chances := llm.labels(tuple(_LEVELS))) is None:
            return None
        mark = own.pass_mark if own else 1.0
        score = sum(chances[word] * level for word, level in _LEVELS.items())
        right = sum(chances[word] for word, level in _LEVELS.items() if level >= mark)
        return ScoreForecast(min(score, 1.0), min(max(right, 1e-4), 1 - 1e-4), mark)

    def form(self, target: Exercise, own: ScoreForecast | None) -> Form:
        return {
            "percent_score": Choice(tuple(range(0, 101, 10))),
            "percent_chance_right": Choice((5, 20, 35, 50, 65, 80, 95)),
        }

    def read(
        self, filled: dict[str, Any], target: Exercise, own: ScoreForecast | None
    ) -> ScoreForecast:
        score, chance = filled["percent_score"] / 100, filled["percent_chance_right"] / 100
        return ScoreForecast(score, chance, own.pass_mark if own else 1.0)

    def faults(self, claim: Claim, plan: Claim, facts: Facts) -> Iterator[str]:
        """A sentence on earlier scores must give one, and each beside its own record."""
        if claim.topic != "reason" or not (true := _SCORED.findall(plan.sentence)):
            return
        if not any(re.search(rf"\b{percent}\b", claim.sentence) for percent, _record in true):
            yield "complete: it gives no score"
        for said in _SCORED.findall(claim.sentence):
            if said not in true:
                yield "numbers: {}% is not the score of #{}".format(*said)

    def score(self, value: ScoreForecast | None, answer: Answer) -> dict[str, float]:
        error = (value.score if value else _IF_FAILED) - score_of(answer)
        return {"rmse": error**2, "mae": abs(error)}

    def columns(self, value: ScoreForecast | None, answer: Answer) -> dict[str, Any]:
        return {"score": score_of(answer), "p": value.score if value else None}

    def notes(self) -> list[str]:
        return ["Scores are shares of full marks. An answer with no score counts as 1 or 0."]


def _failure(answer: Answer) -> str:
    return " (it didn't compile)" if answer.verdicts and not answer.verdicts.compiled else ""


def _earlier_scores(observation: Observation, target: Exercise) -> list[Claim]:
    """On the records most like the target, and over all."""
    if not observation.answers:
        return []
    mean = f"{np.mean([score_of(answer) for answer in observation.answers]):.0%}"
    if observation.limited:
        overall = _("The student's mean score over the answers shown is {score}.", score=mean)
    else:
        overall = _("The student's mean score over all their answers is {score}.", score=mean)
    scores = list(map(_score_in, wording.related(observation, target)))
    scored = _("The student scored {scores}.", scores=listed(scores)) if scores else ""
    claims = Claim("reason", scored), Claim("overall", overall)
    return [each for each in claims if each.sentence]


def _score_in(shot: Answer) -> str:
    values = {"score": f"{score_of(shot):.0%}", "record": shot.number}
    if _failure(shot):
        return _("{score} in #{record} (it didn't compile)", **values)
    return _("{score} in #{record}", **values)
