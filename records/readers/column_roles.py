"""Which column plays which role in a table with a row an answer."""

from collections import Counter

import numpy as np
import pandas as pd

from ..read_summary import ReadNote
from ..verdicts import NOT_COMPILED, Verdicts, is_verdicts, read_verdicts
from .arrow import to_arrow
from .cells import is_blank
from .formats import LogFormat
from .headers import ASSESSMENTS, LOG, NAMES, NUMBERED, STUDENTS
from .options import ReadOptions
from .table import InputColumn, InputTable, RoleColumns, distinct_pairs

_NAMED = f"{NAMES} {STUDENTS}".split()
_GRADED_IN_PLACE = {
    "response": f"{LOG['response']} answer",
    "key": "correctanswer rightanswer answerkey key answer",
}
_CODE = "code program sourcecode source"
_NO_VERDICTS = f'is neither {NOT_COMPILED!r} nor an object such as {{"test 1": "passed"}}'


def find_log_columns(table: InputTable, log_format: LogFormat, options: ReadOptions) -> RoleColumns:
    """The column for each role. A missing student, exercise or outcome is an error."""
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
    """Note a Q1 that recurs under a column such as Test, which may or may not name quizzes."""
    if name := shared_number(distinct_pairs(exercise.labels(), test.labels())):
        what = f"took {name!r} for the same exercise under each {test.header}"
        fix = f"If it is not, give --columns quiz={test.header}"
        test.table.notes.append(ReadNote(test.table.source, f"{what}. {fix}"))


def shared_number(pairs: list[tuple[str, str]]) -> str:
    """Among pairs of exercise and quiz, an id such as "Q1" that is in several quizzes, or ""."""
    counts = Counter(name for name, _ in pairs if NUMBERED.fullmatch(name))
    return next((name for name, count in counts.items() if count > 1), "")


def _check_namesakes(name: InputColumn, ids: InputColumn) -> None:
    """Refuse a log in which one name has several values of `id` that look like students' ids.

    They do if each belongs to one name and some recur, unlike the ids of submissions.
    """
    owners = pd.Series([owner for owner, _ in distinct_pairs(name.labels(), ids.labels())])
    if len(owners) == len(ids.distinct[1]) < len(ids.data) and owners.duplicated().any():
        fix = f"give --columns student={ids.header}, and else --ignore {ids.header}"
        cause = f"has more than one {ids.header}. If those are students, {fix}"
        name.reject(name.where(owners[owners.duplicated()].iloc[0].__eq__), cause)


def _with_programs(
    found: RoleColumns, table_columns: list[InputColumn], named: bool
) -> RoleColumns:
    """Keep `tests` only if it holds verdicts, which then fill in a missing `correct` or `score`."""
    found = dict(found)
    tests = found.pop("tests", None)
    if tests is None or not (named or tests.where(is_verdicts).any()):
        return found
    tests.reject(tests.where(lambda cell: cell and read_verdicts(cell) is None), _NO_VERDICTS)
    found["tests"] = tests
    code = next((c for c in table_columns if c.key in _CODE.split()), None)
    if code and "response" not in found:
        found["response"] = code
    if score := found.get("score"):
        cells = np.where(score.where(is_blank), tests.map(_percent), score.map(str))
        found["score"] = InputColumn(score.table, score.header, to_arrow(cells.tolist()))
    elif "max" not in found:
        shares = tests.map(_share, float)
        found["score"] = InputColumn(tests.table, tests.header, to_arrow(pd.Series(shares)))
        whole = to_arrow(pd.Series(np.floor(shares)))
        found.setdefault("correct", InputColumn(tests.table, tests.header, whole))
    return found


def _share(cell: str) -> float:
    share = (read_verdicts(cell) or Verdicts()).share
    return np.nan if share is None else share


def _percent(cell: str) -> str:
    return "" if np.isnan(share := _share(cell)) else f"{100 * share}%"
