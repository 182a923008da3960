"""A course at one revision: its exercises and its model."""

from dataclasses import dataclass, field

from ..models import Predictor
from ..records import Exercise
from .catalog import Catalog
from .errors import Missing


@dataclass(frozen=True, eq=False)
class Course:
    """`era` is kept from one revision to the next unless followers have to start anew."""

    name: str
    model: Predictor
    fit: str | None = None
    revision: int = 0
    erasures: int = 0
    catalog: Catalog = field(default_factory=Catalog)
    era: object = field(default_factory=object)

    def exercise(self, name: str) -> Exercise:
        if name not in self.catalog.exercises:
            raise Missing(f"No exercise {name!r} in course {self.name!r}. Post it to /exercises.")
        return self.catalog.exercises[name]
