"""What the students are called in the report."""

import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import pandas as pd

from ...records import Log
from ...records.folds import student_folds
from ...records.readers.strays import KEY
from ...records.spelling import natural

_UNSPACED = "\u3040-\u9fff\uac00-\ud7af"  # scripts in which no space sets a name off
_TOKEN = re.compile(rf"[{_UNSPACED}]|[^\W_{_UNSPACED}]+")
_TELLING = re.compile(rf"[^\W\d_]{{3}}|\d{{5}}|[{_UNSPACED}]{{2}}")

_Phrase = tuple[str, ...]


def labels(log: Log) -> dict[str, str]:
    """By id. Namesakes get their ids too, and a bare number would read as a score."""
    names = {s: log.names.get(s) or (f"Student {s}" if s.isdecimal() else s) for s in log.students}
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
    key = pd.DataFrame(zip(aliases, log.students, names, strict=True), columns=KEY)
    private = {phrase for text in [*log.students, *names] for phrase in _phrases(text)}
    sizes = sorted(set(map(len, private)), reverse=True)
    responses = tuple(_masked(response, private, sizes) for response in log.responses)
    anonymous = replace(log, students=aliases, names={}, responses=responses)
    return anonymous, key.sort_values("shown_as")


def _phrases(name: str) -> Iterator[_Phrase]:
    """A name or id, whole, turned about and part by part; but none as short as an answer."""
    parts = re.split(r"[\s,@]+", name)
    for text in [name, " ".join(parts[::-1]), *parts]:
        phrase = tuple(word.casefold() for word in _TOKEN.findall(text))
        if _TELLING.search("".join(phrase)):
            yield phrase


def _masked(text: str, private: set[_Phrase], sizes: list[int]) -> str:
    tokens = list(_TOKEN.finditer(text))
    words, kept, done = tuple(token[0].casefold() for token in tokens), [], 0
    for n, token in enumerate(tokens):
        if token.start() < done:
            continue
        if found := next(filter(private.__contains__, (words[n : n + s] for s in sizes)), None):
            kept.append(text[done : token.start()])
            done = tokens[n + len(found) - 1].end()
    return "[name]".join([*kept, text[done:]])
