"""Progress on standard error. It appears once work has run for two seconds."""

import sys
from collections.abc import Iterable, Iterator, Sized
from contextlib import contextmanager
from threading import Event, Thread, current_thread, main_thread
from typing import Any, TypeVar

from tqdm import tqdm

T = TypeVar("T")

DELAY = 2  # seconds


def progress(items: Iterable[T], description: str, total: int | None = None) -> Iterator[T]:
    """Yield `items`, under a bar."""
    with _bar(description, total=len(items) if isinstance(items, Sized) else total) as bar:
        for item in items:
            yield item
            bar.update()


@contextmanager
def working(description: str) -> Iterator[None]:
    """A running clock, for work that has no steps to count."""
    with _bar(description, bar_format="{desc}: {elapsed}"):
        yield


@contextmanager
def _bar(description: str, **options: Any) -> Iterator[Any]:
    """A thread redraws it, so a slow step shows too. Work in other threads shows nothing."""
    interval = 0.5 if sys.stderr.isatty() else 10  # a log file keeps every redraw
    hidden, done = current_thread() is not main_thread(), Event()
    timing = {"delay": DELAY, "mininterval": interval, "miniters": 0, "smoothing": 0}

    def redraw() -> None:
        while not done.wait(interval):
            bar.update(0)

    with tqdm(desc=description, disable=hidden, leave=False, **timing, **options) as bar:
        if not hidden:
            Thread(target=redraw, daemon=True).start()
        try:
            yield bar
        finally:
            done.set()
