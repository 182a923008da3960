"""What the students are called in the report: their names, or numbers with a key to them."""

import re
from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

from ...records import Log
from ...records.cell_text import natural_key
from ...records.folds import student_folds
from ...records.other_columns import OtherColumns
from ...records.read import read_table
from ...records.readers.classify_tables import NAME_KEY_HEADERS
from ...utils.output import FileKind, free_name

_UNSPACED = "\u3040-\u9fff\uac00-\ud7af"  # scripts in which no space sets a name off
_TOKEN = re.compile(rf"[{_UNSPACED}]|[^\W_{_UNSPACED}]+")
_IDENTIFYING = re.compile(rf"[^\W\d_]{{3}}|\d{{5}}|[{_UNSPACED}]{{2}}")

KEY_FILE = FileKind(
    "a key to hidden names", lambda path: read_table(path).headers[:2] == NAME_KEY_HEADERS[:2]
)

_Phrase = tuple[str, ...]


def labels(log: Log) -> dict[str, str]:
    """The name to show for each student, by id.

    Namesakes get their ids too. A numeric id becomes "Student 7", as it would look like a score.
    """
    names = {s: log.names.get(s) or (f"Student {s}" if s.isdecimal() else s) for s in log.students}
    shared = Counter(names.values())
    return {s: f"{name} ({s})" if shared[name] > 1 else name for s, name in names.items()}


def by_name(log: Log) -> Log:
    """The log with its students in alphabetical order."""
    keys = [natural_key(name.casefold()) for name in labels(log).values()]
    return log.of_students(sorted(range(len(keys)), key=keys.__getitem__))


def key_path(report: Path) -> Path:
    """The key beside a report: its earlier key, or else an unused name."""
    return free_name(report.with_name(f"{report.stem}-key.csv"), KEY_FILE)


def read_key(path: Path) -> pd.DataFrame:
    """The rows of an earlier key as text, with any column that the teacher has added."""
    columns = read_table(path).columns if path.exists() else []
    key = pd.DataFrame({column.header: column.texts() for column in columns})
    return key.reindex(
        columns=list(dict.fromkeys([*NAME_KEY_HEADERS, *key.columns])), fill_value=""
    )


def extended_key(key: pd.DataFrame, log: Log) -> pd.DataFrame:
    """`key` with a row for each student of `log` that it lacks.

    A number is never given twice, so every earlier report still decodes. Newcomers get the next
    numbers, shuffled with the log's hash as the seed, so that nobody without the log can undo it.
    """
    known = aliases_in(key, log)
    order = np.argsort(student_folds(log, len(log.students), int(log.digest(), 16)))
    new = [student for student in log.students[order] if student not in known]
    last = max(map(int, re.findall(r"\d+", " ".join(key["shown_as"]))), default=0)
    width = len(str(last + len(new)))
    rows = [
        (f"Student {number:0{width}}", student, log.names.get(student, ""))
        for number, student in enumerate(new, last + 1)
    ]
    return pd.concat([key, pd.DataFrame(rows, columns=NAME_KEY_HEADERS)], ignore_index=True).fillna(
        ""
    )


def aliases_in(key: pd.DataFrame, log: Log) -> dict[str, str]:
    """What `key` calls the students of `log`, by id. An id under another name is someone else."""
    return {
        student: alias
        for alias, student, name in key[NAME_KEY_HEADERS].itertuples(index=False)
        if not name or log.names.get(student, name) == name
    }


def hidden(log: Log, aliases: Mapping[str, str]) -> Log:
    """The log with `aliases` for its students' ids, and no name in any response."""
    private = {phrase for text in [*log.students, *log.names.values()] for phrase in _phrases(text)}
    sizes = sorted(set(map(len, private)), reverse=True)
    responses = tuple(_masked(response, private, sizes) for response in log.responses)
    students = np.array([aliases[student] for student in log.students], object)
    others = log.other_columns
    others = others and OtherColumns.of_table({}, len(log)).with_skipped(others.skipped())
    blanks = {aliases[s]: count for s, count in log.reading.blanks.items() if s in aliases}
    shown = replace(log, students=students, names={}, responses=responses, other_columns=others)
    return replace(shown, reading=replace(log.reading, blanks=blanks))


def _phrases(name: str) -> Iterator[_Phrase]:
    """The word sequences to mask for a name or id: whole, reversed, and each part long enough."""
    parts = re.split(r"[\s,@]+", name)
    for text in [name, " ".join(parts[::-1]), *parts]:
        phrase = tuple(word.casefold() for word in _TOKEN.findall(text))
        if _IDENTIFYING.search("".join(phrase)):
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
