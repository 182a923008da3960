"""A log as a teacher reads it: by topic, by score, and with each quiz as one occasion."""

from dataclasses import replace

import numpy as np
import pandas as pd

from ..models.sittings import in_sitting_order, with_test_marked
from ..models.vocabulary import tags_of
from ..records import Log
from ..utils.arrays import Floats, Ints, Mask

_RETRY_SECONDS = 3600


def classwork(log: Log) -> Log:
    """The log as the class report and `recommend` read it.

    An exercise with no concept takes its quiz's name as one. A short test with no times becomes
    one sitting. The answers of a sitting are sorted by exercise id, so that the order of a
    gradebook's columns changes nothing.

    Args:
        log: A log from `read_log`.

    Example:
        >>> import pandas as pd
        >>> from whykt.records import read_log
        >>> marks = pd.DataFrame({"Name": ["Ann", "Bo"], "Q2": [1, 0], "Q1": [0, 0]})
        >>> [answer.exercise.id for answer in classwork(read_log(marks)).answers(0)]
        ['Q1', 'Q2']
    """
    return in_sitting_order(with_test_marked(replace(log, bank=log.bank.with_quiz_topics())))


def attempts(log: Log) -> tuple[Ints, Ints]:
    """For each answer, how many attempts at its exercise the student made before it, and after."""
    pairs = pd.Series(log.exercise).groupby([log.student, log.exercise])
    return pairs.cumcount().to_numpy(), pairs.cumcount(ascending=False).to_numpy()


def latest_attempts(log: Log) -> Mask:
    """Whether each answer is its student's latest attempt at its exercise. Scores go by these.

    An immediate retry in practice is no new attempt, or retrying until right would score 100%.
    """
    pair = log.student.astype(np.int64) * len(log.bank) + log.exercise
    in_quiz = np.array([each.sitting for each in log.bank], bool)[log.exercise]
    retry = (np.diff(pair, prepend=-1) == 0) & ~in_quiz
    if log.clock != "order":
        retry &= ~(np.diff(log.time, prepend=np.nan) > _RETRY_SECONDS)
    latest = ~retry
    latest[~retry] = ~pd.Index(pair[~retry]).duplicated("last")
    return latest


def class_scores(log: Log, counted: Mask) -> Floats:
    """Each exercise's mean score on the `counted` answers."""
    return group_means(log.exercise[counted], log.credit[counted], len(log.bank))


def with_latest_scores(state: pd.DataFrame, log: Log) -> pd.DataFrame:
    """The filter's `state` of `log`, with each `score` on latest attempts.

    It gains `exercises`, the count of those, and `usual`, the class's score on the same exercises.
    """
    latest, size = latest_attempts(log), len(log.bank.concepts)
    owner, concept = tags_of(log.bank, log.exercise[latest])
    row = np.flatnonzero(latest)[owner]
    pairs = pd.Index(log.students).get_indexer(pd.Index(state["student"])) * size
    pairs += state["concept"].map(log.bank.concept_codes).to_numpy(int)
    pair = pd.Index(pairs).get_indexer(pd.Index(log.student[row].astype(np.int64) * size + concept))
    return state.assign(
        score=group_means(pair, log.credit[row], len(state)),
        usual=group_means(pair, class_scores(log, latest)[log.exercise[row]], len(state)),
        exercises=np.bincount(pair, minlength=len(state)),
    )


def last_positions(codes: Ints, size: int) -> Ints:
    """Each code's last position, or -1."""
    last = np.full(size, -1)
    np.maximum.at(last, codes, np.arange(len(codes)))
    return last


def group_means(group: Ints, values: Floats, size: int) -> Floats:
    """The mean of the values in each group; NaN for an empty one."""
    with np.errstate(invalid="ignore"):
        return np.bincount(group, values, size) / np.bincount(group, minlength=size)
