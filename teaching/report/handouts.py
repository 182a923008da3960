"""A page for each student to keep, made from their own records alone."""

import hashlib
import unicodedata
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

import numpy as np
import pandas as pd

from ...records import Exercise, Log
from ...utils.arrays import Floats, Ints, Mask
from ...utils.output import FileKind, write_text
from ..classwork import latest_attempts
from .templating import render

EVERYONE = "print-all.html"
HANDOUT = FileKind.with_signature(
    "a handout",
    r'<!doctype html>.*initial-scale=1">\n<title>.*</title>\n<link rel="icon" href="data:,">',
)
_TOPICS, _MISTAKES = 8, 4  # so that it usually fits one page


def handout_bodies(
    log: Log,
    state: pd.DataFrame,
    names: Sequence[str],
    practice: Sequence[Sequence[Exercise]],
    levels: bool,
) -> Iterator[str]:
    """The HTML of each student's handout, from the filter's state `with_latest_scores`."""
    latest, credit = latest_attempts(log), log.credit
    columns = [state[name].to_numpy() for name in ("concept", "score", "exercises", "level")]
    ranked_by = state["mastery" if levels else "score"].to_numpy().round(9)
    thin = (state["level"] == "unknown").to_numpy()
    states = state.groupby("student", sort=False).indices
    for code, student in enumerate(log.students):
        own, (first, end) = np.asarray(states[student]), log.starts[code : code + 2]
        shown = own[_topics_to_show(ranked_by[own], thin[own])]
        rows = first + np.flatnonzero(latest[first:end])
        earned = dict(zip(log.exercise[rows].tolist(), credit[rows].tolist(), strict=True))
        practised = [log.bank.codes[each.id] for each in practice[code]]
        missed = [each for each in reversed(earned) if earned[each] < 1 and each not in practised]
        missed.sort(key=earned.__getitem__)
        yield render(
            "handout.html",
            name=names[code],
            exercises=len(rows),
            retaken=len(rows) < end - first,
            score=credit[rows].mean(),
            topics=list(zip(*(column[shown] for column in (*columns, thin)), strict=True)),
            more=len(own) - len(shown),
            rated=levels,
            practice=[(log.bank[each], earned.get(each)) for each in practised],
            missed=[(log.bank[each], earned[each]) for each in missed[:_MISTAKES]],
        )


def _topics_to_show(scores: Floats, thin: Mask) -> Ints:
    """The lowest topics, and the two highest. Those with `thin` evidence come last."""
    order = np.lexsort((scores, thin))
    if len(order) <= _TOPICS:
        return order
    return np.append(order[: _TOPICS - 2], order[: max((~thin).sum(), _TOPICS)][-2:])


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
