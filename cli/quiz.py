"""`whykt quiz`."""

from collections.abc import Iterator
from textwrap import shorten
from typing import TYPE_CHECKING, Annotated, Any, Literal

import typer
from typer import Option

from .console import heading, show, show_json, table, text
from .options import Json, Now, RecordOptions, grouped

if TYPE_CHECKING:
    from ..teaching.quiz import Quiz

app = typer.Typer()

_Names = list[str] | None
_LIST = "A,B or FILE"
_TEXT = 160  # characters shown of an exercise
_TITLES = {"diagnose": "A quiz to settle what is uncertain", "practise": "A quiz to practise gaps"}


@app.command()
@grouped
def quiz(
    records: RecordOptions,
    count: Annotated[int, Option(min=1, help="How many questions.")] = 5,
    goal: Annotated[
        Literal["diagnose", "practise"], Option(help="Settle what is uncertain, or practise gaps.")
    ] = "diagnose",
    student: Annotated[
        _Names, Option(help="An id or name; repeat it for a group. By default, everyone.")
    ] = None,
    concepts: Annotated[_Names, Option(help="Only these concepts.", metavar=_LIST)] = None,
    candidates: Annotated[_Names, Option(help="Only these exercises.", metavar=_LIST)] = None,
    exclude: Annotated[_Names, Option(help="Not these exercises.", metavar=_LIST)] = None,
    now: Now = None,
    as_json: Json = False,
) -> None:
    """Pick the next questions for a class or a group, and say why."""
    from ..teaching.quiz import quiz

    scope: Any = {"concepts": concepts, "candidates": candidates, "exclude": exclude}
    found = quiz(records.read(), count, goal=goal, students=student, now=now, **scope)
    if as_json:
        show_json(found.to_dict())
    else:
        show(*_view(found))


def _view(found: "Quiz") -> Iterator[Any]:
    students = "1 student" if found.students == 1 else f"{found.students:,} students"
    yield heading(f"{_TITLES[found.goal]}, for {students}")[1:]
    grid = table("", "Exercise", "Why")
    for place, each in enumerate(found.questions, 1):
        why = text(each.reason)
        if wording := each.exercise.text:
            why += text(f"\n{shorten(wording, _TEXT, placeholder='…')}", "dim")
        grid.add_row(text(place), text(each.exercise.id), why)
    yield grid
    yield from found.notes
