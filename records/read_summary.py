"""How a log was read: what each file was taken for, and what was set aside or assumed."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path


def first_few(names: Sequence[str]) -> str:
    return ", ".join(names[:3]) + (" and others" if len(names) > 3 else "")


def file_of(source: str) -> Path:
    """The file of a table, whose source may also name a sheet."""
    return Path(source.rpartition(", sheet ")[0] or source)


@dataclass(frozen=True)
class ReadNote:
    """Something set aside or assumed. `count` rows or answers are concerned, first at `place`."""

    source: str
    what: str
    count: int = 0
    place: str = ""
    urgent: bool = False  # the reading may be wrong, so this is logged as a warning too

    def __str__(self) -> str:
        where = f"{'first at ' if self.count > 1 else ''}{self.place}" if self.place else ""
        detail = ", ".join(filter(None, [f"{self.count:,}" if self.count else "", where]))
        return f"{self.source}: {self.what}" + (f" ({detail})" if detail else "")


@dataclass(frozen=True)
class ColumnUse:
    """What a column was taken for; and if it belongs to a question, what is known of that."""

    header: str
    use: str
    question: str = ""
    maximum: float | None = None
    text: str = ""
    key: str = ""
    by_user: bool = False  # from their `--layout`


@dataclass(frozen=True)
class FileSummary:
    """One file or sheet. `columns` maps whykt's columns to the headers that they came from."""

    source: str
    format: str
    columns: Mapping[str, str]
    unused: tuple[str, ...] = ()
    answers: bool = True  # rather than exercises or links
    row: str = "answer"  # what one row is: an "answer" or a "student"
    plan: tuple[ColumnUse, ...] = ()
    check: str = ""  # how the marks agree with the file's own totals, if it has any


@dataclass(frozen=True)
class ReadSummary:
    """How a log was read.

    Attributes:
        files: What each file or sheet was taken for.
        notes: What was set aside or assumed.
        pass_mark: The share of full marks that counted as right, where one was needed.
        credits: Who collected each public data set that was read.
        blanks: By student, how many questions they left blank that count as no answer.
    """

    files: tuple[FileSummary, ...] = ()
    notes: tuple[ReadNote, ...] = ()
    pass_mark: float | None = None
    credits: tuple[str, ...] = ()
    blanks: Mapping[str, int] = field(default_factory=dict)

    @property
    def paths(self) -> list[Path]:
        """The files that were read."""
        return [file_of(each.source) for each in self.files]
