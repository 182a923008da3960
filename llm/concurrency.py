"""Runs work that calls an LLM on several threads, and stops it promptly on Ctrl-C.

Python interrupts only the main thread. `map_concurrently` passes an interrupt on to its workers
through an event in their context, and each long wait in a back end watches that event.
"""

import time
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor, wait
from contextvars import ContextVar, copy_context
from threading import Event, Thread
from typing import TypeVar

from .chat import CallCancelled

T = TypeVar("T")
Item = TypeVar("Item")

_QUEUED_PER_WORKER = 4
_POLL_SECONDS = 0.1
_cancelled: ContextVar[Event | None] = ContextVar("whykt_cancelled", default=None)


def map_concurrently(
    function: Callable[[Item], T], items: Iterable[Item], workers: int
) -> Iterator[T]:
    """`function(item)` for each item, in order, on several threads.

    If one raises, the results before it come first, and the calls in flight are allowed to finish,
    so that their replies reach the cache. On Ctrl-C, or if the iterator is closed, they are
    abandoned at once.

    Args:
        function: The work, which may ask any model that `connect` returned.
        items: Read lazily, a few for each worker ahead of the results.
        workers: How many threads to use, usually the model's `concurrency`.

    Example:
        >>> replies = list(map_concurrently(chat.ask, prompts, chat.concurrency))  # doctest: +SKIP
    """
    cancelled, pending = Event(), deque[Future[T]]()
    pool = ThreadPoolExecutor(workers)
    try:
        for item in items:
            context = copy_context()
            context.run(_cancelled.set, cancelled)
            pending.append(pool.submit(context.run, function, item))
            if len(pending) > _QUEUED_PER_WORKER * workers:
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()
    except Exception:
        pool.shutdown(cancel_futures=True)
        raise
    finally:
        pool.shutdown(wait=False, cancel_futures=True)
        cancelled.set()
        pool.shutdown()


def raise_if_cancelled() -> None:
    """Raise `CallCancelled` if the run that this thread works for has been interrupted."""
    if (cancelled := _cancelled.get()) and cancelled.is_set():
        raise CallCancelled("The run was interrupted.")


def sleep(seconds: float) -> None:
    """`time.sleep`, which an interrupt of the run cuts short with `CallCancelled`."""
    if cancelled := _cancelled.get():
        cancelled.wait(seconds)
        raise_if_cancelled()
    else:
        time.sleep(seconds)


def cancellable(blocking: Callable[[], T]) -> T:
    """`blocking()`, or `CallCancelled` as soon as the run is interrupted.

    A blocked read can't be stopped from another thread. So the call is made on a daemon thread,
    which can be left behind and doesn't keep the process alive.
    """
    if _cancelled.get() is None:
        return blocking()
    raise_if_cancelled()
    outcome = Future[T]()

    def run() -> None:
        try:
            outcome.set_result(blocking())
        except BaseException as error:
            outcome.set_exception(error)

    Thread(target=copy_context().run, args=(run,), daemon=True).start()
    while wait([outcome], _POLL_SECONDS).not_done:
        raise_if_cancelled()
    return outcome.result()
