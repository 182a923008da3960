"""Why an exercise was chosen, from the terms of its gain and the student's own answers alone."""

import numpy as np

from ..models.misconceptions import invites
from ..nodes.types import outcome
from ..nodes.wording import cited
from ..utils.arrays import Ints
from ..utils.translation import listed
from .gain import HORIZON, GainModel, GainTerms, uncertainty_in
from .practice_state import PracticeState

_SECURE = 0.85  # the mastery from which practice only keeps a concept up
_SUITABLE = (0.4, 0.75)  # chances of a right answer
_NOTABLE = 0.15  # a term is named when it moves the gain by this share
_MAX_NAMED = 2  # other concepts that a sentence names


class ReasonWriter:
    """Words the reason for recommending one exercise, around the concept of greatest value in it.

    In a plan, `terms` assume that the earlier steps went well. Only answers in `state`, the real
    record, are cited.
    """

    def __init__(
        self, exercise: int, terms: GainTerms, state: PracticeState, gains: GainModel
    ) -> None:
        self._exercise, self._terms, self._state = exercise, terms, state
        self._curriculum, self._concepts = gains.curriculum, state.history.bank.concepts
        own = gains.concepts_of(exercise)
        self._main, *self._others = own[np.argsort(-terms.value[own], kind="stable")].tolist()
        self._rows = state.row[state.concept == self._main]
        self.concept = self._concepts[self._main].name
        self.purpose = self._purpose()

    def text(self, probability: float, goals: Ints) -> str:
        sentences = [
            self._on_concept() if self._concepts[self._main].tagged else self._on_exercise(),
            self._rating(),
            self._misconception(),
            self._due_now(),
            self._other_concepts(),
            self._dependents(always=len(goals) > 0 and self._main not in goals),
            self._weak_prerequisite(),
            self._difficulty(probability),
        ]
        return " ".join(filter(None, sentences))

    def _purpose(self) -> str:
        """What the practice is for, by the largest term of the need for the main concept."""
        terms, main = self._terms, self._main
        gap, uncertainty = 1 - terms.mastery[main], terms.uncertainty[main]
        if uncertainty < uncertainty_in(self._state)[main]:
            return "continue"
        if not len(self._rows):
            return "start"
        if terms.mastery_lost[main] > max(gap, uncertainty):
            return "refresh"
        if uncertainty <= gap <= 1 - _SECURE:
            return "keep up"
        weak = (self._state.credit[self._rows] < 1).any() or any(
            each.concept == self.concept and each.level != "good" for each in self._state.ratings
        )
        return "strengthen" if weak else "confirm"

    def _on_concept(self) -> str:
        aim = f"To {self.purpose} {self.concept}{self._days_idle()}: {self._record()}."
        return f"{aim} On this exercise, {attempt}." if (attempt := self._last_attempt()) else aim

    def _on_exercise(self) -> str:
        if not len(self._rows):
            return "Not answered yet."
        aims = {"strengthen": "To try again", "refresh": f"To refresh it{self._days_idle()}"}
        earlier = f" In all, {self._record()}." if len(self._rows) > 1 else ""
        return f"{aims.get(self.purpose, 'Only for revision')}: {self._last_attempt()}.{earlier}"

    def _days_idle(self) -> str:
        terms, main = self._terms, self._main
        days = self._state.idle_days[main]
        rest = 1 - terms.mastery[main] + terms.uncertainty[main]  # of the need
        if not (days >= 2 and terms.mastery_lost[main] > _NOTABLE * rest):
            return ""
        return f", after {int(days):,} days without practice"

    def _record(self) -> str:
        rows, credit = self._rows, self._state.credit[self._rows]
        if not len(rows):
            return "no answer on it yet"
        if (credit % 1).any():
            total, short = f"an average score of {format_score(credit.mean())}", "marks lost"
        else:
            total, short = f"{credit.sum():.0f} of {len(rows)} right", "wrong"
        if (credit == 1).all():
            return f"{total} ({cited((rows + 1).tolist())})"
        return f"{total} ({short} at {cited((rows[credit < 1] + 1).tolist())})"

    def _last_attempt(self) -> str:
        if (row := self._state.latest[self._exercise]) < 0:
            return ""
        credit = float(self._state.credit[row])
        if np.isnan(self._state.history.score[row]):
            return f"the last attempt (#{row + 1}) was {outcome(bool(credit))}"
        return f"the last attempt (#{row + 1}) scored {format_score(credit)}"

    def _rating(self) -> str:
        levels = [each.level for each in self._state.ratings if each.concept == self.concept]
        return f"The teacher rated it {levels[0]}." if levels else ""

    def _misconception(self) -> str:
        exercise = self._state.history.bank[self._exercise]
        for each in self._state.misconceptions:
            if invites(exercise, each.name):
                return f'It tests for the error in {cited(each.records)}: "{each.name}".'
        return ""

    def _due_now(self) -> str:
        held_back = self._terms.ahead > _NOTABLE * HORIZON
        due = self.purpose == "start" and held_back.any() and not self._terms.ahead[self._main]
        return "It is due at this point of the course." if due else ""

    def _other_concepts(self) -> str:
        value = self._terms.value
        others = [other for other in self._others if value[other] > _NOTABLE * value[self._main]]
        return f"It also practises {self._names(others)}." if others else ""

    def _dependents(self, always: bool) -> str:
        dependent_need = np.where(
            self._curriculum.before == self._main, self._terms.dependent_need, 0
        )
        if dependent_need.sum() <= (0 if always else _NOTABLE):
            return ""
        links = np.argsort(-dependent_need, kind="stable")[: np.count_nonzero(dependent_need)]
        later = self._names(self._curriculum.after[links].tolist())
        return f"{self.concept} {self._precedes(links)} {later}."

    def _weak_prerequisite(self) -> str:
        links = np.flatnonzero(self._curriculum.after == self._main)
        readiness = self._terms.readiness[self._curriculum.before[links]]
        if readiness.min(initial=1) > 1 - _NOTABLE:
            return ""
        weakest = links[readiness.argmin()]
        name = self._concepts[self._curriculum.before[weakest]].name
        return f"{name} {self._precedes(weakest)} {self.concept}, and may need work too."

    def _precedes(self, links: Ints) -> str:
        return (
            "is taught before" if self._curriculum.inferred[links].any() else "is a prerequisite of"
        )

    def _difficulty(self, probability: float) -> str:
        """A remark on difficulty, only if the filter's probability and the one shown agree."""
        if self._state.full_marks[self._exercise]:
            return ""
        low, high = sorted([self._terms.probability[self._exercise], probability])
        if high < _SUITABLE[0]:
            return "Expect it to be hard."
        suited = _SUITABLE[0] <= low and high <= _SUITABLE[1]
        return "It should be neither too easy nor too hard." if suited else ""

    def _names(self, concepts: list[int]) -> str:
        names, more = [self._concepts[code].name for code in concepts], len(concepts) - _MAX_NAMED
        return listed([*names[:_MAX_NAMED], f"{more} more"] if more > 1 else names)


def format_score(score: float) -> str:
    """A score as a percentage, never rounded up to 100%."""
    return f"{min(score, 0.99) if score < 1 else 1:.0%}"
