"""Running one node: giving it the state and its context, checking its result, recording a step."""

import asyncio
import inspect
import reprlib
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, fields, is_dataclass, replace
from time import perf_counter
from typing import Any

from langchain_core.runnables import Runnable, RunnableConfig, RunnableLambda
from langchain_core.runnables.config import ContextThreadPoolExecutor
from langgraph.channels import LastValue
from langgraph.errors import GraphBubbleUp
from langgraph.pregel import Pregel
from langgraph.runtime import get_runtime
from langgraph.types import Command, Send
from pydantic import BaseModel

from ..llm import CallFailed, private
from ..nodes import Claim, ConceptState, Context, Observation, Prediction
from ..nodes.llm_call import NoReply
from ..nodes.tasks.predictors import checked_value
from ..nodes.tasks.validation import Expected, list_of, misuse, one
from ..nodes.types import EDITED, EVIDENCE
from ..utils.errors import InputError, WhyktError
from ..utils.translation import in_language
from .state import FINDINGS, GraphState, Json, StateCodec, TypedState, last_given, plain

STAGE = "stage"  # the state's key for the latest of whykt's nodes to have run
DRY_RUN = "whykt_dry_run"  # in a run's config, if the LLM's replies are made up for an estimate

_SENT = "whykt_sent"  # beside the state, the argument of a `Send`
_RECORDED_ANSWERS = 200  # of a history, so that stored runs stay small
_INJECTED = ("config", "runtime", "writer", "store", "previous", "error")  # by LangGraph
_SETTABLE: dict[str, Expected] = {
    "observation": ("an Observation", one(Observation)),
    "knowledge": ("a list of ConceptStates", list_of(ConceptState)),
    "interpretations": ("a list of Claims", list_of(Claim)),
    "prediction": ("made by context.task.prediction", one(Prediction)),
    "explanation": ("a list of Claims", list_of(Claim)),
    "rejected": ("a list of Claims", list_of(Claim)),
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
_LLM_FIELDS = ("model_probability", "llm_probability", "llm_weight", "llm_value", "alone")


class StageChannel(LastValue[str]):
    """Each of whykt's nodes writes its name here, so two that run at once are found out."""

    def update(self, values: Sequence[str]) -> bool:
        if len(values) > 1:
            raise InputError(
                f"{' and '.join(values)} ran at the same time, but whykt's nodes must run in turn. "
                "A condition or a Command went to one while an edge went to the other; or, in a "
                "graph with parallel paths, update_state(as_node=...) tried to skip one."
            )
        return super().update(values)


@dataclass(eq=False)
class RecordedNode(Runnable[Json, Any]):
    """Any node of a `Tracer`'s graph, whykt's or a user's, so that all are treated alike."""

    node: str
    action: Any  # what it was added with
    runnable: Runnable[Any, Any]  # LangGraph's form of that
    schema: type  # of the state that it asks for
    producer: str | None  # None for one of whykt's
    is_stage: bool  # whether it is one of whykt's, or in the place of one
    own_keys: frozenset[str]  # of the state, which users' schemas have declared
    codec: StateCodec
    context_for: Callable[[Json, RunnableConfig], Context]

    def __post_init__(self) -> None:
        self.name, action = self.node, self.action
        self._parameters: list[inspect.Parameter] = []
        self._is_async = False
        if not isinstance(action, Runnable):
            self._parameters = list(inspect.signature(action).parameters.values())
            self._is_async = any(map(inspect.iscoroutinefunction, (action, action.__call__)))

    def invoke(self, input: Json, config: RunnableConfig | None = None, **_: Any) -> Any:
        config = config or {}
        execution = _Execution(self, input, self.context_for(input, config))
        with execution.running(config):
            given, options = self._arguments(execution)
            if self._is_async:
                # On another thread, since this one may have an event loop, as in a notebook.
                with ContextThreadPoolExecutor(1) as pool:
                    call = self.runnable.ainvoke(given, config, **options)
                    execution.result = pool.submit(asyncio.run, call).result()
            else:
                execution.result = self.runnable.invoke(given, config, **options)
        return execution.update()

    async def ainvoke(self, input: Json, config: RunnableConfig | None = None, **_: Any) -> Any:
        if not (self._is_async or isinstance(self.action, Runnable)):
            return await asyncio.to_thread(self.invoke, input, config)
        config = config or {}
        context = await asyncio.to_thread(self.context_for, input, config)
        execution = _Execution(self, input, context)
        with execution.running(config):
            given, options = self._arguments(execution)
            execution.result = await self.runnable.ainvoke(given, config, **options)
        return execution.update()

    def _arguments(self, execution: "_Execution") -> tuple[Any, dict[str, Any]]:
        """The state in the form that the action takes, and what else it asks for."""
        options: dict[str, Any] = {}
        if isinstance(self.action, Pregel):
            options["context"] = execution.context
        if any(each.name == "runtime" for each in self._parameters):
            options["runtime"] = get_runtime(Context).override(context=execution.context)
        if context_name := self._context_parameter():
            options[context_name] = execution.context
        if _SENT in execution.state:
            return execution.state[_SENT], options
        if context_name:
            return execution.typed, options
        state = execution.plain_copy()
        if isinstance(self.action, Pregel) and self.schema is not GraphState:
            return {k: v for k, v in state.items() if k in self.schema.__annotations__}, options
        return _as_schema(state, self.schema), options

    def _context_parameter(self) -> str | None:
        """The second parameter's name, if the action has the form `node(state, context)`."""
        if len(self._parameters) < 2:
            return None
        second = self._parameters[1]
        named = second.kind in (second.POSITIONAL_OR_KEYWORD, second.KEYWORD_ONLY)
        required = second.default is second.empty and second.name not in _INJECTED
        return second.name if named and (required or second.name == "context") else None


def sending_state(condition: Runnable[Any, Any], schema: type | None) -> Runnable[Json, Any]:
    """A user's condition, whose `Send`s also carry the state that a node's context is made from."""

    def route(state: Json, config: RunnableConfig) -> Any:
        return _with_state(condition.invoke(_as_schema(state, schema), config), state)

    async def aroute(state: Json, config: RunnableConfig) -> Any:
        return _with_state(await condition.ainvoke(_as_schema(state, schema), config), state)

    return RunnableLambda(route, aroute)


def _with_state(destination: Any, state: Json) -> Any:
    if isinstance(destination, list | tuple):
        return [_with_state(each, state) for each in destination]
    if not isinstance(destination, Send):
        return destination
    return Send(destination.node, state | {_SENT: destination.arg}, timeout=destination.timeout)


def _as_schema(state: Json, schema: type | None) -> Any:
    """As an instance of a pydantic model or a dataclass, if that is the schema."""
    if schema is not None and issubclass(schema, BaseModel):
        names = list(schema.model_fields)
    elif schema is not None and is_dataclass(schema):
        names = [each.name for each in fields(schema)]
    else:
        return state
    return schema(**{name: state[name] for name in names if name in state})


class _WatchedState(dict[str, Any]):
    """A plain state that notes in `read` which keys are read."""

    def __init__(self, state: Json, read: dict[str, None]) -> None:
        super().__init__(state)
        self._read = read

    def __getitem__(self, key: str) -> Any:
        self._read[key] = None
        return super().__getitem__(key)

    def get(self, key: str, default: Any = None) -> Any:
        return self[key] if key in self else default  # noqa: SIM401


class _Execution:
    """One execution of a node. `result` is what it returned."""

    def __init__(self, node: RecordedNode, state: Json, context: Context) -> None:
        assert isinstance(context.state, TypedState)
        self.node, self.state, self.context, self.typed = node, state, context, context.state
        self.result: Any = None
        self.seconds, self.failed = 0.0, False
        self._read_as_plain: dict[str, None] = {}

    def plain_copy(self) -> Json:
        """The state, copied so that a change in place can't alter what earlier steps recorded."""
        shared = {"steps", *self.node.own_keys}
        copied = {key: plain(value) for key, value in self.state.items() if key not in shared}
        if self.state["prediction"] not in (None, last_given("prediction", self.state)):
            edited = self.typed.decode("prediction", self.state)  # with its words made anew
            copied |= self.node.codec.encode({"prediction": edited})
        return _WatchedState(self.state | copied, self._read_as_plain)

    @contextmanager
    def running(self, config: RunnableConfig) -> Iterator[None]:
        started = perf_counter()
        try:
            with private(), in_language(self.context.template_language):
                yield
        except CallFailed as error:
            self.failed = True
            if not isinstance(error, NoReply):
                self.context.llm.failures.append(str(error))
        except (GraphBubbleUp, WhyktError):
            raise
        except Exception:
            if not self._had_made_up_replies(config):
                raise
            self.failed = True
        self.seconds = perf_counter() - started

    def _had_made_up_replies(self, config: RunnableConfig) -> bool:
        """If so, a user's node may have failed on a reply that no real LLM would give."""
        if self.node.producer is None or not config.get("configurable", {}).get(DRY_RUN):
            return False
        return bool(self.context.llm.calls) or any(step["calls"] for step in self.state["steps"])

    def update(self) -> Any:
        """The node's result as plain data, with its step."""
        read = [key for key in (*self.typed.read, *self._read_as_plain) if key != "steps"]
        command = self.result if isinstance(self.result, Command) else None
        if command and command.graph == Command.PARENT:
            return command
        update: Any = command.update if command else self.result
        update = {} if update is None else update
        if self.node.producer is not None:
            update = self._checked(update)
        encoded = self.node.codec.encode(update)
        inputs = {key: self.state[key] for key in read if key in self.state}
        if _SENT in self.state:
            inputs["sent"] = self.state[_SENT]
        llm = self.context.llm
        step = {
            "node": self.node.node,
            "producer": self._producer(update),
            "input": _recorded(inputs),
            "output": _recorded({key: encoded[key] for key in update}),
            "calls": plain(llm.calls),
            "failures": [f"{self.node.node}: {failure}" for failure in llm.failures],
            "seconds": self.seconds,
        }
        # The stage comes first, so that its message is the one shown if two nodes collide.
        stage = {STAGE: self.node.node} if self.node.is_stage else {}
        encoded = stage | encoded | {"steps": [step]}
        if command is None:
            return encoded
        return replace(command, update=encoded, goto=self._destinations(command, encoded))

    def _destinations(self, command: Command[Any], update: Json) -> Any:
        """Where a `Command` goes. A `Send` carries the state as this node leaves it."""
        merged = {
            "extras": self.state["extras"] | update.get("extras", {}),
            "steps": self.state["steps"] + update["steps"],
        }
        return _with_state(command.goto, self.state | update | merged)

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
        name = self.node.node
        if self.failed:
            no_prediction = {"prediction": Prediction(None, str(self.node.producer))}
            return no_prediction if name == "predict" else {}
        if not isinstance(update, Mapping):
            raise misuse(self.node.action, "must return a dict of the state's keys, or {}")
        is_subgraph = isinstance(self.node.action, Pregel)
        if is_subgraph or "student" in update:  # it returned the whole state
            update = {key: value for key, value in update.items() if self._is_changed(key, value)}
        typed = {key: self._typed(key, value) for key, value in update.items()}
        if name in _MUST_GIVE and _MUST_GIVE[name] not in typed:
            raise misuse(self.node.action, f"must return {_MUST_GIVE[name]!r}")
        steps = self.state["steps"]
        if typed.get("retrying") and any(step["output"].get("retrying") for step in steps):
            raise misuse(self.node.action, "asks for a second retry, and a trace has only one")
        if "prediction" in typed:
            typed["prediction"] = self._new_prediction(typed["prediction"])
        for key in typed.keys() & FINDINGS:
            typed[key] = self._signed(key, typed[key])
        return typed

    def _is_changed(self, key: str, value: Any) -> bool:
        if key == _MUST_GIVE.get(self.node.node):
            return True
        decoded = key in self.typed.read and key != "extras" and value is self.typed.read[key]
        if decoded and key not in FINDINGS:  # a list may have been changed in place
            return False
        return self.node.codec.encode({key: value})[key] != self.state.get(key)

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
        task = self.context.task
        value = checked_value(task, made.value)
        remade = task.prediction(value, self.typed["target"].exercise, "")
        if made.probability != remade.probability:
            raise misuse(self.node.action, "must make its prediction with context.task.prediction")
        if made.producer == EDITED:  # it came as plain data
            made = replace(made, producer=self.node.producer)
        if "prediction" not in self.typed:
            return made
        before = self.typed["prediction"]
        return replace(made, **{name: getattr(before, name) for name in _LLM_FIELDS})

    def _signed(self, key: str, findings: list[Any]) -> list[Any]:
        """Its new findings bear its name. One that it adds again, on a retry, counts once."""
        before, producer = self.typed.decode(key, self.state), self.node.producer
        signed = (
            each
            if each.producer not in (EVIDENCE, EDITED) or each in before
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
