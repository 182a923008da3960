"""A gradebook's questions: which of a plan's candidates they are, and what each cell earned."""

import re
from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import repeat

import numpy as np

from ...utils.arrays import Floats, Mask
from ..exercise import Exercise
from . import marks
from .answer_keys import is_missing, mark_of, matches
from .arrow import to_arrow
from .cells import number
from .options import ReadOptions
from .plan import UNKNOWN, Plan
from .summary_rows import SummaryRows
from .table import InputColumn, InputTable

_UNGRADED_STATUS = re.compile(r"(?i).*(not|un|needs|requires|pending|awaiting) ?(grad|review).*")


@dataclass(frozen=True, eq=False)
class GradebookQuestion:
    """One question's columns, by use, and what is known of it."""

    label: str
    columns: Mapping[str, InputColumn]
    maximum: float | None = None
    text: str = ""
    key: str = ""
    evident: bool = True  # if not, only a total that adds up would show that it is a question

    @property
    def cells(self) -> InputColumn:
        """The column that decides what each student earned."""
        return self.columns.get("marks") or self.columns["response"]

    @property
    def by_key(self) -> bool:
        return "marks" not in self.columns and bool(self.key or "key" in self.columns)

    @property
    def holds_marks(self) -> bool:
        values = self.cells.distinct[1]
        blank = all(map(marks.is_unmarked, values))
        return "marks" in self.columns and (blank or any(map(marks.is_mark, values)))

    @cached_property
    def maxima(self) -> Floats | None:
        """Each row's full marks, if the file or the user states them."""
        rows = len(self.cells.data)
        if self.maximum is not None or "maximum" not in self.columns:
            return None if self.maximum is None else np.full(rows, self.maximum)
        stated = self.columns["maximum"].map(number, float)
        return np.where(np.isnan(stated), np.fmax.reduce(stated, initial=0), stated)

    @cached_property
    def full_marks(self) -> Floats:
        """`maxima`, or else what cells such as 3 / 4 say, or else 1."""
        if self.maxima is not None:
            return self.maxima
        stated = self.cells.map(lambda text: number(text.partition("/")[2].strip()), float)
        highest = 0 if self.by_key else np.fmax.reduce(stated, initial=0)
        return np.full(len(stated), highest or 1.0)

    @cached_property
    def points(self) -> Floats:
        """As the file has them, before any is checked; NaN for none."""
        if self.by_key:
            keys = self.columns["key"].texts() if "key" in self.columns else repeat(self.key)
            earned = map(mark_of, self.cells.texts(), keys, repeat(self.text))
            return self.full_marks * np.fromiter(earned, float)
        worded = self.cells.map(marks.worded_share, float)
        return np.where(np.isnan(worded), self.cells.map(number, float), worded * self.full_marks)

    @property
    def blank(self) -> Mask:
        """The rows where it was left blank, as opposed to missed, excused or not yet marked."""
        empty = np.isnan(self.points) & self.cells.where(marks.is_left_blank)
        return empty & ~self.ungraded

    @property
    def unanswered(self) -> Mask:
        """The rows with no response. Options that are pictures export none for anybody."""
        if "response" not in self.columns:
            return np.zeros(len(self.points), bool)
        none = self.columns["response"].where(marks.is_left_blank)
        return none & (not (none & (self.points > 0)).any())

    @cached_property
    def ungraded(self) -> Mask:
        waiting = self.cells.where(marks.is_ungraded) & (not self.by_key)
        if "marks" in self.columns and "response" in self.columns:
            given = ~self.columns["response"].where(marks.is_unmarked)
            waiting |= given & self.cells.where(marks.is_left_blank)
        if status := self.columns.get("status"):
            waiting |= status.where(_UNGRADED_STATUS.fullmatch)
        return waiting

    def responses(self) -> list[str]:
        given = self.columns.get("response")
        if given is None:
            return [""] * len(self.points)
        return ["" if is_missing(text, self.key) else text for text in given.texts()]


def candidates_of(
    table: InputTable,
    plan: Plan,
    rows: SummaryRows,
    listed: Mapping[str, Exercise],
    options: ReadOptions,
) -> list[GradebookQuestion]:
    """Each question that the plan names or suspects. `listed` are by label, from other files."""
    groups = defaultdict(list)
    for use, column in zip(plan.uses, table.columns, strict=True):
        if use.question:
            groups[use.question].append((use, column))
    found = []
    for label, members in groups.items():
        columns = {"marks" if use.use == UNKNOWN else use.use: c for use, c in reversed(members)}
        if not columns.keys() & {"marks", "response"}:
            continue
        header = (columns.get("marks") or columns["response"]).header
        own = next((use for use, _ in members if use.maximum is not None), members[0][0])
        maximum = own.maximum if own.by_user else None
        maximum = _first(maximum, rows.maxima.get(header), own.maximum)
        if maximum is None and "maximum" not in columns:
            maximum = options.maximum_of(label)
        described = header in rows.maxima or header in rows.keys
        described |= bool(rows.concepts.get(header, "").strip(" ;"))
        evident = own.use != UNKNOWN or described or label in listed or _is_named(label, options)
        text = own.text or (listed[label].text if label in listed else "")
        found.append(
            GradebookQuestion(label, _with_manual_marks(columns), maximum, text, evident=evident)
        )
    return _with_keys(found, rows, listed)


def _first(*values: float | None) -> float | None:
    return next((each for each in values if each is not None), None)


def _is_named(label: str, options: ReadOptions) -> bool:
    return isinstance(options.max_score, Mapping) and options.maximum_of(label) is not None


def _with_manual_marks(columns: dict[str, InputColumn]) -> dict[str, InputColumn]:
    """A teacher's mark replaces the system's."""
    manual, automatic = columns.get("manual marks"), columns.get("marks")
    if not (manual and automatic):
        return columns
    cells = np.where(manual.where(marks.is_mark), manual.texts(), automatic.texts()).tolist()
    return columns | {"marks": InputColumn(automatic.table, automatic.header, to_arrow(cells))}


def _with_keys(
    questions: list[GradebookQuestion], rows: SummaryRows, listed: Mapping[str, Exercise]
) -> list[GradebookQuestion]:
    """A key makes a question's one column its responses, whatever they look like.

    The exception is a key from another file, beside stated full marks, or where every cell is a
    right or a wrong and most keys are in none of them. Such a sheet is marked already.
    """
    outside = {q.label: listed[q.label].answer for q in questions if q.label in listed}
    keyed = [q for q in questions if outside.get(q.label) and len(q.columns) == 1]
    cells = [[t for t in q.cells.distinct[1] if not marks.is_unmarked(t)] for q in keyed]
    unmatched = sum(
        not any(matches(text, outside[q.label], q.text) for text in texts)
        for q, texts in zip(keyed, cells, strict=True)
    )
    verdicts = all(0 <= marks.plain_share(text) <= 1 for texts in cells for text in texts)
    found = []
    for q in questions:
        own = next(filter(None, (rows.keys.get(c.header) for c in q.columns.values())), "")
        keys = set(filter(None, q.columns["key"].distinct[1])) if "key" in q.columns else set()
        key = own or (keys.pop() if len(keys) == 1 else outside.get(q.label, ""))
        marked = q.holds_marks and (
            q.maximum is not None or (verdicts and 2 * unmatched >= len(keyed))
        )
        if q.columns.keys() == {"marks"} and (own or (key and not marked)):
            q = replace(q, columns={"response": q.cells})
        found.append(replace(q, key=key))
    return found
