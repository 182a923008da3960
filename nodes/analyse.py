"""analyse: the knowledge state, with the target's concepts first and then the latest practised."""

from collections.abc import Iterable, Mapping
from typing import Any

from ..models.mastery.filtering import StudentState
from .context import Context, built_in
from .corrections import rated
from .state import State, Update
from .types import EVIDENCE, ConceptState, Observation


@built_in
def analyse(state: State, context: Context) -> Update:
    """Give the `knowledge` state, from the mastery filter and any ratings by a teacher."""
    running = StudentState()
    context.filter.update(running, state["observation"].log)
    rows = context.filter.rows(running, state.get("today"))
    return {"knowledge": knowledge_from(rows, state, context)}


def knowledge_from(
    rows: Iterable[Mapping[str, Any]], state: State, context: Context
) -> list[ConceptState]:
    """The state of the concepts in these rows of the filter's, with any ratings."""
    observation, found = state["observation"], []
    for row in rows:
        wrong, right = map(tuple, observation.by_concept[row["concept"]])
        estimate = row["level"], row["mastery"], (row["low"], row["high"])
        found.append(ConceptState(row["concept"], *estimate, right=right, wrong=wrong))
    knowledge = {each.concept: each for each in in_order(observation, found, EVIDENCE)}
    if ratings := state["ratings"]:
        estimates = context.filter.whole_bank(observation.log, state.get("today"))[0]
        for each in ratings:
            estimate = float(estimates[observation.log.bank.concept_codes[each.concept]])
            unrated = knowledge.get(each.concept, ConceptState(each.concept))
            knowledge[each.concept] = rated(unrated, estimate, each)
    return list(knowledge.values())


def in_order(
    observation: Observation, found: Iterable[ConceptState], producer: str
) -> list[ConceptState]:
    """The target's concepts, even if they are unknown, and then the rest from the latest."""
    states = {c.name: ConceptState(c.name, producer=producer) for c in observation.concepts}
    states |= {each.concept: each for each in sorted(found, key=lambda each: -each.records[-1])}
    return list(states.values())


def records_by_concept(observation: Observation) -> dict[str, ConceptState]:
    """For each concept answered, the numbers of the right and the wrong answers, with no level."""
    return {
        name: ConceptState(name, right=tuple(right), wrong=tuple(wrong))
        for name, (wrong, right) in observation.by_concept.items()
    }
