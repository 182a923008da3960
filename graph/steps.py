"""Running one node: giving it the state and its context, checking its result, recording a step."""

import asyncio
import inspect
import reprlib
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, fields, is_dataclass, replace
from time import perf_counter
from typing import Any

from langchain_core.runnables import Runnable, RunnableConfig
from langgraph.runtime import get_runtime
from langgraph.types import Command
from pydantic import BaseModel

from ..llm import CallFailed, private
from ..nodes import Claim, ConceptState, Context, Observation, Prediction
from ..nodes.llm_call import NoReply
from ..nodes.tasks.validation import Expected, list_of, misuse, one
from ..nodes.types import EVIDENCE
from .state import GraphState, Json, StateCodec, TypedState, plain

_RECORDED_ANSWERS = 200  # of a history, so that stored runs stay small
_INJECTED = ("config", "runtime", "writer", "store", "previous", "error")  # by LangGraph
_SETTABLE: dict[str, Expected] = {
    "observation": ("an Observation", one(Observation)),
    "knowledge": ("a list of ConceptStates", list_of(ConceptState)),
    "interpretations": ("a list of Claims", list_of(Claim)),
    "prediction": ("made by context.task.prediction", one(Prediction)),
    "explanation": ("a list of Claims", list_of(Claim)),
    "retrying": ("True or False", one(bool)),
    "extras": ("a dict", one(dict)),
}
_MUST_GIVE = {
    "observe": "observation",
    "analyse": "knowledge",
    "interpret": "interpretations",
    "predict": "prediction",
    "explain": "explanation",
}
_OF_THE_LLM = ("model_probability", "llm_probability", "llm_weight", "llm_value", "alone")


@dataclass(eq=False)
class RecordedNode(Runnable[Json, Any]):
    """Any node of a `Tracer`'s graph, whykt's or a user's, so that all are treated alike."""

    node: str
    action: Any  # what it was added with
    runnable: Runnable[Any, Any]  # LangGraph's form of that
    schema: type  # of the state that it asks for
    producer: str | None  # None for one of whykt's
    own_keys: frozenset[str]  # of the state, which users' schemas have declared
    codec: StateCodec
    context_for: Callable[[Json, RunnableConfig], Context]

    def __post_init__(self) -> None:
        self.name = self.node
        function = None if isinstance(self.action, Runnable) else self.action
        self._parameters = list(inspect.signature(function).parameters.values()) if function else []
        self._is_async = inspect.iscoroutinefunction(function)

    def invoke(self, input: Json, config: RunnableConfig | None = None, **_: Any) -> Any:
        execution = _Execution(self, input, self.context_for(input, config or {}))
        with execution.running():
            given, options = self._arguments(execution)
            if self._is_async:
                execution.result = asyncio.run(self.runnable.ainvoke(given, config, **options))
            else:
                execution.result = self.runnable.invoke(given, config, **options)
        return execution.update()

    async def ainvoke(self, input: Json, config: RunnableConfig | None = None, **_: Any) -> Any:
        if not self._is_async:
            return await asyncio.to_thread(self.invoke, input, config)
        context = await asyncio.to_thread(self.context_for, input, config or {})
        execution = _Execution(self, input, context)
        with execution.running():
            given, options = self._arguments(execution)
            execution.result = await self.runnable.ainvoke(given, config, **options)
        return execution.update()

    def _arguments(self, execution: "_Execution") -> tuple[Any, dict[str, Any]]:
        """The state in the form that the action takes, and what else it asks for."""
        options: dict[str, Any] = {}
        if any(each.name == "runtime" for each in self._parameters):
            options["runtime"] = get_runtime(Context).override(context=execution.context)
        for second in self._parameters[1:2]:
            named = second.kind in (second.POSITIONAL_OR_KEYWORD, second.KEYWORD_ONLY)
            if named and second.name not in _INJECTED and second.default is second.empty:
                return execution.typed, options | {second.name: execution.context}
        state = execution.plain
        if is_dataclass(self.schema) or issubclass(self.schema, BaseModel):
            names = getattr(self.schema, "model_fields", None)
            names = names or [each.name for each in fields(self.schema)]  # pyright: ignore
            return self.schema(**{name: state[name] for name in names if name in state}), options
        if self.schema is not GraphState and isinstance(self.action, Runnable):
            return {k: v for k, v in state.items() if k in self.schema.__annotations__}, options
        return state, options


class _WatchedState(dict[str, Any]):
    """The plain state, noting which keys are read."""

    def __init__(self, state: Json) -> None:
        super().__init__(state)
        self.read: dict[str, None] = {}

    def __getitem__(self, key: str) -> Any:
        self.read[key] = None
        return super().__getitem__(key)

    def get(self, key: str, default: Any = None) -> Any:
        return self[key] if key in self else default  # noqa: SIM401


