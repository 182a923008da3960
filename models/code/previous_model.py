"""The baseline in which the student changes nothing."""

from collections.abc import Sequence

from ...records import Answer, Exercise, Queries
from .writer import NOTHING, Writer, Written, pasts


class Previous(Writer):
    """The student's previous submission: to this problem if any, otherwise their latest."""

    name = "previous"
    personal = False

    def write(self, queries: Queries) -> list[Written]:
        return [previous(past, problem) for past, problem in pasts(queries)]


def attempts(past: Sequence[Answer], problem: Exercise) -> list[Answer]:
    """The student's programs for this problem."""
    return [a for a in past if a.exercise.id == problem.id and (a.response or "").strip()]


def previous(past: Sequence[Answer], problem: Exercise) -> Written:
    if tried := attempts(past, problem):
        code = tried[-1].response or ""
        return code, "the student's last known submission to this problem, unchanged"
    latest = next((answer.response for answer in reversed(past) if answer.response), None)
    return (
        (latest, "the student's last known submission, to another problem") if latest else NOTHING
    )
