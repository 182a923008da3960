"""Progress on standard error. It appears once work has run for two seconds."""

import sys
from collections.abc import Iterable, Iterator, Sized
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass
from threading import Event, Thread, current_thread, main_thread
from typing import Any, TypeVar

from tqdm import tqdm

T = TypeVar("T")

DELAY = 2  # seconds


@dataclass
class Stage:
    """What work in another thread is doing, and how many of its `total` steps are `done`."""

    description: str = ""
    done: int = 0
    total: int | None = None


_watched: ContextVar[Stage | None] = ContextVar("stage", default=None)


@contextmanager
def watched(stage: Stage) -> Iterator[None]:
    """Keep `stage` up to date with this thread's progress, until the block ends."""
    token = _watched.set(stage)
    try:
        yield
    finally:
        _watched.reset(token)


def progress(items: Iterable[T], description: str, total: int | None = None) -> Iterator[T]:
    """Yield `items`, under a bar."""
    stage, total = _watched.get() or Stage(), len(items) if isinstance(items, Sized) else total
    with _bar(description, total=total) as bar:
        for done, item in enumerate(items):
            stage.description, stage.done, stage.total = description, done, total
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
