"""What an explanation in the paper's recipe must state: concepts, related records and levels."""

from dataclasses import replace
from typing import Any

from ..records import Answer, Concept, Exercise
from ..utils.translation import listed
from .tasks import Grounds, Task
from .types import Claim, ConceptState, Observation, outcome
from .wording import cited, related, shared_concepts

FOR_LLM = ("concepts", "record", "state", "verdict", "reason")  # the topics that the LLM words


def planned_claims(grounds: Grounds[Any], task: Task[Any]) -> list[Claim]:
    """Each in a template's words. The LLM's version of one is checked against it."""
    observation, target = grounds.observation, grounds.target
    states = zip(observation.concepts, observation.needed(grounds.knowledge), strict=True)
    own = [each for each in task.explain(grounds) if each.topic in (*FOR_LLM, "prediction")]
    return [
        _concepts(observation, target),
        *(_record(observation, target, shot) for shot in related(observation, target)),
        *(_state(observation, concept, state) for concept, state in states),
        *map(_with_basis, own),
    ]


def _with_basis(plan: Claim) -> Claim:
    """An LLM's wording of a reason is checked against the finding, and shown beside it."""
    return replace(plan, basis=plan.basis or plan.sentence) if plan.topic == "reason" else plan


def _concepts(observation: Observation, target: Exercise) -> Claim:
    if not target.concepts:
        return Claim("concepts", f"Exercise {target.id} has no concept tags, so it is its own.")
    if target.concepts == (target.quiz,):
        return Claim("concepts", f'Exercise {target.id} goes by its quiz, "{target.quiz}".')
    names = listed([f'"{concept.name}"' for concept in observation.concepts])
    noun = "concept" if len(observation.concepts) == 1 else "concepts"
    return Claim("concepts", f"Exercise {target.id} needs the {noun} {names}.")


def _record(observation: Observation, target: Exercise, shot: Answer) -> Claim:
    shared = shared_concepts(observation, shot)
    if shot.exercise == target:
        link = "an earlier attempt at this same exercise"
    elif not shared:
        link = f"exercise {shot.exercise.id}, which shares no concept with it"
    elif len(shared) == 1:
        link = f'exercise {shot.exercise.id}, also on "{shared[0].name}"'
    else:
        link = f"exercise {shot.exercise.id}, which shares {len(shared)} of these concepts"
    result = outcome(shot.correct)
    return Claim(
        "record",
        f"#{shot.number} ({link}) was {result}.",
        shot.number,
        result,
        basis=f"{result}; {link}",
    )


def _state(observation: Observation, concept: Concept, state: ConceptState) -> Claim:
    name = f'"{concept.name}"' if concept.tagged else "This exercise"
    shown, basis = " shown" if observation.limited else "", ""
    outcomes = ("right", state.right), ("wrong", state.wrong)
    if parts := [f"{word} in {cited(numbers)}" for word, numbers in outcomes if numbers]:
        basis = f"{len(state.right)} of {len(state.records)}{shown} right ({'; '.join(parts)})"
    level = "unknown" if state.level == "unknown" else f"rated {state.level}"
    sentence = f"{name} is {level}: {basis or f'there is no answer{shown} on it to go by'}."
    return Claim("state", sentence, concept=state.concept, level=state.level, basis=basis)
