"""Sittings: quizzes and exams that are answered in one go, so that their order means nothing.

An *occasion* is a sitting, or a single answer outside any.
"""

from collections.abc import Collection, Iterator
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
from numba import njit

from ..records import Answer, Bank, Clock, Exercise, Log, Queries
from ..records.cell_text import natural_key
from ..utils.arrays import Floats, Ints, ranges
from .timeline import without_hidden_rows

LONGEST_TEST = 60  # exercises
_ANSWERED = 0.9  # the least share of a test's questions that students answer, on average


def is_one_test(log: Log) -> bool:
    """Whether a class answered nearly all of a few exercises, once each, with no quiz given.

    Each student's answers must have one date; or none, and the same order as everyone's.
    """
    if len(log.students) < 2 or not 0 < log.lengths.max() <= LONGEST_TEST:
        return False
    longest = log.of_students([log.lengths.argmax()]).exercise
    place = np.full(len(log.bank), -1)
    place[longest] = np.arange(len(longest))
    place, later = place[log.exercise], log.position > 0
    if (place < 0).any() or log.lengths.mean() < _ANSWERED * len(longest) or log.again.any():
        return False
    if log.clock != "order":
        at_once = (np.diff(log.time, prepend=0)[later] == 0).all()
    else:
        at_once = np.isnan(log.time).all() and (np.diff(place, prepend=0)[later] > 0).all()
    return bool(at_once) and not any(each.quiz for each in log.bank)


def unmarked_test(log: Log) -> frozenset[str]:
    """The ids of the exercises, if the log is one test. A model keeps them for later logs."""
    codes = np.unique(log.exercise) if is_one_test(log) else ()
    return frozenset(log.bank[code].id for code in codes)


def with_test_marked(log: Log) -> Log:
    """If the log is one test, the same with its exercises marked as a sitting."""
    if not is_one_test(log):
        return log
    return replace(log, bank=Bank((replace(e, sitting=True) for e in log.bank), log.bank.links))


def quiz_of(exercise: Exercise, test: Collection[str] = ()) -> str | None:
    """The quiz whose sittings the exercise is answered in, or None. `test` is an unmarked one."""
    return exercise.quiz if exercise.sitting or exercise.id in test else None


def quizzes(log: Log, test: Collection[str] = ()) -> Ints:
    """For each row a number for `quiz_of` its exercise, or -1."""
    if not (test or log.bank.has_sittings):
        return np.full(len(log), -1)
    codes, used = pd.factorize(log.exercise)
    names = np.array([quiz_of(log.bank[code], test) for code in used.tolist()], object)
    return pd.factorize(names)[0][codes]


def occasions(log: Log, test: Collection[str] = ()) -> Ints:
    """Each row's occasion, counted from 0.

    A sitting is a run of one student's answers to one quiz. It ends where the date or time changes,
    or an exercise comes up again.
    """
    quiz = quizzes(log, test)
    if (quiz < 0).all():
        return np.arange(len(log))
    time = np.zeros(len(log)) if log.clock == "order" else np.nan_to_num(log.time)
    return _number_occasions(quiz, time, log.position, log.exercise.astype(np.int64))


def sitting_order(log: Log, occasion: Ints) -> Ints:
    """The rows, with those of each sitting in the natural order of their exercises' ids."""
    if not len(log) or occasion[-1] + 1 == len(log):
        return np.arange(len(log))
    codes, used = pd.factorize(log.exercise)
    keys = [id_order(log.bank[code]) for code in used.tolist()]
    rank = np.argsort(sorted(range(len(keys)), key=keys.__getitem__))
    return np.lexsort((rank[codes], occasion))


def id_order(exercise: Exercise) -> tuple[object, str]:
    """The key that the exercises of a sitting are sorted by."""
    return natural_key(exercise.id), exercise.id


def in_sitting_order(log: Log, test: Collection[str] = ()) -> Log:
    """The log in `sitting_order`, which is the same for any order of a gradebook's columns."""
    rows = sitting_order(log, occasions(log, test))
    if (rows == np.arange(len(log))).all():
        return log
    return log.regroup(rows, log.lengths, log.students)


def ordered_chunks(
    queries: Queries, test: Collection[str], size: int
) -> Iterator[tuple[slice, Queries]]:
    """The queries, up to `size` at a time, each with what it may see in `sitting_order`."""
    for start in range(0, len(queries), size):
        some = without_hidden_rows(queries.take(slice(start, start + size)))
        log = some.history
        if not (test or log.bank.has_sittings):
            yield slice(start, start + len(some)), some
            continue
        rows = sitting_order(log, occasions(log, test))
        # A query can share the sorted history if sorting moves no hidden answer into its view.
        end = log.starts[some.student] + some.seen
        if (np.append(-1, np.maximum.accumulate(rows))[end] < end).all():
            history = log.regroup(rows, log.lengths, log.students)
            yield slice(start, start + len(some)), replace(some, history=history)
            continue
        step = max(10 * size // int(some.seen.max()), 1)
        for first in range(0, len(some), step):
            few = some.take(slice(first, first + step))
            own = log.regroup(
                ranges(log.starts[few.student], few.seen), few.seen, log.students[few.student]
            )
            few = replace(few, history=in_sitting_order(own, test), student=np.arange(len(few)))
            yield slice(start + first, start + first + len(few)), few


@dataclass
class OpenSitting:
    """`occasions` for answers that come one at a time: the latest sitting, which may yet go on."""

    answers: list[Answer]
    clock: Clock
    test: Collection[str]

    @classmethod
    def at_end_of(cls, past: Log, test: Collection[str]) -> tuple[Log, "OpenSitting"]:
        """One student's log without the sitting that it ends in, if any, and that sitting."""
        if not len(past) or quiz_of(past.bank[past.exercise[-1]], test) is None:
            return past, cls([], past.clock, test)
        occasion = occasions(past, test)
        first = int(np.searchsorted(occasion, occasion[-1]))
        sitting = cls(past.answers_at(np.arange(first, len(past))), past.clock, test)
        return past.regroup(np.arange(first), [first], past.students), sitting

    def add(self, answer: Answer) -> list[Answer]:
        """Take the next answer, and give back those whose occasions are now known to be over."""
        over, quiz = [], quiz_of(answer.exercise, self.test)
        if self.answers and not (
            quiz == quiz_of(self.answers[0].exercise, self.test)
            and (self.clock == "order" or answer.time == self.answers[0].time)
            and all(each.exercise.id != answer.exercise.id for each in self.answers)
        ):
            over, self.answers = self.in_order(), []
        (over if quiz is None else self.answers).append(answer)
        return over

    def in_order(self) -> list[Answer]:
        """The answers in `sitting_order`."""
        return sorted(self.answers, key=lambda each: id_order(each.exercise))


@njit(cache=True, nogil=True)
def _number_occasions(quiz: Ints, time: Floats, position: Ints, exercise: Ints) -> Ints:
    occasion, current = np.empty(len(quiz), np.int64), -1
    last_asked_on = np.full(exercise.max() + 1, -1)
    for row in range(len(quiz)):
        continues = (
            position[row] > 0
            and quiz[row] >= 0
            and quiz[row] == quiz[row - 1]
            and time[row] == time[row - 1]
            and last_asked_on[exercise[row]] != current
        )
        current += not continues
        occasion[row] = last_asked_on[exercise[row]] = current
    return occasion
