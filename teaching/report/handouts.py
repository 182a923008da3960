"""A page for each student to keep. It is given nothing about any classmate."""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path

import numpy as np
import pandas as pd

from ...graph.pages import write_html
from ...records import Exercise, Log
from ..classwork import credit
from ..topics import THIN
from .files import names_like
from .pages import render

EVERYONE = "print-all.html"
_TOPICS, _MISTAKES = 8, 4  # so that it fits one page


def handout(
    name: str, own: Log, state: pd.DataFrame, practice: Sequence[Exercise], levels: bool
) -> str:
    """The inside of the page, from the log and the state of one student."""
    score, scores = credit(own), state["score"].to_numpy()
    thin = state["answers"].to_numpy() < THIN
    order = np.lexsort((scores.round(9), thin))
    if len(order) > _TOPICS:  # the lowest, and the two highest
        best = order[: max((~thin).sum(), _TOPICS)][-2:]
        order = np.append(order[: _TOPICS - 2], best)
    columns = [
        state[column].to_numpy()[order] for column in ("concept", "score", "answers", "level")
    ]
    latest = dict(zip(own.exercise.tolist(), range(len(own)), strict=True))
    earned = {own.bank[code].id: score[row] for code, row in latest.items()}
    missed = [row for row in latest.values() if score[row] < 1]
    missed = [row for row in missed if own.bank[own.exercise[row]] not in practice]
    missed.sort(key=lambda row: (score[row], -row))
    return render(
        "handout.html",
        name=name,
        answers=len(own),
        score=score.mean(),
        topics=list(zip(*columns, thin[order], strict=True)),
        more=len(state) - len(order),
        rated=levels,
        practice=[(each, earned.get(each.id)) for each in practice],
        missed=[(own.bank[own.exercise[row]], score[row]) for row in missed[:_MISTAKES]],
    )


def _paths(folder: Path, names: Iterable[str]) -> Iterator[Path]:
    """A file for each name that any system allows, and no two that differ only in case."""
    taken = set()
    for name in names:
        stem = "-".join(re.findall(r"\w+", name))[:50]
        like = names_like(folder / f"handout-{stem}.html")
        path = next(each for each in like if each.name.casefold() not in taken)
        taken.add(path.name.casefold())
        yield path


def write_handouts(folder: Path, pages: Mapping[str, str]) -> None:
    """A file for each student by name, and one of them all for the teacher to print."""
    for path, (name, page) in zip(_paths(folder, pages), pages.items(), strict=True):
        write_html(render("handouts.html", title=name, pages=[page]), path)
    write_html(render("handouts.html", title="Handouts", pages=pages.values()), folder / EVERYONE)
