"""What is known of students, with the levels that their teacher has corrected."""

from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd

from ..models import KnowledgeFilter
from ..models.mastery.ratings import Rating, rated_mastery
from ..models.vocabulary import tags_of
from ..nodes.corrections import rated
from ..nodes.types import ConceptState
from ..records import Log
from ..utils.arrays import Floats
from ..utils.errors import unknown

Ratings = Mapping[str, Sequence[Rating]]  # by student's id


def with_ratings(state: pd.DataFrame, log: Log, ratings: Ratings) -> pd.DataFrame:
    """The filter's `state` of `log`, with each rated row as a trace would show it."""
    state = state.copy()
    for student, own in ratings.items():
        answers = log.answers(log.student_code(student))
        for rating in own:
            rows = (state["student"] == student) & (state["concept"] == rating.concept)
            numbers = [
                a.number
                for a in answers
                if rating.concept in (a.exercise.concepts or [a.exercise.id])
            ]
            for index, row in state.loc[rows].to_dict("index").items():
                found = ConceptState(
                    rating.concept,
                    level=row["level"],
                    interval=(row["low"], row["high"]),
                    right=tuple(numbers),  # only how many came after the rating counts
                )
                new = rated(found, row["mastery"], rating)
                state.loc[index, ["level", "mastery", "low", "high"]] = [
                    new.level,
                    new.mastery,
                    *(new.interval or ()),
                ]
    return state


def rated_skills(
    filter: KnowledgeFilter, history: Log, now: float | None, ratings: Sequence[Rating]
) -> tuple[Floats, Floats]:
    """For one student: P(skill) on every concept of the bank, and its mastery, with the ratings.

    A rating mixes the belief with full skill, or with none, as far as it takes to give its mastery.
    """
    skills, bank = filter.skills(history, now), history.bank
    mastery = filter.model.masteries(bank, skills)
    for rating in ratings:
        if (code := bank.concept_codes.get(rating.concept)) is None:
            raise unknown("concept", rating.concept, bank.concept_codes)
        since = history.exercise[len(history) if rating.after is None else rating.after :]
        later, estimate = int((tags_of(bank, since)[1] == code).sum()), float(mastery[code])
        mastery[code] = rated_mastery(rating.level, estimate, later)
        end = -1 if mastery[code] > estimate else 0
        room = max(abs(filter.model.concept_curves_of(bank)[code, end] - estimate), 1e-9)
        share = np.clip(abs(mastery[code] - estimate) / room, 0, 1)
        skills[code] *= 1 - share
        skills[code, end] += share
    return skills, mastery
