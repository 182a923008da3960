"""The LangGraph pipeline, the `Tracer` that runs it, and stored runs."""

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
