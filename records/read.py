"""`read_log`, which turns what the user has into a `Log`, and the readers of other tables."""

from collections.abc import Sequence
from pathlib import Path
from typing import Unpack

import pandas as pd

from ..utils.errors import InputError, unknown
from .exercise import Exercise
from .log import Log
from .readers.exercise_tables import is_exercises, read_exercise_table
from .readers.files import read_tables
from .readers.options import ReadKeywords, ReadOptions, Source
from .readers.pipeline import read_bank, read_side_table, read_sources
from .readers.sources import DEMOS, as_list
from .readers.table import InputTable

LogSource = Log | Source | Sequence[Source]


def read_log(
    source: LogSource, exercises: Source | None = None, **options: Unpack[ReadKeywords]
) -> Log:
    """Read students' answers.

    Args:
        source: A file, folder, wildcard, data set's name or DataFrame, or a list of them. `"demo"`
            and `"demo-code"` are simulated classes. A `Log` is returned as it is.
        exercises: A table of the exercises' concepts, texts and keys, or a Q-matrix.
        links: A table of links between concepts, with the columns `from` and `to`.
        columns: The header for any of whykt's columns, as in `{"student": "Pupil no."}`.
        ignore: The headers of columns to leave out.
        pass_mark: The share of full marks that counts as right; 0.5 by default.
        max_score: Full marks where the file does not state them: for all, or by question.
        missing: Further codes for no answer, such as 9.
        blank: What a blank is, whatever the file says: `"wrong"` or `"unanswered"`.
        sheet: Read only this sheet of a workbook.
        layout: A plan that `convert` saved, to read every file of its kind by.
        dates: `"dmy"` or `"mdy"`, for dates such as 01/02/2026.
        encoding: The text files' encoding. By default it is detected.
        shown: Whether times say when each exercise appeared, and not when it was answered. Only
            then may a prediction use the time of its own exercise.

    Returns:
        The log. Its `reading` says how each file was read, and what was set aside.

    Raises:
        InputError: The input is unreadable or ambiguous, or an option is unknown.

    Example:
        >>> import pandas as pd
        >>> answers = pd.DataFrame({"Pupil": ["ann", "bo"], "exercise": "q1", "correct": [1, 0]})
        >>> read_log(answers, columns={"student": "Pupil"})
        <Log of the DataFrame: 2 students, 2 answers>
    """
    for name in options:
        if name not in ReadKeywords.__annotations__:
            raise unknown("reading option", name, ReadKeywords.__annotations__)
    log = source
    if not isinstance(log, Log):
        sources = as_list(log)
        if (demo := _demo_named(sources)) is None:
            return read_sources(sources, ReadOptions.of(exercises, **options))
        log = demo
    tables = [exercises, options.pop("links", None)]
    options.pop("shown", None)
    if any(table is not None for table in tables) or any(options.values()):
        raise InputError(f"{log.source} is read already, so it takes no options for reading.")
    return log


def read_bank_or_log(
    source: LogSource, exercises: Source | None = None, **options: Unpack[ReadKeywords]
) -> Log:
    """As `read_log`, but a table of exercises alone will do too. It gives a log with no answers."""
    sources = [] if isinstance(source, Log) or exercises is not None else as_list(source)
    if len(sources) == 1 and (bank := read_bank(sources[0], ReadOptions.of(**options))) is not None:
        return bank
    return read_log(source, exercises, **options)


def read_exercises(source: Source) -> list[Exercise]:
    """The exercises in a table of them or in a Q-matrix, given as a file or a DataFrame."""
    return read_exercise_table(read_side_table(source, ReadOptions(), is_exercises))[0]


def read_table(source: Source) -> InputTable:
    """Any other table of the user's, such as another tool's predictions."""
    source = source if isinstance(source, pd.DataFrame) else Path(source)
    return read_tables(source, ReadOptions())[0]


def _demo_named(sources: list[Source]) -> Log | None:
    """The simulated class that the one source names, unless a file has that name."""
    name = sources[0] if len(sources) == 1 and isinstance(sources[0], str) else ""
    if name not in DEMOS or Path(name).exists():
        return None
    # Imported here, as the simulator needs scipy, which is slow to load.
    from .demo import demo_class
    from .demo_programs import demo_programming_class

    return demo_class() if name == "demo" else demo_programming_class()
