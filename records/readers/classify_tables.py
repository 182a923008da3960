"""Telling what each table is: answers, exercises, links, or nothing to read."""

import re
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path

from ...utils.errors import InputError
from ..exercise import Exercise
from ..lineage import redundant_conversions
from ..read_summary import FileSummary, ReadNote, file_of
from . import exercise_tables, moodle
from .assembly import check_count
from .files import read_tables
from .formats import GENERIC, format_of
from .gradebook import is_gradebook
from .headers import LOG, header_key
from .layouts import GRADEBOOK, MOODLE, layout_of
from .options import ReadOptions
from .plan import is_numbered, split_maximum
from .progsnap import is_progsnap, read_progsnap
from .saved_plan import plan_for
from .sequences import sequence_format
from .sources import InputFile
from .table import InputTable
from .tag_sheets import check_agreement, is_blank_tag_sheet, is_tag_sheet

_ROLE_KEYS = frozenset(["", *" ".join(LOG.values()).split()])
NAME_KEY_HEADERS = ["shown_as", "id", "name"]  # of the key beside a report with hidden names
_ANSWER_HEADERS = ["student", "exercise", "correct"]
_PREDICTED = re.compile(r"p|p_.+|predict(ion|ed)(_.+)?")


@dataclass
class TableClassifier:
    """Sorts tables by what they hold, and collects the exercises, links and notes on the way."""

    options: ReadOptions
    notes: list[ReadNote] = field(default_factory=list)
    files: list[FileSummary] = field(default_factory=list)
    exercise_lists: dict[str, list[Exercise]] = field(default_factory=dict)
    links: dict[str, list[tuple[str, str]]] = field(default_factory=dict)

    @cached_property
    def listed(self) -> list[Exercise]:
        """The exercises of every table of them. It is cached, so ask only after `classify`."""
        return [each for listed in self.exercise_lists.values() for each in listed]

    def add_exercises(self, table: InputTable) -> None:
        named = {
            role: name for role, name in self.options.columns.items() if table.has(header_key(name))
        }
        self.exercise_lists[table.source], summary = exercise_tables.read_exercise_table(
            table, named
        )
        self._record(table, summary)

    def add_links(self, table: InputTable) -> None:
        self.links[table.source], summary = exercise_tables.read_links(table)
        self._record(table, summary)

    def classify(self, found: list[InputFile]) -> list[InputTable]:
        """Return the tables of answers among these files.

        Their tables of exercises and links are collected, unless the user gave such tables apart.
        """
        found = self._without_conversions(found)
        tables = self._without_other_downloads(
            [pair for each in found for pair in self._tables(each)]
        )
        logs = self._take_out_side_tables(tables) if len(tables) > 1 else []
        # With no table of answers, reading the first as one gives an error that says what it lacks.
        logs = logs or [table for table, _ in tables[:1]]
        self._check_named(logs)
        return logs

    def _without_conversions(self, found: list[InputFile]) -> list[InputFile]:
        files = [each.source for each in found if isinstance(each.source, Path)]
        given = [file_of(each.source) for each in self.files]
        copies = redundant_conversions(files, {path.resolve() for path in (*files, *given)})
        for path, what in copies.items():
            self._set_aside(str(path), what)
        return [f for f in found if not (isinstance(f.source, Path) and f.source in copies)]

    def _without_other_downloads(
        self, tables: list[tuple[InputTable, bool]]
    ) -> list[tuple[InputTable, bool]]:
        """Set aside Moodle's other downloads beside its quizzes: they look like gradebooks."""
        if not any(_is_moodle_quiz(table) for table, _ in tables):
            return tables
        kept = []
        for table, named in tables:
            if named or not _is_other_moodle_download(table, self.options):
                kept.append((table, named))
            else:
                self.skip(table, "it has no marks for each question")
        return kept

    def _take_out_side_tables(self, tables: list[tuple[InputTable, bool]]) -> list[InputTable]:
        logs, links, exercises = [], set(self.links), set(self.exercise_lists)
        names = {
            header_key(table.name) for table, _ in tables if not is_numbered(table.name)
        } - _ROLE_KEYS
        if not exercises:
            check_agreement([t for t, _ in tables if is_tag_sheet(t) and not t.has("checksum")])
        # The first table to tag an exercise wins, and `annotate` starts from the others' tags.
        for table, named in sorted(tables, key=lambda pair: not pair[0].has("checksum")):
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

    def _tables(self, found: InputFile) -> list[tuple[InputTable, bool]]:
        """A file's tables, each with whether the user named that table and not just its folder."""
        if isinstance(found.source, Path) and is_progsnap(found.source):
            answers, *exercises = read_progsnap(found.source, self.options)
            return [(answers, True), *((table, False) for table in exercises)]
        try:
            tables = read_tables(found.source, self.options)
        except InputError as error:
            other = str(found.source).lower().endswith((".txt", ".json"))
            if found.named or not (other or "the file is empty" in str(error)):
                raise
            # Such a file in a folder is likely a README or settings.
            self.notes.append(ReadNote("set aside", str(error).rstrip(".")))
            return []
        if only := [each for each in tables[1:] and tables if format_of(each).only_sheet]:
            self.notes.append(
                ReadNote(only[0].source, "read this sheet alone, as it has every answer")
            )
            return [(only[0], True)]
        if not found.named and len(tables) == 1 and _is_whykt_output(tables[0]):
            self._set_aside(tables[0].source, "whykt's own output")
            return []
        for table in tables:
            check_count(len(table), table.source)
        return [(table, found.named and len(tables) == 1) for table in tables]

    def _set_aside(self, source: str, what: str) -> None:
        self.notes.append(ReadNote(source, f"set aside, as {what}"))

    def _is_summary(self, table: InputTable, names: set[str]) -> bool:
        return len(names.intersection(table.keys)) > 1 and not table.has(LOG["exercise"])

    def _has_student(self, table: InputTable) -> bool:
        named = header_key(self.options.columns.get("student", "?"))
        known = format_of(table) is not GENERIC or plan_for(table.headers, self.options.layout)
        return named in filter(None, table.keys) or bool(known)

    def _holds_answers(self, table: InputTable) -> bool:
        planned = plan_for(table.headers, self.options.layout)
        if (
            planned
            or layout_of(table).question
            or sequence_format(table)
            or format_of(table) is not GENERIC
        ):
            return True
        found = table.find_columns(LOG, self.options.columns).keys()
        outcomes = bool(found & {"correct", "score", "response"})
        about = "exercise" in found or found >= {"student", "concepts", "correct"}
        return (about and outcomes) or is_gradebook(table, self.options)

    def _check_named(self, tables: list[InputTable]) -> None:
        if not tables:
            raise InputError(f"no table could be read: {self.notes[-1].what}.")
        for header in self.options.columns.values():
            elsewhere = (header_key(use.header) for each in self.files for use in each.plan)
            if (
                not any(table.has(header_key(header)) for table in tables)
                and header_key(header) not in elsewhere
            ):
                raise tables[0].missing(header, " Check --columns.")

    def _record(self, table: InputTable, summary: FileSummary) -> None:
        self.files.append(replace(summary, answers=False))
        self.notes += table.notes

    def skip(self, table: InputTable, why: str) -> None:
        self.notes.append(ReadNote(table.source, f"set aside: {why}"))


