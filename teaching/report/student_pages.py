"""The data of each student's page, which the browser draws when it is opened."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import groupby
from typing import Any

import numpy as np
import pandas as pd

from ...models.misconceptions import recurring_errors
from ...models.sittings import occasions
from ...nodes import Claim
from ...nodes.interpret import reading
from ...nodes.wording import percent
from ...records import Answer, Log
from ...utils.arrays import Ints
from ..mastery import mastery_points
from .next_steps import NextSteps
from .partial_credit import for_partial_credit, has_partial_credit, with_passes
from .templating import percentages

_OUTCOME = re.compile(r"^#\d+ was (right,|wrong,|skipped, and) ")


class StudentPages:
    """Builds the pages from a log and the mastery filter's tables of it. `levels` shows levels."""

    def __init__(self, log: Log, track: pd.DataFrame, state: pd.DataFrame, levels: bool) -> None:
        self.log, self.levels, self._occasion = log, levels, occasions(log)
        self._score = percentages(log.credit)
        self._partial_credit = has_partial_credit(log)
        others = log.other_columns
        self._skipped = others.skipped() if others else np.zeros(len(log), bool)
        self._edges = np.searchsorted(track["row"], np.arange(len(log) + 1))
        self._level_before = track["level_before"].tolist()
        self._expected = track["expected"].tolist()
        points = mastery_points(log, track, state, closed=False)
        self._point_row = points["row"].to_numpy()
        topic = points["concept"].map(log.bank.concept_codes).to_numpy()
        estimates = (percentages(points[name]) for name in ("mastery", "low", "high"))
        self._points = np.array([topic, log.position[self._point_row], *estimates])

    def page(self, student: int, steps: NextSteps) -> dict[str, Any]:
        log, (first, end) = self.log, self.log.starts[student : student + 2]
        codes, prediction = log.bank.codes, steps.prediction
        points = self._points[:, slice(*np.searchsorted(self._point_row, [first, end]))]
        days = np.nan_to_num(log.time[first:end] // 86_400, nan=-1).astype(int)
        scores = self._score[first:end]
        explanation = [each for each in steps.explanation if self.levels or each.topic != "state"]
        return {
            "exercise": log.exercise[first:end].tolist(),
            "score": scores,
            "skipped": np.flatnonzero(self._skipped[first:end]).tolist(),
            "blanks": log.reading.blanks.get(log.students[student], 0),
            "day": None if log.clock == "order" else days.tolist(),
            "reading": list(self._readings(student)),
            "points": points[:, np.argsort(points[0], kind="stable")].tolist(),
            "practice": [[codes[each.exercise.id], each.reason] for each in steps.practice],
            "chance": percent(prediction.probability or 0),
            "producer": prediction.producer,
            "llmChance": prediction.llm_probability and percent(prediction.llm_probability),
            "explanation": [self._sentence(claim, scores) for claim in explanation],
            "failures": steps.failures,
        }

    def _sentence(self, claim: Claim, scores: list[int]) -> str | list[str]:
        """A claim's text, or an LLM's with its producer."""
        if claim.by_llm:
            return [claim.text, claim.producer]
        return for_partial_credit(claim.text, scores) if self._partial_credit else claim.text

    def _readings(self, student: int) -> Iterator[str]:
        """What each answer suggests. In a sitting, all its other answers count as evidence."""
        first, answers = self.log.starts[student], self.log.answers(student)
        occasion = self._occasion[first : first + len(answers)]
        errors = recurring_errors(answers)
        tries: dict[str, list[Answer]] = defaultdict(list)
        for answer, record, alone in _concept_tallies(answers, occasion):
            own = slice(*self._edges[first + answer.number - 1 : first + answer.number + 1])
            expected, earlier = self._expected[own.start], tries[answer.exercise.id]
            partial = answer.score is not None and 0 < answer.score < 1
            if answer.correct and expected >= 0.5 and not partial:
                yield ""  # as `reading` would, which takes far longer
            else:
                levels, which = set(self._level_before[own]), "earlier" if alone else "other"
                claim = reading(answer, levels, expected, record, earlier, which, errors=errors)
                text = _OUTCOME.sub("", claim.sentence)  # which the answer's row shows
                if partial:
                    side = "enough" if answer.correct else "too little"
                    text = f"partial credit, {side} to pass; {claim.basis}."
                yield with_passes(text) if self._partial_credit else text
            earlier.append(answer)


def _concept_tallies(
    answers: Sequence[Answer], occasion: Ints
) -> Iterator[tuple[Answer, tuple[int, int], bool]]:
    """Each answer, with a tally of the other answers so far that share a concept with it.

    The tally is how many were right, and how many there are. Last comes whether the answer was
    given alone, and not in a sitting.
    """
    answers_on: dict[object, int] = defaultdict(int)  # each concept's answers, as a bit set
    right = 0
    for _, sitting in groupby(answers, lambda answer: occasion[answer.number - 1]):
        together = [(each, each.exercise.concepts or [each.exercise]) for each in sitting]
        for answer, concepts in together:
            right |= answer.correct << answer.number
            for concept in concepts:
                answers_on[concept] |= 1 << answer.number
        for answer, concepts in together:
            sharing = 0
            for concept in concepts:
                sharing |= answers_on[concept]
            sharing ^= 1 << answer.number
            yield answer, ((sharing & right).bit_count(), sharing.bit_count()), len(together) == 1
