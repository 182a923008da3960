"""An input file as bytes or as text, decompressed and within the limit on size."""

import bz2
import codecs
import gzip
import lzma
import tarfile
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import IO, Any
from zipfile import ZipFile

import chardet
import zstandard

from ..utils.errors import InputError

MAX_BYTES = 4 * 10**9
_BLOCK_BYTES = 2**25  # decompressed at a time
_HEAD_BYTES = 2**19  # in which a table's header is sought
_SAMPLE_BYTES = 2**23  # from which the encoding is detected
_ENCODINGS = ("utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "cp1252", "gb18030")
_DECOMPRESSORS: dict[str, Callable[[Path, str], Any]] = {
    ".gz": gzip.open,
    ".bz2": bz2.open,
    ".xz": lzma.open,
    ".zst": zstandard.open,
}


@dataclass(frozen=True)
class TextFile:
    """A file's bytes and their encoding.

    They are decoded on demand, because Arrow parses a large CSV file's bytes without a second copy.
    """

    path: Path
    content: bytes
    encoding: str

    @cached_property
    def text(self) -> str:
        try:
            return self._decode(self.content, "strict")
        except UnicodeDecodeError as error:
            line = self.content[: error.start].count(b"\n") + 1
            other = "utf-8" if self.encoding == "cp1252" else "cp1252"
            fix = f"Name the file's encoding, as in --encoding {other}"
            raise InputError(
                f"{self.path}, line {line}: not {self.encoding} text. {fix}."
            ) from None

    @cached_property
    def head(self) -> str:
        """The start of the text, which is enough to find a header in."""
        return self._decode(self.content[:_HEAD_BYTES], "ignore")

    @property
    def utf8(self) -> bytes:
        return self.content if self.encoding.startswith("utf-8") else self.text.encode()

    def _decode(self, content: bytes, errors: str) -> str:
        return content.decode(self.encoding, errors).removeprefix("\ufeff")


def read_text(path: Path) -> str:
    """The text of a file, which may be compressed, in whichever encoding it has."""
    return open_text(path).text


def open_text(path: Path, encoding: str | None = None) -> TextFile:
    return as_text_file(path, read_bytes(path), encoding)


def as_text_file(path: Path, content: bytes, encoding: str | None) -> TextFile:
    """`content` as the text file `path`. With no `encoding`, it is detected."""
    file = TextFile(path, content, codecs.lookup(encoding or detect_encoding(content)).name)
    if not file.head.strip():
        raise InputError(f"{path}: the file is empty.")
    return file


def detect_encoding(content: bytes, candidates: Sequence[str] = _ENCODINGS) -> str:
    """The likeliest of the `candidates`, or UTF-8 if the bytes sampled are ASCII or not text."""
    names = ["ascii", *candidates]
    name = chardet.detect(content, max_bytes=_SAMPLE_BYTES, include_encodings=names)["encoding"]
    return "utf-8" if name in (None, "ascii") else name


def read_bytes(path: Path) -> bytes:
    """A file's content: decompressed, or the one file of an archive, as its suffix says."""
    suffixes = [suffix.lower() for suffix in path.suffixes]
    with as_input_errors(path):
        check_size(path, path.stat().st_size)
        if suffixes[-1:] == [".zip"]:
            with ZipFile(path) as archive:
                names = [each.filename for each in archive.infolist() if not each.is_dir()]
                return _read_limited(archive.open(_only_file(names, path)), path)
        if suffixes[-1:] == [".tar"] or suffixes[-2:] in [
            [".tar", each] for each in _DECOMPRESSORS
        ]:
            with tarfile.open(path) as archive:
                names = [each.name for each in archive if each.isfile()]
                member = archive.extractfile(_only_file(names, path))
                assert member is not None  # as it is a regular file
                return _read_limited(member, path)
        if decompress := _DECOMPRESSORS.get(path.suffix.lower()):
            return _read_limited(decompress(path, "rb"), path)
        # A pipe has no size to check beforehand.
        return path.read_bytes() if path.is_file() else _read_limited(path.open("rb"), path)


def check_size(path: Path, size: int) -> None:
    if size > MAX_BYTES:
        raise InputError(f"{path}: over the limit of {MAX_BYTES / 1e9:g} GB a file. Split it.")


@contextmanager
def as_input_errors(path: Path) -> Iterator[None]:
    """Turn whatever goes wrong in reading this file into an `InputError` that names it."""
    try:
        yield
    except InputError:
        raise
    except Exception as error:  # each decompressor has its own exceptions
        cause = getattr(error, "strerror", None) or f"can't be unpacked ({error})"
        raise InputError(f"{path}: {cause}.") from error


def _only_file(names: list[str], archive: Path) -> str:
    """The one file of an archive, apart from hidden ones, such as macOS adds."""
    visible = [name for name in names if not Path(name).name.startswith(".")]
    if len(visible) != 1:
        raise InputError(f"{archive}: it holds {len(visible)} files, not one. Unpack it first.")
    return visible[0]


def _read_limited(stream: IO[bytes], path: Path) -> bytes:
    """All of a stream, which is then closed. It stops as soon as the limit on size is passed."""
    blocks: list[bytes] = []
    with stream:
        while block := stream.read(_BLOCK_BYTES):
            blocks.append(block)
            check_size(path, sum(map(len, blocks)))
    return b"".join(blocks)
