"""analyse: the knowledge state, with the target's concepts first and then the latest practised."""

from collections.abc import Iterable, Sequence
from dataclasses import replace

from ..records import Answer
from .forms import Choice, Form
from .llm_call import Question, ask_form, renderer
from .rendering import Renderer
from .state import Context, State, Update
from .types import EVIDENCE, ConceptState, Observation


def analyse(state: State, context: Context) -> Update:
    observation = state["observation"]
    paper = context.recipe == "paper"
    found = _rate_next_shot(state, context) if paper else _estimate(observation, context)
    producer = context.llm.name if paper else EVIDENCE
    states = {c.name: ConceptState(c.name, producer=producer) for c in observation.concepts}
    states |= {each.concept: each for each in sorted(found, key=lambda each: -each.records[-1])}
    return {"knowledge": list(states.values())}


def shots_so_far(state: State) -> list[Answer]:
    """In the paper recipe: the shots already interpreted, and the one now being looked at."""
    return state["observation"].shots[: len(state["interpretations"]) + 1]


def shot_by_shot(state: State, view: Renderer) -> dict[str, str]:
    """What the paper recipe knows at a shot. It omits the target, so that targets share calls."""
    rated = sorted((s for s in state["knowledge"] if s.records), key=lambda s: s.concept)
    return {
        "shots": view.shots(shots_so_far(state)),
        "knowledge": view.knowledge(rated, counts=False),
        "interpretations": view.interpretations(c for c in state["interpretations"] if c.sentence),
    }


def _estimate(observation: Observation, context: Context) -> Iterable[ConceptState]:
    records = _records(observation, observation.answers)
    table = context.filter.state(observation.log)
    columns = (table[name].tolist() for name in ("concept", "level", "mastery", "low", "high"))
    return [
        replace(records[concept], level=level, mastery=mastery, interval=(low, high))
        for concept, level, mastery, low, high in zip(*columns, strict=True)
    ]


def _rate_next_shot(state: State, context: Context) -> Iterable[ConceptState]:
    """Equation 4: new levels for the concepts of one more shot."""
    observation, shots = state["observation"], shots_so_far(state)
    if not shots:
        return []
    view, concepts = renderer(state, context), observation.concepts_of(shots[-1].exercise)
    form: Form = {view.concept(name): Choice(("good", "fair", "fail")) for name in concepts}
    filled = ask_form(state, context, Question("analyse", lambda r: shot_by_shot(state, r)), form)
    levels = {each.concept: each.level for each in state["knowledge"]}
    levels |= {name: filled[view.concept(name)] for name in concepts} if filled else {}
    return [
        replace(records, level=levels.get(name, "unknown"), producer=context.llm.name)  # pyright: ignore
        for name, records in _records(observation, shots).items()
    ]


def _records(observation: Observation, answers: Sequence[Answer]) -> dict[str, ConceptState]:
    numbers: dict[str, tuple[list[int], list[int]]] = {}
    for answer in answers:
        for name in observation.concepts_of(answer.exercise):
            numbers.setdefault(name, ([], []))[answer.correct].append(answer.number)
    return {
        name: ConceptState(name, right=tuple(right), wrong=tuple(wrong))
        for name, (wrong, right) in numbers.items()
    }
