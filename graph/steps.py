"""A record of what one node read, did and gave."""

from collections.abc import Iterable
from dataclasses import dataclass, fields, is_dataclass, replace
from functools import cache
from math import isfinite
from time import perf_counter
from typing import Any, cast

import numpy as np
from langgraph.runtime import Runtime

from ..nodes import Call, Claim, Context, State
from ..nodes.state import Node, Update
from ..nodes.types import EVIDENCE
from ..records import Answer, Log

_STORED = 200  # answers of a history that a step keeps, so that runs stay small
_AS_IT_IS = frozenset({str, int, bool, type(None)})


@dataclass(frozen=True)
class Step:
    """One execution of a node. `input` holds the parts of the state that it read."""

    node: str
    producer: str
    input: dict[str, Any]
    output: dict[str, Any]
    calls: list[Call]
    failures: list[str]
    seconds: float


class _Watched(dict[str, Any]):
    """A state that notes which keys are read."""

    def __init__(self, state: State) -> None:
        super().__init__(state)
        self.read: dict[str, Any] = {}

    def __getitem__(self, key: str) -> Any:
        return self.read.setdefault(key, super().__getitem__(key))


def recorded(name: str, node: Node, own: bool = False) -> Any:
    """A LangGraph node that runs `node` and adds its `Step` to the state. `own` is a task's."""

    def run(state: State, runtime: Runtime[Context]) -> Update:
        context, watched = replace(runtime.context, calls=[], failures=[]), _Watched(state)
        started = perf_counter()
        update = node(cast(State, watched), context)
        seconds = perf_counter() - started
        producer = f"{context.task.name} task" if own else _producer(name, update, context)
        step = Step(name, producer, watched.read, update, context.calls, context.failures, seconds)
        return {**update, "steps": [step]}

    return run


def _producer(node: str, update: Update, context: Context) -> str:
    if node == "observe":
        return f"{context.selector.name} selector"
    if node == "check":
        return "checker"
    names = [update["prediction"].producer if "prediction" in update else None]
    names.append(context.llm.name if context.calls else None)
    names = [name for name in names if name] or [EVIDENCE]
    return names[0] if names[-1] in names[0] else " and ".join(names)


def plain(value: Any) -> Any:
    """As JSON values, leaving out what a dataclass hides from its repr."""
    if type(value) in _AS_IT_IS:
        return value
    if type(value) in (list, tuple):
        return [item if type(item) in _AS_IT_IS else plain(item) for item in value]
    if isinstance(value, np.generic | np.ndarray):
        return plain(value.tolist())
    if isinstance(value, str | int | float):
        return None if isinstance(value, float) and not isfinite(value) else value
    if isinstance(value, dict):
        return {str(key): plain(item) for key, item in value.items()}
    if isinstance(value, Log):
        exercises = [value.bank[code].id for code in value.exercise[-_STORED:].tolist()]
        latest = {"exercises": exercises, "correct": value.correct[-_STORED:].tolist()}
        return {"answers": len(value), "latest": latest}
    if not is_dataclass(value):
        return [plain(item) for item in value] if isinstance(value, Iterable) else repr(value)
    parts = {name: plain(getattr(value, name)) for name in _shown(type(value))}
    if isinstance(value, Answer):  # flat, like a row of the log
        exercise = parts["exercise"]
        parts |= {"exercise": exercise.pop("id"), **exercise}
    return parts | {"text": value.text} if isinstance(value, Claim) else parts


@cache
def _shown(kind: Any) -> list[str]:
    return [part.name for part in fields(kind) if part.repr]
