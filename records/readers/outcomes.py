"""Right or wrong and a score, from whichever of a log's columns give them."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from ..arrays import Floats
from . import cells, marks
from .marks import MarkColumn, read_marks
from .options import ReadOptions
from .table import RoleColumns


@dataclass(frozen=True)
class _OutcomeColumns:
    """`verdicts` decide right or wrong. No `scores` means that no row has one."""

    verdicts: MarkColumn
    scores: Floats | None


def read_outcomes(
    found: RoleColumns, options: ReadOptions, keys: Mapping[str, str]
) -> _OutcomeColumns:
    """A `correct` column outranks the score beside it, unless the user gives a pass mark."""
    if "score" not in found and "correct" not in found:
        return _OutcomeColumns(_graded_by_key(found, keys), None)
    if "score" not in found:
        correct = read_marks(found["correct"], _maximum(found, "correct", options))
        scores = marks.partial_credit(correct.shares)
        return _OutcomeColumns(correct, None if np.isnan(scores).all() else scores[correct.codes])
    score = read_marks(found["score"], _maximum(found, "score", options))
    if "correct" not in found:
        return _OutcomeColumns(score, score.share)
    correct = read_marks(found["correct"], None)
    first, second = (score, correct) if options.pass_mark else (correct, score)
    shares = _either(first.share, second.share)
    verdicts = MarkColumn(shares, (score.ungraded | correct.ungraded) & np.isnan(shares))
    return _OutcomeColumns(
        verdicts, _either(score.share, marks.partial_credit(correct.shares)[correct.codes])
    )


def _either(first: Floats, second: Floats) -> Floats:
    return np.where(np.isnan(first), second, first)


def _maximum(found: RoleColumns, role: str, options: ReadOptions) -> float | Floats | None:
    if "max" not in found:
        return options.max_score
    stated = cells.numbers(found["max"])
    maximum = np.where(np.isnan(stated), options.max_score or np.nan, stated)
    found["max"].reject(~(maximum > 0) & found[role].where(marks.is_mark), "is no maximum")
    return maximum


def _graded_by_key(found: RoleColumns, keys: Mapping[str, str]) -> MarkColumn:
    response, exercise = found["response"], found["exercise"]
    if not keys and "key" not in found:
        fix = " Name it with --columns correct=HEADER, or give answer keys with --exercises."
        raise response.table.missing("correct", fix)
    ids = cells.ids(exercise)
    answer_keys = np.array([keys.get(name, "") for name in ids.categories], object)[ids.codes]
    if "key" in found:
        answer_keys = np.where(found["key"].where(bool), found["key"].map(str), answer_keys)
    exercise.reject((answer_keys == "") & response.where(bool), "has no answer key")
    shares = np.fromiter(map(marks.matches, response.texts(), answer_keys), float)
    return MarkColumn(shares, np.zeros(len(shares), dtype=bool))
