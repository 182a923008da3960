"""Reading each table of answers, as a gradebook or with a row an answer."""

from collections import defaultdict

from ..errors import InputError
from ..read_summary import Note
from .assembly import check_count
from .classify_tables import Intake
from .formats import GENERIC, system_of
from .gradebook import Gradebook, is_gradebook, read_gradebook
from .long_format import read_long
from .numbering import separate_quizzes
from .part import Part
from .quizzes import quiz_parts
from .sequences import sequence_system
from .table import Table


def read_answers(tables: list[Table], intake: Intake) -> list[Part]:
    """The parts that have any answers. The account of them goes to `intake`."""
    read = [each for table in tables for each in _read(table, intake)]
    quizzes = iter(quiz_parts([b for b in read if isinstance(b, Gradebook)], intake.options))
    copies = _copies([each for each in read if isinstance(each, Part)], intake.notes)
    parts = [each if isinstance(each, Part) else next(quizzes) for each in read]
    parts = [part for part in parts if part.source not in copies]
    parts = separate_quizzes(parts, {t.source: t.name for t in tables}, intake.notes)
    intake.notes += [note for table in tables for note in table.notes]
    check_count(sum(len(part.answers) for part in parts), tables[0].source)
    if not any(len(part.answers) for part in parts):
        why = "".join(f" {note}." for table in tables[:3] if len(table) for note in table.notes)
        raise InputError(f"{tables[0].source}: there are no answers under the header.{why}")
    return [part for part in parts if len(part.answers)]


def _read(table: Table, intake: Intake) -> list[Part] | list[Gradebook]:
    if not len(table):
        intake.skip(table, "there are no answers under the header")
        return []
    system = sequence_system(table) or system_of(table)
    if system is GENERIC and is_gradebook(table, intake.options):
        books, reading = read_gradebook(table, intake.options, intake.keys)
        intake.files.append(reading)
        return books
    part, reading = read_long(table, system, intake.options, intake.keys)
    intake.files.append(reading)
    return [part]


def _copies(parts: list[Part], notes: list[Note]) -> set[str]:
    """The sources whose rows are those of an earlier one."""
    copies, earlier = set(), defaultdict[tuple, list[Part]](list)
    for part in parts:
        alike = earlier[len(part.answers), *part.answers["student"][:1]]
        twins = (p for p in alike if p.source != part.source and p.answers.equals(part.answers))
        if twin := next(twins, None):
            notes.append(Note(part.source, f"set aside, as a copy of {twin.source}"))
            copies.add(part.source)
        else:
            alike.append(part)
    return copies
