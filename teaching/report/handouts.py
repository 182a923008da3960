"""A page for each student to keep, made from their own records alone."""

import hashlib
import unicodedata
from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np
import pandas as pd

from ...records import Exercise, Log
from ...utils.output import FileKind, write_text
from .templating import render

EVERYONE = "print-all.html"
HANDOUT = FileKind.with_signature(
    "a handout",
    r'<!doctype html>.*initial-scale=1">\n<title>.*</title>\n<link rel="icon" href="data:,">',
)
_TOPICS, _MISTAKES = 8, 4  # so that it fits one page


def handout(
    name: str, own: Log, state: pd.DataFrame, practice: Sequence[Exercise], levels: bool
) -> str:
    """The HTML of one handout's body, from one student's log and rows of the filter's state."""
    score, scores = own.credit, state["mastery" if levels else "score"].to_numpy()
    thin = state["level"].to_numpy() == "unknown"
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


def handout_paths(folder: Path, log: Log, key: str = "") -> dict[str, Path]:
    """Each student's file, by id. Its name depends on that student alone.

    The name ends in a hash of the id, since different names can be the same to a file system.
    Where the ids are numbers for hidden names, `key` names the key that says whose they are.
    """
    paths = {}
    for student in log.students:
        name = log.names.get(student) or student
        kept = "".join(c if unicodedata.category(c)[0] in "LMN" else " " for c in name)
        digest = hashlib.sha256(f"{key}\n{student}".encode()).hexdigest()[:8]
        paths[student] = folder / f"handout-{'-'.join(kept.split())[:50]}-{digest}.html"
    return paths


def write_handouts(
    folder: Path, paths: Mapping[str, Path], names: Mapping[str, str], pages: Mapping[str, str]
) -> None:
    """A file for each student, and one of them all for the teacher to print. Keys are ids."""
    for student, page in pages.items():
        write_text(render("handouts.html", title=names[student], pages=[page]), paths[student])
    write_text(render("handouts.html", title="Handouts", pages=pages.values()), folder / EVERYONE)
