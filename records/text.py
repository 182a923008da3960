"""An input file as bytes or as text, decompressed and within the limit on size."""

import codecs
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import chardet
from pandas.io.common import get_handle  # pyright: ignore[reportMissingImports]

from .errors import InputError
from .output import protect

MAX_BYTES = 4 * 10**9
_BLOCK = 2**29
_HEAD, _SAMPLE = 2**19, 2**24  # bytes in which the header, and the encoding, are sought
_ENCODINGS = ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "cp1252", "gb18030"]


@dataclass(frozen=True)
class TextFile:
    """Decoded only on demand, since Arrow parses a large file's bytes directly."""

    path: Path
    content: bytes
    encoding: str

    @cached_property
    def text(self) -> str:
        try:
            return self.content.decode(self.encoding).removeprefix("\ufeff")
        except UnicodeDecodeError as error:
            line = self.content.count(b"\n", 0, error.start) + 1
            fix = "Name the file's encoding, as in --encoding cp1252"
            raise InputError(
                f"{self.path}, line {line}: not {self.encoding} text. {fix}."
            ) from None

    @cached_property
    def head(self) -> str:
        """The start of the text, which is enough to find a header in."""
        return self.content[:_HEAD].decode(self.encoding, "ignore").removeprefix("\ufeff")

    @property
    def utf8(self) -> bytes:
        return self.content if self.encoding.startswith("utf-8") else self.text.encode()


def check_size(path: Path, size: int) -> None:
    if size > MAX_BYTES:
        raise InputError(f"{path}: over the limit of {MAX_BYTES / 1e9:g} GB a file. Split it.")


def read_bytes(path: Path) -> bytes:
    blocks: list[bytes] = []
    try:
        check_size(path, path.stat().st_size)
        with get_handle(path, "rb", compression="infer", is_text=False) as opened:
            handle: Any = opened.handle
            while block := handle.read(_BLOCK):
                blocks.append(block)
                check_size(path, sum(map(len, blocks)))
    except InputError:
        raise
    except Exception as error:  # each decompressor has its own exceptions
        cause = getattr(error, "strerror", None) or f"can't be unpacked ({error})"
        raise InputError(f"{path}: {cause}.") from error
    protect(path)
    return b"".join(blocks)


def open_text(path: Path, encoding: str | None = None) -> TextFile:
    content = read_bytes(path)
    name = (
        encoding
        or chardet.detect(content, max_bytes=_SAMPLE, include_encodings=_ENCODINGS)["encoding"]
    )
    file = TextFile(path, content, codecs.lookup(name or "utf-8").name)
    if not file.head.strip():
        raise InputError(f"{path}: the file is empty.")
    return file


def read_text(path: Path) -> str:
    return open_text(path).text
