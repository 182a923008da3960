"""From what the user named (files, folders, wildcards, data sets) to the files to read."""

import glob
import os
import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import pandas as pd

from ..cell_text import natural
from ..datasets import DATA_SETS, fetch
from ..errors import InputError
from ..read_summary import Note
from .files import SUFFIXES, unpacked
from .progsnap import is_progsnap

Source = str | os.PathLike[str] | pd.DataFrame

MAX_FILES = 20_000
DEMOS = {"demo": "demo:demo_class", "demo-code": "demo_programs:demo_programming_class"}
_HALVES = ("train", "test")
_PAPER_MODES = ("moderate", "sparse", "onehot")


@dataclass(frozen=True, eq=False)
class Found:
    """`named` is false for a file that only lay in a folder, and may be about something else."""

    source: Path | pd.DataFrame
    named: bool = True
    credit: str = ""


def as_list(source: Source | Sequence[Source]) -> list[Source]:
    return [source] if isinstance(source, str | os.PathLike | pd.DataFrame) else list(source)


def find_files(sources: Sequence[Source], notes: list[Note]) -> list[Found]:
    found: dict[object, Found] = {}
    for source in sources:
        if isinstance(source, pd.DataFrame):
            found[len(found)] = Found(source)
            continue
        for each in _expand(os.fspath(source), notes):
            first = found.setdefault(Path(str(each.source)).resolve(), each)
            if first is not each and first.named and each.named:
                notes.append(Note(str(each.source), "named twice, and read once"))
    if not found:
        raise InputError("no file of answers was given.")
    return list(found.values())


def _halves(files: list[Path]) -> dict[str, Path]:
    """The training and the test file, if there is exactly one of each."""
    tables = list(filter(_is_table, files))
    halves = {
        half: [path for path in tables if half in re.split(r"[\W_]", unpacked(path).stem.lower())]
        for half in _HALVES
    }
    return (
        {h: paths[0] for h, paths in halves.items()}
        if all(len(p) == 1 for p in halves.values())
        else {}
    )


def _is_table(path: Path) -> bool:
    return not path.name.startswith((".", "~$")) and unpacked(path).suffix.lower() in SUFFIXES


def _expand(name: str, notes: list[Note]) -> list[Found]:
    whole, _, half = name.rpartition(":")
    if os.path.lexists(name) or half not in _HALVES:
        whole, half = name, ""
    path, credit = os.path.expanduser(whole), ""  # noqa: PTH111
    if not os.path.lexists(path) and (data_set := DATA_SETS.get(whole.lower())):
        path, credit = fetch(whole.lower()), data_set.credit
    if os.path.lexists(path) and Path(path).is_dir() and (half or not is_progsnap(Path(path))):
        return [Found(file, False, credit) for file in _folder(Path(path), half, whole, notes)]
    if os.path.lexists(path) and not half:
        return [Found(Path(path))]
    matches = map(Path, glob.iglob(os.path.expanduser(name), recursive=True))  # noqa: PTH111, PTH207
    files = _in_order([m for m in matches if m.is_file() and not m.name.startswith("~$")], name)
    if not files:
        known = ", ".join([*DATA_SETS, *DEMOS])
        raise InputError(f"{name}: no such file or folder, nor a data set ({known}).")
    return [Found(file) for file in files]


def _in_order(files: list[Path], source: str) -> list[Path]:
    if len(files) > MAX_FILES:
        raise InputError(f"{source}: over the limit of {MAX_FILES:,} files. Name some of them.")
    return sorted(files, key=lambda path: natural(str(unpacked(path).with_suffix(""))))


def _folder(folder: Path, half: str, name: str, notes: list[Note]) -> list[Path]:
    try:
        entries = [path for path in folder.iterdir() if not path.name.startswith((".", "~$"))]
    except OSError as error:
        raise InputError(f"{folder}: {error.strerror}.") from error
    files = _in_order([path for path in entries if _is_table(path)], name)
    if others := sorted({*entries} - {*files}):
        what = f"set aside folders and files that are not tables, such as {others[0].name}"
        notes.append(Note(name, what, len(others)))
    if not files:
        raise InputError(f"{name}: this folder has no table ({', '.join(SUFFIXES)}).")
    halves = _halves(files)
    if half and not halves:
        raise InputError(f"{name}: it has no published split into a train and a test file.")
    infos = [
        path
        for mode in _PAPER_MODES
        for path in files
        if path.name.startswith(f"{mode}_exercise_info")
    ]
    chosen = [halves[half]] if half else list(halves.values())
    return chosen + [path for path in files if path not in (*halves.values(), *infos[1:])]
