"""Logs with a row an answer, in several files that each have a "Q1"."""

import re
from dataclasses import replace

from ..exercise import Exercise
from ..read_summary import ReadNote
from .exercise_tables import quiz_question_id
from .part import TableAnswers

_FIRST = re.compile(r"(?i)(q|question)\W*0?1")
_QUIZ = re.compile(r"(?i)quiz|exam(?!ple)|homework")


def separate_quizzes(
    parts: list[TableAnswers], names: dict[str, str], notes: list[ReadNote]
) -> list[TableAnswers]:
    """Files named as quizzes each get their own exercises. Others share them, with a note."""
    numbered = [part for part in parts if not _has_quiz(part) and _first_question(part)]
    if len(numbered) < 2:
        return parts
    quizzes = {names[part.source] for part in numbered}
    if len(quizzes) == len(numbered) and all(map(_QUIZ.search, quizzes)):
        own = {part.source: _as_quiz(part, names[part.source]) for part in numbered}
        return [own.get(part.source, part) for part in parts]
    first, second = numbered[:2]
    if first.answers["student"].isin(second.answers["student"]).any():
        what = f"took {_first_question(second)!r} for the same exercise as in {first.source}"
        notes.append(ReadNote(second.source, f"{what}; if it is another, put 'quiz' in both names"))
    return parts


def _has_quiz(part: TableAnswers) -> bool:
    return any(each.quiz for each in part.exercises)


def _first_question(part: TableAnswers) -> str | None:
    return next(filter(_FIRST.fullmatch, part.answers["exercise"].cat.categories), None)


def _as_quiz(part: TableAnswers, quiz: str) -> TableAnswers:
    labels, known = part.answers["exercise"].cat, {each.id: each for each in part.exercises}
    exercises = [
        replace(known.get(label, Exercise(label)), id=quiz_question_id(quiz, label), quiz=quiz)
        for label in labels.categories
    ]
    renamed = labels.rename_categories([each.id for each in exercises])
    return replace(part, answers=part.answers.assign(exercise=renamed), exercises=exercises)
