"""Which exercises may be recommended, and which concepts count."""

import os
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np
import pandas as pd

from ..records import InputError, Log, Source
from ..records.read import read_exercises
from ..records.text import open_text
from ..utils.arrays import Ints, Mask
from ..utils.errors import unknown
from .gain import GainModel

# Names in a list or with commas between them, a file with one a line, or a table of exercises.
Names = Source | Iterable[Source | int]
_Known = Mapping[str, Sequence[int]]


@dataclass(frozen=True, eq=False)
class PracticeScope:
    """What one request for recommendations may choose from, and what it aims at."""

    goals: Ints  # the concepts asked for, if any
    wanted: Mask  # by concept: the goals and all that they build on, or else every one
    allowed: Mask  # by exercise


class ScopeResolver:
    """Turns the names that users give into a scope. A quiz stands for its exercises or concepts."""

    def __init__(self, log: Log, gains: GainModel, avoid: Iterable[str]) -> None:
        self._log, self._gains = log, gains
        self._not_avoided = np.ones(len(log.bank), bool)
        self._not_avoided[[log.exercise_code(name) for name in avoid]] = False

    def of(
        self, concepts: Names | None, candidates: Names | None, exclude: Names | None
    ) -> PracticeScope:
        """The scope for these names. Avoided exercises are allowed only if no other is."""
        bank = self._log.bank
        goals, wanted = np.zeros(0, int), np.ones(len(bank.concepts), bool)
        if concepts is not None:
            goals = self._codes(concepts, "concept", self._concepts)
            wanted = self._gains.curriculum.leading_to(goals)
        allowed = self._gains.q_matrix @ wanted > 0
        if candidates is not None:
            chosen = self._codes(candidates, "exercise", self._exercises)
            allowed &= np.isin(np.arange(len(bank)), chosen)
        if exclude is not None:
            allowed[self._codes(exclude, "exercise", self._exercises)] = False
        if not allowed.any():
            raise InputError("The concepts, candidates and exclusions leave no exercise to choose.")
        preferred = allowed & self._not_avoided
        return PracticeScope(goals, wanted, preferred if preferred.any() else allowed)

    def _codes(self, names: Names, kind: str, known: _Known) -> Ints:
        codes: list[int] = []
        for item in [names] if isinstance(names, str | os.PathLike | pd.DataFrame) else names:
            for name, place in _listed_names(item, known):
                if name not in known:
                    raise unknown(kind, name, known, place or self._log.source)
                codes += known[name]
        return pd.unique(np.array(codes, int))

    @cached_property
    def _quizzes(self) -> _Known:
        quizzes: dict[str, list[int]] = {}
        for code, exercise in enumerate(self._log.bank):
            if exercise.quiz:
                quizzes.setdefault(exercise.quiz, []).append(code)
        return quizzes

    @cached_property
    def _exercises(self) -> _Known:
        return {**self._quizzes, **{name: [code] for name, code in self._log.bank.codes.items()}}

    @cached_property
    def _concepts(self) -> _Known:
        q_matrix, codes = self._gains.q_matrix, self._log.bank.concept_codes
        quizzes = {quiz: q_matrix[own].indices.tolist() for quiz, own in self._quizzes.items()}
        return quizzes | {name: [code] for name, code in codes.items()}


def _listed_names(item: Source | int, known: _Known) -> Iterator[tuple[str, str]]:
    """Each name, with its place if that is in a file. A known name is never split or opened."""
    if isinstance(item, pd.DataFrame):
        yield from ((exercise.id, "the DataFrame") for exercise in read_exercises(item))
    elif isinstance(item, os.PathLike) or (str(item) not in known and os.path.isfile(str(item))):  # noqa: PTH113
        yield from _names_in_file(Path(str(item)), known)
    elif str(item) in known:
        yield str(item), ""
    else:
        yield from ((name.strip(), "") for name in str(item).split(","))


def _names_in_file(path: Path, known: _Known) -> Iterator[tuple[str, str]]:
    file = open_text(path)
    if path.suffix == ".txt" or file.head.strip().splitlines()[0].strip() in known:
        lines = enumerate(map(str.strip, file.text.splitlines()), 1)
        yield from ((name, f"{path}, line {number}") for number, name in lines if name)
    else:
        yield from ((exercise.id, str(path)) for exercise in read_exercises(path))
