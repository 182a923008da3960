"""Finding a task type: built in, registered by a package, or in a user's file."""

import os
import pkgutil
from collections.abc import Mapping
from importlib.metadata import entry_points
from typing import Any

from ...models import Predictor
from ...utils.errors import InputError, unknown
from ...utils.plugins import load_file, load_object
from .metrics import Metric
from .task import Task
from .validation import list_of

TaskSpec = str | os.PathLike[str] | Task[Any] | type[Task[Any]]

DEFAULT_TASK = "right-or-wrong"
NODES = ("observe", "analyse", "interpret", "predict", "explain", "check")
_BUILT_IN = {
    DEFAULT_TASK: f"{__package__}.right_or_wrong:RightOrWrong",
    "choice": f"{__package__}.choice.task:MultipleChoice",
    "score": f"{__package__}.score:PartialCredit",
    "code": f"{__package__}.code.task:Code",
}


def load_task(spec: TaskSpec) -> Task[Any]:
    """From a name, `file.py`, `file.py:Class`, `module:Class`, a class or an instance."""
    found = _named(os.fspath(spec)) if isinstance(spec, str | os.PathLike) else spec
    kind = found if isinstance(found, type) else type(found)
    if not issubclass(kind, Task):
        raise InputError(f"The task {spec!r} is not a subclass of whykt.nodes.tasks.Task.")
    missing = sorted(kind.__abstractmethods__)
    task = found() if isinstance(found, type) and not missing else found
    missing += [a for a in ("name", "question", "model", "metrics") if not getattr(task, a, None)]
    if missing:
        raise InputError(f"The task {kind.__name__} does not define {', '.join(missing)}.")
    assert isinstance(task, Task)
    _check_parts(task)
    _check_nodes(task)
    return task


def _named(name: str) -> Any:
    if name in _BUILT_IN:
        return pkgutil.resolve_name(_BUILT_IN[name])
    if name.endswith(".py") or ":" in name:
        return _only_task(name) if name.endswith(".py") else load_object(name)
    registered = {point.name: point.value for point in entry_points(group="whykt.tasks")}
    if name not in registered:
        raise unknown("task", name, [*_BUILT_IN, *registered, "FILE.py"])
    return load_object(registered[name])


def _only_task(path: str) -> Any:
    names = load_file(path)
    kinds = {name: each for name, each in names.items() if isinstance(each, type)}
    own = [n for n, k in kinds.items() if issubclass(k, Task) and k.__module__ == names["__name__"]]
    if len(own) != 1:
        choices = " or ".join(f"{path}:{name}" for name in own)
        cause = f"several tasks. Choose {choices}" if own else "no subclass of Task"
        raise InputError(f"{path}: it defines {cause}.")
    return names[own[0]]


def _check_parts(task: Task[Any]) -> None:
    place = f"The {task.name} task"
    if not isinstance(task.metrics, Mapping) or not list_of(Metric)([*task.metrics.values()]):
        raise InputError(f"{place}: metrics must be a dict of Metric(label) by key.")
    for name, kind in (("baselines", str), ("predictors", type)):
        if not list_of(kind)(getattr(task, name)):
            raise InputError(f"{place}: {name} must be a tuple, with a comma after a single one.")
    for each in task.predictors:
        if not issubclass(each, Predictor):
            raise InputError(
                f"{place}: {each.__name__} is not a subclass of Stepwise or Predictor."
            )
        missing = sorted(each.__abstractmethods__)
        if not hasattr(each, "name"):
            missing.append("name")
        if missing:
            raise InputError(f"{place}: {each.__name__} does not define {', '.join(missing)}.")


def _check_nodes(task: Task[Any]) -> None:
    place = f"The {task.name} task"
    for name, node in (*task.replace.items(), *task.after.items()):
        if name not in NODES:
            raise unknown("node", name, NODES, place)
        if not callable(node) or not hasattr(node, "__name__"):
            raise InputError(f"{place}: give {name} a function of the state and the context.")
    names = ["load", *NODES, "finish", *(node.__name__ for node in task.after.values())]
    if twice := next((name for name in names if names.count(name) > 1), None):
        raise InputError(f"{place}: two nodes are named {twice}. Rename the new one's function.")
