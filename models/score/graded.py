"""The evidence model with a score as its outcome, so that its chance is an expected score."""

from collections.abc import Iterator
from copy import copy

import numpy as np
from threadpoolctl import threadpool_limits

from ...records import Log
from ..evidence.linear import CONSTANTS, fit_weights
from ..evidence.model import Evidence
from ..evidence.text_difficulty import Wording
from ..evidence.training_set import examples
from ..norms import Norms

_FOLDS = 5


class Graded(Evidence):
    """Takes logs from `as_outcomes`. It has no trees, since they know only right and wrong."""

    def learn(self, cohort: Log, seed: int) -> None:
        """From a cohort that is `prepared`."""
        with threadpool_limits(1):
            self.norms, self.term_weights = Norms.of(cohort), CONSTANTS
            self.wording = Wording.of(cohort.bank, self.norms.difficulty)
            if len(cohort):
                found = examples(cohort, seed)
                self.term_weights = fit_weights(found.terms, found.base, found.correct)

    def rehearsals(self, cohort: Log, seed: int) -> Iterator[tuple[Log, "Graded"]]:
        """Each fold of students, with this model on the norms of the others."""
        fold = np.random.default_rng(seed).permutation(len(cohort.students)) % _FOLDS
        for own in np.unique(fold):
            stranger = copy(self)
            stranger.norms = Norms.of(cohort.of_students(fold != own))
            stranger.wording = Wording()  # an exercise that only this fold met needs no embedder
            yield cohort.of_students(fold == own), stranger
