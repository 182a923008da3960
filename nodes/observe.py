"""observe: pick the shots from the student's past, and fix what later nodes may see."""

from ..records import Queries
from .context import Context, built_in
from .rendering import Renderer
from .state import DEFAULT_SHOTS, State, Update
from .types import Observation


@built_in
def observe(state: State, context: Context) -> Update:
    """Give the `observation`. Later nodes see the whole past, unless `shots` limits them."""
    right, tried = context.cohort.tally(state["target"].exercise)
    others = (right, tried) if tried else None
    return {"observation": _observation(state, context, context.shots is not None, others)}


def observe_shots_alone(state: State, context: Context) -> Update:
    """For the paper's recipes, which see neither the other answers nor the class's results."""
    return {"observation": _observation(state, context, shots_alone=True, others=None)}


def _observation(
    state: State, context: Context, shots_alone: bool, others: tuple[int, int] | None
) -> Observation:
    past, target = state["past"], state["target"]
    query = Queries.after(past, target)
    picked = context.selector.pick(query, DEFAULT_SHOTS if context.shots is None else context.shots)
    answers = past.answers()
    shots = [answers[position] for position in picked[0] if position >= 0]
    if shots_alone:
        past, answers = query.limited_to(picked).history, shots
    view = Renderer(context.mode, shots, target.exercise, render=context.task.render)
    return Observation(
        shots=shots,
        rendered=[view.shot(shot) for shot in shots],
        others=others,
        peers=context.cohort.peers(answers, target.exercise, context.peers),
        concepts=past.bank.concepts_of(target.exercise),
        answers=answers,
        log=past,
        limited=len(past) < len(state["past"]),
    )
