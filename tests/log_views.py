"""A log in forms that are easy to assert on."""

from whykt.records import Log


def histories(log: Log) -> dict[str, str]:
    """Each student's answers, as in "q1+ q2-"."""
    return {
        student: " ".join(a.exercise.id + "-+"[a.correct] for a in log.answers(code))
        for code, student in enumerate(log.students)
    }


def tags(log: Log) -> dict[str, tuple[str, ...]]:
    return {exercise.id: exercise.concepts for exercise in log.bank}


def notes(log: Log) -> str:
    return "\n".join(map(str, log.reading.notes))


def content(log: Log) -> tuple:
    """All that two readings of the same answers must share."""
    answers = [(student, log.answers(code)) for code, student in enumerate(log.students)]
    return answers, log.clock, dict(log.names)
