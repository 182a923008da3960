"""Everything that a claim is checked against."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

from ...records import Answer, Exercise
from ...records.listed_options import listed_options
from ..types import ConceptState, Observation, Prediction


def normalised(text: str) -> str:
    """For comparing a quotation with its source, whatever the case, spacing and quotation marks."""
    return " ".join(re.sub(r"[\"'“”‘’]", "", text).casefold().split()).strip(" .,")


def option_text(exercise: Exercise, label: str) -> str | None:
    return listed_options(exercise.text).get(label)


def earlier_record(observation: Observation, shot: Answer) -> tuple[int, int]:
    """Before this shot: right answers that share a concept with it, and all such answers."""
    found = [
        observation.by_concept.get(name, ([], []))
        for name in observation.concepts_of(shot.exercise)
    ]
    wrong, right = (
        len({number for numbers in lists for number in numbers if number < shot.number})
        for lists in zip(*found, strict=True)
    )
    return right, right + wrong


@dataclass(frozen=True)
class Facts:
    """The records and results of one trace. Without a target, claims are about the past alone."""

    observation: Observation
    knowledge: Sequence[ConceptState]
    target: Exercise | None = None
    prediction: Prediction | None = None
    language: str = "English"

    @cached_property
    def records(self) -> dict[int, Answer]:
        return {answer.number: answer for answer in self.observation.answers}

    @cached_property
    def states(self) -> dict[str, ConceptState]:
        return {state.concept: state for state in self.knowledge}

    @cached_property
    def exercises(self) -> dict[str, Exercise]:
        found = [answer.exercise for answer in self.observation.answers]
        return {each.id: each for each in [*found, self.target] if each}

    @cached_property
    def concepts(self) -> list[str]:
        """Every tag in the course, so that a concept from elsewhere in it is recognised."""
        return [concept.name for concept in self.observation.log.bank.concepts if concept.tagged]

    @cached_property
    def material(self) -> list[str]:
        """The texts, keys and responses that a sentence may quote."""
        shots = self.observation.shots
        exercises = [*(shot.exercise for shot in shots), *filter(None, [self.target])]
        texts = [text for exercise in exercises for text in (exercise.text, exercise.answer)]
        return [text for text in [*texts, *(shot.response for shot in shots)] if text]

    def answers_on(self, concept: str) -> list[Answer]:
        return [a for a in self.records.values() if concept in a.exercise.concepts]
