"""A student's misconceptions: the errors that exercises name for the wrong options they chose.

One is named when it recurs beyond chance. Chance is a student who, when wrong, takes any wrong
option. So being weak on a topic is no evidence of a misconception in it.
"""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from ..records import Answer, Exercise, Log
from ..records.listed_options import listed_options
from ..utils.arrays import Floats

ALPHA = 0.1  # the most that a student who errs at random gets any named; far less in practice
_USUAL_WRONG_OPTIONS = 3  # where the text lists none
_OUTGROWN = 2  # right answers in a row, to exercises that invite the error
_LATEST = 30  # wrong answers that the test takes, for each error


@dataclass(frozen=True)
class RecurringError:
    """A misconception that a student's answers show.

    Attributes:
        name: The error, as the exercises name it.
        records: The numbers of the answers that made it.
        offered: How many of the student's wrong answers could have made it.
        p_value: The chance of making it so often by taking wrong options at random.
    """

    name: str
    records: tuple[int, ...]
    offered: int
    p_value: float


def error_key(exercise: Exercise, response: str | None) -> str:
    """The error behind a response, without its case; or "". A response is a label or its words."""
    return _lookup(exercise).errors.get(_key(response or ""), "")


def error_shares(exercise: Exercise) -> dict[str, float]:
    """For each `error_key`, the share of the exercise's wrong options that come from it."""
    return _lookup(exercise).shares


def is_option(exercise: Exercise, option: str, response: str) -> bool:
    """Whether two texts mean the same option, each by its label or by its words."""
    return _key(response) in (_key(option), _lookup(exercise).other_form.get(_key(option)))


def same_error(one: str, other: str) -> bool:
    return _key(one) == _key(other)


def invites(exercise: Exercise, error: str) -> bool:
    """Whether one of the exercise's wrong options comes from this error."""
    return bool(exercise.misconceptions) and _key(error) in error_shares(exercise)


def recurring_errors(answers: Iterable[Answer]) -> list[RecurringError]:
    """One student's misconceptions, the clearest first.

    Only the first wrong choice on an exercise counts, since a repeat is not independent of it.

    Example:
        >>> adds = (("B", "adds the denominators"),)
        >>> sums = [Exercise(f"q{n}", misconceptions=adds) for n in range(3)]
        >>> [found] = recurring_errors(
        ...     Answer(n, each, False, response="B") for n, each in enumerate(sums, 1)
        ... )
        >>> found.name, found.records, round(found.p_value, 3)
        ('adds the denominators', (1, 2, 3), 0.037)
    """
    offers, avoided, missed = defaultdict[str, list[Answer]](list), Counter[str](), set[str]()
    for answer in answers:
        exercise = answer.exercise
        if exercise.misconceptions and answer.correct:
            avoided.update(error_shares(exercise).keys())
        elif exercise.misconceptions and answer.response:
            avoided[error_key(exercise, answer.response)] = 0
            for error in () if exercise.id in missed else error_shares(exercise):
                offers[error].append(answer)
            missed.add(exercise.id)
    tested = [_tested(error, wrong[-_LATEST:]) for error, wrong in offers.items()]
    attainable = [tails for _, tails in tested]
    found = [
        each
        for each, _ in tested
        if len(each.records) >= max(2, each.offered / 2)
        and avoided[_key(each.name)] < _OUTGROWN
        and _adjusted(each.p_value, attainable) <= ALPHA
    ]
    return sorted(found, key=lambda each: (each.p_value, each.name))


def errors_in(log: Log, student: int = 0) -> list[RecurringError]:
    """`recurring_errors` of the student at this position of a log."""
    return recurring_errors(log.answers(student)) if log.bank.has_misconceptions else []


def _tested(error: str, wrong: list[Answer]) -> tuple[RecurringError, Floats]:
    """The test of one error, and every p-value that it could have given."""
    made = [each for each in wrong if error_key(each.exercise, each.response) == error]
    counts = np.ones(1)  # the Poisson binomial distribution of how often it is made
    for chance in (error_shares(each.exercise)[error] for each in wrong):
        counts = np.convolve(counts, [1 - chance, chance])
    name = next(name for _, name in wrong[-1].exercise.misconceptions if _key(name) == error)
    records, tails = tuple(each.number for each in made), counts[::-1].cumsum()[::-1]
    return RecurringError(name, records, len(wrong), float(tails[len(made)])), tails


def _adjusted(p_value: float, attainable: Sequence[Floats]) -> float:
    """Bonferroni's correction for discrete tests: each adds its own chance of a p-value so low."""
    return sum(each[each <= p_value * (1 + 1e-9)].max(initial=0) for each in attainable)


class _Lookup(NamedTuple):
    other_form: dict[str, str]  # an option's words by its label, and its label by its words
    errors: dict[str, str]  # by either form
    shares: dict[str, float]


@lru_cache(maxsize=16_384)
def _lookup(exercise: Exercise) -> _Lookup:
    listed = {_key(label): _key(words) for label, words in listed_options(exercise.text).items()}
    found = _Lookup({words: label for label, words in listed.items()} | listed, {}, {})
    wrong_options = len(listed) - 1 if listed else _USUAL_WRONG_OPTIONS
    for option, error in exercise.misconceptions:
        forms = _key(option), found.other_form.get(_key(option))
        if _key(exercise.answer) not in forms:
            found.errors.update(dict.fromkeys(filter(None, forms), _key(error)))
            share = 1 / max(wrong_options, len(exercise.misconceptions))
            found.shares[_key(error)] = found.shares.get(_key(error), 0) + share
    return found


def _key(text: str) -> str:
    return " ".join(text.casefold().split())
