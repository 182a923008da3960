"""A course at one revision: its exercises, its clock and its model."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from ..models import Predictor
from ..records import Exercise
from ..records.readers.times import EPOCH
from .catalog import Catalog
from .errors import Missing
from .rows import AnswerRow


class Span(NamedTuple):
    """The earliest time of a course, and a later one. They show what a whole log's would."""

    earliest: float | None = None
    later: float | None = None

    @property
    def timed(self) -> bool:
        """A time that never changes is no time."""
        return self.earliest != self.later

    @property
    def dated(self) -> bool:
        return self.timed and all(EPOCH[0] <= (time or 0) <= EPOCH[1] for time in self)

    def covering(self, times: Iterable[float | None]) -> "Span":
        """It stays as it is for most times, so that an answer seldom changes its course."""
        known = [time for time in (*self, *times) if time is not None]
        wide = Span(min(known, default=None), max(known, default=None))
        alike = (wide.earliest, wide.timed) == (self.earliest, self.timed)
        return self if wide == self or (alike and wide.dated == self.dated) else wide


@dataclass(frozen=True, eq=False)
class Course:
    """`era` is kept from one revision to the next unless followers have to start anew."""

    name: str
    model: Predictor
    fit: str | None = None
    revision: int = 0
    erasures: int = 0
    span: Span = field(default_factory=Span)
    catalog: Catalog = field(default_factory=Catalog)
    era: object = field(default_factory=object)

    def exercise(self, name: str) -> Exercise:
        if name not in self.catalog.exercises:
            raise Missing(f"No exercise {name!r} in course {self.name!r}. Post it to /exercises.")
        return self.catalog.exercises[name]

    def covers(self, rows: Sequence[AnswerRow]) -> bool:
        """Whether these answers say nothing new about the exercises or the clock."""
        for tags in {row.tags() for row in rows}:
            if not (item := self.catalog.items.get(tags.exercise)) or item.answered(tags) != item:
                return False
        return self.span.covering(row.time for row in rows) == self.span
