"""Changes to the knowledge state, and how far they move the prediction.

A predictor goes by the answers alone. What it can't know is a teacher's rating, an edit of the
state, or the time since the latest answer. Each becomes a factor of its own.
"""

from collections.abc import Sequence
from dataclasses import replace
from typing import cast

from ..models.mastery.estimate import level_of
from ..models.mastery.ratings import Rating, log_odds_shift, rated_mastery
from .context import Context
from .state import State
from .types import EDITED, EVIDENCE, TEACHER, ConceptState, Factor, Level


def rated(found: ConceptState, estimate: float, rating: Rating) -> ConceptState:
    """A concept's state with a teacher's rating. `estimate` is its mastery without that."""
    later = (
        sum(number > rating.after for number in found.records) if rating.after is not None else 0
    )
    mastery = rated_mastery(rating.level, estimate, later)
    unmoved = later and level_of(mastery) == level_of(estimate) != rating.level
    level = found.level if unmoved else level_of(mastery)
    corrected = _corrected(found, mastery, cast(Level, level), estimate)
    return replace(corrected, rating=cast(Level, rating.level), producer=TEACHER)


def state_factors(state: State, context: Context) -> tuple[list[ConceptState], list[Factor]]:
    """The knowledge state with each edit made consistent, and the factors that it adds."""
    knowledge, observation, now = state["knowledge"], state["observation"], state.get("today")
    if now is None and all(each.producer == EVIDENCE for each in knowledge):
        return knowledge, []
    log, model = observation.log, context.filter.model
    latest, today = (context.filter.whole_bank(log, time)[0] for time in (None, now))
    table, codes = context.filter.state(log, now), log.bank.concept_codes
    levels = dict(zip(table["concept"], table["level"], strict=True))
    knowledge = [
        _consistent(each, float(today[codes[each.concept]]), levels.get(each.concept, "unknown"))
        if each.producer != EVIDENCE and each.concept in codes
        else each
        for each in knowledge
    ]
    needed, factors = observation.needed(knowledge), []
    own = [codes[each.concept] for each in needed]
    if fading := log_odds_shift(model, latest[own].tolist(), today[own].tolist()):
        factors.append(Factor("time", "the time since the student's latest answer", fading))
    if corrected := [each for each in needed if each.estimate is not None]:
        masteries = [
            today[code] if each.estimate is None else cast(float, each.mastery)
            for code, each in zip(own, needed, strict=True)
        ]
        shift = log_odds_shift(model, today[own].tolist(), masteries)
        factors.append(Factor("rating", _description(corrected), shift))
    return knowledge, factors


def _consistent(edited: ConceptState, estimate: float, filter_level: str) -> ConceptState:
    """An edit may change the level or the mastery alone. The other then follows it."""
    mastery, level = edited.mastery, edited.level
    if edited.producer == TEACHER and edited.estimate is not None:
        return edited
    own_mastery = mastery is not None and abs(mastery - estimate) > 1e-9
    if level == "unknown" and not (own_mastery and level == filter_level):
        return replace(edited, estimate=None, rating=None)
    if mastery is not None and own_mastery and level in (filter_level, level_of(mastery)):
        level = cast(Level, level_of(mastery))
    elif level == filter_level and edited.rating is None:
        return edited
    else:
        mastery = rated_mastery(level, estimate)
    return replace(_corrected(edited, mastery, level, estimate), rating=level)


def _corrected(found: ConceptState, mastery: float, level: Level, estimate: float) -> ConceptState:
    low, high = found.interval or (mastery, mastery)
    interval = found.interval and (min(low, mastery), max(high, mastery))
    return replace(found, level=level, mastery=mastery, interval=interval, estimate=estimate)


def _description(corrected: Sequence[ConceptState]) -> str:
    if all(each.producer in (TEACHER, EDITED) for each in corrected):
        return "the teacher's correction of the level"
    return f"the level that {corrected[0].producer} gave"
