"""A class as files: all of it for its teacher, or without one student in place of its own files."""

import io
from collections.abc import Iterator, Mapping
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory
from zipfile import ZIP_DEFLATED, ZipFile

import numpy as np
import pandas as pd

from ...records import Bank, Log
from ...records.export import write_csv_for_excel
from ...records.frames import answers_frame, exercises_frame, links_frame
from ...records.other_columns import OtherColumns
from ...records.readers.exercise_tables import lasting_id
from ...teaching.ratings import with_ratings
from ..errors import ConflictError
from .class_view import ClassView
from .reading import read_class, safe_name

_QUIZ_NAME = 40  # characters of it in a file's name


def log_files(log: Log, scratch: Path) -> dict[str, bytes]:
    """A log as CSV files that read back the same, by name."""
    frames = {"answers.csv": answers_frame(log, other_columns=True), **_bank_frames(log.bank)}
    return _as_csv(frames, scratch)


def archive(view: ClassView, numbers: Mapping[str, int], scratch: Path) -> bytes:
    """A ZIP file of the uploaded files and, if they can be read, all that comes of them."""
    files = {f"uploaded/{name}": content for name, content in view.stored.files.items()}
    rated = [
        (student, each.concept, each.level, each.after)
        for student, own in view.stored.ratings.items()
        for each in own
    ]
    key = [(f"Student {number}", id, view.names.get(id, "")) for id, number in numbers.items()]
    frames = {
        "corrections.csv": pd.DataFrame(rated, columns=["student", "concept", "level", "after"]),
        "key.csv": pd.DataFrame(key, columns=["shown_as", "id", "name"]),
    }
    if view.reading.log is not None:
        state = view.models.class_filter.state(view.work)
        frames["mastery.csv"] = with_ratings(state, view.work, view.ratings)
        files |= {f"records/{n}": content for n, content in log_files(view.log, scratch).items()}
        files["report.html"] = view.report().encode()
    with ZipFile(packed := io.BytesIO(), "w", ZIP_DEFLATED) as zipped:
        for name, content in (files | _as_csv(frames, scratch)).items():
            zipped.writestr(name, content)
    return packed.getvalue()


def files_without(view: ClassView, student: str, scratch: Path) -> dict[str, bytes]:
    """Files that hold the other students' answers as they were read, and nothing of this one.

    An uploaded file can't be kept, as any of its cells may be about them.
    """
    log = view.log
    others = log.of_students(np.flatnonzero(log.students != student))
    bank = Bank((replace(each, id=lasting_id(each)) for each in log.bank), log.bank.links)
    others = replace(others, bank=bank)
    if not len(others):
        return {}
    for frames in _ways_to_divide(others):
        files = _as_csv(frames | _bank_frames(bank), scratch)
        read = read_class(replace(view.stored, files=files, plans=[]), scratch).log
        if read is not None and _same_answers(read, others):
            return files
    raise ConflictError(
        "The other students' answers can't be kept exactly, so nothing was erased. Delete this "
        "student's rows from your files and replace them here, or erase the whole class."
    )


def _ways_to_divide(log: Log) -> Iterator[dict[str, pd.DataFrame]]:
    """A file for each quiz, so that each can still be removed; or else one for them all."""
    skipped = log.other_columns.skipped() if log.other_columns else np.zeros(len(log), bool)
    only_skipped = OtherColumns.of_table({}, len(log)).with_skipped(skipped)
    frame = answers_frame(replace(log, other_columns=only_skipped), other_columns=True)
    if "quiz" in frame:
        quizzes = frame.groupby("quiz", sort=False, observed=True)
        yield {
            f"{number} {safe_name(str(quiz))[:_QUIZ_NAME]}.csv": own
            for number, (quiz, own) in enumerate(quizzes, 1)
        }
    yield {"answers.csv": frame}


def _same_answers(one: Log, other: Log) -> bool:
    def rows(log: Log) -> list[tuple[str, int, str, int, float]]:
        ids = np.array([each.id for each in log.bank])[log.exercise]
        columns = (log.students[log.student], log.position, ids, log.correct, log.credit.round(9))
        return sorted(zip(*(each.tolist() for each in columns), strict=True))

    return rows(one) == rows(other)


def _bank_frames(bank: Bank) -> dict[str, pd.DataFrame]:
    exercises = exercises_frame(bank)
    exercises = exercises if "concepts" in exercises else exercises.assign(concepts="")
    return {"exercises.csv": exercises} | ({"links.csv": links_frame(bank)} if bank.links else {})


def _as_csv(frames: Mapping[str, pd.DataFrame], scratch: Path) -> dict[str, bytes]:
    with TemporaryDirectory(dir=scratch) as folder:
        for name, frame in frames.items():
            write_csv_for_excel(frame, Path(folder, name))
        return {name: Path(folder, name).read_bytes() for name in frames}
