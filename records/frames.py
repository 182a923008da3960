"""A log, its exercises and its links as DataFrames in whykt's columns, which read back the same."""

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from ..utils.arrays import Floats
from .annotations import join_misconceptions
from .cell_text import join_concepts, to_text
from .exercise import Bank
from .log import Log
from .other_columns import HEADER_PREFIX
from .readers.repeats import find_repeats
from .readers.table import categorical
from .readers.times import epoch_seconds
from .verdicts import write_tests, write_verdicts


def answers_frame(log: Log, *, other_columns: bool = False) -> pd.DataFrame:
    """A row an answer, each student's in order. Optional columns that are empty are left out.

    With `other_columns`, those of `Answer.columns` follow, each under `columns.` and its header.
    """
    about = exercises_frame(log.bank)

    def of_exercise(name: str) -> pd.Categorical | None:
        return categorical(log.exercise, about[name].tolist()) if name in about else None

    ordinal = log.clock == "order"
    # Order numbers as large as epoch times would come back as a clock under `time`.
    clock = "order" if ordinal and epoch_seconds(log.time) is not None else "time"
    names = [log.names.get(student, "") for student in log.students]
    columns = {
        "student": categorical(log.student, log.students.tolist()),
        "exercise": of_exercise("exercise"),
        "correct": log.correct,
        "concepts": of_exercise("concepts"),
        clock: _integers_if_whole(log.time) if ordinal else _iso_dates(log.time),
        "score": log.score,
        "duration": _integers_if_whole(log.duration),
        "response": categorical(log.response + 1, ["", *log.responses]) if log.responses else None,
        "tests": None if log.verdicts is None else _verdict_cells(log.verdicts),
        "name": categorical(log.student, names) if any(names) else None,
        "quiz": of_exercise("quiz"),
        "sitting": about["sitting"].to_numpy()[log.exercise] if "sitting" in about else None,
    }
    frame = pd.DataFrame({name: cells for name, cells in columns.items() if cells is not None})
    frame = frame.dropna(axis="columns", how="all") if len(frame) else frame
    if clock in frame and _has_identical_attempts(frame, log):
        frame = frame.assign(attempt=frame.groupby(["student", "exercise"]).cumcount() + 1)
    if other_columns and log.other_columns:
        texts = log.other_columns.texts()
        others = {HEADER_PREFIX + header: cells for header, cells in texts.items() if cells.any()}
        frame = pd.concat([frame, pd.DataFrame(others, frame.index)], axis="columns")
    return frame


def _has_identical_attempts(frame: pd.DataFrame, log: Log) -> bool:
    """Whether some attempts differ in nothing that is written, and would be read as duplicates."""
    return bool(find_repeats(frame.assign(time=log.time))[0].any())


def _verdict_cells(verdicts: NDArray[np.object_]) -> pd.Categorical:
    codes, distinct = pd.factorize(verdicts)
    return categorical(codes + 1, ["", *map(write_verdicts, distinct)])


def _integers_if_whole(values: Floats) -> Floats | pd.api.extensions.ExtensionArray:
    """As integers where they all are."""
    whole = (np.isnan(values) | ((values == np.rint(values)) & (abs(values) < 2**53))).all()
    return pd.Series(values).astype("Int64").array if whole else values


def _iso_dates(seconds: Floats) -> pd.Categorical:
    """ISO 8601 in UTC, with fractions of a second only if there are any."""
    codes, distinct = pd.factorize(seconds)
    moments = np.rint(distinct * 1e6).astype("datetime64[us]")
    unit = "s" if (distinct == np.rint(distinct)).all() else "us"
    return categorical(codes, np.datetime_as_string(moments, unit, timezone="UTC").tolist())


def exercises_frame(bank: Bank) -> pd.DataFrame:
    """A row an exercise, answered or not."""
    columns = {
        "exercise": [each.id for each in bank],
        "concepts": [join_concepts(each.concepts) for each in bank],
        "text": [each.text for each in bank],
        "answer": [each.answer for each in bank],
        "quiz": [each.quiz for each in bank],
        "sitting": [int(each.sitting) for each in bank],
        "tests": [write_tests(each.tests) for each in bank],
        "facility": [to_text(each.facility) for each in bank],
        "facility_trust": [
            "" if e.facility_trust == 1 else to_text(e.facility_trust) for e in bank
        ],
        "likeliest_wrong": [each.likeliest_wrong for each in bank],
        "misconceptions": [join_misconceptions(each.misconceptions) for each in bank],
    }
    return pd.DataFrame({name: cells for name, cells in columns.items() if any(cells)})


def links_frame(bank: Bank) -> pd.DataFrame:
    return pd.DataFrame(list(bank.links), columns=["from", "to"])
