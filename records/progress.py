"""Progress on standard error, for work that takes long enough to need it."""

import sys
from collections.abc import Iterable
from typing import TypeVar

from tqdm import tqdm

T = TypeVar("T")


def progress(items: Iterable[T], description: str, total: int | None = None) -> Iterable[T]:
    """Yield `items`, with a bar that appears once the loop has run for two seconds."""
    interval = 0.5 if sys.stderr.isatty() else 10  # a log file keeps every redraw
    return tqdm(items, desc=description, total=total, delay=2, mininterval=interval, leave=False)
