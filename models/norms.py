"""Everything that the evidence model measures on other students."""

from dataclasses import dataclass

from ..records import Log
from ..records.arrays import Floats
from .base import Weights
from .evidence.feature_inputs import Trail
from .evidence.item_statistics import Profiles, profiles
from .evidence.latent_factors import loadings
from .evidence.related_items import Partners, partners
from .evidence.time_effects import Calendar, calendar
from .mastery.rasch import Difficulty
from .timeline import Timeline


@dataclass(frozen=True, eq=False)
class Norms:
    """Tables by exercise. Those of a cohort of none say nothing about any exercise."""

    difficulty: Difficulty
    profiles: Profiles
    partners: Partners
    loadings: Floats
    calendar: Calendar

    @classmethod
    def of(cls, cohort: Log) -> "Norms":
        difficulty = Difficulty.of(cohort)
        trail, size = Trail(Timeline.of(cohort), difficulty), difficulty.vocabulary.size
        tables = profiles(trail, difficulty), partners(trail, size), loadings(trail, size)
        return cls(difficulty, *tables, calendar(trail))

    def weights(self) -> Weights:
        return vars(self) | {"difficulty": self.difficulty.weights()}

    @classmethod
    def restored(cls, weights: Weights) -> "Norms":
        return cls(
            Difficulty.restored(weights["difficulty"]),
            weights["profiles"],
            Partners(*weights["partners"]),
            weights["loadings"],
            Calendar(*weights["calendar"]),
        )
