"""Why an exercise was chosen, from the terms of its gain and the student's own answers alone."""

from dataclasses import dataclass

import numpy as np

from ..nodes.wording import _cited as cited
from ..nodes.wording import _listed as listed
from ..records.arrays import Ints
from .gain import Gains, Terms
from .prerequisites import Prerequisites
from .standing import Standing

_SECURE = 0.85  # the grasp from which practice only keeps a concept up
_SUITED = (0.4, 0.8)  # chances of a right answer
_NOTABLE = 0.15  # a term is named when it moves the gain by this share
_NAMED = 2  # further concepts


@dataclass(frozen=True, eq=False)
class Reasons:
    """`terms` may assume earlier steps of a plan. `standing` is the real record, which is cited."""

    standing: Standing
    terms: Terms
    gains: Gains

    @property
    def links(self) -> Prerequisites:
        return self.gains.prerequisites

    def concepts(self, exercise: int) -> Ints:
        """Its concepts, from the one that adds most to its gain."""
        own = self.gains.concepts_of(exercise)
        return own[np.argsort(-self.terms.worth[own], kind="stable")]

    def purpose(self, exercise: int) -> str:
        """`start`, `refresh`, `strengthen`, `confirm` or `keep up`, for its leading concept."""
        concept = self.concepts(exercise)[0]
        rows, grasp = self.standing.rows_on(concept), self.terms.grasp[concept]
        if not len(rows):
            return "start"
        if self.terms.lost[concept] > 1 - grasp:
            return "refresh"
        if grasp >= _SECURE:
            return "keep up"
        return "strengthen" if (self.standing.credit[rows] < 1).any() else "confirm"

    def reason(self, exercise: int, probability: float) -> str:
        lead, *others = self.concepts(exercise)
        sentences = [
            self._aim(lead, self.purpose(exercise)),
            self._attempt(exercise),
            self._also(lead, others),
            self._unlocks(lead),
            self._blocked(lead),
            _difficulty(self.terms.chance[exercise], probability),
        ]
        return " ".join(filter(None, sentences))

    def _aim(self, concept: int, purpose: str) -> str:
        rest = ""
        if purpose == "refresh":
            rest = f", after {self.standing.idle_days[concept]:,.0f} days without practice"
        if not self.standing.history.bank.concepts[concept].tagged:
            return _UNTAGGED[purpose].format(rest)
        return f"To {purpose} {self._name(concept)}{rest}: {self._record(concept)}."

    def _record(self, concept: int) -> str:
        rows = self.standing.rows_on(concept)
        credit = self.standing.credit[rows]
        if not len(rows):
            return "no answer on it yet"
        if (credit % 1).any():
            total, short = f"an average score of {_score(credit.mean())}", "marks lost"
        else:
            total, short = f"{credit.sum():.0f} of {len(rows)} right", "wrong"
        if (credit == 1).all():
            return f"{total} ({cited((rows + 1).tolist())})"
        return f"{total} ({short} at {cited((rows[credit < 1] + 1).tolist())})"

    def _attempt(self, exercise: int) -> str:
        if (row := self.standing.latest[exercise]) < 0:
            return ""
        if np.isnan(self.standing.history.score[row]):
            result = "was right" if self.standing.credit[row] else "was wrong"
        else:
            result = f"scored {_score(self.standing.credit[row])}"
        return f"The last attempt at this exercise, #{row + 1}, {result}."

    def _also(self, lead: int, others: list[int]) -> str:
        worth = self.terms.worth
        names = [self._name(other) for other in others if worth[other] > _NOTABLE * worth[lead]]
        return f"It also practises {_some(names)}." if names else ""

    def _unlocks(self, concept: int) -> str:
        unlocked = np.where(self.links.before == concept, self.terms.unlocked, 0)
        if unlocked.sum() < _NOTABLE:
            return ""
        chief = np.argsort(-unlocked, kind="stable")[: np.count_nonzero(unlocked)]
        names = _some([self._name(after) for after in self.links.after[chief]])
        return f"{self._name(concept)} {self._precedes(chief)} {names}."

    def _blocked(self, concept: int) -> str:
        if self.terms.ready[concept] > 1 - _NOTABLE:
            return ""
        own = np.flatnonzero(self.links.after == concept)
        weakest = own[self.terms.grasp[self.links.before[own]].argmin()]
        name = self._name(self.links.before[weakest])
        return f"{name}, which {self._precedes(weakest)} {self._name(concept)}, may need work too."

    def _precedes(self, links: Ints) -> str:
        inferred = self.links.inferred[links].any()
        return "is taught before the related" if inferred else "is a prerequisite of"

    def _name(self, concept: int) -> str:
        return self.standing.history.bank.concepts[concept].name


_UNTAGGED = {
    "start": "Not answered yet.",
    "refresh": "To refresh it{}.",
    "strengthen": "To try again.",
    "confirm": "Only for revision.",
    "keep up": "Only for revision.",
}


def _difficulty(chance: float, probability: float) -> str:
    """Only what the ranking's chance and the probability on show agree on."""
    low, high = sorted([chance, probability])
    if high < _SUITED[0]:
        return "Expect it to be hard."
    return "Its difficulty suits." if _SUITED[0] <= low and high <= _SUITED[1] else ""


def _score(share: float) -> str:
    """Never rounded up to full marks."""
    return f"{min(share, 0.99) if share < 1 else 1:.0%}"


def _some(names: list[str]) -> str:
    more = len(names) - _NAMED
    return listed([*names[:_NAMED], f"{more} more"] if more > 1 else names)
