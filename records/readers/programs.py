"""Logs whose responses are programs, each with its grader's verdicts in a `tests` column."""

import numpy as np
import pandas as pd

from ..grading import NOT_COMPILED, is_verdicts, read_verdicts, write_verdicts
from ..verdicts import Verdicts
from .arrow import to_arrow
from .cells import is_blank
from .table import InputColumn, RoleColumns, categorical

_CODE = "code program sourcecode source"
_NO_VERDICTS = f'is neither {NOT_COMPILED!r} nor an object such as {{"test 1": "passed"}}'


def _with_programs(
    found: RoleColumns, table_columns: list[InputColumn], named: bool
) -> RoleColumns:
    """Settle what `tests` holds. Verdicts stand in for a missing `correct` and `score`."""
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


def read_programs(found: RoleColumns) -> dict[str, pd.Categorical]:
    """The verdicts in one spelling, and each program exactly as it was written."""
    tests = found["tests"].labels(lambda cell: write_verdicts(read_verdicts(cell)))
    if "response" not in found:
        return {"tests": tests}
    codes, tidied = found["response"].distinct
    exact = codes.astype(np.int64) + len(tidied) * found["tests"].where(bool)
    return {"tests": tests, "response": categorical(exact, tidied + found["response"].verbatim())}
