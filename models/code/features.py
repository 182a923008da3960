"""What a student's submissions so far say about the next one, as named terms."""

import math
from collections import defaultdict

from ...records import Answer
from ...records.verdicts import PASSED
from .stages import STAGES, TEST, Hurdle, Rates, compiled, flawless, grade, hurdles, ran, share

Terms = dict[str, float]

_MEMORIES = {"latest": 0.5, "recent": 0.85, "overall": 1.0, "first": 0.95}  # kept at each step
_DOUBT = 1.5  # submissions' worth of belief that the student is an average one


class Standing:
    """Given one student's submissions in order."""

    def __init__(self, rates: Rates) -> None:
        self.rates = rates
        self.attempts: dict[str, list[Answer]] = defaultdict(list)
        self.verdicts: dict[str, dict[str, str]] = defaultdict(dict)  # each test's latest
        self.latest: Answer | None = None
        self.graded = False  # whether a compile error or a test is on record
        # How far above the cohort's rates the student has been: a sum and its weight.
        self.form = {(stage, memory): (0.0, 0.0) for stage in STAGES for memory in _MEMORIES}

    def add(self, answer: Answer) -> None:
        surprises, attempts = defaultdict(list), self.attempts[answer.exercise.id]
        for hurdle, cleared in hurdles(answer):
            surprises[hurdle.stage].append(cleared - self.rates[hurdle])
        for (stage, memory), (total, weight) in self.form.items():
            if (each := surprises.get(stage)) and not (memory == "first" and attempts):
                kept = _MEMORIES[memory]
                self.form[stage, memory] = kept * total + sum(each) / len(each), kept * weight + 1
        attempts.append(answer)
        self.verdicts[answer.exercise.id].update(ran(answer))
        self.latest = answer
        self.graded |= bool(ran(answer)) or not compiled(answer)

    def terms(self, problem: str) -> Terms:
        """Those that every hurdle of the problem shares."""
        attempts = self.attempts[problem]
        when = "later" if attempts else "first"
        terms = {"base": 1.0, when: 1.0}
        for (stage, memory), (total, weight) in self.form.items():
            form = 3 * total / (weight + _DOUBT)
            terms |= {f"{stage} {memory}": form, f"{stage} {memory} {when}": form / 2}
        if attempts:
            results = [grade(answer) for answer in attempts[-2:]]
            terms |= {f"previous {results[-1]}": 1.0, f"previous two {' '.join(results)}": 0.5}
            terms["attempts"] = math.log(len(attempts))
            terms["solved"] = float(any(map(flawless, attempts)))
            terms["previous score"] = share(attempts[-1])
            failures = set(ran(attempts[-1]).values()) - {PASSED}
            terms |= {f"verdict {words}": 0.5 for words in sorted(failures)}
        elif self.latest:
            terms[f"latest {grade(self.latest)}"] = 1.0
        return terms

    def own_terms(self, hurdle: Hurdle) -> Terms:
        rate = self.rates[hurdle]
        odds = math.log(rate / (1 - rate))
        terms = {"rate": odds, "rate later": odds * bool(self.attempts[hurdle.problem]) / 2}
        verdict = self.verdicts[hurdle.problem].get(hurdle.test)
        if hurdle.stage == TEST and verdict is not None:
            last = self.attempts[hurdle.problem][-1]
            outcome = "passed" if verdict == PASSED else "failed"
            terms |= {f"test {outcome}": 1.0, f"test {outcome} in {grade(last)}": 1.0}
        return terms
