"""Writing a file so that a failure or Ctrl-C never leaves half of it."""

import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from uuid import uuid4

from .errors import InputError

_inputs: set[Path] = set()


def protect(path: str | os.PathLike[str]) -> None:
    """Mark a file of records as input, so that this process never writes over it."""
    _inputs.add(Path(path).resolve())


def release(path: str | os.PathLike[str]) -> None:
    """Undo `protect`, for a file that turned out to be an earlier output."""
    _inputs.discard(Path(path).resolve())


def check_not_input(path: str | os.PathLike[str]) -> None:
    """Under any of its names: a link, or another letter case where the disk ignores it."""
    if Path(path).exists() and any(
        each.exists() and each.samefile(path) for each in tuple(_inputs)
    ):
        raise InputError(f"{path}: this is an input file. Choose another name for the output.")


@contextmanager
def replacing(path: str | os.PathLike[str]) -> Iterator[Path]:
    """Give a scratch path to write to, and move it to `path` once the block succeeds."""
    target = Path(path).resolve()
    check_not_input(path)
    if target.is_dir():
        raise InputError(f"{path}: this is a folder. Name a file to write.")
    scratch = target.with_name(f".{uuid4().hex[:8]}.{target.name}")
    try:
        target.parent.mkdir(parents=True, exist_ok=True)
        scratch.touch()
        try:
            yield scratch
            scratch.replace(target)
        finally:
            scratch.unlink(missing_ok=True)
    except OSError as error:
        hint = " Is it open in another program?" if isinstance(error, PermissionError) else ""
        raise InputError(f"{path}: can't be written ({error.strerror}).{hint}") from error


class _Rehearsed(Exception):
    pass


def check_writable(*paths: str | os.PathLike[str] | None) -> None:
    """Fail now, and not after long work, if an output can't be written."""
    for path in filter(None, paths):
        with suppress(_Rehearsed), replacing(path):
            raise _Rehearsed
