"""Reading a class's files as one log, as the command line reads a folder."""

import json
import os
import re
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from ...records import Bank, Exercise, InputError, Log, read_log
from ...records.read import read_bank_or_log
from ...records.read_summary import FileSummary, ReadNote, file_of
from ...records.readers import saved_plan
from ...records.readers.exercise_tables import lasting_id
from ...records.readers.files import SUFFIXES, without_compression
from ...records.readers.gradebook import Unreadable
from ..errors import RequestError
from .store import StoredClass

_LONGEST_NAME = 200  # bytes
_UNSAFE = re.compile(r'[\x00-\x1f<>:"/\\|?*]|^[.~ ]+')  # on some file system, or hidden in a folder


@dataclass(frozen=True)
class FileReading:
    """How one file was read. Sources in it are relative to the class's folder."""

    name: str
    tables: tuple[FileSummary, ...]
    notes: tuple[ReadNote, ...] = ()
    error: str = ""


@dataclass(frozen=True)
class ClassReading:
    """The log of a class's files, or why there is none; and how each file was read."""

    log: Log | None
    files: list[FileReading]
    error: str = ""


def file_name(given: str) -> str:
    """A name under which any system can save an uploaded table."""
    name = safe_name(given.replace("\\", "/").rpartition("/")[2])
    if without_compression(Path(name)).suffix.lower() not in SUFFIXES:
        raise RequestError(f"{name} is not a table. Give one of: {', '.join(SUFFIXES)}.")
    if len(name.encode()) > _LONGEST_NAME:
        raise RequestError(f"{name}: this name is too long. Shorten it.")
    return name


def safe_name(text: str) -> str:
    return _UNSAFE.sub("_", text)


def read_class(stored: StoredClass, scratch: Path) -> ClassReading:
    """The files lie in a folder inside `scratch` while they are read."""
    if not stored.files:
        return ClassReading(None, [], "This class has no files yet.")
    with _saved(stored.files, scratch) as folder:
        options: Any = {**stored.reading, "layout": _layout_file(stored, folder.parent)}
        names = sorted(stored.files, key=str.casefold)
        try:
            log = read_log(folder, **options)
        except InputError as error:
            alone = [_read_alone(folder / name, options) for name in names]
            return ClassReading(None, alone, _relative(str(error), folder))
        files = [_reading_of(folder / name, log) for name in names]
        return ClassReading(replace(log, source=stored.title), files)


def with_tags(log: Log, stored: StoredClass) -> Log:
    """The log with the teacher's edits in place of what the files say of those exercises."""

    def edited(exercise: Exercise) -> Exercise:
        if (own := stored.tags.exercises.get(lasting_id(exercise))) is None:
            return exercise
        return replace(
            exercise,
            concepts=own.concepts,
            facility=own.facility,
            facility_trust=own.facility_trust,
            misconceptions=own.misconceptions,
        )

    bank = Bank(map(edited, log.bank))
    links = {*log.bank.links, *stored.tags.stored_links}
    known = sorted(link for link in links if bank.concept_codes.keys() >= set(link))
    return replace(log, bank=Bank(bank, known))


@contextmanager
def _saved(files: Mapping[str, bytes], scratch: Path) -> Iterator[Path]:
    with TemporaryDirectory(dir=scratch) as temporary:
        folder = Path(temporary, "files")
        folder.mkdir()
        for name, content in files.items():
            (folder / name).write_bytes(content)
        yield folder


def _layout_file(stored: StoredClass, folder: Path) -> Path | None:
    if not stored.plans:
        return None
    document = {"format": saved_plan.FORMAT, "version": saved_plan.VERSION, "tables": stored.plans}
    path = folder / "layout.json"
    path.write_text(json.dumps(document), "utf-8")
    return path


def _read_alone(path: Path, options: Any) -> FileReading:
    try:
        return _reading_of(path, read_bank_or_log(path, **options))
    except InputError as error:
        tried = [error.summary] if isinstance(error, Unreadable) and error.summary else []
        message = _relative(str(error), path.parent)
        return FileReading(path.name, _tables(tried, path), error=message)


def _reading_of(path: Path, log: Log) -> FileReading:
    notes = tuple(
        replace(
            each, source=_relative(each.source, path.parent), what=_relative(each.what, path.parent)
        )
        for each in log.reading.notes
        if file_of(each.source) == path
    )
    return FileReading(path.name, _tables(log.reading.files, path), notes)


def _tables(summaries: Iterable[FileSummary], path: Path) -> tuple[FileSummary, ...]:
    own = (each for each in summaries if file_of(each.source) == path)
    return tuple(replace(each, source=_relative(each.source, path.parent)) for each in own)


def _relative(text: str, folder: Path) -> str:
    plain = text.replace(f"{folder}{os.sep}", "").replace(str(folder), "The files")
    return plain.replace(f"{folder.parent}{os.sep}layout.json, ", "")
