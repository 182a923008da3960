"""Telling what each table is, and reading it as that."""

from dataclasses import dataclass, field

from ..errors import InputError
from ..exercise import Exercise
from ..reading import FileReading, Note
from . import catalog
from .assembly import check_count
from .files import read_tables
from .gradebook import Gradebook, is_gradebook, read_gradebook
from .headers import LOG, key
from .long import read_long
from .numbering import separate_quizzes
from .options import ReadOptions
from .part import Part
from .quizzes import quiz_parts
from .sequences import sequence_system
from .sources import Found
from .systems import GENERIC, system_of
from .table import Table


@dataclass
class Intake:
    """What has been read so far."""

    options: ReadOptions
    notes: list[Note] = field(default_factory=list)
    files: list[FileReading] = field(default_factory=list)
    catalogs: dict[str, list[Exercise]] = field(default_factory=dict)
    links: dict[str, list[tuple[str, str]]] = field(default_factory=dict)

    def add_exercises(self, table: Table) -> None:
        self.catalogs[table.source], reading = catalog.read_catalog(table)
        self._record(table, reading)

    def add_links(self, table: Table) -> None:
        self.links[table.source], reading = catalog.read_links(table)
        self._record(table, reading)

    def sort(self, found: list[Found]) -> list[Table]:
        """Return the tables of answers. Exercises and links count unless the user gave others."""
        logs, has_exercises, has_links = [], bool(self.catalogs), bool(self.links)
        tables = [(table, named) for each in found for table, named in self._tables(each)]
        for table, named in tables:
            if table.source in self.catalogs or table.source in self.links:
                continue
            if len(tables) > 1 and catalog.is_links(table):
                self._skip(table, "--links takes its place") if has_links else self.add_links(table)
            elif len(tables) > 1 and not self._has_student(table) and catalog.is_exercises(table):
                self._skip(
                    table, "--exercises takes its place"
                ) if has_exercises else self.add_exercises(table)
            elif named or len(tables) == 1 or self._holds_answers(table):
                logs.append(table)
            else:
                self._skip(table, "no answers were recognised in it")
        if not logs:
            # Reading one as answers gives the message that says what it lacks.
            logs = [table for table, _ in tables[:1]]
        self._check_named(logs)
        return logs

    def read_answers(self, tables: list[Table]) -> list[Part]:
        keys = {e.id: e.answer for listed in self.catalogs.values() for e in listed if e.answer}
        read: list[Part | Gradebook] = []
        for table in tables:
            system = sequence_system(table) or system_of(table)
            if not len(table):
                self._skip(table, "there are no answers under the header")
            elif system is GENERIC and is_gradebook(table, self.options):
                books, reading = read_gradebook(table, self.options, keys)
                read += books
                self.files.append(reading)
            else:
                part, reading = read_long(table, system, self.options, keys)
                read += [] if self._is_copy(part, read) else [part]
                self.files.append(reading)
        quizzes = iter(
            quiz_parts([each for each in read if isinstance(each, Gradebook)], self.options)
        )
        parts = [each if isinstance(each, Part) else next(quizzes) for each in read]
        parts = separate_quizzes(parts, {t.source: t.name for t in tables}, self.notes)
        self.notes += [note for table in tables for note in table.notes]
        check_count(sum(len(part.answers) for part in parts), tables[0].source)
        if not any(len(part.answers) for part in parts):
            why = "".join(f" {note}." for table in tables[:3] if len(table) for note in table.notes)
            raise InputError(f"{tables[0].source}: there are no answers under the header.{why}")
        return [part for part in parts if len(part.answers)]

    def _tables(self, found: Found) -> list[tuple[Table, bool]]:
        """Each with whether the user named that very table."""
        try:
            tables = read_tables(found.source, self.options)
        except InputError as error:
            if found.named or not str(found.source).lower().endswith((".txt", ".json")):
                raise
            self.notes.append(Note("set aside", str(error).rstrip(".")))  # a README, or settings
            return []
        for table in tables:
            check_count(len(table), table.source)
        return [(table, found.named and len(tables) == 1) for table in tables]

    def _has_student(self, table: Table) -> bool:
        return key(self.options.columns.get("student", "?")) in filter(None, table.keys)

    def _holds_answers(self, table: Table) -> bool:
        if sequence_system(table) or system_of(table) is not GENERIC:
            return True
        found = table.cast(LOG, self.options.columns).keys()
        outcomes = bool(found & {"correct", "score", "response"})
        return ("exercise" in found and outcomes) or is_gradebook(table, self.options)

    def _check_named(self, tables: list[Table]) -> None:
        if not tables:
            raise InputError(f"no table could be read: {self.notes[-1].what}.")
        for header in self.options.columns.values():
            if not any(table.has(key(header)) for table in tables):
                raise tables[0].missing(header, " Check --columns.")

    def _is_copy(self, part: Part, read: list[Part | Gradebook]) -> bool:
        for other in read:
            if isinstance(other, Part) and other.source != part.source and _alike(other, part):
                self.notes.append(Note(part.source, f"set aside, as a copy of {other.source}"))
                return True
        return False

    def _record(self, table: Table, reading: FileReading) -> None:
        self.files.append(reading)
        self.notes += table.notes

    def _skip(self, table: Table, why: str) -> None:
        self.notes.append(Note(table.source, f"set aside: {why}"))


def _alike(first: Part, second: Part) -> bool:
    return first.size == second.size and first.answers.equals(second.answers)
