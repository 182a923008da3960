"""Telling what each table is: answers, exercises, links, or nothing to read."""

from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path

from ..errors import InputError
from ..exercise import Exercise
from ..lineage import conversions
from ..read_summary import FileReading, Note, file_of
from . import exercise_tables, strays
from .assembly import check_count
from .files import read_tables
from .formats import GENERIC, system_of
from .gradebook import is_gradebook
from .headers import LOG, key
from .options import ReadOptions
from .progsnap import is_progsnap, read_progsnap
from .questions import is_numbered
from .sequences import sequence_system
from .sources import Found
from .table import Table

_ROLES = frozenset(["", *" ".join(LOG.values()).split()])


@dataclass
class Intake:
    """What has been read so far."""

    options: ReadOptions
    notes: list[Note] = field(default_factory=list)
    files: list[FileReading] = field(default_factory=list)
    catalogs: dict[str, list[Exercise]] = field(default_factory=dict)
    links: dict[str, list[tuple[str, str]]] = field(default_factory=dict)

    @cached_property
    def keys(self) -> dict[str, str]:
        """Each exercise's answer key, once the tables are sorted."""
        return {e.id: e.answer for listed in self.catalogs.values() for e in listed if e.answer}

    def add_exercises(self, table: Table) -> None:
        self.catalogs[table.source], reading = exercise_tables.read_catalog(table)
        self._record(table, reading)

    def add_links(self, table: Table) -> None:
        self.links[table.source], reading = exercise_tables.read_links(table)
        self._record(table, reading)

    def sort(self, found: list[Found]) -> list[Table]:
        """Return the tables of answers. Exercises and links count unless the user gave others."""
        found = self._without_conversions(found)
        tables = self._without_strays([pair for each in found for pair in self._tables(each)])
        logs = self._take_out_others(tables) if len(tables) > 1 else []
        # Failing that, reading one as answers gives the message that says what it lacks.
        logs = logs or [table for table, _ in tables[:1]]
        self._check_named(logs)
        return logs

    def _without_conversions(self, found: list[Found]) -> list[Found]:
        files = [each.source for each in found if isinstance(each.source, Path)]
        given = [file_of(each.source) for each in self.files]
        copies = conversions(files, {path.resolve() for path in (*files, *given)})
        for path, what in copies.items():
            self._pass_over(str(path), what)
        return [f for f in found if not (isinstance(f.source, Path) and f.source in copies)]

    def _without_strays(self, tables: list[tuple[Table, bool]]) -> list[tuple[Table, bool]]:
        """Beside Moodle's quizzes lie its other downloads, which would pass for gradebooks."""
        if not any(strays.is_moodle_quiz(table) for table, _ in tables):
            return tables
        kept = []
        for table, named in tables:
            if named or not strays.is_no_quiz(table, self.options):
                kept.append((table, named))
            else:
                self.skip(table, "it has no marks for each question")
        return kept

    def _take_out_others(self, tables: list[tuple[Table, bool]]) -> list[Table]:
        logs, links, exercises = [], set(self.links), set(self.catalogs)
        names = {key(table.name) for table, _ in tables if not is_numbered(table.name)} - _ROLES
        for table, named in strays.latest_sheet_first(tables):
            if exercise_tables.is_links(table):
                given, add = links, self.add_links
            elif exercise_tables.is_exercises(table) and not self._has_student(table):
                given, add = exercises, self.add_exercises
            elif not named and self._is_summary(table, names):
                self.skip(table, "its columns are named after the other tables, as a summary's")
                continue
            elif named or self._holds_answers(table):
                logs.append(table)
                continue
            else:
                self.skip(table, "no answers were recognised in it")
                continue
            if not given:
                add(table)
            elif table.source not in given:
                self.skip(table, f"{', '.join(given)} takes its place")
        return logs

    def _tables(self, found: Found) -> list[tuple[Table, bool]]:
        """Each with whether the user named that very table."""
        if isinstance(found.source, Path) and is_progsnap(found.source):
            answers, *exercises = read_progsnap(found.source, self.options)
            return [(answers, True), *((table, False) for table in exercises)]
        try:
            tables = read_tables(found.source, self.options)
        except InputError as error:
            other = str(found.source).lower().endswith((".txt", ".json"))
            if found.named or not (other or "the file is empty" in str(error)):
                raise
            self.notes.append(Note("set aside", str(error).rstrip(".")))  # a README, or settings
            return []
        if not found.named and len(tables) == 1 and strays.is_output(tables[0]):
            self._pass_over(tables[0].source, "whykt's own output")
            return []
        for table in tables:
            check_count(len(table), table.source)
        return [(table, found.named and len(tables) == 1) for table in tables]

    def _pass_over(self, source: str, what: str) -> None:
        self.notes.append(Note(source, f"set aside, as {what}"))

    def _is_summary(self, table: Table, names: set[str]) -> bool:
        return len(names.intersection(table.keys)) > 1 and not table.has(LOG["exercise"])

    def _has_student(self, table: Table) -> bool:
        named = key(self.options.columns.get("student", "?"))
        return named in filter(None, table.keys) or system_of(table) is not GENERIC

    def _holds_answers(self, table: Table) -> bool:
        if sequence_system(table) or system_of(table) is not GENERIC:
            return True
        found = table.cast(LOG, self.options.columns).keys()
        outcomes = bool(found & {"correct", "score", "response"})
        about = "exercise" in found or found >= {"student", "concepts", "correct"}
        return (about and outcomes) or is_gradebook(table, self.options)

    def _check_named(self, tables: list[Table]) -> None:
        if not tables:
            raise InputError(f"no table could be read: {self.notes[-1].what}.")
        for header in self.options.columns.values():
            if not any(table.has(key(header)) for table in tables):
                raise tables[0].missing(header, " Check --columns.")

    def _record(self, table: Table, reading: FileReading) -> None:
        self.files.append(replace(reading, answers=False))
        self.notes += table.notes

    def skip(self, table: Table, why: str) -> None:
        self.notes.append(Note(table.source, f"set aside: {why}"))
