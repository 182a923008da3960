"""How a predicted program and its chances are scored against the real submission."""

import json
from typing import Any

import numpy as np

from ....models.code.stages import compiled, flawless, ran
from ....models.code.writer import Program
from ....records import Answer
from ....records.verdicts import PASSED
from ..metrics import Metric, log_losses
from .similarity import codebleu, dist_1

METRICS = {
    "codebleu": Metric("CodeBLEU"),
    "dist_1": Metric("Dist-1"),
    "test_log_loss": Metric("test log loss", lower_is_better=True),
    "test_accuracy": Metric("verdicts right"),
    "log_loss": Metric("pass log loss", lower_is_better=True),
    "compile_log_loss": Metric("compile log loss", lower_is_better=True),
}
_UNKNOWN = 0.5
_FAILED = Program("", _UNKNOWN, _UNKNOWN, {}, "a failed prediction")


def scores(value: Program | None, answer: Answer, with_codebleu: bool) -> dict[str, float]:
    """A submission counts once, however many tests it has."""
    value, found = value or _FAILED, {}
    if answer.response and answer.response.strip():
        found["dist_1"] = dist_1(value.code)
        if with_codebleu:
            found["codebleu"] = codebleu(value.code, answer.response)
    if failed := failures(value, answer):
        chances, truth = [value.failing.get(test, _UNKNOWN) for test in failed], [*failed.values()]
        found["test_log_loss"] = _log_loss(truth, chances)
        calls = (p != _UNKNOWN and (p > 0.5) == y for p, y in zip(chances, truth, strict=True))
        found["test_accuracy"] = sum(calls) / len(failed)
    found["log_loss"] = _log_loss([flawless(answer)], [value.right])
    if answer.verdicts and (value.graded or ran(answer) or not compiled(answer)):
        found["compile_log_loss"] = _log_loss([compiled(answer)], [value.compiles])
    # An LLM's weight both mixes the chances and picks the code, so the loss covers both.
    found["loss"] = found.get("test_log_loss", found["log_loss"]) - found.get("codebleu", 0)
    return found


def failures(value: Program, answer: Answer) -> dict[str, bool]:
    """Whether each test went unpassed, as all of them do when a program doesn't compile."""
    if compiled(answer):
        return {test: verdict != PASSED for test, verdict in ran(answer).items()}
    return dict.fromkeys([test.name for test in answer.exercise.tests] or value.failing, True)


def columns(value: Program | None, answer: Answer) -> dict[str, Any]:
    failing = json.dumps({t: round(p, 6) for t, p in value.failing.items()}) if value else None
    return {
        "p": value and value.right,
        "p_compiles": value.compiles if value and value.graded else None,
        "p_failing": failing,
        "response": answer.response,
        "prediction": value and value.code,
    }


def _log_loss(outcomes: list[bool], chances: list[float]) -> float:
    return float(log_losses(np.array(outcomes, int), np.array(chances)).mean())
