"""Features of a student's submissions so far. Their names are stored in model files."""

import math
from collections import defaultdict

from ...records import Answer
from ...records.verdicts import PASSED
from .stages import (
    STAGES,
    TEST,
    GradingStep,
    PassRates,
    compiled,
    flawless,
    grade,
    grading_steps,
    passed_share,
    ran,
)

NamedValues = dict[str, float]

# The decay of each moving average of residuals. "first" counts only first attempts.
_DECAYS = {"latest": 0.5, "recent": 0.85, "overall": 1.0, "first": 0.95}
_PRIOR_SUBMISSIONS = 1.5  # imagined ones with a residual of 0, which shrink the averages


class SubmissionFeatures:
    """One student's features, updated with each of their submissions in order.

    Args:
        rates: The cohort's pass rates.
    """

    def __init__(self, rates: PassRates) -> None:
        self.rates = rates
        self.attempts: dict[str, list[Answer]] = defaultdict(list)
        self.verdicts: dict[str, dict[str, str]] = defaultdict(dict)  # each test's latest
        self.latest: Answer | None = None
        self.graded = False  # whether a compile error or a test is on record
        # Each moving average of the outcome less the cohort's rate, as a sum and its weight.
        self.residuals = {(stage, span): (0.0, 0.0) for stage in STAGES for span in _DECAYS}

    def add(self, answer: Answer) -> None:
        """Update with the student's next submission."""
        residuals, attempts = defaultdict(list), self.attempts[answer.exercise.id]
        for step, passed in grading_steps(answer):
            residuals[step.stage].append(passed - self.rates[step])
        for (stage, span), (total, weight) in self.residuals.items():
            if (each := residuals.get(stage)) and not (span == "first" and attempts):
                decay = _DECAYS[span]
                self.residuals[stage, span] = (
                    decay * total + sum(each) / len(each),
                    decay * weight + 1,
                )
        attempts.append(answer)
        self.verdicts[answer.exercise.id].update(ran(answer))
        self.latest = answer
        self.graded |= bool(ran(answer)) or not compiled(answer)

    def shared_terms(self, problem: str) -> NamedValues:
        """The terms that every step of the next attempt at `problem` shares."""
        attempts = self.attempts[problem]
        when = "later" if attempts else "first"
        terms = {"base": 1.0, when: 1.0}
        for (stage, span), (total, weight) in self.residuals.items():
            mean = 3 * total / (weight + _PRIOR_SUBMISSIONS)
            terms |= {f"{stage} {span}": mean, f"{stage} {span} {when}": mean / 2}
        if attempts:
            results = [grade(answer) for answer in attempts[-2:]]
            terms |= {f"previous {results[-1]}": 1.0, f"previous two {' '.join(results)}": 0.5}
            terms["attempts"] = math.log(len(attempts))
            terms["solved"] = float(any(map(flawless, attempts)))
            terms["previous score"] = passed_share(attempts[-1])
            failures = set(ran(attempts[-1]).values()) - {PASSED}
            terms |= {f"verdict {words}": 0.5 for words in sorted(failures)}
        elif self.latest:
            terms[f"latest {grade(self.latest)}"] = 1.0
        return terms

    def step_terms(self, step: GradingStep) -> NamedValues:
        """The terms of one `step`: its pass rate, and how the student last did on its test."""
        rate = self.rates[step]
        log_odds = math.log(rate / (1 - rate))
        terms = {"rate": log_odds, "rate later": log_odds * bool(self.attempts[step.problem]) / 2}
        verdict = self.verdicts[step.problem].get(step.test)
        if step.stage == TEST and verdict is not None:
            last = self.attempts[step.problem][-1]
            outcome = "passed" if verdict == PASSED else "failed"
            terms |= {f"test {outcome}": 1.0, f"test {outcome} in {grade(last)}": 1.0}
        return terms
