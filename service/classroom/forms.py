"""What a teacher types into the app's forms, as values. A mistake names its field."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from ...records import Bank, Exercise
from ...records.annotations import join_misconceptions, split_misconceptions
from ...records.cell_text import join_concepts, split_concepts
from ...records.read_summary import FileSummary
from ...records.readers.cells import number
from ...records.readers.exercise_tables import lasting_id
from ...records.readers.saved_plan import USES
from ..errors import ConflictError, RequestError
from ..fields import LONGEST_TEXT, MOST_CONCEPTS

Fields = Mapping[str, str]

_OUT_OF_DATE = "The class has changed since this page was opened. Open it again."


def tag_cells(exercise: Exercise) -> dict[str, str]:
    """An exercise's row in the grid of topics."""
    return {
        "concepts": join_concepts(exercise.concepts),
        "facility": "" if exercise.facility is None else f"{100 * exercise.facility:.3g}",
        "misconceptions": join_misconceptions(exercise.misconceptions),
    }


def edited_exercises(fields: Fields, bank: Bank) -> list[Exercise]:
    """The exercises whose cells differ from what the grid was given. Fields end in a row's id."""
    spellings = {each.name.casefold(): each.name for each in bank.concepts if each.tagged}
    edited = []
    for exercise in bank:
        id, new = lasting_id(exercise), exercise
        for column, shown in tag_cells(exercise).items():
            typed = fields.get(f"{column} {id}", shown).strip()
            if typed not in (shown, fields.get(f"was {column} {id}")):
                new = _with_cell(new, column, typed, spellings)
        if new != exercise:
            edited.append(new)
    return edited


def reading_options(fields: Fields) -> dict[str, Any]:
    """Keywords for `read_log`. A blank field leaves its choice to whykt."""
    pass_mark = _number(fields.get("pass_mark", ""), "The pass mark", 100)
    options = {
        "blank": fields.get("blank"),
        "dates": fields.get("dates"),
        "pass_mark": None if pass_mark is None else pass_mark / 100,
        "max_score": _number(fields.get("max_score", ""), "Full marks"),
        "missing": [code.strip() for code in fields.get("missing", "").split(",") if code.strip()],
    }
    return {name: value for name, value in options.items() if value not in (None, "", [])}


def corrected_plan(fields: Fields, table: FileSummary) -> dict[str, Any]:
    """A table of a file for `--layout`. Fields end in the number of their column."""
    columns = []
    for place, own in enumerate(table.plan):
        if (use := fields.get(f"use {place}")) not in USES[table.row]:
            raise ConflictError(_OUT_OF_DATE)
        maximum = _number(fields.get(f"maximum {place}", ""), f"The full marks of {own.header!r}")
        question = fields.get(f"question {place}", "").strip()
        columns.append({"header": own.header, "use": use, "question": question, "maximum": maximum})
    return {"row": table.row, "columns": columns}


def _with_cell(exercise: Exercise, column: str, typed: str, spellings: dict[str, str]) -> Exercise:
    """A topic takes its spelling from `spellings`, to which a new one is added."""
    if len(typed) > LONGEST_TEXT or len(split_concepts(typed)) > MOST_CONCEPTS:
        raise RequestError(f"{exercise.id}: the {column} cell is too long.")
    if column == "concepts":
        names = (spellings.setdefault(each.casefold(), each) for each in split_concepts(typed))
        return replace(exercise, concepts=tuple(dict.fromkeys(names)))
    if column == "facility":
        percent = _number(typed, f"{exercise.id}: the facility", 100)
        if percent is not None and 0 < percent < 1:
            raise RequestError(f"{exercise.id}: give the facility as a percentage, such as 60.")
        return replace(exercise, facility=percent and percent / 100, facility_trust=1.0)
    if (pairs := split_misconceptions(typed)) is None:
        raise RequestError(f'{exercise.id}: write misconceptions as "B: adds; C: subtracts".')
    return replace(exercise, misconceptions=pairs)


def _number(typed: str, what: str, most: float = 1e9) -> float | None:
    if not (text := typed.strip().removesuffix("%").strip()):
        return None
    value = number(text.replace(",", "."))
    if value is None or not 0 <= value <= most:
        limit = "of 0 or more" if most > 100 else f"from 0 to {most:g}"
        raise RequestError(f"{what} must be a number {limit}, not {typed.strip()!r}.")
    return value
