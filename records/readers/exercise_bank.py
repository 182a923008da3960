"""The bank of a log, from the exercise files and from what the log itself says."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import replace

import pandas as pd

from ...utils.errors import InputError
from ..cell_text import natural_key, split_concepts
from ..exercise import Bank, Exercise
from ..read_summary import ReadNote
from .exercise_tables import BY_POSITION, conflict_message, fill_in, quiz_question_id, same_detail
from .headers import header_key
from .table import TableAnswers, distinct_pairs


def build_bank(
    answers: pd.DataFrame,
    parts: list[TableAnswers],
    exercise_lists: dict[str, list[Exercise]],
    links: dict[str, list[tuple[str, str]]],
    notes: list[ReadNote],
) -> Bank:
    """The bank: the listed exercises in their tables' order, and then the rest by id.

    So the order of the log's rows has no effect on it.
    """
    logged = _exercises_in_log(answers, parts)
    listed: dict[str, Exercise] = {}
    exercise_lists = {
        source: _with_log_ids(_placed(each, parts, logged, source), logged, source)
        for source, each in exercise_lists.items()
    }
    notes += _conflicts(
        [*exercise_lists.items(), *((part.source, part.exercises) for part in parts)]
    )
    for exercises in exercise_lists.values():
        for each in exercises:
            listed[each.id] = fill_in(listed[each.id], each) if each.id in listed else each
    rest = sorted(logged.keys() - listed.keys(), key=natural_key)
    if exercise_lists and rest:
        what = f"lacks exercises of the log, such as {rest[0]!r}"
        notes.append(ReadNote(", ".join(exercise_lists), what, len(rest)))
    exercises = [fill_in(each, logged.get(each.id, each)) for each in listed.values()]
    exercises += [logged[name] for name in rest]
    spelling = _spellings(exercises, parts[0].source, notes)
    if any(name != chosen for name, chosen in spelling.items()):
        exercises = [
            replace(each, concepts=tuple(dict.fromkeys(map(spelling.__getitem__, each.concepts))))
            for each in exercises
        ]
    usual = {_folded(name): name for name in spelling.values()}
    links = {
        source: [(usual.get(_folded(a), a), usual.get(_folded(b), b)) for a, b in pairs]
        for source, pairs in links.items()
    }
    return Bank(exercises, _known_links(links, Bank(exercises), notes) if links else ())


def _folded(concept: str) -> str:
    return " ".join(concept.casefold().split()).removesuffix(".")


def _spellings(exercises: list[Exercise], source: str, notes: list[ReadNote]) -> dict[str, str]:
    """For each name, the commonest of those that differ only in case, spaces or a stop."""
    counts = Counter(name for each in exercises for name in each.concepts)
    ranked = sorted(counts, key=lambda n: (-counts[n], n.isupper(), len(n), n))
    usual = {_folded(name): name for name in reversed(ranked)}
    spelling = {name: usual[_folded(name)] for name in ranked}
    if others := [name for name, chosen in spelling.items() if name != chosen]:
        what = f"took {others[0]!r} and {spelling[others[0]]!r} for one concept"
        notes.append(ReadNote(source, what, len(others)))
    return spelling


def _placed(
    exercises: list[Exercise], parts: list[TableAnswers], logged: dict[str, Exercise], source: str
) -> list[Exercise]:
    """The rows of a Q-matrix with no ids, under those of the questions in their order."""
    if not (exercises and exercises[0].id.startswith(BY_POSITION)):
        return exercises
    in_order = list(
        dict.fromkeys(each.id for part in parts for each in part.exercises if each.sitting)
    )
    ids = in_order if len(in_order) == len(logged) else sorted(logged, key=natural_key)
    if len(ids) != len(exercises):
        cause = f"it names no exercises, and has {len(exercises)} rows for the log's {len(ids)}"
        raise InputError(f"{source}: {cause}. Add a column named exercise.")
    return [replace(each, id=name) for each, name in zip(exercises, ids, strict=True)]


def listed_by_label(
    listed: Sequence[Exercise], quiz: str, labels: Iterable[str]
) -> dict[str, Exercise]:
    """For each of a quiz's labels, the exercise that is listed under it, if there is one."""
    known: dict[str, Exercise] = {}
    for each in reversed(listed):
        known[_loose_id(each.id)] = each
        known[_loose_id(quiz_question_id(each.quiz, each.id))] = each
        if each.text:
            known.setdefault(_loose_id(each.text), each)
    spellings = {label: (quiz_question_id(quiz, label), label) for label in labels}
    found = {
        label: next(filter(None, (known.get(_loose_id(each)) for each in both)), None)
        for label, both in spellings.items()
    }
    return {label: each for label, each in found.items() if each}


