"""What a user can say about their files."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, TypedDict, Unpack

import pandas as pd

from ...utils.errors import InputError, unknown
from ..cell_text import to_text
from .headers import LOG, header_key
from .saved_plan import SavedPlan, read_plans

Source = str | os.PathLike[str] | pd.DataFrame

DEFAULT_PASS_MARK = 0.5


class ReadKeywords(TypedDict, total=False):
    """The keywords of `read_log`, which describes them. Functions that read a log take them too."""

    links: Source | None
    columns: Mapping[str, str]
    ignore: Sequence[str]
    pass_mark: float | None
    max_score: float | Mapping[str, float] | None
    missing: Sequence[str | int]
    blank: str | None
    sheet: str | None
    layout: str | os.PathLike[str] | None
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
    max_score: float | Mapping[str, float] | None = None
    missing: Sequence[str] = ()
    blank: str | None = None
    sheet: str | None = None
    layout: Sequence[SavedPlan] = ()
    dates: str | None = None
    encoding: str | None = None
    shown: bool = False

    @classmethod
    def of(cls, exercises: Source | None = None, **keywords: Unpack[ReadKeywords]) -> "ReadOptions":
        given: dict[str, Any] = {**keywords}
        codes, path = given.pop("missing", None) or (), given.pop("layout", None)
        missing = tuple(map(to_text, [codes] if isinstance(codes, str | int) else codes))
        return cls(exercises, missing=missing, layout=read_plans(path) if path else (), **given)

    def __post_init__(self) -> None:
        for role in self.columns:
            if role not in (roles := [*LOG, "key", "answer", "facility", "misconceptions"]):
                raise unknown("column", role, roles, "--columns")
        if self.blank not in (None, "wrong", "unanswered"):
            raise unknown("meaning", str(self.blank), ["wrong", "unanswered"], "--blank")
        if self.pass_mark is not None and not 0 < self.pass_mark <= 1:
            raise InputError("--pass-mark is a share of full marks: above 0, and at most 1.")
        maxima = (
            self.max_score.values() if isinstance(self.max_score, Mapping) else [self.max_score]
        )
        if not all(each is None or 0 < each < float("inf") for each in maxima):
            raise InputError("--max-score must be a number above 0.")
        if self.dates not in (None, "dmy", "mdy"):
            raise unknown("order", str(self.dates), ["dmy", "mdy"], "--dates")
        try:
            "".encode(self.encoding or "utf-8")
        except LookupError:
            raise InputError(f"--encoding: no encoding {self.encoding!r}.") from None

    def maximum_of(self, question: str) -> float | None:
        """The full marks that the user gave for this question, or for all."""
        if not isinstance(self.max_score, Mapping):
            return self.max_score
        wanted = header_key(question)
        return next((v for name, v in self.max_score.items() if header_key(name) == wanted), None)

    @property
    def named(self) -> frozenset[str]:
        """The keys of the headers that `columns` names."""
        return frozenset(map(header_key, self.columns.values()))
