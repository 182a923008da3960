"""Writing files without losing any.

One rule holds for every output: it may replace only a file that whykt wrote for the same purpose.
A writer declares its `FileKind`, calls `check_outputs` before its work starts, and writes through
`replacing`.
"""

import os
import re
import shutil
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from itertools import count
from pathlib import Path
from tempfile import TemporaryFile
from uuid import uuid4

from .errors import InputError

FilePath = str | os.PathLike[str]

_SIGNATURE_BYTES = 8192  # bytes in which a file's signature is sought


@dataclass(frozen=True)
class FileKind:
    """One purpose that whykt writes files for, and how to recognise such a file by its content."""

    name: str  # as in "not a class report that whykt wrote"
    test: Callable[[Path], object]

    @classmethod
    def with_signature(cls, name: str, pattern: str) -> "FileKind":
        """A kind whose files start with text that matches the regular expression `pattern`."""
        return cls(name, lambda path: starts_with(path, pattern))

    def recognises(self, path: Path) -> bool:
        try:
            return path.is_file() and bool(self.test(path))
        except (InputError, OSError):
            return False


def starts_with(path: Path, pattern: str) -> bool:
    """Whether a file's text starts with a match of `pattern`, whose `.` also matches newlines."""
    with path.open("rb") as file:
        opening = file.read(_SIGNATURE_BYTES).decode("utf-8-sig", "replace").replace("\r\n", "\n")
    return re.match(pattern, opening, re.DOTALL) is not None


def check_outputs(
    *outputs: tuple[FilePath | None, FileKind], force: bool = False, inputs: Iterable[FilePath] = ()
) -> None:
    """Refuse now, and not after long work, if an output can't or mustn't be written.

    Args:
        outputs: Each path with the kind of file to be written there. `None` is skipped.
        force: Allows replacing a file of another kind.
        inputs: The files that the work reads. Not even `force` replaces one of them.
    """
    sources = [Path(each) for each in inputs if Path(each).exists()]
    planned: dict[Path, FileKind] = {}
    for name, kind in outputs:
        if name is None:
            continue
        with _reporting_errors(name):
            path = Path(name).resolve()
            if planned.setdefault(path, kind) != kind:
                raise InputError(f"{name}: give each output a file of its own.")
            if any(path.exists() and path.samefile(each) for each in sources):
                raise InputError(f"{name}: this is an input file. Choose another name.")
            _check_regular(name, path)
            if not force:
                _check_replaceable(name, path, kind)
            folder = next(each for each in path.parents if each.exists())
            TemporaryFile(dir=folder).close()


def _check_regular(name: FilePath, path: Path) -> None:
    if path.exists() and not path.is_file():
        what = "a folder" if path.is_dir() else "a device or a pipe"
        raise InputError(f"{name}: this is {what}. Name a file to write.")


def _check_replaceable(name: FilePath, path: Path, kind: FileKind) -> None:
    if not path.exists() or not path.stat().st_size:
        return
    if not kind.recognises(path):
        cause = f"this file exists, and is not {kind.name} that whykt wrote"
    elif not os.access(path, os.W_OK):
        cause = "this file is read-only"
    else:
        return
    raise InputError(f"{name}: {cause}. Choose another name, or add --force to replace it.")


def free_name(path: Path, kind: FileKind) -> Path:
    """For a file that whykt names itself: the first name like `path` that is unused or `kind`'s."""
    return next(each for each in _names_like(path) if not each.exists() or kind.recognises(each))


def _names_like(path: Path) -> Iterator[Path]:
    """`path`, and then the same with -2, -3 and so on."""
    yield path
    yield from (path.with_stem(f"{path.stem}-{number}") for number in count(2))


@contextmanager
def replacing(path: FilePath) -> Iterator[Path]:
    """Give a scratch path to write to, and move it to `path` once the block succeeds.

    So a failure or Ctrl-C never leaves half a file. A file that is replaced keeps its permissions.
    """
    with _reporting_errors(path):
        target = Path(path).resolve()
        _check_regular(path, target)
        target.parent.mkdir(parents=True, exist_ok=True)
        # The end of the name stays, because libraries choose a format by the suffixes.
        scratch = target.with_name(f".{uuid4().hex[:8]}.{target.name[-40:]}")
        scratch.touch(0o600 if target.exists() else 0o666)
        try:
            yield scratch
            if target.exists():
                _copy_permissions(target, scratch)
            scratch.replace(target)
        finally:
            scratch.unlink(missing_ok=True)


def write_text(text: str, path: FilePath) -> None:
    with replacing(path) as scratch:
        scratch.write_text(text, encoding="utf-8", errors="replace", newline="\n")


def _copy_permissions(source: Path, target: Path) -> None:
    if os.name == "posix":
        owner = source.stat()
        with suppress(PermissionError):  # only a member of the group may set it
            os.chown(target, -1, owner.st_gid)
            os.chown(target, owner.st_uid, -1)  # and only root the owner
    shutil.copymode(source, target)


@contextmanager
def _reporting_errors(path: FilePath) -> Iterator[None]:
    """Turns an `OSError` into a message that names `path`."""
    try:
        yield
    except OSError as error:
        hint = " Is it open in another program?" if isinstance(error, PermissionError) else ""
        raise InputError(f"{path}: can't be written ({error.strerror}).{hint}") from error
