"""Reading each table of answers, as a gradebook or with a row an answer."""

from collections import defaultdict

from ..errors import InputError
from ..read_summary import ReadNote
from .assembly import check_count
from .classify_tables import TableClassifier
from .formats import GENERIC, format_of
from .gradebook import Gradebook, is_gradebook, read_gradebook
from .long_format import read_long_table
from .numbering import separate_quizzes
from .part import TableAnswers
from .quizzes import combine_gradebooks
from .sequences import sequence_format
from .table import InputTable


def read_answers(tables: list[InputTable], classifier: TableClassifier) -> list[TableAnswers]:
    """The parts that have any answers. The account of them goes to `classifier`."""
    read = [each for table in tables for each in _read(table, classifier)]
    quizzes = iter(
        combine_gradebooks([b for b in read if isinstance(b, Gradebook)], classifier.options)
    )
    copies = _copied_sources(
        [each for each in read if isinstance(each, TableAnswers)], classifier.notes
    )
    parts = [each if isinstance(each, TableAnswers) else next(quizzes) for each in read]
    parts = [part for part in parts if part.source not in copies]
    parts = separate_quizzes(parts, {t.source: t.name for t in tables}, classifier.notes)
    classifier.notes += [note for table in tables for note in table.notes]
    check_count(sum(len(part.answers) for part in parts), tables[0].source)
    if not any(len(part.answers) for part in parts):
        why = "".join(f" {note}." for table in tables[:3] if len(table) for note in table.notes)
        raise InputError(f"{tables[0].source}: there are no answers under the header.{why}")
    return [part for part in parts if len(part.answers)]


def _read(table: InputTable, classifier: TableClassifier) -> list[TableAnswers] | list[Gradebook]:
    if not len(table):
        classifier.skip(table, "there are no answers under the header")
        return []
    log_format = sequence_format(table) or format_of(table)
    if log_format is GENERIC and is_gradebook(table, classifier.options):
        books, summary = read_gradebook(table, classifier.options, classifier.keys)
        classifier.files.append(summary)
        return books
    part, summary = read_long_table(table, log_format, classifier.options, classifier.keys)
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
