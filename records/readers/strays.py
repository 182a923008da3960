"""Tables that lie in a folder of answers: whykt's own outputs, and Moodle's other downloads."""

import re
from functools import cache
from pathlib import Path

import numpy as np
import pandas as pd

from ..arrays import Ints
from . import moodle
from .gradebook import is_gradebook
from .options import ReadOptions
from .part import Part
from .questions import MOODLE, is_numbered, states_maximum, system_of
from .table import Table

KEY = ["shown_as", "id", "name"]  # of `report --hide-names`
SHEET = ["exercise", "concepts", "text", "answer", "quiz"]  # of the report's exercises to tag
CONFIG = "config.json"  # of `compare --out`
_ANSWER = ["student", "exercise", "correct"]
_CONVERTED = {*_ANSWER, "concepts", "time", "order", "score", "duration", "response", "tests"}
_CONVERTED |= {"name", "quiz", "sitting", "attempt"}
_PREDICTED = re.compile(r"p|p_.+|predict(ion|ed)(_.+)?")


def is_output(table: Table) -> bool:
    """A key to hidden names, a sheet not yet filled in, mastery, scores, traces or predictions."""
    headers = list(table.headers)
    if headers[:3] == _ANSWER:
        return any(map(_PREDICTED.fullmatch, headers))
    return (
        headers == KEY
        or is_blank_sheet(table)
        or (headers[:1] == ["student"] and {"concept", "mastery"} <= {*headers})
        or {"model", "select", "shots", "auc"} <= {*headers}
        or (headers[:2] == _ANSWER[:2] and {"probability", "explanation"} <= {*headers})
    )


def is_blank_sheet(table: Table) -> bool:
    return list(table.headers) == SHEET and not any(c.where(bool).any() for c in table.columns[1:4])


def latest_sheet_first(tables: list[tuple[Table, bool]]) -> list[tuple[Table, bool]]:
    """The first table to tag an exercise counts, and each sheet starts from the one before it."""
    sheets = [pair for pair in tables if list(pair[0].headers) == SHEET]
    return [sheets.pop() if list(pair[0].headers) == SHEET else pair for pair in tables]


def is_moodle_quiz(table: Table) -> bool:
    return system_of(table) == MOODLE or moodle.has_marks(table)


def is_no_quiz(table: Table, options: ReadOptions) -> bool:
    """A class list, a course's totals or a report of responses, which may pass for a gradebook."""
    if moodle.lacks_marks(table):
        return True
    asked = any(is_numbered(header) or states_maximum(header) for header in table.headers)
    return not (asked or is_moodle_quiz(table)) and is_gradebook(table, options)


def conversions(parts: list[Part], loose: list[Table]) -> list[Part]:
    """The parts that `whykt convert` made of others. Only the `loose` tables can be such."""
    sources = {t.source for t in loose if t.headers[:3] == _ANSWER and {*t.headers} <= _CONVERTED}
    suspects = [n for n, p in enumerate(parts) if p.source in sources and Path(p.source).is_file()]
    starting: dict[str, list[int]] = {}  # by the student of the first row
    for n, part in enumerate(parts if suspects else ()):
        starting.setdefault(part.answers["student"].iloc[0], []).append(n)

    @cache
    def sample(n: int, student: str) -> set[int]:
        """One student's answers, which quickly rule out most parts."""
        answers = parts[n].answers
        return set(_hashes(answers[answers["student"] == student]).tolist())

    found: list[int] = []
    for whole in sorted(suspects, key=lambda n: -Path(parts[n].source).stat().st_mtime_ns):
        near = [
            parts[n]
            for student in parts[whole].answers["student"].cat.categories.tolist()
            for n in starting.get(student, ())
            if n != whole and n not in found and sample(n, student) <= sample(whole, student)
        ]
        if _sums_up(parts[whole], near):
            found.append(whole)
    return [parts[n] for n in found]


def _sums_up(whole: Part, others: list[Part]) -> bool:
    """Whether its answers are exactly those of some of the others."""
    if not others:
        return False
    own = _hashes(whole.answers)
    held = [each for each in (_hashes(p.answers) for p in others) if np.isin(each, own).all()]
    if not held:
        return False
    timed = "time" in whole.answers or "order" in whole.answers  # so repeated rows were merged
    ordered = np.unique if timed else np.sort
    return np.array_equal(ordered(own), ordered(np.concatenate(held)))


def _hashes(answers: pd.DataFrame) -> Ints:
    """Of each answer. A question is the same with or without its quiz's name."""
    exercise = answers["exercise"].cat
    labels = np.array([name.rpartition(": ")[2] for name in exercise.categories], object)
    when = answers.get("time", answers.get("order", 0))
    rows = answers[["student"]].assign(label=labels[exercise.codes], correct=answers["correct"] > 0)
    rows = rows.assign(when=when).astype({"when": float})
    return pd.util.hash_pandas_object(rows, index=False).to_numpy()
