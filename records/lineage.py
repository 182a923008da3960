"""Which files `convert` wrote, and from what, so that no answer is read from both."""

import hashlib
import json
import os
from collections.abc import Collection, Iterable
from dataclasses import asdict, dataclass
from functools import lru_cache
from pathlib import Path

from ..utils.errors import InputError
from ..utils.output import write_text
from .text import as_input_errors

MANIFEST, _VERSION = ".whykt-converted.json", 1
_STALE = "converted from an earlier {}. If it holds other answers, rename it"


@dataclass(frozen=True)
class _ManifestEntry:
    sha256: str
    sources: list[str]  # relative to the manifest's folder
    answers: bool  # rather than exercises or links


def record_conversion(output: Path, sources: Iterable[Path], answers: bool) -> None:
    """Add a converted file to its folder's manifest, as its content doesn't show its origin."""
    output, sources = output.resolve(), [each.resolve() for each in sources]
    folder, entries = output.parent, _read_manifest(output.parent)
    entries.pop(output.name, None)
    names = []
    if any(each.parent == folder for each in sources):  # only then might both be read together
        names = [_relative(each, folder) for each in dict.fromkeys(sources)]
        _forget_origins(entries, names, output.name)
    entries[output.name] = _ManifestEntry(_digest(output), names, answers)
    outputs = {name: asdict(entry) for name, entry in entries.items()}
    write_text(json.dumps({"version": _VERSION, "outputs": outputs}, indent=1), folder / MANIFEST)


def is_conversion(path: Path, answers: bool) -> bool:
    """Whether `convert` wrote this file of answers (or of something else), and it is unchanged."""
    entry = _read_manifest(path.parent).get(path.name)
    return entry is not None and entry.answers == answers and entry.sha256 == _digest(path)


def _forget_origins(entries: dict[str, _ManifestEntry], sources: list[str], output: str) -> None:
    """Drop the entries of files made from `output`, which is now being made from them."""
    for name in sources:
        if entry := entries.pop(name, None):
            _forget_origins(entries, entry.sources, output)
            entries |= {} if output in entry.sources else {name: entry}


def redundant_conversions(files: Iterable[Path], inputs: Collection[Path]) -> dict[Path, str]:
    """The `files` that were converted from the resolved `inputs`, each with words for a note."""
    entries, found = lru_cache(_read_manifest), {}
    for file in files:
        path = file.resolve()
        entry = entries(path.parent).get(path.name)
        if entry and _is_redundant(file, entry, inputs):
            made = path.stat().st_mtime
            newer = [name for name in entry.sources if (path.parent / name).stat().st_mtime > made]
            found[file] = _STALE.format(newer[0]) if newer else "converted from the other files"
    return found


def _is_redundant(file: Path, entry: _ManifestEntry, inputs: Collection[Path]) -> bool:
    """Whether a converted file only repeats the inputs.

    A file of answers that repeats some of them, but may hold more, is refused.
    """
    folder = file.resolve().parent
    present = [name for name in entry.sources if (folder / name).resolve() in inputs]
    absent = sorted({*entry.sources} - {*present})
    if not present:
        return False
    if not absent and _digest(file) == entry.sha256:
        return True
    if not entry.answers:
        return False
    problem = f"also from {absent[0]}, which isn't" if absent else "has been changed since"
    raise InputError(
        f"{file}: it was converted from {present[0]}, which is read too, and {problem}. "
        "Their answers would count twice. Move one out of the folder, or name only one."
    )


def _read_manifest(folder: Path) -> dict[str, _ManifestEntry]:
    if not (manifest := folder / MANIFEST).is_file():
        return {}
    try:
        stored = json.loads(manifest.read_bytes())
        if stored["version"] == _VERSION:
            return {name: _ManifestEntry(**entry) for name, entry in stored["outputs"].items()}
    except (OSError, ValueError, LookupError, TypeError, AttributeError):
        pass
    fix = "Delete it, and move the files that whykt convert wrote out of the folder"
    raise InputError(f"{manifest}: this list of converted files can't be read. {fix}.")


def _relative(path: Path, folder: Path) -> str:
    """A path relative to the folder, so that it may be moved, or absolute if on another drive."""
    return Path(os.path.relpath(path, folder) if path.drive == folder.drive else path).as_posix()


def _digest(path: Path) -> str:
    with as_input_errors(path), path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