def _conflicts(tables: list[tuple[str, list[Exercise]]]) -> list[ReadNote]:
    """A note for each table that gives exercises other texts or keys than an earlier one does."""
    notes, first = [], dict[tuple[str, str], tuple[str, str]]()
    for source, exercises in tables:
        for detail, values in (
            ("text", {each.id: each.text for each in exercises if each.text}),
            ("key", {each.id: each.answer for each in exercises if each.answer}),
        ):
            conflicts = []
            for exercise, value in values.items():
                kept, kept_from = first.setdefault((exercise, detail), (value, source))
                if not same_detail(detail, value, kept):
                    conflicts.append((exercise, value, kept, kept_from))
            if conflicts:
                notes.append(
                    ReadNote(source, conflict_message(detail, *conflicts[0]), len(conflicts))
                )
    return notes


def _exercises_in_log(answers: pd.DataFrame, parts: list[TableAnswers]) -> dict[str, Exercise]:
    exercise: pd.Categorical = answers["exercise"].array  # pyright: ignore[reportAssignmentType]
    tags: dict[str, set[tuple[str, ...]]] = defaultdict(set)
    if "concepts" in answers:
        cells: pd.Categorical = answers["concepts"].array  # pyright: ignore[reportAssignmentType]
        split = {cell: split_concepts(cell) for cell in cells.categories}
        for name, cell in distinct_pairs(exercise, cells):
            tags[name].add(split[cell])
    logged = {
        name: Exercise(name, _union(tags.get(name, {()}))) for name in exercise.categories.tolist()
    }
    for each in (each for part in parts for each in part.exercises):
        logged[each.id] = fill_in(logged.get(each.id, each), each)
    return logged


def _union(lists: set[tuple[str, ...]]) -> tuple[str, ...]:
    """An exercise's concepts: as its rows list them if they agree, or else all of them, sorted."""
    return next(iter(lists)) if len(lists) == 1 else tuple(sorted(set().union(*lists)))


def _with_log_ids(
    exercises: list[Exercise], logged: dict[str, Exercise], source: str
) -> list[Exercise]:
    """Listed exercises under the log's ids. A question may be listed without its quiz's name."""
    spellings: dict[str, set[str]] = defaultdict(set)
    for each in logged.values():
        if each.quiz:
            label = each.id.removeprefix(quiz_question_id(each.quiz, ""))
            for spelling in (label, quiz_question_id(each.quiz, label)):
                spellings[_loose_id(spelling)].add(each.id)
    if not spellings:
        return exercises
    renamed = []
    for each in exercises:
        spelling = quiz_question_id(each.quiz, each.id) if each.quiz else each.id
        found = spellings.get(_loose_id(spelling)) or spellings.get(_loose_id(each.id), ())
        names = [each.id] if each.id in logged else sorted(found) or [each.id]
        if len(names) > 1:
            fix = f"Write it as {names[0]!r}, or add a quiz column"
            raise InputError(f"{source}: exercise {each.id!r} is in several quizzes. {fix}.")
        renamed.append(replace(each, id=names[0]))
    return renamed


def _loose_id(name: str) -> str:
    """A key under which "q1" equals "Q. 1", while "1.1" differs from "11"."""
    return header_key(name) + repr(natural_key(name)[0][1::2])


def _known_links(
    links: dict[str, list[tuple[str, str]]], bank: Bank, notes: list[ReadNote]
) -> list[tuple[str, str]]:
    known: set[tuple[str, str]] = set()
    for source, pairs in links.items():
        missing_concepts = [
            [name for name in pair if name not in bank.concept_codes] for pair in pairs
        ]
        known.update(
            pair for pair, unknown in zip(pairs, missing_concepts, strict=True) if not unknown
        )
        if lost := [names[0] for names in missing_concepts if names]:
            what = f"set aside links to concepts that no exercise has, such as {lost[0]!r}"
            notes.append(ReadNote(source, what, len(lost)))
    return sorted(known)
