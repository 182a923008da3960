"""Which column plays which role in a table with a row an answer."""

from collections import Counter

import pandas as pd

from ..read_summary import ReadNote
from .formats import LogFormat
from .headers import ASSESSMENTS, LOG, NAMES, NUMBERED, STUDENTS
from .options import ReadOptions
from .programs import _with_programs
from .table import InputColumn, InputTable, RoleColumns, distinct_pairs

_NAMED = f"{NAMES} {STUDENTS}".split()
_GRADED_IN_PLACE = {
    "response": f"{LOG['response']} answer",
    "key": "correctanswer rightanswer answerkey key answer",
}


def find_log_columns(table: InputTable, log_format: LogFormat, options: ReadOptions) -> RoleColumns:
    found = table.find_columns(log_format.roles, options.columns)
    if log_format.roles is LOG:
        found = _resolve_ambiguous(table, found, options)
    found = _with_programs(found, table.columns, named="tests" in options.columns)
    if "exercise" not in found and "concepts" in found:
        found["exercise"] = found["concepts"]
        what = f"no column names exercises, so each value of {found['concepts'].header!r} is one"
        table.notes.append(
            ReadNote(table.source, f"{what}. To change that: --columns exercise=HEADER")
        )
    outcome = next((role for role in ("correct", "score", "response") if role in found), "correct")
    for role in ("student", "exercise", outcome):
        if role not in found:
            raise table.missing(role, f" Say which it is with --columns {role}=HEADER.")
    return found


def _resolve_ambiguous(table: InputTable, found: RoleColumns, options: ReadOptions) -> RoleColumns:
    """Settle the headers whose meaning depends on the columns beside them."""
    found, score = dict(found), found.get("score")
    scaled = "max" in found or options.max_score or "score" in options.columns
    if score and score.key == "grade" and "correct" in found and not scaled:
        del found["score"]  # as likely the school year
    if "correct" not in found and "score" not in found:
        graded = table.find_columns(_GRADED_IN_PLACE, options.columns)
        found |= graded if "key" in graded else {}
    if (
        "quiz" not in found
        and "exercise" in found
        and (test := table.find(ASSESSMENTS, found.values()))
    ):
        _note_shared(found["exercise"], test)
    student, row_id = found.get("student"), table.find("id", found.values())
    if student and row_id and student.key in _NAMED and "student" not in options.columns:
        _check_namesakes(student, row_id)
    return found


def _note_shared(exercise: InputColumn, test: InputColumn) -> None:
    """A column called Test may name quizzes, or as well a pretest, or a split of the data."""
    if name := shared_number(distinct_pairs(exercise.labels(), test.labels())):
        what = f"took {name!r} for the same exercise under each {test.header}"
        fix = f"If it is not, give --columns quiz={test.header}"
        test.table.notes.append(ReadNote(test.table.source, f"{what}. {fix}"))


def shared_number(pairs: list[tuple[str, str]]) -> str:
    """An exercise such as "Q1" that stands beside more than one quiz."""
    counts = Counter(name for name, _ in pairs if NUMBERED.fullmatch(name))
    return next((name for name, count in counts.items() if count > 1), "")


def _check_namesakes(name: InputColumn, ids: InputColumn) -> None:
    """An `id` that repeats within one name is a student's, or else a submission's."""
    owners = pd.Series([owner for owner, _ in distinct_pairs(name.labels(), ids.labels())])
    if len(owners) == len(ids.distinct[1]) < len(ids.data) and owners.duplicated().any():
        fix = f"give --columns student={ids.header}, and else --ignore {ids.header}"
        cause = f"has more than one {ids.header}. If those are students, {fix}"
        name.reject(name.where(owners[owners.duplicated()].iloc[0].__eq__), cause)
