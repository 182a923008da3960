"""What the students are called in the report."""

import re
from collections import Counter
from dataclasses import replace

import numpy as np
import pandas as pd

from ...records import Log
from ...records.folds import student_folds
from ...records.spelling import natural

_TOKEN = re.compile(r"\w+(?:[.@+-]\w+)*")
_TELLING = re.compile(r"[^\W\d_]{3}|\d{5}|[\u3040-\u9fff\uac00-\ud7af]{2}")


def label(log: Log, student: str) -> str:
    """The student's name, or their id if they have none. A bare number would read as a score."""
    return log.names.get(student) or (f"Student {student}" if student.isdecimal() else student)


def labels(log: Log) -> dict[str, str]:
    """By id. Namesakes get their ids too."""
    names = {student: label(log, student) for student in log.students}
    shared = Counter(names.values())
    return {s: f"{name} ({s})" if shared[name] > 1 else name for s, name in names.items()}


def by_name(log: Log) -> Log:
    keys = [natural(name.casefold()) for name in labels(log).values()]
    return log.of_students(sorted(range(len(keys)), key=keys.__getitem__))


def hidden(log: Log) -> tuple[Log, pd.DataFrame]:
    """The log under numbers that only its own records could reproduce, and the key to them."""
    count = len(log.students)
    numbers = student_folds(log, count, int(log.digest(), 16)) + 1
    aliases = np.array([f"Student {n:0{len(str(count))}}" for n in numbers], object)
    names = [log.names.get(student, "") for student in log.students]
    key = pd.DataFrame({"shown_as": aliases, "id": log.students, "name": names})
    private = {w.casefold() for text in [*log.students, *names] for w in _TOKEN.findall(text)}
    private = set(filter(_TELLING.search, private))

    def masked(word: re.Match[str]) -> str:
        return "[name]" if word[0].casefold() in private else word[0]

    responses = tuple(_TOKEN.sub(masked, response) for response in log.responses)
    anonymous = replace(log, students=aliases, names={}, responses=responses)
    return anonymous, key.sort_values("shown_as")
