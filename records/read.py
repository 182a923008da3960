"""From what the user has to a `Log`."""

import os
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

from . import cells
from .arrays import offsets
from .errors import InputError
from .exercise import Bank, Exercise
from .log import Clock, Log
from .table import Table, from_frame, read_delimited, read_json_lines

Source = str | os.PathLike[str] | pd.DataFrame
LogSource = Log | Source | Sequence[Source]

_ALIASES = {
    "user_id": "student",
    "student_id": "student",
    "item_id": "exercise",
    "exercise_id": "exercise",
    "exercises_logs": "exercise",
    "is_corrects": "correct",
    "timestamp": "time",
    "skill_id": "concepts",
    "skill_desc": "concepts",
    "exercise_desc": "text",
}
_EPOCH_SECONDS = (3e8, 5e9)  # 1979 to 2128


def read_log(source: LogSource, exercises: Source | None = None, *, shown: bool = False) -> Log:
    """Read answers from files, a folder in the paper's layout, or DataFrames.

    `shown` says that times are when each exercise appeared, so a prediction may use its own.
    """
    if isinstance(source, Log):
        if exercises is not None:
            raise InputError("This log has its exercises already. Give them to read_log instead.")
        return source
    sources = [source] if isinstance(source, str | os.PathLike | pd.DataFrame) else list(source)
    if len(sources) == 1 and not isinstance(sources[0], pd.DataFrame) and Path(sources[0]).is_dir():
        recordings, info = _paper_layout(Path(sources[0]))
        sources, exercises = [recordings], info if exercises is None else exercises
    tables = [_one_row_an_answer(_table(each)) for each in sources]
    answers = pd.concat([_answers(table) for table in tables], ignore_index=True)
    known = [] if exercises is None else read_exercises(exercises)
    log = _log(answers, _bank(known, answers), shown)
    return replace(log, source=", ".join(table.source for table in tables))


def _paper_layout(folder: Path) -> tuple[Path, Path | None]:
    recordings = folder / "recordings.jsonl"
    if not recordings.exists():
        raise InputError(f"{folder}: no recordings.jsonl in this folder. Name the log's file.")
    richest = (folder / f"{mode}_exercise_info.jsonl" for mode in ("moderate", "sparse", "onehot"))
    return recordings, next((path for path in richest if path.exists()), None)


def _table(source: Source) -> Table:
    if isinstance(source, pd.DataFrame):
        table = from_frame(source)
    else:
        path = Path(source)
        table = read_json_lines(path) if path.suffix == ".jsonl" else read_delimited(path)
    frame = table.frame
    for alias, name in (*_ALIASES.items(), ("skill_ids", "concepts")):
        if name not in frame:
            frame = frame.rename(columns={alias: name})
    return Table(frame, table.source)


def _one_row_an_answer(table: Table) -> Table:
    """The paper's layout has a line a student, with lists of exercises and outcomes."""
    table.require("student", "exercise", "correct")
    if table.frame.empty:
        raise InputError(f"{table.source}: there are no answers under the header.")
    if not isinstance(table.frame["exercise"].iloc[0], list):
        return table
    uneven = table.frame["exercise"].str.len() != table.frame["correct"].str.len()
    table.reject(uneven, "student", "has different numbers of exercises and outcomes")
    return Table(table.frame.explode(["exercise", "correct"]), table.source)


def _answers(table: Table) -> pd.DataFrame:
    tags = table.frame.get("concepts", pd.Series("", index=table.frame.index))
    columns = {
        "student": cells.ids(table, "student"),
        "exercise": cells.ids(table, "exercise"),
        "correct": cells.outcomes(table),
        "time": cells.times(table),
        "score": cells.numbers(table, "score", most=1),
        "duration": cells.numbers(table, "duration"),
        "response": cells.text(table, "response"),
        "concepts": tags.map(cells.concepts) if tags.dtype == object else tags,
    }
    return pd.DataFrame({name: column.array for name, column in columns.items()})


def read_exercises(source: Source) -> list[Exercise]:
    table = _table(source)
    table.require("exercise")
    ids = cells.ids(table, "exercise")
    table.reject(ids.duplicated(), "exercise", "is listed twice")
    tags = map(cells.concepts, table.frame.get("concepts", [""] * len(ids)))
    return list(map(Exercise, ids, tags, cells.text(table, "text"), cells.text(table, "answer")))


def _bank(known: list[Exercise], answers: pd.DataFrame) -> Bank:
    exercises = {exercise.id: exercise for exercise in known}
    pairs = answers[["exercise", "concepts"]].drop_duplicates()
    tags: dict[str, set[str]] = {}
    for name, cell in zip(pairs["exercise"].tolist(), pairs["concepts"].tolist(), strict=True):
        tags.setdefault(name, set()).update(cells.concepts(cell))
    for name in sorted(tags):
        listed = exercises.get(name, Exercise(name))
        exercises[name] = replace(listed, concepts=listed.concepts or tuple(sorted(tags[name])))
    return Bank(exercises.values())


def _log(answers: pd.DataFrame, bank: Bank, shown: bool) -> Log:
    if answers["time"].nunique() > 1:
        answers = answers.drop(columns="concepts").drop_duplicates()
    else:
        answers = answers.assign(time=np.nan)
    student, students = pd.factorize(answers["student"])
    order = np.lexsort((answers["time"].fillna(0), student))
    answers = answers.iloc[order]
    response, responses = pd.factorize(answers["response"].replace("", None), sort=True)
    clock: Clock = "order"
    if answers["time"].between(*_EPOCH_SECONDS).all():
        clock = "shown" if shown else "answered"
    return Log(
        students=np.asarray(students, dtype=object),
        starts=offsets(np.bincount(student)),
        bank=bank,
        exercise=pd.Index(list(bank.codes))
        .get_indexer(pd.Index(answers["exercise"]))
        .astype(np.int32),
        correct=answers["correct"].to_numpy(np.int8, copy=True),
        time=answers["time"].to_numpy(float, copy=True),
        score=answers["score"].to_numpy(float, copy=True),
        duration=answers["duration"].to_numpy(float, copy=True),
        response=response.astype(np.int32),
        responses=tuple(responses),
        clock=clock,
    )
