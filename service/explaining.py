"""Running the graph for a request, within the limits on explanations."""

import logging
import time
from collections import deque
from collections.abc import Callable, Iterator
from functools import lru_cache
from queue import SimpleQueue
from threading import BoundedSemaphore, Lock, Thread
from typing import Any

from ..graph import Settings, Step, Tracer
from ..graph.held_out import CohortModels
from ..graph.state import TraceRequest, plain
from ..llm import connect
from ..records import Log, WhyktError
from ..retrieval import Selector
from .catalog import ExerciseCatalog
from .class_cache import MOST_CLASSES, ClassSnapshot
from .errors import STORAGE_ERRORS, BusyError, log_storage_error
from .trace_store import TraceStore

MOST_AT_ONCE = 8  # explanations in one process
MOST_A_MINUTE = 60  # explanations that call an LLM, likewise

# A name and its data: "step" for each node, and then "trace" or "error".
TraceEvent = tuple[str, dict[str, Any]]


class TraceThreads:
    """Starts a `Tracer` in a thread for each request, as long as the limits allow it.

    Args:
        settings: Its `llm` is a connected model or None, and serves every course.
    """

    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._selector = lru_cache(MOST_CLASSES)(self._new_selector)
        self._running = BoundedSemaphore(MOST_AT_ONCE)
        self._start_times = deque[float](maxlen=MOST_A_MINUTE)
        self._lock = Lock()

    def start(
        self, snapshot: ClassSnapshot, own: Log, request: TraceRequest, store: TraceStore
    ) -> Iterator[TraceEvent]:
        """Start a trace. It runs to its end, and is stored, even if its events aren't read.

        Args:
            snapshot: The student's class.
            own: The student's current log.
            request: What to trace.
            store: Where the trace and the LLM's replies go.

        Raises:
            BusyError: A limit on explanations has been reached.
        """
        student, course = own.students[0], snapshot.course
        models = CohortModels(
            course.model.for_student(own), snapshot.knowledge_filter, snapshot.others(student)
        )
        changes = {
            "select": self._selector(course.catalog),
            "llm": connect(self._settings.llm, store=store),
            "store": self._settings.store and store.save_run,
        }
        options: Any = vars(self._settings) | changes
        tracer = Tracer(own, models=lambda *_: models, **options)
        tracer.first_state(request)  # so that a bad request is refused before the stream begins
        events = SimpleQueue[TraceEvent | None]()
        self._check_limits()
        Thread(target=self._run, args=(tracer, request, events.put), daemon=True).start()
        return iter(events.get, None)  # pyright: ignore[reportReturnType]

    def _new_selector(self, catalog: ExerciseCatalog) -> Selector:
        """The default depends on the exercises, and a selector holds their vectors."""
        settings = self._settings
        return settings.task_type.selector(
            settings.select, catalog.bank, settings.seed, settings.embedder
        )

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
        self, tracer: Tracer, request: TraceRequest, send: Callable[[TraceEvent | None], None]
    ) -> None:
        try:
            for item in tracer.stream(**request):
                if isinstance(item, Step):
                    send(("step", plain(item)))
                else:
                    send(("trace", item.to_dict() | {"run": item.run}))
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
