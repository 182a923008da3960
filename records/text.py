"""An input file as bytes or as text, decompressed and within the limit on size."""

from pathlib import Path
from typing import Any

import charset_normalizer
from pandas.io.common import get_handle  # pyright: ignore[reportMissingImports]

from .errors import InputError
from .output import protect

MAX_BYTES = 4 * 10**9
_BLOCK = 2**28
_ENCODINGS = ["utf_8", "utf_16", "cp1252", "gb18030"]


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


def decode(path: Path, encoding: str | None = None) -> tuple[str, str]:
    """A file's text, and the encoding that it was read in."""
    allowed = [encoding] if encoding else _ENCODINGS
    match = charset_normalizer.from_bytes(
        read_bytes(path), cp_isolation=allowed, threshold=10, preemptive_behaviour=False
    ).best()
    if match is None:
        names = " or ".join(allowed)
        raise InputError(f"{path}: not text in {names}. Name its encoding with --encoding.")
    text = str(match)
    if not text or text.isspace():
        raise InputError(f"{path}: the file is empty.")
    return text, match.encoding


def read_text(path: Path) -> str:
    return decode(path)[0]
