"""`whykt recommend`."""

from collections.abc import Iterator
from dataclasses import dataclass
from textwrap import shorten
from typing import TYPE_CHECKING, Annotated, Any

import typer
from typer import Option

from .console import heading, show, show_json, table, text
from .options import Json, RecordOptions, grouped

if TYPE_CHECKING:
    from ..teaching.advice import Advice
    from ..teaching.progress import Progress

app = typer.Typer()

_Names = list[str] | None
_TEXT = 160  # characters shown of an exercise
_NAMED = 8  # concepts in one list


def _names(help: str) -> Any:
    return Option(help=help, metavar="A,B or FILE")


@dataclass
class RecommendOptions:
    """Arguments of `advice.recommend`."""

    concepts: Annotated[_Names, _names("Work towards these concepts or quizzes.")] = None
    candidates: Annotated[_Names, _names("Choose among these exercises or quizzes.")] = None
    exclude: Annotated[_Names, _names("Leave out these exercises or quizzes.")] = None
    revisit: Annotated[bool, Option("--revisit", help="Rank by gain alone, answered or not.")] = (
        False
    )
    success: Annotated[
        float | None, Option(help="Aim for this share of right answers, such as 0.75.")
    ] = None
    now: Annotated[
        str | None, Option(help="Count forgetting up to this date; by default the class's latest.")
    ] = None
    model: Annotated[str, Option(help="A predictor's name, or a file from `whykt fit`.")] = (
        "evidence"
    )


@app.command()
@grouped
def recommend(
    records: RecordOptions,
    student: Annotated[str, Option(help="The student's id or name.")],
    choosing: RecommendOptions,
    count: Annotated[int | None, Option(min=1, help="How many to rank; 5 by default.")] = None,
    plan: Annotated[int | None, Option(min=1, help="Give a sequence of this many instead.")] = None,
    as_json: Json = False,
) -> None:
    """Say what a student should practise next, and why."""
    from ..teaching import advice

    found = advice.recommend(records.read(), student, count, plan=plan, **vars(choosing))
    if as_json:
        show_json(found.to_dict())
    else:
        show(*_view(found))


def _view(advice: "Advice") -> Iterator[Any]:
    from ..nodes.wording import percent

    title = "A plan" if advice.planned else "What to practise next"
    yield heading(f"{title} for student {advice.student}")[1:]
    grid = table("", "Exercise", "Gain", "Chance", "Why")
    for place, each in enumerate(advice.recommendations, 1):
        why = text(each.reason)
        if wording := each.exercise.text:
            why += text(f"\n{shorten(wording, _TEXT, placeholder='…')}", "dim")
        cells = place, each.exercise.id, f"{each.gain:.3f}", percent(each.probability)
        grid.add_row(*map(text, cells), why)
    yield grid
    legend = (
        "\nGain compares exercises for this student, and has no unit. Chance is that of a right "
        f"answer if it were tried next, by the {advice.model} model. # numbers their answers."
    )
    if advice.planned:
        legend += " Each step assumes that those before it go well: plan again as answers arrive."
    yield text(legend, "dim")
    yield from advice.notes
    if advice.progress.mastered:
        yield text(_progress(advice.progress))


def _progress(progress: "Progress") -> str:
    mastered = f"Mastered: {_some(progress.mastered)}."
    if progress.move_on:
        return f"{mastered} It is time to move on."
    return f"{mastered} Ready for: {_some(progress.ready)}."


def _some(concepts: list[str]) -> str:
    more = len(concepts) - _NAMED
    return ", ".join(concepts[:_NAMED]) + (f" and {more} more" if more > 0 else "")
