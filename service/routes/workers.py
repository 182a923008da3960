"""Threads for short requests. The one that worked last goes first, since its caches are warm.

With the standard library's pool, a request costs about a fifteenth more.
"""

import asyncio
from collections.abc import Callable
from contextlib import suppress
from queue import SimpleQueue
from threading import Semaphore, Thread
from typing import Any, TypeVar

T = TypeVar("T")
_Jobs = SimpleQueue[tuple[Callable[[], Any], asyncio.Future[Any]]]

_idle: list[_Jobs] = []
_spare = Semaphore(40)  # threads that may yet be started


async def in_thread(work: Callable[[], T]) -> T | None:
    """None, with no work done, if every thread is busy."""
    try:
        jobs = _idle.pop()
    except IndexError:
        if not _spare.acquire(blocking=False):
            return None
        Thread(target=_serve, args=(jobs := _Jobs(),), daemon=True).start()
    jobs.put((work, done := asyncio.get_running_loop().create_future()))
    return await done


def _serve(jobs: _Jobs) -> None:
    while True:
        work, done = jobs.get()
        try:
            settle, outcome = done.set_result, work()
        except Exception as error:
            settle, outcome = done.set_exception, error
        _idle.append(jobs)
        with suppress(RuntimeError):  # the server has stopped
            done.get_loop().call_soon_threadsafe(_settle, done, settle, outcome)


def _settle(done: asyncio.Future[Any], settle: Callable[[Any], None], outcome: Any) -> None:
    if not done.cancelled():
        settle(outcome)
