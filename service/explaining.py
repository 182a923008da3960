"""Running the graph for a request, within the limits on LLM calls."""

import logging
import secrets
import time
from collections import deque
from collections.abc import Callable, Iterator
from dataclasses import replace
from queue import SimpleQueue
from threading import BoundedSemaphore, Lock, Thread
from typing import Any

from ..graph import Case, Pipeline, Settings, Step
from ..graph.steps import plain
from ..graph.tracer import again
from ..records import Log, Target, WhyktError
from .class_cache import Classroom
from .errors import Busy
from .problems import STORAGE_ERRORS, storage_failure
from .recent import Recent
from .trace_store import Outputs, Remembering

AT_ONCE = 8  # explanations in one process
A_MINUTE = 60  # explanations that call an LLM, likewise

Event = tuple[str, dict[str, Any]]  # "step", then "trace" or "error"


class Explainer:
    """`settings.llm` is a connected model or None, and serves every course."""

    def __init__(self, settings: Settings) -> None:
        self._settings, self._pipelines = settings, Recent[Any, Pipeline](16)
        self._slots, self._counting = BoundedSemaphore(AT_ONCE), Lock()
        self._started = deque[float](maxlen=A_MINUTE)

    def explain(self, room: Classroom, own: Log, target: Target, kept: Outputs) -> Iterator[Event]:
        """The run goes on to its end, and is stored, even if the events aren't read."""
        pipeline, model = self._pipeline(room), room.course.model
        context = pipeline.context(own, model, room.others(student := own.students[0]))
        context = replace(
            context,
            filter=room.filter(student),
            chat=context.chat and Remembering(context.chat, kept),
            unfinished=True,
        )
        case = Case(own, target, context, again(own, target.exercise))
        events = SimpleQueue[Event | None]()
        self._admit()
        Thread(target=self._run, args=(pipeline, case, kept, events.put), daemon=True).start()
        return iter(events.get, None)  # pyright: ignore[reportReturnType]

    def _pipeline(self, room: Classroom) -> Pipeline:
        """The default mode and selector depend on the exercises."""
        catalog = room.course.catalog
        if not (pipeline := self._pipelines.get(catalog)):
            pipeline = Pipeline(replace(self._settings, store=False), catalog.bank)
            self._pipelines[catalog] = pipeline
        return pipeline

    def _admit(self) -> None:
        with self._counting:
            now = time.monotonic()
            recent = sum(now - started < 60 for started in self._started)
            if self._settings.llm and recent == A_MINUTE:
                raise Busy(f"The limit is {A_MINUTE} explanations a minute with an LLM.")
            if not self._slots.acquire(blocking=False):
                raise Busy(f"The limit is {AT_ONCE} explanations at a time.")
            self._started.append(now)

    def _run(
        self, pipeline: Pipeline, case: Case, kept: Outputs, send: Callable[[Event | None], None]
    ) -> None:
        try:
            for item in pipeline.stream(case):
                if isinstance(item, Step):
                    send(("step", plain(item)))
                    continue
                run, result = secrets.token_hex(12), item.to_dict()
                body = {"result": result, "steps": plain(item.steps)}
                fed_by = [item.student, *(peer.student for peer in item.peers)]
                stored = self._settings.store and kept.keep("trace", run, body, fed_by)
                send(("trace", result | {"run": run if stored else None}))
        except WhyktError as error:
            send(("error", {"detail": str(error)}))
        except STORAGE_ERRORS as error:
            send(("error", {"detail": storage_failure(error)}))
        except Exception:
            logging.getLogger(__name__).exception("An explanation failed.")
            send(("error", {"detail": "The explanation failed. The server's log says why."}))
        finally:
            self._slots.release()
            send(None)
