"""Each exercise's options and key, from its text and from what a cohort chose."""

from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd

from ...records import Exercise, InputError, Log, Queries
from ...records.listed_options import listed_options
from ...utils.arrays import Ints
from ..base import Weights

OTHER = "(other)"  # stands for any options that neither a text nor a response has shown yet
MOST_OPTIONS = 32
PRIOR_CHOICES = 0.5  # added to each option's count: Jeffreys' prior

_ALL_DIFFERENT = 12  # this many responses to an exercise with no two alike are free text
_ENOUGH_FOR_LABELS = 100  # responses, before a cohort is taken to have shown every label


class Chances(dict[str, float]):
    """A probability for each option.

    Attributes:
        key: The right option, where that is known.

    Example:
        >>> chances = Chances.of("AB", [0.75, 0.25], key="A")
        >>> chances[chances.key]
        0.75
    """

    key: str | None = None

    @classmethod
    def of(cls, options: Iterable[str], chances: Iterable[float], key: str | None) -> "Chances":
        """From the `options`, their `chances` in the same order, and the `key`."""
        result = cls(zip(options, chances, strict=True))
        result.key = key
        return result


@dataclass(frozen=True)
class OptionSet:
    """An exercise's options in a fixed order, which ends with `OTHER` if there may be more."""

    options: tuple[str, ...]
    key: str | None


def distinct_choices(log: Log) -> tuple[list[tuple[Exercise, str | None]], Ints]:
    """The distinct pairs of an exercise and a response in `log`, and each row's index in them."""
    responses = [None, *log.responses]
    which, pairs = pd.factorize(log.exercise.astype(np.int64) * len(responses) + log.response + 1)
    codes = (divmod(pair, len(responses)) for pair in pairs.tolist())
    return [(log.bank[exercise], responses[response]) for exercise, response in codes], which


def check_choices(log: Log) -> None:
    """Raise `InputError` if `log` has no responses, or if they are free text."""
    given = log.response >= 0
    if len(log) and not given.any():
        raise InputError(
            f"{log.source}: no answer has a response. The choice task needs a `response` column "
            "that holds the option chosen."
        )
    counts = pd.Series(log.response[given]).groupby(log.exercise[given]).agg(["nunique", "size"])
    for code, distinct, size in counts.itertuples():
        if distinct > MOST_OPTIONS or distinct == size >= _ALL_DIFFERENT:
            raise InputError(
                f"{log.source}: exercise {log.bank[code].id!r} has {distinct} different responses "
                f"in {size} answers, so they are free text rather than options. The choice task "
                f"takes up to {MOST_OPTIONS} options an exercise. Leave this one out, or change "
                "--task."
            )


class OptionCounts:
    """What a cohort chose, from which each exercise's options and key follow.

    Args:
        counts: By exercise id and option: how often it was chosen, and how often marked right.
    """

    def __init__(self, counts: Mapping[str, Mapping[str, list[int]]] | None = None) -> None:
        self.counts = counts or {}
        self._option_sets: dict[Exercise, OptionSet] = {}

    @classmethod
    def fit(cls, cohort: Log) -> "OptionCounts":
        """Count the choices of `cohort`."""
        if (cohort.response >= 0).any():
            check_choices(cohort)
        pairs, which = distinct_choices(cohort)
        totals = zip(pairs, np.bincount(which), np.bincount(which, cohort.correct), strict=True)
        counts: dict[str, dict[str, list[int]]] = {}
        rows = ((e.id, r, int(n), int(right)) for (e, r), n, right in totals if r is not None)
        for exercise, option, chosen, right in sorted(rows):
            counts.setdefault(exercise, {})[option] = [chosen, right]
        return cls(counts)

    def weights(self) -> Weights:
        """The constructor's arguments, for the model file."""
        return {"counts": self.counts}

    def chosen(self, exercise: Exercise, option: str) -> int:
        """How often the cohort chose `option` on `exercise`."""
        return self.counts.get(exercise.id, {}).get(option, [0])[0]

    def option_set(self, exercise: Exercise) -> OptionSet:
        """The options and key of `exercise`, from its text and the cohort's choices."""
        if exercise not in self._option_sets:
            self._option_sets[exercise] = self._find_option_set(exercise)
        return self._option_sets[exercise]

    def option_sets(self, queries: Queries) -> list[OptionSet]:
        """Each query's `option_set`. One that ends in `OTHER` gains the student's own responses."""
        log, result = queries.history, []
        is_label = np.array([len(each) == 1 for each in log.responses] + [False])
        asked = zip(log.starts[queries.student], queries.seen, queries.exercise, strict=True)
        for start, seen, code in asked:
            option_set = self.option_set(log.bank[code])
            if option_set.options[-1] == OTHER:
                known, past = option_set.options[:-1], slice(start, start + seen)
                given, relevant = log.response[past], log.exercise[past] == code
                if all(len(option) == 1 for option in known):
                    relevant |= is_label[given]
                own = {log.responses[each] for each in set(given[relevant].tolist()) - {-1}}
                option_set = replace(option_set, options=(*sorted({*known, *own} - {OTHER}), OTHER))
            result.append(option_set)
        return result

    def marked_by_key(self, log: Log) -> Log:
        """`log` with an answer right exactly when it chose the key, wherever both are known."""
        pairs, which = distinct_choices(log)
        keys = ((self.option_set(exercise).key, response) for exercise, response in pairs)
        unknown = -1
        marks = [unknown if None in (key, response) else key == response for key, response in keys]
        marks = np.array(marks, int)[which]
        return replace(log, correct=np.where(marks == unknown, log.correct, marks).astype(np.int8))

    def _find_option_set(self, exercise: Exercise) -> OptionSet:
        counts = self.counts.get(exercise.id, {})
        listed, key = listed_options(exercise.text), exercise.answer or None
        if key not in counts and any(right for _, right in counts.values()):
            # Nobody gave the stated key, so it is the option most often marked right.
            key = max(counts, key=lambda option: counts[option][1])
        elif key not in counts and listed.keys() & (counts or self._labels):
            # Students answer with labels, and the key may be given in words.
            key = next((label for label, words in listed.items() if words == key), key)
        known = {*counts, *filter(None, [key])}
        for options in (listed.keys(), set(listed.values())):  # responses are labels, or words
            if options and (known & options or not known):
                return OptionSet(tuple(sorted(known | options)), key)
        if self._labels and (not known or known & self._labels):
            return OptionSet(tuple(sorted(known | self._labels)), key)
        return OptionSet((*sorted(known - {OTHER}), OTHER), key)

    @cached_property
    def _labels(self) -> set[str]:
        """The letters or digits that half of the exercises or more have as options."""
        choices = [each for counts in self.counts.values() for each in counts.items()]
        if sum(chosen for _, (chosen, _) in choices) < _ENOUGH_FOR_LABELS:
            return set()
        uses = Counter(option for option, _ in choices if len(option) == 1)
        return {label for label, count in uses.items() if 2 * count >= len(self.counts)}
