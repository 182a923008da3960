"""The LangGraph pipeline, the `Tracer` that runs it, and stored runs.

Names load on first use, so that reading `Settings` or a stored run doesn't import LangGraph.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from .commands import demo, trace, trace_all, write_traces
    from .pipeline import Case, Pipeline
    from .result import Trace
    from .runs import clean_runs, list_runs, load_run
    from .settings import Settings
    from .steps import Step
    from .tracer import Tracer

__all__ = [
    "Case",
    "Pipeline",
    "Settings",
    "Step",
    "Trace",
    "Tracer",
    "clean_runs",
    "demo",
    "list_runs",
    "load_run",
    "trace",
    "trace_all",
    "write_traces",
]

_MODULES = ("runs", "settings", "steps", "result", "pipeline", "tracer", "commands")  # light first


def __getattr__(name: str) -> Any:
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    modules = (import_module(f".{module}", __name__) for module in _MODULES)
    return next(getattr(module, name) for module in modules if hasattr(module, name))
