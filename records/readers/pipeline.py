"""The steps from the user's sources to a log."""

import logging
import re
from collections import Counter, defaultdict
from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path

import pandas as pd

from ...utils.errors import InputError
from ..exercise import Bank, Exercise
from ..log import Log
from ..read_summary import ReadNote, ReadSummary
from .assembly import assemble, check_count, concatenate
from .classify_tables import TableClassifier
from .exercise_bank import build_bank
from .exercise_tables import is_exercises, is_links, quiz_question_id
from .files import read_tables
from .formats import GENERIC, format_of
from .gradebook import Gradebook, is_gradebook, read_gradebook, refuse_transposed
from .long_format import read_long_table
from .options import ReadOptions, Source
from .quizzes import combine_gradebooks
from .sequences import sequence_format
from .sources import find_files
from .table import InputTable, TableAnswers

_FIRST_QUESTION = re.compile(r"(?i)(q|question)\W*0?1")
_QUIZ_NAME = re.compile(r"(?i)quiz|exam(?!ple)|homework")


def read_sources(sources: Sequence[Source], options: ReadOptions) -> Log:
    """Find the files, classify their tables, read the answers of each, and join them in one log."""
    classifier = TableClassifier(options)
    if options.exercises is not None:
        classifier.add_exercises(read_side_table(options.exercises, options, is_exercises))
    if options.links is not None:
        classifier.add_links(read_side_table(options.links, options, is_links))
    notes = classifier.notes
    files = find_files(sources, notes)
    parts = _read_answers(classifier.classify(files), classifier)
    answers = concatenate(parts)
    bank = build_bank(answers, parts, classifier.exercise_lists, classifier.links, notes)
    log = assemble(answers, parts, bank, options.shown, notes)
    summary = ReadSummary(
        tuple(classifier.files),
        tuple(sorted(notes, key=lambda note: not note.urgent)),
        pass_mark=next((part.pass_mark for part in parts if part.pass_mark), None),
        credits=tuple(dict.fromkeys(each.credit for each in files if each.credit)),
        blanks=dict(sum((Counter(part.blanks) for part in parts), Counter[str]())),
    )
    for note in (each for each in notes if each.urgent):
        logging.getLogger(__name__).warning("%s", note)
    return replace(log, source=_describe(sources), reading=summary)


def read_bank(source: Source, options: ReadOptions) -> Log | None:
    """A log with no answers, if `source` is one table of exercises; or else None."""
    if not (isinstance(source, pd.DataFrame) or Path(source).is_file()):
        return None
    tables = read_tables(source if isinstance(source, pd.DataFrame) else Path(source), options)
    if len(tables) != 1 or not is_exercises(tables[0]) or format_of(tables[0]) is not GENERIC:
        return None
    if "student" in options.columns:
        return None
    classifier = TableClassifier(options)
    classifier.add_exercises(tables[0])
    if options.links is not None:
        classifier.add_links(read_side_table(options.links, options, is_links))
    links = [link for each in classifier.links.values() for link in each]
    log = Log.of_bank(Bank(classifier.exercise_lists[tables[0].source], links))
    summary = ReadSummary(tuple(classifier.files), tuple(classifier.notes))
    return replace(log, source=tables[0].source, reading=summary)


def read_side_table(
    source: Source, options: ReadOptions, fits: Callable[[InputTable], bool]
) -> InputTable:
    """A table of exercises or links: the file's only one, or the first sheet that `fits`."""
    if isinstance(source, pd.DataFrame):
        (table,) = read_tables(source, options)
        return replace(table, source=f"the DataFrame of {fits.__name__.removeprefix('is_')}")
    tables = read_tables(Path(source), replace(options, sheet=None))
    return next(filter(fits, tables), tables[0])


def _describe(sources: Sequence[Source]) -> str:
    names = ["the DataFrame" if isinstance(each, pd.DataFrame) else str(each) for each in sources]
    return ", ".join(names) if len(names) <= 3 else f"{names[0]} and {len(names) - 1} more"


def _read_answers(tables: list[InputTable], classifier: TableClassifier) -> list[TableAnswers]:
    """The answers of each table that has any. Summaries and notes are added to `classifier`."""
    read = [each for table in tables for each in _read_table(table, classifier)]
    gradebooks = [each for each in read if isinstance(each, Gradebook)]
    long_tables = [each for each in read if isinstance(each, TableAnswers)]
    quizzes = iter(combine_gradebooks(gradebooks, classifier.options, classifier.listed))
    copies = _copied_sources(long_tables, classifier.notes)
    parts = [each if isinstance(each, TableAnswers) else next(quizzes) for each in read]
    parts = [part for part in parts if part.source not in copies]
    parts = _separate_quizzes(parts, {t.source: t.name for t in tables}, classifier.notes)
    classifier.notes += [note for table in tables for note in table.notes]
    check_count(sum(len(part.answers) for part in parts), tables[0].source)
    if not any(len(part.answers) for part in parts):
        why = "".join(f" {note}." for table in tables[:3] if len(table) for note in table.notes)
        raise InputError(f"{tables[0].source}: there are no answers under the header.{why}")
    return [part for part in parts if len(part.answers)]


def _read_table(
    table: InputTable, classifier: TableClassifier
) -> list[TableAnswers] | list[Gradebook]:
    if not len(table):
        classifier.skip(table, "there are no answers under the header")
        return []
    plans = [p for p in classifier.options.layout if p.file in ("", Path(table.source).name)]
    options = replace(classifier.options, layout=plans)
    log_format = sequence_format(table) or format_of(table)
    if log_format is GENERIC and not (options.columns or plans):
        refuse_transposed(table)
    if log_format is GENERIC and is_gradebook(table, options):
        books, summary = read_gradebook(table, options, classifier.listed)
        classifier.files.append(summary)
        return books
    part, summary = read_long_table(table, log_format, options, classifier.listed)
    classifier.files.append(summary)
    return [part]


def _copied_sources(parts: list[TableAnswers], notes: list[ReadNote]) -> set[str]:
    """The sources whose rows are those of an earlier one."""
    copies, earlier = set(), defaultdict[tuple, list[TableAnswers]](list)
    for part in parts:
        alike = earlier[len(part.answers), *part.answers["student"][:1]]
        identical = (p for p in alike if p.source != part.source and p.answers.equals(part.answers))
        if original := next(identical, None):
            notes.append(ReadNote(part.source, f"set aside, as a copy of {original.source}"))
            copies.add(part.source)
        else:
            alike.append(part)
    return copies


def _separate_quizzes(
    parts: list[TableAnswers], names: dict[str, str], notes: list[ReadNote]
) -> list[TableAnswers]:
    """Files named as quizzes each get their own exercises. Others share them, with a note."""
    numbered = [part for part in parts if not _has_quiz(part) and _first_question(part)]
    if len(numbered) < 2:
        return parts
    quizzes = {names[part.source] for part in numbered}
    if len(quizzes) == len(numbered) and all(map(_QUIZ_NAME.search, quizzes)):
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
    return next(filter(_FIRST_QUESTION.fullmatch, part.answers["exercise"].cat.categories), None)


def _as_quiz(part: TableAnswers, quiz: str) -> TableAnswers:
    labels, known = part.answers["exercise"].cat, {each.id: each for each in part.exercises}
    exercises = [
        replace(known.get(label, Exercise(label)), id=quiz_question_id(quiz, label), quiz=quiz)
        for label in labels.categories
    ]
    renamed = labels.rename_categories([each.id for each in exercises])
    return replace(part, answers=part.answers.assign(exercise=renamed), exercises=exercises)
