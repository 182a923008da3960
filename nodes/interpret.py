"""interpret: why each shot went as it did."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from ..records import Answer
from .analyse import shot_by_shot, shots_so_far
from .checker.facts import Facts, earlier_record
from .checker.faults import judge
from .claims import rewrite, write
from .llm_call import Question
from .rendering import Renderer
from .state import Context, State, Update
from .tasks import RightOrWrong, Task
from .types import Claim, Observation, outcome

_MOST_FOR_LLM = 16  # the latest shots; templates word any others, to bound the reply
_SURPRISE = 0.4  # an outcome that the filter gave less than this needs another cause

_USUAL = RightOrWrong()
_READINGS = {
    "mastery": "a sign of mastery",
    "guess": "possibly a guess, or newly learnt",
    "slip": "probably a slip",
    "gap": "a sign of a gap",
}


def interpret(state: State, context: Context) -> Update:
    if context.recipe == "paper":
        return {"interpretations": state["interpretations"] + _read_next_shot(state, context)}
    observation = state["observation"]
    if context.chat is None:
        return {"interpretations": _readings(observation, context)}

    def values(view: Renderer) -> dict[str, str]:
        tallies = ((s.number, *earlier_record(observation, s)) for s in observation.shots)
        before = ", ".join(f"#{number}: {right} of {total}" for number, right, total in tallies)
        knowledge = f"Earlier answers right on each record's concepts: {before}"
        return {"shots": view.shots(observation.shots), "knowledge": knowledge}

    question = Question("interpret", values)
    if state["retrying"]:
        return {"interpretations": rewrite(state, context, question, state["interpretations"])}
    plans = _readings(observation, context)
    written = write(state, context, question, plans[-_MOST_FOR_LLM:])
    return {"interpretations": plans[:-_MOST_FOR_LLM] + written}


def _readings(observation: Observation, context: Context) -> list[Claim]:
    """The evidence model's reading of each shot, from what it believed just before it."""
    track = context.filter.track(observation.log)
    rows, levels, expected = (
        track[name].to_numpy() for name in ("row", "level_before", "expected")
    )
    row_of = {answer.number: row for row, answer in enumerate(observation.answers)}
    found, which = [], "earlier shown" if observation.limited else "earlier"
    for shot in observation.shots:
        own = slice(*np.searchsorted(rows, [row_of[shot.number], row_of[shot.number] + 1]))
        belief, record = (set(levels[own]), expected[own][0]), earlier_record(observation, shot)
        found.append(reading(shot, *belief, record, observation.answers, which, context.task))
    return found


def _cause(correct: bool, levels: set[str], expected: float, right: int, total: int) -> str:
    """A guess or a slip goes against both the filter and a record of two answers or more."""
    if correct:
        guess = total >= 2 and right < total / 2 and "fail" in levels and expected < _SURPRISE
        return "guess" if guess else "mastery"
    slip = total >= 2 and right > total / 2 and levels == {"good"} and 1 - expected < _SURPRISE
    return "slip" if slip else "gap"


def reading(
    shot: Answer,
    levels: set[str],
    expected: float,
    record: tuple[int, int],
    answers: Sequence[Answer],
    which: str = "earlier",
    task: Task[Any] = _USUAL,
) -> Claim:
    """`record` counts the right ones, and all, among `which` answers on the shot's concepts."""
    right, total = record
    cause, misconception = (
        _cause(shot.correct, levels, expected, *record),
        task.mistake(shot, answers),
    )
    cause = "mastery" if cause == "guess" and not task.guessable else cause
    basis = f"{right} of {total} {which} answers on its concepts were right"
    basis = basis if total else f"there is no {which} answer on its concepts"
    basis += f". The student {misconception}" if misconception else ""
    thin = cause == "mastery" and right <= total / 2
    meaning = "a step towards mastery" if thin else _READINGS[cause]
    if cause == "gap" and total > 1 and right > 2 * total / 3:
        meaning = "perhaps a gap that only this exercise shows"
    result = outcome(shot.correct)
    sentence = f"#{shot.number} was {result}, {meaning}; {basis}."
    return Claim("cause", sentence, shot.number, result, cause, misconception, basis=basis)


def _read_next_shot(state: State, context: Context) -> list[Claim]:
    """Equation 8. Later shots build on it, so its one retry comes now and not after `check`."""
    plans = [Claim("cause", "", s.number, outcome(s.correct)) for s in shots_so_far(state)[-1:]]
    question = Question("interpret", lambda view: shot_by_shot(state, view))
    observation = replace(state["observation"], answers=shots_so_far(state))
    rated = [each for each in state["knowledge"] if each.records]
    facts = Facts(observation, rated, language=context.language)
    first = [judge(c, facts, plans[0]) for c in write(state, context, question, plans)]
    final = rewrite(state, context, question, first)
    return [judge(claim, facts, plans[0]) for claim in final]
