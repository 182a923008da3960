"""Who each row of a gradebook is, and which rows of several gradebooks are one student."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ..cell_text import narrow
from ..errors import InputError
from ..read_summary import Note
from . import cells
from .headers import EMAILS, FIRST_NAMES, LAST_NAMES, NAMES, STUDENT_IDS, STUDENTS, Roles
from .questions import CANVAS, MOODLE, labels_rows
from .table import Columns, Table

ROLES: Roles = {
    "id": f"{STUDENT_IDS} id",
    "email": EMAILS,
    "first name": FIRST_NAMES,
    "last name": LAST_NAMES,
    "name": f"{NAMES} {STUDENTS}",
}


@dataclass(frozen=True)
class Person:
    """`keys` are the row's id and email, first the one that whykt will call them by."""

    keys: tuple[str, ...]
    name: str
    place: str


def identity(table: Table, system: str, named: Roles) -> Columns:
    """The columns that say who a row is."""
    chosen = {role: named[role] for role in ("student", "name") if role in named}
    found = table.cast(ROLES, {"student": "id"} | chosen if system == CANVAS else chosen)
    if system == MOODLE and "email" in found and "student" not in found:
        found["student"] = found.pop("email")
    if not found and labels_rows(table):
        found["name"] = table.columns[0]
    return found


def read_people(table: Table, found: Columns) -> list[Person]:
    def texts(*roles: str) -> list[list[str]]:
        return [list(cells.ids(found[role], narrow)) for role in roles if role in found]

    if not found:
        table.notes.append(Note(table.source, "no column names the students, so rows do"))
        return [Person((f"{table.name}-{n + 1}",), "", table.place(n)) for n in range(len(table))]
    keys = texts("student", "id", "email")
    names = texts("first name", "last name") if "first name" in found else []
    if len(names) < 2:
        names = texts(*(("first name", "name") if names else ("name", "last name")))
    people = []
    for row in range(len(table)):
        own = [each[row].lower() if "@" in each[row] else each[row] for each in keys]
        name = " ".join(filter(None, (each[row] for each in names)))
        if not keys and ("@" in name or any(map(str.isdigit, name))):  # an id, under "Student"
            own, name = [name.lower() if "@" in name else name], ""
        people.append(Person(tuple(k for k in own if k not in ("", "-")), name, table.place(row)))
    nobody = np.array([not (person.keys or person.name) for person in people], dtype=bool)
    next(iter(found.values())).reject(nobody, "is blank. Say whose marks these are")
    return people


def join(sheets: Sequence[tuple[Table, list[Person]]]) -> list[list[str]]:
    """Each row's student id. Rows join on an email or id, or by name where they have neither."""
    known: dict[str, str] = {}
    ids = [_by_key(people, known) for _, people in sheets]
    owners: dict[str, set[str]] = {}
    for (_, people), found in zip(sheets, ids, strict=True):
        for person, student in zip(people, found, strict=True):
            if student:
                owners.setdefault(_fold(person.name), set()).add(student)
    _check_names(sheets, ids, owners)
    sheets_with = Counter(name for _, people in sheets for name in {_fold(p.name) for p in people})
    for (table, people), found in zip(sheets, ids, strict=True):
        _by_name(table, people, found, owners, sheets_with)
    return ids


def _check_names(
    sheets: Sequence[tuple[Table, list[Person]]], ids: list[list[str]], owners: dict[str, set[str]]
) -> None:
    """One id under two names may be a row number, or a family's email."""
    first: dict[str, str] = {}
    for (table, people), found in zip(sheets, ids, strict=True):
        for person, student in zip(people, found, strict=True):
            if not (student and person.name):
                continue
            name = first.setdefault(student, person.name)
            words, others = (set(_fold(each).split()) for each in (name, person.name))
            if words <= others or others <= words:
                continue
            what = f"{student!r} is both {name!r} and {person.name!r}"
            if len(owners[_fold(person.name)] | owners[_fold(name)]) > 1:
                fix = "Correct it, or leave out the ids or the names with --ignore"
                raise InputError(f"{table.source}, {person.place}: {what}. {fix}.")
            fix = "If they are two students, --ignore that id's column"
            table.notes.append(Note(table.source, f"{what}. {fix}", place=person.place))


def _fold(name: str) -> str:
    """A name, such that "Lee, Ann" is "ann lee"."""
    return " ".join(" ".join(reversed(name.casefold().split(","))).split())


def _by_key(people: list[Person], known: dict[str, str]) -> list[str]:
    """A key that two students of one sheet share, such as a parent's email, joins nobody."""
    holders = Counter(key for keys in {person.keys for person in people} for key in set(keys))
    ids = []
    for person in people:
        keys = [key for n, key in enumerate(person.keys) if n == 0 or holders[key] == 1]
        ids.append(next((known[key] for key in keys if key in known), keys[0] if keys else ""))
        known.update({key: ids[-1] for key in keys if key not in known})
    return ids


def _by_name(
    table: Table,
    people: list[Person],
    ids: list[str],
    owners: dict[str, set[str]],
    sheets_with: Counter[str],
) -> None:
    """Fill in the ids of rows that have only a name."""
    rows, seen = Counter(_fold(person.name) for person in people), Counter[str]()
    for row, person in enumerate(people):
        name = _fold(person.name)
        if ids[row]:
            continue
        if sheets_with[name] > 1 and (rows[name] > 1 or len(owners.get(name, ())) > 1):
            cause = f"two students are named {person.name!r}, so the quizzes can't be joined"
            raise InputError(f"{table.source}, {person.place}: {cause}. Add an id or email column.")
        seen[name] += 1
        if rows[name] == 1:
            (ids[row],) = owners.setdefault(name, {person.name})
        elif seen[name] == 1:
            ids[row] = person.name
        else:
            ids[row] = f"{person.name} ({seen[name]})"
            what = f"took a second {person.name!r} for another student, {ids[row]!r}"
            table.notes.append(Note(table.source, what, place=person.place))
