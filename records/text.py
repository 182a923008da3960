"""An input file as bytes or as text, decompressed and within the limit on size."""

import codecs
import mmap
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any
from zipfile import ZipFile

import chardet
from pandas.io.common import get_handle, infer_compression  # pyright: ignore[reportMissingImports]

from .errors import InputError

MAX_BYTES = 4 * 10**9
_BLOCK = 2**25
_HEAD, _SAMPLE = 2**19, 2**23  # bytes in which the header, and the encoding, are sought
_ENCODINGS = [
    "ascii",
    "utf-8",
    "utf-8-sig",
    "utf-16",
    "utf-16-le",
    "utf-16-be",
    "cp1252",
    "gb18030",
]

Content = bytes | mmap.mmap


@dataclass(frozen=True)
class TextFile:
    """Decoded only on demand, since Arrow parses a large file's bytes directly."""

    path: Path
    content: Content
    encoding: str

    @cached_property
    def text(self) -> str:
        try:
            return str(self.content, self.encoding).removeprefix("\ufeff")
        except UnicodeDecodeError as error:
            line = self.content[: error.start].count(b"\n") + 1
            fix = "Name the file's encoding, as in --encoding cp1252"
            raise InputError(
                f"{self.path}, line {line}: not {self.encoding} text. {fix}."
            ) from None

    @cached_property
    def head(self) -> str:
        """The start of the text, which is enough to find a header in."""
        return self.content[:_HEAD].decode(self.encoding, "ignore").removeprefix("\ufeff")

    @property
    def utf8(self) -> Content:
        return self.content if self.encoding.startswith("utf-8") else self.text.encode()


def check_size(path: Path, size: int) -> None:
    if size > MAX_BYTES:
        raise InputError(f"{path}: over the limit of {MAX_BYTES / 1e9:g} GB a file. Split it.")


@contextmanager
def unpacking(path: Path) -> Iterator[None]:
    """Blame this file for whatever goes wrong in reading it."""
    try:
        yield
    except InputError:
        raise
    except Exception as error:  # each decompressor has its own exceptions
        cause = getattr(error, "strerror", None) or f"can't be unpacked ({error})"
        raise InputError(f"{path}: {cause}.") from error


def read_bytes(path: Path) -> Content:
    with unpacking(path):
        check_size(path, size := path.stat().st_size)
        if size > _BLOCK and not infer_compression(path, "infer"):
            with path.open("rb") as file:  # mapped, which saves a copy
                return mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ)
        if infer_compression(path, "infer") == "zip":
            return _unzipped(path)
        with get_handle(path, "rb", compression="infer", is_text=False) as opened:
            return _within_limit(opened.handle, path)


def _unzipped(path: Path) -> bytes:
    """The one file of a zip, apart from those that macOS adds."""
    with ZipFile(path) as packed:
        names = [n for n in packed.namelist() if not (n.endswith("/") or Path(n).name[0] == ".")]
        if len(names) != 1:
            raise InputError(f"{path}: it holds {len(names)} files, not one. Unpack it first.")
        with packed.open(names[0]) as file:
            return _within_limit(file, path)


def _within_limit(handle: Any, path: Path) -> bytes:
    blocks: list[bytes] = []
    while block := handle.read(_BLOCK):
        blocks.append(block)
        check_size(path, sum(map(len, blocks)))
    return b"".join(blocks)


def open_text(path: Path, encoding: str | None = None) -> TextFile:
    return decoded(path, read_bytes(path), encoding)


def decoded(path: Path, content: Content, encoding: str | None) -> TextFile:
    sample = content[: _SAMPLE + 4]  # with the rest of a character that the limit cuts
    name = (
        encoding
        or chardet.detect(sample, max_bytes=_SAMPLE, include_encodings=_ENCODINGS)["encoding"]
    )
    file = TextFile(path, content, "utf-8" if name in (None, "ascii") else codecs.lookup(name).name)
    if not file.head.strip():
        raise InputError(f"{path}: the file is empty.")
    return file


def read_text(path: Path) -> str:
    return open_text(path).text
