"""What a user can say about their files."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import TypedDict

import pandas as pd

from ...utils.errors import InputError, unknown
from .headers import LOG, header_key

Source = str | os.PathLike[str] | pd.DataFrame

DEFAULT_PASS_MARK = 0.5


class ReadKeywords(TypedDict, total=False):
    """The keywords of `read_log`, which describes them. Functions that read a log take them too."""

    links: Source | None
    columns: Mapping[str, str]
    ignore: Sequence[str]
    pass_mark: float | None
    max_score: float | None
    dates: str | None
    encoding: str | None
    shown: bool


@dataclass(frozen=True)
class ReadOptions:
    """`ReadKeywords` with their defaults, once they have been checked."""

    exercises: Source | None = None
    links: Source | None = None
    columns: Mapping[str, str] = field(default_factory=dict)
    ignore: Sequence[str] = ()
    pass_mark: float | None = None
    max_score: float | None = None
    dates: str | None = None
    encoding: str | None = None
    shown: bool = False

    def __post_init__(self) -> None:
        for role in self.columns:
            if role not in LOG:
                raise unknown("column", role, LOG, "--columns")
        if self.pass_mark is not None and not 0 < self.pass_mark <= 1:
            raise InputError("--pass-mark is a share of full marks: above 0, and at most 1.")
        if self.max_score is not None and not 0 < self.max_score < float("inf"):
            raise InputError("--max-score must be a number above 0.")
        if self.dates not in (None, "dmy", "mdy"):
            raise unknown("order", str(self.dates), ["dmy", "mdy"], "--dates")
        try:
            "".encode(self.encoding or "utf-8")
        except LookupError:
            raise InputError(f"--encoding: no encoding {self.encoding!r}.") from None

    @property
    def named(self) -> frozenset[str]:
        """The keys of the headers that `columns` names."""
        return frozenset(map(header_key, self.columns.values()))
