"""The graph with its settings resolved, ready to run on cases."""

import logging
from collections import deque
from collections.abc import AsyncIterator, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass, replace
from typing import Any, cast

from ..llm import connect, private
from ..models import KnowledgeFilter, Predictor
from ..nodes import Context, Mode, Observation, Prompts
from ..records import Bank, InputError, Log, Target, WhyktError
from ..retrieval import Cohort
from . import fits, runs
from .result import Trace
from .settings import Settings, fitted_model, mode_for
from .steps import Step, plain
from .wiring import RecordedState, graph_of


@dataclass(frozen=True)
class Case:
    """One prediction to make. `past` is a log of one student that ends before the target."""

    past: Log
    target: Target
    context: Context
    note: str = ""

    def state(self) -> RecordedState:
        """The graph's input."""
        empty = {key: [] for key in ("knowledge", "interpretations", "explanation", "steps")}
        given = {"past": self.past, "target": self.target, "retrying": False, "extras": {}}
        return cast(RecordedState, empty | given)


class Pipeline:
    """Checks every setting when it is made, before any fit or call."""

    def __init__(self, settings: Settings, bank: Bank) -> None:
        self.settings, self.task = settings, settings.task_type
        self.graph = graph_of(self.task)
        self.mode: Mode = mode_for(bank, settings.mode)
        self.selector = self.task.selector(settings.select, bank, settings.seed, settings.embedder)
        self.prompts = Prompts(settings.prompts)
        self.fitted = fitted_model(settings.model, self.task)
        calls = replace(settings.llm_options, seed=settings.llm_options.seed or settings.seed)
        self.chat = connect(settings.llm, calls)
        if self.chat is None and settings.recipe != "grounded":
            raise InputError(f"The {settings.recipe} recipe needs an LLM. Try --llm local.")

    def model(self, cohort: Log) -> Predictor[Any]:
        """The fitted model that was given, or else the named one fitted on `cohort`."""
        if self.fitted is not None:
            return self.fitted
        return fits.fit(self.unfitted(), cohort, self.settings.seed)

    def unfitted(self) -> Predictor[Any]:
        # The paper's recipes take their prediction from the LLM alone.
        name = self.settings.model if self.settings.recipe == "grounded" else self.task.simplest
        model = self.task.predictor(str(name))
        model.embedder = self.settings.embedder
        return model

    def context(
        self, cohort: Log, model: Predictor[Any] | None = None, others: Cohort | None = None
    ) -> Context:
        """For tracing students who are not in `cohort`. Pass what is already built from it."""
        settings, model = self.settings, model or self.model(cohort)
        model.embedder = settings.embedder
        return Context(
            task=self.task,
            model=model,
            filter=model.knowledge_filter() or KnowledgeFilter().fit(cohort),
            cohort=others or Cohort(cohort),
            selector=self.selector,
            shots=settings.shots,
            mode=self.mode,
            recipe=settings.recipe,
            chat=self.chat,
            prompts=self.prompts,
            peers=settings.peers,
            language=settings.language,
        )

    def run(self, case: Case) -> Trace:
        with private():
            return self._finish(case, self.graph.invoke(case.state(), context=case.context))

    def run_many(self, cases: Iterable[Case]) -> Iterator[Trace]:
        """Traces in order, as many at a time as the LLM takes.

        If the budget runs out, the traces finished before that point come first, then the error.
        """
        workers = self.chat.concurrency if self.chat else 1
        if workers == 1:
            yield from map(self.run, cases)
            return
        pool, waiting = ThreadPoolExecutor(workers), deque[Future[Trace]]()
        try:
            for case in cases:
                waiting.append(pool.submit(self.run, case))
                if len(waiting) > 4 * workers:
                    yield waiting.popleft().result()
            while waiting:
                yield waiting.popleft().result()
        finally:
            pool.shutdown(wait=False, cancel_futures=True)

    def stream(self, case: Case) -> Iterator[Step | Trace]:
        states = self.graph.stream(case.state(), context=case.context, stream_mode="values")
        state = None
        while True:
            with private():  # for each step, so that it never covers the caller's own code
                following = next(states, None)
            if following is None:
                break
            state = following
            yield from state["steps"][-1:]
        yield self._finish(case, state)

    async def astream(self, case: Case) -> AsyncIterator[Step | Trace]:
        states = self.graph.astream(case.state(), context=case.context, stream_mode="values")
        state = None
        while True:
            with private():
                following = await anext(states, None)
            if following is None:
                break
            state = following
            for step in state["steps"][-1:]:
                yield step
        yield self._finish(case, state)

    def _finish(self, case: Case, state: Any) -> Trace:
        """The trace of a case from the graph's final state, stored unless that is switched off."""
        trace = Trace(
            student=case.past.students[0],
            exercise=case.target.exercise,
            note=f"{case.note} {_withheld(case, state['observation'])}".strip(),
            shots=state["observation"].shots,
            knowledge_state=state["knowledge"],
            interpretations=state["interpretations"],
            prediction=state["prediction"],
            claims=state["explanation"],
            peers=state["observation"].peers,
            extras=state["extras"],
            failures=[failure for step in state["steps"] for failure in step.failures],
            settings=_described(case.context, self.settings.seed),
            steps=state["steps"],
        )
        return self.stored(trace)

    def stored(self, trace: Trace) -> Trace:
        if not self.settings.store:
            return trace
        peers = [peer.student for peer in trace.peers]
        try:
            return replace(trace, run=runs.save(trace.to_dict(), plain(trace.steps), peers))
        except WhyktError as error:  # the finished trace matters more than its copy
            self.settings = replace(self.settings, store=False)
            logging.getLogger(__name__).warning("Runs are not being stored: %s", error)
            return trace


def _withheld(case: Case, observation: Observation) -> str:
    used = f"Only {len(observation.answers)} of the student's {len(case.past)} earlier answers"
    return f"{used} are used: the shots." if observation.limited else ""


def _described(context: Context, seed: int) -> dict[str, Any]:
    return {
        "task": context.task.name,
        "select": context.selector.name,
        "shots": context.shots,
        "mode": context.mode,
        "recipe": context.recipe,
        "model": context.model.name if context.recipe == "grounded" else None,
        "llm": context.chat.name if context.chat else None,
        "prompts": context.prompts.digest if context.chat else None,
        "language": context.language,
        "peers": context.peers,
        "seed": seed,
    }
