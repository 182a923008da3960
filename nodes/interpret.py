"""interpret: why each shot went as it did."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from ..models.misconceptions import RecurringError
from ..records import Answer
from .checker.facts import earlier_record
from .claims import write
from .context import Context, built_in
from .state import State, Update
from .tasks import RightOrWrong, Task
from .types import Claim, Observation, outcome
from .wording import cited

_MOST_FOR_LLM = 16  # the latest shots; templates word any others, to bound the reply
_UNLIKELY = 0.4  # an outcome that the filter gave less than this needs another cause

_USUAL = RightOrWrong()
_READINGS = {
    "mastery": "a sign of mastery",
    "guess": "possibly a guess, or newly learnt",
    "slip": "probably a slip",
    "gap": "a sign of a gap",
}


@built_in
def interpret(state: State, context: Context) -> Update:
    """Give `interpretations`: the cause of each shot's outcome, in the LLM's words if any."""
    if context.prediction_only:
        return {}
    observation = state["observation"]
    plans = _readings(observation, context)
    if not context.has_llm:
        return {"interpretations": plans}
    values = shots_with_earlier_records(observation)
    written = write(context, "interpret", values, plans[-_MOST_FOR_LLM:])
    return {"interpretations": plans[:-_MOST_FOR_LLM] + written}


def shots_with_earlier_records(observation: Observation) -> dict[str, Any]:
    """The placeholders of the interpret template. The LLM sees none of its own drafts."""

    def knowledge(_: object) -> str:
        tallies = ((s.number, *earlier_record(observation, s)) for s in observation.shots)
        before = ", ".join(f"#{number}: {right} of {total}" for number, right, total in tallies)
        return f"Earlier answers right on each record's concepts: {before}"

    return {"knowledge": knowledge, "interpretations": lambda _: ""}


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
        errors = observation.misconceptions
        found.append(
            reading(shot, *belief, record, observation.answers, which, context.task, errors)
        )
    return found


def _cause(correct: bool, levels: set[str], expected: float, right: int, total: int) -> str:
    """A guess or a slip goes against both the filter and a record of two answers or more."""
    if correct:
        guess = total >= 2 and right < total / 2 and "fail" in levels and expected < _UNLIKELY
        return "guess" if guess else "mastery"
    slip = total >= 2 and right > total / 2 and levels == {"good"} and 1 - expected < _UNLIKELY
    return "slip" if slip else "gap"


def reading(
    shot: Answer,
    levels: set[str],
    expected: float,
    record: tuple[int, int],
    answers: Sequence[Answer],
    which: str = "earlier",
    task: Task[Any] = _USUAL,
    errors: Sequence[RecurringError] = (),
) -> Claim:
    """`record` counts the right ones, and all, among `which` answers on the shot's concepts."""
    right, total = record
    cause, misconception = (
        _cause(shot.correct, levels, expected, *record),
        task.mistake(shot, answers),
    )
    cause = "mastery" if cause == "guess" and not task.guessable else cause
    if recurs := next((each for each in errors if shot.number in each.records), None):
        others = cited([number for number in recurs.records if number != shot.number])
        cause, misconception = "gap", f'{misconception}: the error "{recurs.name}", as in {others}'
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