class _Execution:
    """One execution of a node. `result` is what it returned."""

    def __init__(self, node: RecordedNode, state: Json, context: Context) -> None:
        assert isinstance(context.state, TypedState)
        self.node, self.state, self.context = node, state, context
        self.typed, self.plain = context.state, _WatchedState(state)
        self.result: Any = None
        self.seconds, self.failed = 0.0, False

    @contextmanager
    def running(self) -> Iterator[None]:
        started = perf_counter()
        try:
            with private():
                yield
        except CallFailed as error:
            self.failed = True
            if not isinstance(error, NoReply):
                self.context.llm.failures.append(str(error))
        self.seconds = perf_counter() - started

    def update(self) -> Any:
        """The node's result as plain data, with its step."""
        read = [key for key in (*self.typed.read, *self.plain.read) if key != "steps"]
        command = self.result if isinstance(self.result, Command) else None
        if command and command.graph == Command.PARENT:
            return command
        update: Any = command.update if command else self.result
        update = {} if update is None else update
        if self.node.producer is not None:
            update = self._checked(update)
        encoded = self.node.codec.encode(update)
        llm = self.context.llm
        step = {
            "node": self.node.node,
            "producer": self._producer(update),
            "input": _recorded({key: self.state[key] for key in read}),
            "output": _recorded({key: encoded[key] for key in update}),
            "calls": plain(llm.calls),
            "failures": [f"{self.node.node}: {failure}" for failure in llm.failures],
            "seconds": self.seconds,
        }
        encoded["steps"] = [step]
        return replace(command, update=encoded) if command else encoded

    def _producer(self, update: Mapping[str, Any]) -> str:
        context, own = self.context, self.node.producer
        if own is None and self.node.node in ("observe", "check"):
            return "checker" if self.node.node == "check" else f"{context.selector.name} selector"
        first = own or (update["prediction"].producer if "prediction" in update else None)
        llm = context.llm.name if context.llm.calls else None
        if first and llm and llm not in first:
            return f"{first} and {llm}"
        return first or llm or EVIDENCE

    def _checked(self, update: Any) -> Json:
        """A user's update as typed values, refused if it would be lost or would mislead."""
        name, action = self.node.node, self.node.action
        is_subgraph = isinstance(self.node.action, Runnable)
        if self.failed:
            no_prediction = {"prediction": Prediction(None, str(self.node.producer))}
            return no_prediction if name == "predict" else {}
        if not isinstance(update, Mapping):
            raise misuse(action, "must return a dict of the state's keys, or {}")
        if is_subgraph:  # which returns its whole state
            update = {key: value for key, value in update.items() if value != self.state.get(key)}
        typed = {key: self._typed(key, value) for key, value in update.items()}
        if name in _MUST_GIVE and _MUST_GIVE[name] not in typed:
            raise misuse(action, f"must return {_MUST_GIVE[name]!r}")
        steps = self.state["steps"]
        if typed.get("retrying") and any(step["output"].get("retrying") for step in steps):
            raise misuse(action, "asks for a second retry, and a trace has only one")
        if "prediction" in typed:
            typed["prediction"] = self._new_prediction(typed["prediction"])
        for key in typed.keys() & {"knowledge", "interpretations", "explanation"}:
            typed[key] = self._signed(key, typed[key])
        return typed

    def _typed(self, key: str, value: Any) -> Any:
        if key in self.node.own_keys:
            return value
        if key not in _SETTABLE:
            choices = f"Choose from {', '.join(_SETTABLE)}; put your own under extras"
            raise misuse(self.node.action, f"can't set {key!r}. {choices}")
        wanted, fits = _SETTABLE[key]
        as_stored = isinstance(value, dict) or (
            isinstance(value, list) and dict in map(type, value)
        )
        if not fits(value) and as_stored and key not in ("retrying", "extras"):
            value = self.typed.decode(key, self.state | {key: value})
        if not fits(value):
            cause = f"returned {reprlib.repr(value)} as {key!r}, which must be {wanted}"
            raise misuse(self.node.action, cause)
        return value

    def _new_prediction(self, made: Prediction) -> Prediction:
        """The LLM's own prediction stays beside it."""
        if any(step["node"] in ("explain", "check") for step in self.state["steps"]):
            cause = "can't set the prediction, which is scored as it stands before explain"
            raise misuse(self.node.action, cause)
        remade = self.context.task.prediction(made.value, self.typed["target"].exercise, "")
        if made.probability != remade.probability:
            raise misuse(self.node.action, "must make its prediction with context.task.prediction")
        if "prediction" not in self.typed:
            return made
        before = self.typed["prediction"]
        return replace(made, **{name: getattr(before, name) for name in _OF_THE_LLM})

    def _signed(self, key: str, findings: list[Any]) -> list[Any]:
        """Its new findings bear its name. One that it adds again, on a retry, counts once."""
        before, producer = self.typed[key], self.node.producer
        signed = (
            each
            if each.producer != EVIDENCE or each in before
            else replace(each, producer=producer)
            for each in findings
        )
        return list(dict.fromkeys(signed))


def _recorded(values: Json) -> Json:
    """With a history in brief, and no other student's id."""
    recorded = {
        key: value if key in _SETTABLE else plain(value)
        for key, value in values.items()
        if key != "past"
    }
    if "past" in values:
        latest = values["past"][-_RECORDED_ANSWERS:]
        columns = {"exercises": "exercise", "correct": "correct"}
        brief = {name: [row[key] for row in latest] for name, key in columns.items()}
        recorded["past"] = {"answers": len(values["past"]), "latest": brief}
    if isinstance(observation := values.get("observation"), dict):
        peers = [{k: v for k, v in each.items() if k != "student"} for each in observation["peers"]]
        recorded["observation"] = observation | {"peers": peers}
    return recorded
