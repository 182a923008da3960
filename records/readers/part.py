"""What one table adds to a log."""

from dataclasses import dataclass, field

import pandas as pd

from ..exercise import Exercise
from ..other_columns import OtherColumns


@dataclass(frozen=True)
class TableAnswers:
    """`answers` has a row an answer, in the file's order.

    It has `student`, `exercise` and `correct`, and whichever of `score`, `time`, `swapped`,
    `order`, `attempt`, `duration`, `response`, `tests` and `concepts` the table gave. Text is
    categorical, and the categories of `student` are those who answered, in order of appearance.
    """

    source: str
    answers: pd.DataFrame
    dated: bool = False
    ambiguous_date: str = ""  # a date whose day and month could change places
    names: dict[str, str] = field(default_factory=dict)
    exercises: list[Exercise] = field(default_factory=list)
    pass_mark: float | None = None
    other_columns: OtherColumns | None = None  # a row for each of `answers`
