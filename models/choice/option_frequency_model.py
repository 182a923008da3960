"""The baseline that knows only the exercise."""

from ...records import Exercise, Log, Queries
from ..base import Predictor, Weights
from .options import PRIOR_CHOICES, Chances, Offer, Options


class OptionFrequency(Predictor[list[Chances]]):
    """Each option's share of the cohort's choices, with half a choice added to each."""

    name = "option-frequency"
    outcome = "choice"

    def __init__(self) -> None:
        super().__init__()
        self.options = Options()

    def learn(self, cohort: Log, seed: int) -> None:
        self.options = Options.of(cohort)

    def predict(self, queries: Queries) -> list[Chances]:
        exercises = (queries.history.bank[code] for code in queries.exercise.tolist())
        return list(map(self._shares, exercises, self.options.offers(queries)))

    def _shares(self, exercise: Exercise, offer: Offer) -> Chances:
        counts = [self.options.chosen(exercise, each) + PRIOR_CHOICES for each in offer.options]
        total = sum(counts)
        return Chances.of(offer.options, (count / total for count in counts), offer.key)

    def weights(self) -> Weights:
        return self.options.weights()

    def restore(self, weights: Weights) -> None:
        self.options = Options(**weights)
