"""interpret: why each shot went as it did."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from ..models.misconceptions import RecurringError
from ..records import Answer
from ..utils.translation import _
from .checker.facts import earlier_record
from .context import Context, built_in
from .state import State, Update
from .tasks import RightOrWrong, Task
from .types import Claim, Observation, outcome
from .wording import cited

_UNLIKELY = 0.4  # an outcome that the filter gave less than this needs another cause

_USUAL = RightOrWrong()


@built_in
def interpret(state: State, context: Context) -> Update:
    """Give `interpretations`: the cause of each shot's outcome, unless it was right as expected."""
    if context.prediction_only:
        return {}
    readings = _readings(state["observation"], context)
    return {"interpretations": [each for each in readings if each.sentence]}


def _readings(observation: Observation, context: Context) -> list[Claim]:
    """The evidence model's reading of each shot, from what it believed just before it."""
    track = context.filter.track(observation.log)
    rows, levels, expected = (
        track[name].to_numpy() for name in ("row", "level_before", "expected")
    )
    row_of = {answer.number: row for row, answer in enumerate(observation.answers)}
    found, which = [], "shown" if observation.limited else "earlier"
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
    """A right answer that was expected gets no sentence.

    `record` counts the right ones, and all, among the answers on the shot's concepts. `which` says
    what those are: `earlier` ones, earlier ones `shown`, or the `other` ones of a sitting.
    """
    right, total = record
    if shot.skipped:
        sentence = _("#{record} was skipped, and earned nothing.", record=shot.number)
        return Claim("cause", sentence, shot.number, "wrong", basis=_tally(right, total, which))
    cause, mistake = _cause(shot.correct, levels, expected, *record), task.mistake(shot, answers)
    cause = "mastery" if cause == "guess" and not task.guessable else cause
    if recurs := next((each for each in errors if shot.number in each.records), None):
        others = cited([number for number in recurs.records if number != shot.number])
        named = {"error": recurs.name, "records": others, "mistake": mistake}
        cause, mistake = "gap", _('{mistake}: the error "{error}", as in {records}', **named)
    basis = _tally(right, total, which)
    if mistake:
        basis = _("{tally}. The student {mistake}", tally=basis, mistake=mistake)
    meaning = _meaning(cause, right, total)
    if shot.correct:
        sentence = _(
            "#{record} was right, {meaning}; {basis}.",
            record=shot.number,
            meaning=meaning,
            basis=basis,
        )
    else:
        sentence = _(
            "#{record} was wrong, {meaning}; {basis}.",
            record=shot.number,
            meaning=meaning,
            basis=basis,
        )
    if cause == "mastery" and expected >= 0.5:
        sentence = ""
    return Claim("cause", sentence, shot.number, outcome(shot.correct), cause, mistake, basis=basis)


def _meaning(cause: str, right: int, total: int) -> str:
    if cause == "mastery":
        return _("a step towards mastery")
    if cause == "gap" and total > 1 and right > 2 * total / 3:
        return _("perhaps a gap that only this exercise shows")
    meanings = {"guess": _("possibly a guess, or newly learnt"), "slip": _("probably a slip")}
    return meanings.get(cause) or _("a sign of a gap")


def _tally(right: int, total: int, which: str) -> str:
    kinds = {"shown": _("earlier answers shown"), "other": _("other answers")}
    answers = kinds.get(which) or _("earlier answers")
    if not total:
        return _("there are no {answers} on its concepts", answers=answers)
    counts = {"right": right, "total": total, "answers": answers}
    return _("{right} of {total} {answers} on its concepts were right", **counts)
