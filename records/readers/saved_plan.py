"""The file of `--layout`: what each column was taken for, for the user to correct."""

import json
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from ...utils.errors import InputError, unknown
from ...utils.output import FilePath, write_text
from ..read_summary import ColumnUse, FileSummary
from ..text import read_text
from .headers import LOG, header_key

FORMAT, VERSION = "whykt-layout", 1
QUESTION_USES = (
    *("marks", "response", "key", "maximum", "manual marks", "status", "text", "question id"),
)
USES = {
    "student": (
        *("student", "id", "email", "name", "first name", "last name", "time", "started"),
        *("attempt", "quiz", "version", "total", "possible total", "full marks", "wrong count"),
        *(*QUESTION_USES, "unused"),
    ),
    "answer": (*LOG, "key", "unused"),
}


@dataclass(frozen=True)
class SavedPlan:
    """The uses of one kind of table's columns. Each of its rows is a "student" or an "answer".

    With a `file`, it is for the table of that name alone.
    """

    row: str
    uses: tuple[ColumnUse, ...]
    file: str = ""

    def fits(self, headers: Iterable[str]) -> bool:
        """Whether a table has all its columns but the questions, or else most of all of them."""
        keys = set(map(header_key, headers))
        used = [each for each in self.uses if each.use != "unused"]
        fixed = [header_key(each.header) in keys for each in used if not each.question]
        shared = sum(header_key(each.header) in keys for each in used)
        return (bool(fixed) and all(fixed)) or 2 * shared > len(used)


def plan_for(headers: Sequence[str], plans: Sequence[SavedPlan]) -> SavedPlan | None:
    """Of those that fit, the one that has most of these headers."""
    keys = set(map(header_key, headers))
    fitting = [plan for plan in plans if plan.fits(headers)]
    return max(
        fitting, key=lambda p: sum(header_key(u.header) in keys for u in p.uses), default=None
    )


def with_saved_uses(uses: list[ColumnUse], plans: Sequence[SavedPlan]) -> list[ColumnUse]:
    """The user's use for each column that their plan lists, and whykt's own for any other."""
    plan = plan_for([each.header for each in uses], plans)
    saved = dict(zip(_numbered(plan.uses), plan.uses, strict=True)) if plan else {}
    return [
        _corrected(own, saved[place]) if place in saved else own
        for place, own in zip(_numbered(uses), uses, strict=True)
    ]


def _numbered(uses: Sequence[ColumnUse]) -> list[tuple[str, int]]:
    """Each header with the number of its occurrence, since some exports repeat theirs."""
    counts, places = Counter[str](), []
    for key in (header_key(each.header) or each.header for each in uses):
        counts[key] += 1
        places.append((key, counts[key]))
    return places


def _corrected(own: ColumnUse, saved: ColumnUse) -> ColumnUse:
    question = saved.question or own.question or own.header
    return replace(
        own,
        use=saved.use,
        question=question if saved.use in QUESTION_USES else "",
        maximum=own.maximum if saved.maximum is None else saved.maximum,
        by_user=True,
    )


def read_plans(path: FilePath) -> tuple[SavedPlan, ...]:
    try:
        document = json.loads(read_text(Path(path)))
        if document["format"] != FORMAT:
            raise KeyError(FORMAT)
        if document["version"] > VERSION:
            raise InputError(f"{path}: written by a newer whykt. Upgrade to read it.")
        return tuple(_plan(each, str(path)) for each in document["tables"])
    except InputError:
        raise
    except json.JSONDecodeError as error:
        raise InputError(f"{path}, line {error.lineno}: not valid JSON ({error.msg}).") from error
    except (AttributeError, LookupError, TypeError) as error:
        raise InputError(f"{path}: not a layout, as `whykt convert --layout` writes.") from error


def _plan(table: dict[str, Any], source: str) -> SavedPlan:
    uses = []
    for column in table["columns"]:
        header, maximum = str(column["header"]), column.get("maximum")
        if column["use"] not in USES[table["row"]]:
            raise unknown("use", str(column["use"]), USES[table["row"]], f"{source}, {header!r}")
        if maximum is not None and not (isinstance(maximum, int | float) and maximum >= 0):
            raise InputError(f"{source}, {header!r}: its maximum must be a number, or null.")
        uses.append(ColumnUse(header, column["use"], str(column.get("question") or ""), maximum))
    return SavedPlan(table["row"], tuple(uses), str(table.get("file") or ""))


def write_plans(files: Iterable[FileSummary], path: FilePath) -> None:
    """A line for each column. Maxima are left blank, so that each file's own still count."""
    kinds = {tuple(use.header for use in each.plan): each for each in files if each.plan}
    tables = [
        f'  {{"row": "{each.row}", "columns": [\n' + ",\n".join(map(_line, each.plan)) + "\n  ]}"
        for each in kinds.values()
    ]
    head = f'{{"format": "{FORMAT}", "version": {VERSION}, "tables": [\n'
    write_text(head + ",\n".join(tables) + "\n]}\n", path)


def _line(use: ColumnUse) -> str:
    fields: dict[str, Any] = {"header": use.header, "use": use.use}
    fields |= {"question": use.question} if use.question else {}
    fields |= {"maximum": None} if use.use == "marks" else {}
    return f"    {json.dumps(fields, ensure_ascii=False)}"
