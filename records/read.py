"""From what the user has to a `Log`."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path
from pkgutil import resolve_name
from typing import Any

import pandas as pd

from .errors import InputError
from .exercise import Exercise
from .log import Log
from .read_summary import ReadSummary
from .readers import exercise_tables
from .readers.assembly import assemble, concatenate
from .readers.classify_tables import TableClassifier
from .readers.exercise_bank import build_bank
from .readers.files import read_tables
from .readers.options import ReadOptions
from .readers.pipeline import read_answers
from .readers.sources import DEMOS, Source, as_list, find_files
from .readers.table import InputTable

LogSource = Log | Source | Sequence[Source]


def read_log(
    source: LogSource,
    exercises: Source | None = None,
    *,
    shown: bool = False,
    links: Source | None = None,
    **options: Any,
) -> Log:
    """Read answers from files, folders, wildcards, data sets' names or DataFrames.

    `exercises` is a table of exercises or a Q-matrix, and `links` one of links between concepts.
    `shown` says that times are when each exercise appeared, so a prediction may use its own.
    The log's `summary` says how the input was read. The options:

    - `columns`: the header for any of whykt's columns, as in `{"student": "Pupil no."}`.
    - `ignore`: headers of columns to leave out.
    - `pass_mark`: the share of full marks that counts as right; 0.5 by default.
    - `max_score`: full marks, where the file does not state them.
    - `dates`: "dmy" or "mdy", for dates such as 01/02/2026.
    - `encoding`: the text files' encoding.
    """
    if isinstance(source := _demo_named(source) or source, Log):
        if exercises is not None or links is not None or any(options.values()):
            raise InputError(
                f"{source.source} is read already, so it takes no options for reading."
            )
        return source
    classifier = TableClassifier(ReadOptions(**options))
    if exercises is not None:
        classifier.add_exercises(
            _side_table(exercises, classifier.options, exercise_tables.is_exercises)
        )
    if links is not None:
        classifier.add_links(_side_table(links, classifier.options, exercise_tables.is_links))
    sources = as_list(source)
    found = find_files(sources, classifier.notes)
    parts = read_answers(classifier.classify(found), classifier)
    answers = concatenate(parts)
    bank = build_bank(answers, parts, classifier.exercise_lists, classifier.links, classifier.notes)
    log = assemble(answers, parts, bank, shown, classifier.notes)
    summary = ReadSummary(
        tuple(classifier.files),
        tuple(classifier.notes),
        pass_mark=next((part.pass_mark for part in parts if part.pass_mark), None),
        credits=tuple(dict.fromkeys(each.credit for each in found if each.credit)),
    )
    return replace(log, source=_describe(sources), reading=summary)


def _demo_named(source: LogSource) -> Log | None:
    """`demo` and `demo-code` are the simulated classes, unless a file has that name."""
    names = [] if isinstance(source, Log) else as_list(source)
    name = names[0] if len(names) == 1 and isinstance(names[0], str) else ""
    if name not in DEMOS or Path(name).exists():
        return None
    return resolve_name(f"{__package__}.{DEMOS[name]}")()  # they are made with `read_log`


def read_exercises(source: Source) -> list[Exercise]:
    """The exercises in a table of them, or in a Q-matrix."""
    return exercise_tables.read_exercise_table(
        _side_table(source, ReadOptions(), exercise_tables.is_exercises)
    )[0]


def read_table(source: Source) -> InputTable:
    """Any other table of the user's, such as another tool's predictions."""
    source = source if isinstance(source, pd.DataFrame) else Path(source)
    return read_tables(source, ReadOptions())[0]


def _side_table(
    source: Source, options: ReadOptions, fits: Callable[[InputTable], bool]
) -> InputTable:
    """The table of a file, or the first sheet of a workbook that fits."""
    if isinstance(source, pd.DataFrame):
        (table,) = read_tables(source, options)
        return replace(table, source=f"the DataFrame of {fits.__name__.removeprefix('is_')}")
    tables = read_tables(Path(source), options)
    return next(filter(fits, tables), tables[0])


def _describe(sources: list[Source]) -> str:
    names = ["the DataFrame" if isinstance(each, pd.DataFrame) else str(each) for each in sources]
    return ", ".join(names) if len(names) <= 3 else f"{names[0]} and {len(names) - 1} more"
