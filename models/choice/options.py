"""Each exercise's options and key, from its text and from what a cohort chose."""

import re
from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd

from ...records import Exercise, InputError, Log, Queries
from ...records.arrays import Ints
from ..base import Weights

OTHER = "(other)"  # stands for the options that nothing has shown yet
MOST_OPTIONS = 32
PRIOR_CHOICES = 0.5  # added to each option's count: Jeffreys' prior

_ALL_DIFFERENT = 12  # this many responses to an exercise with no two alike are free text
_ENOUGH_FOR_LABELS = 100  # responses, before a cohort is taken to have shown every label
_MARKS = (r"\(([A-Z])\)", r"\(([a-z])\)", r"([A-Z])[.)]", r"([a-z])\)", r"\(([1-9])\)")


class Chances(dict[str, float]):
    """A probability for each option. `key` is the right option, where that is known."""

    key: str | None = None

    @classmethod
    def of(cls, options: Iterable[str], chances: Iterable[float], key: str | None) -> "Chances":
        found = cls(zip(options, chances, strict=True))
        found.key = key
        return found


@dataclass(frozen=True)
class Offer:
    """An exercise's options in a fixed order, which ends with `OTHER` if there may be more."""

    options: tuple[str, ...]
    key: str | None


def listed_options(text: str) -> dict[str, str]:
    """Each label's words, where a text ends in a list such as (A) ... (B) ..."""
    for mark in _MARKS:
        run: list[re.Match[str]] = []
        for found in re.finditer(rf"(?<!\S){mark}\s", text):
            if found[1] in "Aa1":
                run = [found]
            elif run and ord(found[1]) == ord(run[-1][1]) + 1:
                run.append(found)
        if len(run) > 1:
            ends = [*(each.start() for each in run[1:]), len(text)]
            spans = zip(run, ends, strict=True)
            return {each[1]: " ".join(text[each.end() : end].split()) for each, end in spans}
    return {}


def distinct_choices(log: Log) -> tuple[list[tuple[Exercise, str | None]], Ints]:
    """Each exercise and response that occur together, and which of these each row is."""
    responses = [None, *log.responses]
    which, pairs = pd.factorize(log.exercise.astype(np.int64) * len(responses) + log.response + 1)
    codes = (divmod(pair, len(responses)) for pair in pairs.tolist())
    return [(log.bank[exercise], responses[response]) for exercise, response in codes], which


def check_choices(log: Log) -> None:
    """Refuse a log whose responses are missing altogether, or are not options."""
    given = log.response >= 0
    if len(log) and not given.any():
        raise InputError(
            f"{log.source}: no answer has a response. The choice task needs a `response` column "
            "that holds the option chosen."
        )
    counts = pd.Series(log.response[given]).groupby(log.exercise[given]).agg(["nunique", "size"])
    for code, kinds, size in counts.itertuples():
        if kinds > MOST_OPTIONS or kinds == size >= _ALL_DIFFERENT:
            raise InputError(
                f"{log.source}: exercise {log.bank[code].id!r} has {kinds} different responses in "
                f"{size} answers, so they are free text rather than options. The choice task takes "
                f"up to {MOST_OPTIONS} options an exercise. Leave this one out, or change --task."
            )


class Options:
    """By exercise id and option: how often a cohort chose it, and how often it was marked right."""

    def __init__(self, counts: Mapping[str, Mapping[str, list[int]]] | None = None) -> None:
        self.counts = counts or {}
        self._offers: dict[Exercise, Offer] = {}

    @classmethod
    def of(cls, cohort: Log) -> "Options":
        if (cohort.response >= 0).any():
            check_choices(cohort)
        pairs, which = distinct_choices(cohort)
        tallies = zip(pairs, np.bincount(which), np.bincount(which, cohort.correct), strict=True)
        counts: dict[str, dict[str, list[int]]] = {}
        found = ((e.id, r, int(n), int(right)) for (e, r), n, right in tallies if r is not None)
        for exercise, option, chosen, right in sorted(found):
            counts.setdefault(exercise, {})[option] = [chosen, right]
        return cls(counts)

    def weights(self) -> Weights:
        return {"counts": self.counts}

    def chosen(self, exercise: Exercise, option: str) -> int:
        return self.counts.get(exercise.id, {}).get(option, [0])[0]

    def offer(self, exercise: Exercise) -> Offer:
        if exercise not in self._offers:
            self._offers[exercise] = self._offer(exercise)
        return self._offers[exercise]

    def offers(self, queries: Queries) -> list[Offer]:
        """An open list gains what the student's own visible past shows."""
        log, found = queries.history, []
        is_label = np.array([len(each) == 1 for each in log.responses] + [False])
        asked = zip(log.starts[queries.student], queries.seen, queries.exercise, strict=True)
        for start, seen, code in asked:
            offer = self.offer(log.bank[code])
            if offer.options[-1] == OTHER:
                known, past = offer.options[:-1], slice(start, start + seen)
                given, relevant = log.response[past], log.exercise[past] == code
                if all(len(option) == 1 for option in known):
                    relevant |= is_label[given]
                own = {log.responses[each] for each in set(given[relevant].tolist()) - {-1}}
                offer = replace(offer, options=(*sorted({*known, *own} - {OTHER}), OTHER))
            found.append(offer)
        return found

    def marked_by_key(self, log: Log) -> Log:
        """The log with an answer right just when it chose the key, wherever both are known."""
        pairs, which = distinct_choices(log)
        keys = ((self.offer(exercise).key, response) for exercise, response in pairs)
        marks = np.array([-1 if None in pair else pair[0] == pair[1] for pair in keys], int)[which]
        return replace(log, correct=np.where(marks < 0, log.correct, marks).astype(np.int8))

    def _offer(self, exercise: Exercise) -> Offer:
        counts = self.counts.get(exercise.id, {})
        listed, key = listed_options(exercise.text), exercise.answer or None
        if key not in counts and any(right for _, right in counts.values()):
            key = max(counts, key=lambda option: counts[option][1])
        elif key not in counts and listed.keys() & (counts or self._labels):
            key = next((label for label, words in listed.items() if words == key), key)
        known = {*counts, *filter(None, [key])}
        for options in (listed.keys(), set(listed.values())):  # responses are labels, or words
            if options and (known & options or not known):
                return Offer(tuple(sorted(known | options)), key)
        if self._labels and (not known or known & self._labels):
            return Offer(tuple(sorted(known | self._labels)), key)
        return Offer((*sorted(known - {OTHER}), OTHER), key)

    @cached_property
    def _labels(self) -> set[str]:
        """The letters or digits that half of the exercises or more have as options."""
        tallies = [each for counts in self.counts.values() for each in counts.items()]
        if sum(chosen for _, (chosen, _) in tallies) < _ENOUGH_FOR_LABELS:
            return set()
        uses = Counter(option for option, _ in tallies if len(option) == 1)
        return {label for label, count in uses.items() if 2 * count >= len(self.counts)}
