"""observe: pick the shots from the student's past, and fix what later nodes may see."""

from ..records import Queries
from .rendering import Renderer
from .state import DEFAULT_SHOTS, Context, State, Update
from .types import Observation


def observe(state: State, context: Context) -> Update:
    past, target = state["past"], state["target"]
    query = Queries.after(past, target)
    picked = context.selector.pick(query, DEFAULT_SHOTS if context.shots is None else context.shots)
    answers = past.answers()
    shots = [answers[position] for position in picked[0] if position >= 0]
    # The paper's recipes see nothing but the shots, with or without a limit.
    grounded = context.recipe == "grounded"
    if context.shots is not None or not grounded:
        past, answers = query.limited_to(picked).history, shots
    right, tried = context.cohort.tally(target.exercise)
    view = Renderer(context.mode, shots, target.exercise, render=context.task.render)
    observation = Observation(
        shots=shots,
        rendered=[view.shot(shot) for shot in shots],
        others=(right, tried) if grounded and tried else None,
        peers=context.cohort.peers(answers, target.exercise, context.peers),
        concepts=past.bank.concepts_of(target.exercise),
        answers=answers,
        log=past,
        limited=len(past) < len(state["past"]),
    )
    return {"observation": observation}
