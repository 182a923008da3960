"""Why an exercise was chosen, from the terms of its gain and the student's own answers alone."""

import numpy as np

from ..nodes.types import outcome
from ..nodes.wording import cited, listed
from ..records.arrays import Ints
from .gain import HORIZON, Gains, Terms, doubt_in
from .standing import Standing

_SECURE = 0.85  # the grasp from which practice only keeps a concept up
_SUITED = (0.4, 0.75)  # chances of a right answer
_NOTABLE = 0.15  # a term is named when it moves the gain by this share
_NAMED = 2  # further concepts


class Reason:
    """`terms` may assume earlier steps of a plan. `standing` is the real record, which is cited."""

    def __init__(self, exercise: int, terms: Terms, standing: Standing, gains: Gains) -> None:
        self._exercise, self._terms, self._standing = exercise, terms, standing
        self._order, self._concepts = gains.curriculum, standing.history.bank.concepts
        own = gains.concepts_of(exercise)
        self._lead, *self._others = own[np.argsort(-terms.worth[own], kind="stable")].tolist()
        self._rows = standing.row[standing.concept == self._lead]
        self.concept = self._concepts[self._lead].name
        self.purpose = self._purpose()

    def text(self, probability: float, goals: Ints) -> str:
        sentences = [
            self._on_concept() if self._concepts[self._lead].tagged else self._on_exercise(),
            self._next_up(),
            self._also(),
            self._unlocks(always=len(goals) > 0 and self._lead not in goals),
            self._blocked(),
            self._difficulty(probability),
        ]
        return " ".join(filter(None, sentences))

    def _purpose(self) -> str:
        """Named for the largest part of the need."""
        terms, lead = self._terms, self._lead
        gap, doubt = 1 - terms.grasp[lead], terms.doubt[lead]
        if doubt < doubt_in(self._standing)[lead]:
            return "continue"
        if not len(self._rows):
            return "start"
        if terms.lost[lead] > max(gap, doubt):
            return "refresh"
        if doubt <= gap <= 1 - _SECURE:
            return "keep up"
        return "strengthen" if (self._standing.credit[self._rows] < 1).any() else "confirm"

    def _on_concept(self) -> str:
        aim = f"To {self.purpose} {self.concept}{self._idle()}: {self._record()}."
        return f"{aim} On this exercise, {attempt}." if (attempt := self._attempt()) else aim

    def _on_exercise(self) -> str:
        if not len(self._rows):
            return "Not answered yet."
        aims = {"strengthen": "To try again", "refresh": f"To refresh it{self._idle()}"}
        earlier = f" In all, {self._record()}." if len(self._rows) > 1 else ""
        return f"{aims.get(self.purpose, 'Only for revision')}: {self._attempt()}.{earlier}"

    def _idle(self) -> str:
        terms, lead = self._terms, self._lead
        days, rest = self._standing.idle_days[lead], 1 - terms.grasp[lead] + terms.doubt[lead]
        if not (days >= 2 and terms.lost[lead] > _NOTABLE * rest):
            return ""
        return f", after {int(days):,} days without practice"

    def _record(self) -> str:
        rows, credit = self._rows, self._standing.credit[self._rows]
        if not len(rows):
            return "no answer on it yet"
        if (credit % 1).any():
            total, short = f"an average score of {share(credit.mean())}", "marks lost"
        else:
            total, short = f"{credit.sum():.0f} of {len(rows)} right", "wrong"
        if (credit == 1).all():
            return f"{total} ({cited((rows + 1).tolist())})"
        return f"{total} ({short} at {cited((rows[credit < 1] + 1).tolist())})"

    def _attempt(self) -> str:
        if (row := self._standing.latest[self._exercise]) < 0:
            return ""
        credit = float(self._standing.credit[row])
        if np.isnan(self._standing.history.score[row]):
            return f"the last attempt (#{row + 1}) was {outcome(bool(credit))}"
        return f"the last attempt (#{row + 1}) scored {share(credit)}"

    def _next_up(self) -> str:
        held_back = self._terms.ahead > _NOTABLE * HORIZON
        due = self.purpose == "start" and held_back.any() and not self._terms.ahead[self._lead]
        return "It is due at this point of the course." if due else ""

    def _also(self) -> str:
        worth = self._terms.worth
        others = [other for other in self._others if worth[other] > _NOTABLE * worth[self._lead]]
        return f"It also practises {self._some(others)}." if others else ""

    def _unlocks(self, always: bool) -> str:
        unlocked = np.where(self._order.before == self._lead, self._terms.unlocked, 0)
        if unlocked.sum() <= (0 if always else _NOTABLE):
            return ""
        links = np.argsort(-unlocked, kind="stable")[: np.count_nonzero(unlocked)]
        later = self._some(self._order.after[links].tolist())
        return f"{self.concept} {self._precedes(links)} {later}."

    def _blocked(self) -> str:
        links = np.flatnonzero(self._order.after == self._lead)
        footing = self._terms.footing[self._order.before[links]]
        if footing.min(initial=1) > 1 - _NOTABLE:
            return ""
        weakest = links[footing.argmin()]
        name = self._concepts[self._order.before[weakest]].name
        return f"{name} {self._precedes(weakest)} {self.concept}, and may need work too."

    def _precedes(self, links: Ints) -> str:
        return "is taught before" if self._order.inferred[links].any() else "is a prerequisite of"

    def _difficulty(self, probability: float) -> str:
        """Only what the ranking's chance and the probability on show agree on."""
        if self._standing.full_marks[self._exercise]:
            return ""
        low, high = sorted([self._terms.chance[self._exercise], probability])
        if high < _SUITED[0]:
            return "Expect it to be hard."
        suited = _SUITED[0] <= low and high <= _SUITED[1]
        return "It should be neither too easy nor too hard." if suited else ""

    def _some(self, concepts: list[int]) -> str:
        names, more = [self._concepts[code].name for code in concepts], len(concepts) - _NAMED
        return listed([*names[:_NAMED], f"{more} more"] if more > 1 else names)


def share(score: float) -> str:
    """Never rounded up to full marks."""
    return f"{min(score, 0.99) if score < 1 else 1:.0%}"
