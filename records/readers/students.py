"""Who each row of a gradebook is, and which rows of several gradebooks are one student."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ...utils.errors import InputError
from ..cell_text import to_half_width
from ..read_summary import ReadNote
from . import cells
from .table import InputTable, RoleColumns


@dataclass(frozen=True)
class StudentRow:
    """Who one row of a gradebook is. `keys` are its id and email; the first becomes whykt's id."""

    keys: tuple[str, ...]
    name: str
    place: str


def read_students(table: InputTable, found: RoleColumns, must_name: bool) -> list[StudentRow]:
    """Unless they `must_name` their students, rows may be anonymous, as a form's can."""

    def texts(*roles: str) -> list[list[str]]:
        return [list(cells.ids(found[role], to_half_width)) for role in roles if role in found]

    if not found or not (must_name or any(each.where(bool).any() for each in found.values())):
        table.notes.append(ReadNote(table.source, "no column names the students, so rows do"))
        return [
            StudentRow((f"{table.name}-{n + 1}",), "", table.place(n)) for n in range(len(table))
        ]
    keys = texts("student", "id", "email")
    names = texts("first name", "last name") if "first name" in found else []
    if len(names) < 2:
        names = texts(*(("first name", "name") if names else ("name", "last name")))
    rows = []
    for row in range(len(table)):
        own = [each[row].lower() if "@" in each[row] else each[row] for each in keys]
        name = " ".join(filter(None, (each[row] for each in names)))
        if not keys and ("@" in name or any(map(str.isdigit, name))):  # an id, under "Student"
            own, name = [name.lower() if "@" in name else name], ""
        rows.append(StudentRow(tuple(k for k in own if k not in ("", "-")), name, table.place(row)))
    nobody = np.array([not (student.keys or student.name) for student in rows], dtype=bool)
    if must_name:
        next(iter(found.values())).reject(nobody, "is blank. Say whose marks these are")
    table.note(nobody, "took each row with no name or id for a student of its own")
    for row in np.flatnonzero(nobody):
        rows[row] = StudentRow((f"{table.name}-{table.lines[row]}",), "", table.place(row))
    return rows


def join_students(sheets: Sequence[tuple[InputTable, list[StudentRow]]]) -> list[list[str]]:
    """Each row's student id. Rows join on an email or id, or by name where they have neither."""
    known: dict[str, str] = {}
    ids = [_ids_by_key(rows, known) for _, rows in sheets]
    owners: dict[str, set[str]] = {}
    for (_, rows), found in zip(sheets, ids, strict=True):
        for student, student_id in zip(rows, found, strict=True):
            if student_id:
                owners.setdefault(_fold_name(student.name), set()).add(student_id)
    _check_names(sheets, ids, owners)
    sheets_with = Counter(name for _, rows in sheets for name in {_fold_name(p.name) for p in rows})
    for (table, rows), found in zip(sheets, ids, strict=True):
        _fill_ids_by_name(table, rows, found, owners, sheets_with)
    return ids


def _check_names(
    sheets: Sequence[tuple[InputTable, list[StudentRow]]],
    ids: list[list[str]],
    owners: dict[str, set[str]],
) -> None:
    """Report one id under two names, which may be a row number or a family's email."""
    first: dict[str, str] = {}
    for (table, rows), found in zip(sheets, ids, strict=True):
        for student, student_id in zip(rows, found, strict=True):
            if not (student_id and student.name):
                continue
            name = first.setdefault(student_id, student.name)
            words, others = (set(_fold_name(each).split()) for each in (name, student.name))
            if words <= others or others <= words:
                continue
            what = f"{student_id!r} is both {name!r} and {student.name!r}"
            if len(owners[_fold_name(student.name)] | owners[_fold_name(name)]) > 1:
                fix = "Correct it, or leave out the ids or the names with --ignore"
                raise InputError(f"{table.source}, {student.place}: {what}. {fix}.")
            fix = "If they are two students, --ignore that id's column"
            table.notes.append(ReadNote(table.source, f"{what}. {fix}", place=student.place))


def _fold_name(name: str) -> str:
    """A name in a form for comparing, in which "Lee, Ann" is "ann lee"."""
    return " ".join(" ".join(reversed(name.casefold().split(","))).split())


def _ids_by_key(rows: list[StudentRow], known: dict[str, str]) -> list[str]:
    """Each row's id, by its keys. One that two students share, as a parent's email, is ignored."""
    holders = Counter(key for keys in {student.keys for student in rows} for key in set(keys))
    ids = []
    for student in rows:
        keys = [key for n, key in enumerate(student.keys) if n == 0 or holders[key] == 1]
        ids.append(next((known[key] for key in keys if key in known), keys[0] if keys else ""))
        known.update({key: ids[-1] for key in keys if key not in known})
    return ids


def _fill_ids_by_name(
    table: InputTable,
    rows: list[StudentRow],
    ids: list[str],
    owners: dict[str, set[str]],
    sheets_with: Counter[str],
) -> None:
    """Fill in the ids of rows that have only a name."""
    name_counts, seen = Counter(_fold_name(student.name) for student in rows), Counter[str]()
    for row, student in enumerate(rows):
        name = _fold_name(student.name)
        if ids[row]:
            continue
        if sheets_with[name] > 1 and (name_counts[name] > 1 or len(owners.get(name, ())) > 1):
            cause = f"two students are named {student.name!r}, so the quizzes can't be joined"
            raise InputError(
                f"{table.source}, {student.place}: {cause}. Add an id or email column."
            )
        seen[name] += 1
        if name_counts[name] == 1:
            (ids[row],) = owners.setdefault(name, {student.name})
        elif seen[name] == 1:
            ids[row] = student.name
        else:
            ids[row] = f"{student.name} ({seen[name]})"
            what = f"took a second {student.name!r} for another student, {ids[row]!r}"
            table.notes.append(ReadNote(table.source, what, place=student.place))
