"""The graph behind a JSON input, which `langgraph.json` names for LangGraph Studio.

It traces the simulated demo class, or the log that `WHYKT_LOG` and `WHYKT_EXERCISES` name.
"""

import os
from functools import cache
from typing import Any, NotRequired, TypedDict

from langgraph.graph import START, StateGraph

# Absolute, since the server loads this file by its path.
from whykt.graph import Tracer  # pyright: ignore[reportMissingImports]
from whykt.graph.steps import plain  # pyright: ignore[reportMissingImports]
from whykt.records.demo import demo_class  # pyright: ignore[reportMissingImports]


class Request(TypedDict):
    student: str
    exercise: NotRequired[str]


class Traced(Request):
    result: dict[str, Any]
    steps: list[dict[str, Any]]


@cache
def _tracer() -> Tracer:
    return Tracer(os.environ.get("WHYKT_LOG") or demo_class(), os.environ.get("WHYKT_EXERCISES"))


def trace(state: Request) -> dict[str, Any]:
    case = _tracer().next_case(state["student"], state.get("exercise") or None)
    result = _tracer().pipeline.run(case)
    return {"result": result.to_dict(), "steps": plain(result.steps)}


graph = StateGraph(Traced, input_schema=Request).add_node(trace).add_edge(START, "trace").compile()