def _is_whykt_output(table: InputTable) -> bool:
    """Whether it is a name key, a blank tag sheet, or mastery, scores, traces or predictions."""
    headers = list(table.headers)
    # A file of predictions starts like a log, after a column `row` if it is a comparison's.
    if headers[:3] == _ANSWER_HEADERS or headers[:4] == ["row", *_ANSWER_HEADERS]:
        logged = table.has(LOG["time"]) or table.has(LOG["concepts"])  # predictions have neither
        return not logged and any(map(_PREDICTED.fullmatch, headers))
    if "correct" in headers and "probability" not in headers:
        return False
    return (
        headers == NAME_KEY_HEADERS
        or is_blank_tag_sheet(table)
        or (headers[:1] == ["student"] and {"concept", "mastery"} <= {*headers})
        or {"model", "select", "shots"} <= {*headers}
        or (headers[:2] == _ANSWER_HEADERS[:2] and {"probability", "explanation"} <= {*headers})
    )


def _is_moodle_quiz(table: InputTable) -> bool:
    return layout_of(table) is MOODLE or moodle.has_marks(table)


def _is_other_moodle_download(table: InputTable, options: ReadOptions) -> bool:
    """A class list, a course's totals or a report of responses, which may pass for a gradebook."""
    if moodle.lacks_marks(table):
        return True
    asked = any(is_numbered(header) or split_maximum(header)[1] for header in table.headers)
    return not (
        asked or layout_of(table) is not GRADEBOOK or _is_moodle_quiz(table)
    ) and is_gradebook(table, options)
