"""The task's class: how options are shown, asked for, blended and scored."""

import math
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from ....models.choice.options import MOST_OPTIONS, OTHER, Chances, check_choices
from ....records import Answer, Exercise, Log
from ....records.listed_options import listed_options
from ...forms import Choice, Form, UnusableReply, Writing
from ...rendering import Renderer
from ...types import Claim, Prediction
from ..metrics import Metric
from ..task import Grounds, LLMQuestion, Task
from . import wording as words
from .wording import key_of, likeliest, named, wrong_options

LEAST = 1e-4  # the smallest probability that an LLM gives, or that log loss counts
_SURE = (35, 50, 65, 80, 95)
_METRICS = {
    "log_loss": Metric("log loss", lower_is_better=True),
    "accuracy": Metric("accuracy"),
    "wrong_option_accuracy": Metric("among wrong"),
}

Value = Mapping[str, float]


class MultipleChoice(Task[Value]):
    name = outcome = "choice"
    question = "Which option will the student choose on the next exercise?"
    metrics = _METRICS
    model = "evidence"
    baselines = ("option-frequency",)
    failure_rule = "A failed prediction counts as a miss, and as a probability of .25."

    def check_log(self, log: Log) -> None:
        check_choices(log)

    def render(self, answer: Answer, view: Renderer) -> str:
        """In every mode a record shows the option, since that is what there is to predict."""
        unsaid = answer.response and view.mode != "moderate"
        chosen = f", responded {view.quote(answer.response or '')}" if unsaid else ""
        return view.record(answer) + chosen

    def render_target(self, target: Exercise, view: Renderer) -> str:
        worded = target.answer in listed_options(target.text).values()
        shown = target.answer and (view.mode == "moderate" or not worded)
        key = f", where the key is {view.quote(target.answer)}" if shown else ""
        return view.exercise(target) + key

    def describe(self, value: Value, target: Exercise) -> str:
        return words.summary(value, target)

    def details(self, value: Value, target: Exercise) -> list[str]:
        return words.lines(value, target)

    def chance(self, value: Value, target: Exercise) -> float | None:
        return value.get(key_of(value, target) or "")

    def prediction(self, value: Value | None, target: Exercise, producer: str) -> Prediction:
        return replace(super().prediction(value, target, producer), key=key_of(value or {}, target))

    def explain(self, grounds: Grounds[Value]) -> list[Claim]:
        return [*super().explain(grounds), *words.mistakes(grounds)]

    def blend(self, own: Value, llm: Value, weight: float) -> Value:
        """In logs, which for two options is the blend of log-odds."""
        mixed = [p ** (1 - weight) * llm.get(option, LEAST) ** weight for option, p in own.items()]
        return _normalised(dict(zip(own, mixed, strict=True)), own)

    def shift(self, value: Value, log_odds: float) -> Value:
        key, odds = getattr(value, "key", None), math.exp(log_odds)
        return _normalised(
            {each: p * odds if each == key else p for each, p in value.items()}, value
        )

    def ask(self, llm: LLMQuestion, target: Exercise, own: Value | None) -> Value | None:
        options = named(own or {})
        letters = {each.casefold() for each in options if len(each) == 1 and each.isalpha()}
        if len(options) < 2 or len(letters) < len(options):
            return super().ask(llm, target, own)
        chances = llm.labels(options)
        return None if chances is None else _normalised(chances, own)

    def form(self, target: Exercise, own: Value | None) -> Form:
        options = tuple(named(own or {}))
        option = Choice(options) if len(options) > 1 else Writing(80)
        return {"option": option, "percent_sure": Choice(_SURE)}

    def read(self, filled: dict[str, Any], target: Exercise, own: Value | None) -> Value:
        """The other options share what is left equally, each staying below the chosen one."""
        if not (chosen := filled["option"]):
            raise UnusableReply("'option' is empty")
        rest = [each for each in own or () if each != chosen] or [OTHER]
        sure = max(filled["percent_sure"] / 100, 1.1 / (len(rest) + 1))
        left = (1 - sure) / len(rest)
        return _normalised(
            {each: sure if each == chosen else left for each in [chosen, *rest]}, own
        )

    def score(self, value: Value | None, answer: Answer) -> dict[str, float]:
        """The option is the label. The mark says which answers were wrong only if no key does."""
        if (chosen := answer.response) is None:
            return {}
        key = key_of(value or {}, answer.exercise)
        p = 0.25 if value is None else value.get(chosen, value.get(OTHER, 0) / MOST_OPTIONS)
        found = {"log_loss": -math.log(max(p, LEAST)), "accuracy": _hit(value or {}, chosen)}
        if (chosen != key) if key else not answer.correct:
            wrong = wrong_options(value or {}, answer.exercise)
            found["wrong_option_accuracy"] = _hit(wrong, chosen)
        return found

    def columns(self, value: Value | None, answer: Answer) -> dict[str, Any]:
        """The option that was chosen has a column too, even if it was given no chance."""
        chances = {answer.response: 0.0, **value} if value and answer.response else value or {}
        return {"response": answer.response} | {f"p_{o}": p for o, p in chances.items()}

    def notes(self) -> list[str]:
        return [
            "Among wrong: how often the likeliest option other than the key was the one chosen, "
            "on answers that chose a wrong option. Answers with no response are left out."
        ]


def _hit(chances: Value, chosen: str) -> float:
    """Options that tie share the credit, so that their order plays no part."""
    best = likeliest(chances)
    return 1 / len(best) if chosen in best else 0.0


def _normalised(weights: Value, own: Value | None) -> Chances:
    """With every option of the model's own prediction, and its key."""
    floored = {each: max(weights.get(each, 0), LEAST) for each in {**(own or {}), **weights}}
    total = sum(floored.values())
    return Chances.of(
        floored, (each / total for each in floored.values()), getattr(own, "key", None)
    )
