"""The task's class, which joins its prompts, wording, reasons, checks and metrics."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from .... import retrieval
from ....models.code.writer import Program, Writer
from ....records import Answer, Bank, Exercise, InputError, Log
from ....retrieval.program_text import tokens
from ....retrieval.programs import ProgramRetrieval
from ....retrieval.selectors import Retrieval
from ....utils.extras import has_extra, missing_extra
from ....utils.translation import _
from ...checker.facts import Facts
from ...forms import Form
from ...rendering import Renderer
from ...types import Claim
from ..task import Grounds, Task
from . import checks, metrics, prompts, reasons, wording


class Code(Task[Program]):
    name = outcome = "code"
    question = (
        'Write, as "program", the next program that this student will submit, with their own '
        "style and mistakes. Give the percent chance that it compiles, and that it fails each test."
    )
    model = "likeliest"
    baselines = ("previous", "nearest")
    guessable = False
    failure_rule = "A failed prediction counts as an empty program, with every chance at .5."

    def __init__(self) -> None:
        left_out = () if has_extra("okt") else ("codebleu",)
        self.metrics = {k: m for k, m in metrics.METRICS.items() if k not in left_out}

    def check_log(self, log: Log) -> None:
        programs = log.verdicts is not None or any(len(tokens(r)) > 3 for r in log.responses)
        if not (programs and (log.response >= 0).any()):  # chosen options are responses too
            raise InputError(
                f"{log.source}: the code task needs each submission's program, and no `response` "
                "column holds any. Name their column with --columns response=HEADER."
            )

    def render(self, answer: Answer, view: Renderer) -> str:
        return prompts.render(answer, view)

    def render_target(self, target: Exercise, view: Renderer) -> str:
        return prompts.render_target(target, view)

    def mistake(self, answer: Answer, history: Sequence[Answer]) -> str | None:
        sent = _("sent a program that {result}", result=wording.result(answer))
        return None if answer.correct else sent

    def selector(
        self, spec: retrieval.SelectorSpec, bank: Bank, seed: int, embedder: str
    ) -> retrieval.Selector:
        found = super().selector(None if spec == "retrieval" else spec, bank, seed, embedder)
        if isinstance(found, Retrieval) and found is not spec:
            return ProgramRetrieval(found, found.name)
        return ProgramRetrieval(None) if spec in (None, "retrieval") else found

    def describe(self, value: Program, target: Exercise) -> str:
        return wording.verdict(value)

    def details(self, value: Program, target: Exercise) -> list[str]:
        return wording.lines(value)

    def chance(self, value: Program, target: Exercise) -> float:
        return value.right

    def explain(self, grounds: Grounds[Program]) -> list[Claim]:
        value, target, observation = grounds.value, grounds.target, grounds.observation
        model = grounds.model
        rates = model.forecast.rates if observation.others and isinstance(model, Writer) else None
        habits = reasons.habits(observation)
        retries = reasons.retries(observation, target, rates)
        risks = reasons.risks(value, observation, target, rates)
        history = reasons.history(observation, target)
        return [
            Claim("reason" if "#" in history else "overall", history),  # a reason cites records
            *(Claim("others", sentence) for sentence in retries),
            *(Claim("overall", sentence) for sentence in habits),
            *(Claim("prediction", sentence) for sentence in risks),
            Claim("prediction", self.describe(value, target)),
        ]

    def blend(self, own: Program, llm: Program, weight: float) -> Program:
        return prompts.blended(own, llm, weight)

    def form(self, target: Exercise, own: Program | None) -> Form:
        return prompts.form(target, own)

    def read(self, filled: dict[str, Any], target: Exercise, own: Program | None) -> Program:
        return prompts.read(filled, target, own)

    def faults(self, claim: Claim, plan: Claim, facts: Facts) -> Iterable[str]:
        return dict.fromkeys(checks.faults(claim, facts))

    def score(self, value: Program | None, answer: Answer) -> Mapping[str, float]:
        return metrics.scores(value, answer, "codebleu" in self.metrics)

    def columns(self, value: Program | None, answer: Answer) -> dict[str, Any]:
        return metrics.columns(value, answer)

    def notes(self) -> list[str]:
        left_out = missing_extra("okt", "CodeBLEU is left out. It")
        return [] if "codebleu" in self.metrics else [left_out]
