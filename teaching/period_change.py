"""What changed since the previous quiz or week."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from ..models.vocabulary import tags_of
from ..records import Log
from ..records.cell_text import natural_key
from ..utils.arrays import Floats, Ints
from .classwork import group_means
from .significance import ALPHA, MIN_STUDENTS, ClassResiduals, low_by_bonferroni, t_test_z_scores

_WEEK = 7 * 86_400
_FIRST_MONDAY = 4 * 86_400  # in epoch seconds
_MIN_TURNOUT = 0.2  # a period needs over this share of the students of the best attended one
_MIN_CHANGE = 0.1  # in mean score, to be called clear


@dataclass(frozen=True)
class ScoreChange:
    """The mean scores, on a topic or overall, of the `students` who worked in both periods.

    `clear` means that the change is significant and at least 10 points.
    """

    topic: str | None
    before: float
    after: float
    students: int
    clear: bool


@dataclass(frozen=True)
class PeriodChange:
    """The last two periods compared. The `absent` students worked only in the earlier one."""

    unit: str  # quiz or week
    earlier: str
    later: str
    overall: ScoreChange | None
    topics: list[ScoreChange]
    absent: list[str]
    stragglers: bool  # whether a few students have worked since


def period_change(residuals: ClassResiduals) -> PeriodChange | None:
    """Compare the last two quizzes, or else weeks. None if there are not two of either."""
    log = residuals.log
    for unit, periods in (("quiz", _quizzes), ("week", _weeks)):
        period, names = periods(log)
        in_a_period = period >= 0
        pairs = np.unique(
            period[in_a_period].astype(np.int64) * len(log) + residuals.student[in_a_period]
        )
        turnout = np.bincount(pairs // len(log), minlength=1)
        if len(counted := np.flatnonzero(turnout > _MIN_TURNOUT * turnout.max())) < 2:
            continue
        before, after = (np.flatnonzero(period == each) for each in counted[-2:])
        absent = log.students[np.setdiff1d(residuals.student[before], residuals.student[after])]
        overall, *topics = _compare(residuals, before, after)
        shared = [each for each in topics if each and each.students >= MIN_STUDENTS]
        shared.sort(key=lambda each: (not each.clear, -abs(round(each.after - each.before, 9))))
        earlier, later = (names[each] for each in counted[-2:])
        return PeriodChange(unit, earlier, later, overall, shared, list(absent), later != names[-1])
    return None


def _quizzes(log: Log) -> tuple[Ints, list[str]]:
    """Each row's quiz, counted from the earliest or -1 with none, and the quizzes' names."""
    quiz = pd.Series(np.array([each.quiz or None for each in log.bank], object)[log.exercise])
    when = pd.Series(log.position if log.clock == "order" else log.time).groupby(quiz).median()
    names = sorted(map(str, when.index), key=lambda name: (when.fillna(0)[name], natural_key(name)))
    return pd.Index(names, dtype=object).get_indexer(pd.Index(quiz)), names


def _weeks(log: Log) -> tuple[Ints, list[str]]:
    """Each row's week, counted from the earliest or -1 with no date, and the weeks' names."""
    week = (log.time - _FIRST_MONDAY) // _WEEK * (np.nan if log.clock == "order" else 1)
    period, weeks = pd.factorize(week, sort=True)
    return period, [f"the week of {format_day(n * _WEEK + _FIRST_MONDAY)}" for n in weeks.tolist()]


def format_day(seconds: float) -> str:
    """As in 2 Jun 2021, in UTC."""
    return np.datetime64(int(seconds), "s").item().strftime("%d %b %Y").lstrip("0")


def _compare(residuals: ClassResiduals, before: Ints, after: Ints) -> list[ScoreChange | None]:
    """Paired t-tests of the rows `before` and `after`: first overall, and then on each topic."""
    names = [None, *(concept.name for concept in residuals.log.bank.concepts)]
    old, new = _scores(residuals, before).align(_scores(residuals, after), join="inner")
    topic, size = old.index.get_level_values(0).to_numpy(), len(names)
    count = np.bincount(topic, minlength=size)
    was, now = (group_means(topic, scores.to_numpy(), size) for scores in (old, new))
    variance: Floats = group_means(
        topic, (new.to_numpy() - old.to_numpy() - (now - was)[topic]) ** 2, size
    )
    z_scores = -np.abs(t_test_z_scores(now - was, variance, count))
    significant = low_by_bonferroni(z_scores, count >= MIN_STUDENTS, ALPHA / 2)  # two-sided
    clear = significant & (abs(now - was) >= _MIN_CHANGE)
    return [
        ScoreChange(name, was[t], now[t], int(count[t]), bool(clear[t])) if count[t] else None
        for t, name in enumerate(names)
    ]


def _scores(residuals: ClassResiduals, rows: Ints) -> pd.Series:
    """Mean scores by topic and student, on the latest attempts among `rows`.

    Topic 0 is all answers, and concept `c` is `c + 1`.
    """
    pairs = pd.DataFrame({"student": residuals.student, "exercise": residuals.log.exercise})
    rows = rows[~pairs.iloc[rows].duplicated(keep="last").to_numpy()]
    owner, concept = tags_of(residuals.log.bank, residuals.log.exercise[rows])
    row, topic = np.append(rows, rows[owner]), np.append(np.zeros(len(rows), int), concept + 1)
    return pd.Series(residuals.score[row]).groupby([topic, residuals.student[row]]).mean()
