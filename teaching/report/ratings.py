"""A class's knowledge state, with the levels that its teacher has corrected."""

from collections.abc import Mapping, Sequence

import pandas as pd

from ...models.mastery.ratings import Rating
from ...nodes.corrections import rated
from ...nodes.types import ConceptState
from ...records import Log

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
