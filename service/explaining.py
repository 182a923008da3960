"""Running the graph for a request, within the limits on explanations."""

import logging
import secrets
import time
from collections import deque
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import lru_cache
from queue import SimpleQueue
from threading import BoundedSemaphore, Lock, Thread
from typing import Any

from ..graph import Case, Pipeline, Settings, Step
from ..graph.steps import plain
from ..graph.tracer import again
from ..records import Log, Target, WhyktError
from .catalog import ExerciseCatalog
from .class_cache import MOST_CLASSES, ClassSnapshot
from .errors import STORAGE_ERRORS, BusyError, log_storage_error
from .trace_store import DatabaseCachedChat, TraceStore

MOST_AT_ONCE = 8  # explanations in one process
MOST_A_MINUTE = 60  # explanations that call an LLM, likewise

# A name and its data: "step" for each node, and then "trace" or "error".
TraceEvent = tuple[str, dict[str, Any]]


class Explainer:
    """Runs each trace in a thread of its own.

    Args:
        settings: Its `llm` is a connected model or None, and serves every course.
    """

    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._pipeline = lru_cache(MOST_CLASSES)(self._new_pipeline)
        self._running = BoundedSemaphore(MOST_AT_ONCE)
        self._start_times = deque[float](maxlen=MOST_A_MINUTE)
        self._lock = Lock()

    def explain(
        self, snapshot: ClassSnapshot, own: Log, target: Target, store: TraceStore
    ) -> Iterator[TraceEvent]:
        """Start a trace. It runs to its end, and is stored, even if its events aren't read.

        Args:
            snapshot: The student's class.
            own: The student's current log.
            target: The exercise to predict.
            store: Where the trace and the LLM's replies go.

        Raises:
            BusyError: A limit on explanations has been reached.
        """
        student, pipeline = own.students[0], self._pipeline(snapshot.course.catalog)
        context = pipeline.context(own, snapshot.course.model, snapshot.others(student))
        context = replace(
            context,
            filter=snapshot.knowledge_filter(student),
            chat=context.chat and DatabaseCachedChat(context.chat, store),
            unfinished=True,
        )
        case = Case(own, target, context, again(own, target.exercise))
        events = SimpleQueue[TraceEvent | None]()
        self._check_limits()
        Thread(target=self._run, args=(pipeline, case, store, events.put), daemon=True).start()
        return iter(events.get, None)  # pyright: ignore[reportReturnType]

    def _new_pipeline(self, catalog: ExerciseCatalog) -> Pipeline:
        """The default mode and selector depend on the exercises."""
        return Pipeline(replace(self._settings, store=False), catalog.bank)

    def _check_limits(self) -> None:
        """Count a new trace against the limits. `_run` gives its place back."""
        with self._lock:
            now = time.monotonic()
            in_last_minute = sum(now - started < 60 for started in self._start_times)
            if self._settings.llm and in_last_minute == MOST_A_MINUTE:
                raise BusyError(f"The limit is {MOST_A_MINUTE} explanations a minute with an LLM.")
            if not self._running.acquire(blocking=False):
                raise BusyError(f"The limit is {MOST_AT_ONCE} explanations at a time.")
            self._start_times.append(now)

    def _run(
        self,
        pipeline: Pipeline,
        case: Case,
        store: TraceStore,
        send: Callable[[TraceEvent | None], None],
    ) -> None:
        try:
            for item in pipeline.stream(case):
                if isinstance(item, Step):
                    send(("step", plain(item)))
                    continue
                run, result = secrets.token_hex(12), item.to_dict()
                body = {"result": result, "steps": plain(item.steps)}
                fed_by = [item.student, *(peer.student for peer in item.peers)]
                stored = self._settings.store and store.save("trace", run, body, fed_by)
                send(("trace", result | {"run": run if stored else None}))
        except WhyktError as error:
            send(("error", {"detail": str(error)}))
        except STORAGE_ERRORS as error:
            send(("error", {"detail": log_storage_error(error)}))
        except Exception:
            logging.getLogger(__name__).exception("An explanation failed.")
            send(("error", {"detail": "The explanation failed. The server's log says why."}))
        finally:
            self._running.release()
            send(None)
