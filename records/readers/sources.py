"""From what the user named (files, folders, wildcards, data sets) to the files to read."""

import glob
import os
import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import pandas as pd

from ...utils.errors import InputError
from ..cell_text import natural_key
from ..datasets import DATA_SETS, fetch
from ..read_summary import ReadNote
from .files import SUFFIXES, without_compression
from .options import Source
from .progsnap import is_progsnap

MAX_FILES = 20_000
DEMOS = ("demo", "demo-code")
_SPLITS = ("train", "test")
_PAPER_MODES = ("moderate", "sparse", "onehot")


@dataclass(frozen=True, eq=False)
class InputFile:
    """A file or DataFrame to read. One found in a folder isn't `named`, and may be no log."""

    source: Path | pd.DataFrame
    named: bool = True
    credit: str = ""


def as_list(source: Source | Sequence[Source]) -> list[Source]:
    return [source] if isinstance(source, str | os.PathLike | pd.DataFrame) else list(source)


def find_files(sources: Sequence[Source], notes: list[ReadNote]) -> list[InputFile]:
    found: dict[object, InputFile] = {}
    for source in sources:
        if isinstance(source, pd.DataFrame):
            found[len(found)] = InputFile(source)
            continue
        for each in _expand(os.fspath(source), notes):
            first = found.setdefault(Path(str(each.source)).resolve(), each)
            if first is not each and first.named and each.named:
                notes.append(ReadNote(str(each.source), "named twice, and read once"))
    if not found:
        raise InputError("no file of answers was given.")
    return list(found.values())


def _train_and_test(files: list[Path]) -> dict[str, Path]:
    """The training and the test file, if there is exactly one of each."""
    tables = list(filter(_is_table, files))
    splits = {
        split_name: [
            path
            for path in tables
            if split_name in re.split(r"[\W_]", without_compression(path).stem.lower())
        ]
        for split_name in _SPLITS
    }
    return (
        {h: paths[0] for h, paths in splits.items()}
        if all(len(p) == 1 for p in splits.values())
        else {}
    )


def _is_table(path: Path) -> bool:
    return (
        not path.name.startswith((".", "~$"))
        and without_compression(path).suffix.lower() in SUFFIXES
    )


def _expand(name: str, notes: list[ReadNote]) -> list[InputFile]:
    whole, _, split_name = name.rpartition(":")
    if os.path.lexists(name) or split_name not in _SPLITS:
        whole, split_name = name, ""
    path, credit = os.path.expanduser(whole), ""  # noqa: PTH111
    if not os.path.lexists(path) and (data_set := DATA_SETS.get(whole.lower())):
        path, credit = fetch(whole.lower()), data_set.credit
    if (
        os.path.lexists(path)
        and Path(path).is_dir()
        and (split_name or not is_progsnap(Path(path)))
    ):
        return [
            InputFile(file, False, credit) for file in _folder(Path(path), split_name, whole, notes)
        ]
    if os.path.lexists(path) and not split_name:
        return [InputFile(Path(path))]
    matches = map(Path, glob.iglob(os.path.expanduser(name), recursive=True))  # noqa: PTH111, PTH207
    files = _in_order([m for m in matches if m.is_file() and not m.name.startswith("~$")], name)
    if not files:
        known = ", ".join([*DATA_SETS, *DEMOS])
        raise InputError(f"{name}: no such file or folder, nor a data set ({known}).")
    return [InputFile(file) for file in files]


def _in_order(files: list[Path], source: str) -> list[Path]:
    if len(files) > MAX_FILES:
        raise InputError(f"{source}: over the limit of {MAX_FILES:,} files. Name some of them.")
    return sorted(
        files, key=lambda path: natural_key(str(without_compression(path).with_suffix("")))
    )


def _folder(folder: Path, split_name: str, name: str, notes: list[ReadNote]) -> list[Path]:
    try:
        entries = [path for path in folder.iterdir() if not path.name.startswith((".", "~$"))]
    except OSError as error:
        raise InputError(f"{folder}: {error.strerror}.") from error
    files = _in_order([path for path in entries if _is_table(path)], name)
    if others := sorted({*entries} - {*files}):
        what = f"set aside folders and files that are not tables, such as {others[0].name}"
        notes.append(ReadNote(name, what, len(others)))
    if not files:
        raise InputError(f"{name}: this folder has no table ({', '.join(SUFFIXES)}).")
    splits = _train_and_test(files)
    if split_name and not splits:
        raise InputError(f"{name}: it has no published split into a train and a test file.")
    infos = [
        path
        for mode in _PAPER_MODES
        for path in files
        if path.name.startswith(f"{mode}_exercise_info")
    ]
    chosen = [splits[split_name]] if split_name else list(splits.values())
    return chosen + [path for path in files if path not in (*splits.values(), *infos[1:])]
