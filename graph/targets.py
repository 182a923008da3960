"""From a request to its target, and the part of the student's past that may be used for it."""

from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import Any

import numpy as np

from ..models.mastery.ratings import Rating, RatingSpec, parse_ratings
from ..models.sittings import in_sitting_order
from ..nodes.types import outcome
from ..records import Answer, Exercise, InputError, Log, Queries, Target
from ..utils.arrays import Ints
from ..utils.errors import unknown, whole_number
from ..utils.translation import listed

MOST_SUPPOSED = 100


class TargetFinder:
    """Reads requests about the students of one log."""

    def __init__(self, log: Log) -> None:
        self.log = log

    def find(self, request: Mapping[str, Any]) -> tuple[Log, Target, int, str]:
        """The past, the target, how many answers come before it, and a note for the reader."""
        # A form leaves an empty string in a field that isn't filled in.
        student, exercise, at, seen = (
            None if request.get(key) == "" else request.get(key)
            for key in ("student", "exercise", "at", "seen")
        )
        if student is None:
            raise InputError('Name the student, as in {"student": "s1", "exercise": "5"}.')
        if exercise is not None and at is not None:
            raise InputError(
                "Name either the exercise to predict or the answer to replay. On a thread whose "
                "last request was refused, give the other as None."
            )
        if seen is not None and at is None:
            raise InputError("`seen` limits a replay, so it needs `at`.")
        log = self._sorted if at is None else self.log
        own = log.of_students([log.student_code(str(student))])
        if at is not None:
            return _replay(own, whole_number("at", at, least=1), seen)
        if exercise is None:
            target, why = self._choose(own)
            note = (
                f"Exercise {target.id} was chosen because {why}. {_new_attempt_note(own, target)}"
            )
        else:
            target = self.log.bank[self.log.exercise_code(str(exercise))]
            note = _new_attempt_note(own, target)
        return own, Target(target, number=len(own) + 1), len(own), note.strip()

    @cached_property
    def _sorted(self) -> Log:
        """A replay counts in the file's order. Otherwise the order in a sitting means nothing."""
        return in_sitting_order(self.log)

    @cached_property
    def _transitions(self) -> tuple[Ints, Ints]:
        """Each pair of exercises that a student did one after the other, sorted by the first."""
        log = self._sorted
        rows = np.flatnonzero(log.position > 0)
        rows = rows[np.argsort(log.exercise[rows - 1], kind="stable")]
        return log.exercise[rows - 1], log.exercise[rows]

    @cached_property
    def _popularity(self) -> Ints:
        return np.bincount(self.log.exercise, minlength=len(self.log.bank))

    def _choose(self, own: Log) -> tuple[Exercise, str]:
        """What the class did next, or any new exercise, or one to try again; and why."""
        log, done, (first, second) = self.log, own.exercise, self._transitions
        new = np.ones(len(log.bank), dtype=bool)
        new[done] = False
        following = second[slice(*np.searchsorted(first, [done[-1], done[-1] + 1]))]
        followed = np.where(new, np.bincount(following, minlength=len(new)), 0)
        if followed.any():
            latest = log.bank[done[-1]].id
            why = f"it is new to the student, and classmates often did it after exercise {latest}"
            return log.bank[followed.argmax()], why
        if new.any():
            choice = np.where(new, self._popularity, -1).argmax()
            return log.bank[choice], "it is the most answered of those new to the student"
        latest = dict(zip(done.tolist(), enumerate(own.correct.tolist()), strict=True))
        wrong = [row for row, correct in latest.values() if not correct]
        if wrong:
            return log.bank[done[max(wrong)]], "none is new, and it is the latest still wrong"
        return log.bank[done[-1]], "none is new or still wrong, and it is the student's latest"


def checked_ratings(spec: RatingSpec, past: Log) -> list[Rating]:
    """A request's ratings, of concepts in the bank, and given at some point in the `past`."""
    ratings = list(parse_ratings(spec))
    for each in ratings:
        if each.concept not in past.bank.concept_codes:
            raise unknown("concept", each.concept, past.bank.concept_codes, past.source)
        if (each.after or 0) > len(past):
            cause = f"the trace has only {len(past)} answers"
            raise InputError(f"{each.concept!r} is rated after answer #{each.after}, but {cause}.")
    return ratings


def supposed_answers(texts: Sequence[str], past: Log) -> list[Answer]:
    """Answers that follow the `past`, from texts such as `12=right`."""
    if len(texts) > MOST_SUPPOSED:
        raise InputError(f"Suppose at most {MOST_SUPPOSED} answers, not {len(texts):,}.")
    answers = []
    for number, text in enumerate(texts, len(past) + 1):
        exercise, _, word = (each.strip() for each in str(text).rpartition("="))
        if not exercise or word.lower() not in ("right", "wrong"):
            raise InputError(f'Write a supposed answer as "12=right" or "12=wrong", not {text!r}.')
        found = past.bank[past.exercise_code(exercise)]
        answers.append(Answer(number, found, word.lower() == "right"))
    return answers


def supposed_note(answers: Sequence[Answer]) -> str:
    said = [f"exercise {a.exercise.id} {outcome(a.correct)} (#{a.number})" for a in answers]
    return f"This supposes that the student first gets {listed(said)}." if said else ""


def _replay(own: Log, at: int, seen: int | None) -> tuple[Log, Target, int, str]:
    if at > len(own):
        who = f"student {own.students[0]!r}"
        raise InputError(f"{own.source}: {who} has answers 1 to {len(own)}, so none is #{at}.")
    limit = None if seen is None else np.array([whole_number("seen", seen)])
    query = Queries.at_rows(own, np.array([at - 1]), limit)
    return query.past(0), query.target(0), at - 1, replay_note(at)


def replay_note(at: int) -> str:
    return f"This is a replay from just before answer #{at}, which is hidden with all later ones."


def _new_attempt_note(own: Log, target: Exercise) -> str:
    """The note for a target that the student has answered before."""
    earlier = np.flatnonzero(own.exercise == own.exercise_code(target.id))
    if not len(earlier):
        return ""
    last = f"#{earlier[-1] + 1}, {outcome(bool(own.correct[earlier[-1]]))}"
    return f"The student has already answered it ({last}), so this predicts a new attempt."
