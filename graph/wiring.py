"""The graph.

observe -> analyse -> interpret -> predict -> explain -> check
              ^___________|  (paper: once per shot)        |-> one retry of what failed, or end
"""

import operator
from functools import lru_cache
from typing import Annotated, Any, Literal

from langgraph.graph import START, StateGraph
from langgraph.graph.state import CompiledStateGraph
from langgraph.runtime import Runtime

from ..nodes import Context, State
from ..nodes.analyse import analyse
from ..nodes.check import check
from ..nodes.claims import needs_retry
from ..nodes.explain import explain
from ..nodes.interpret import interpret
from ..nodes.observe import observe
from ..nodes.predict import predict
from ..nodes.tasks import Task
from .own_nodes import guarded
from .steps import Step, recorded


class RecordedState(State):
    steps: Annotated[list[Step], operator.add]


def after_analyse(state: State, runtime: Runtime[Context]) -> Literal["interpret", "predict"]:
    """Only the paper's probability rests on the interpretations; `direct` has none."""
    context = runtime.context
    wanted = context.recipe == "paper" or (context.recipe == "grounded" and context.thorough)
    return "interpret" if wanted else "predict"


def after_interpret(
    state: State, runtime: Runtime[Context]
) -> Literal["analyse", "predict", "explain"]:
    if state["retrying"]:
        return "explain"
    more = len(state["interpretations"]) < len(state["observation"].shots)
    return "analyse" if more and runtime.context.recipe == "paper" else "predict"


def after_predict(
    state: State, runtime: Runtime[Context]
) -> Literal["explain", "check", "__end__"]:
    if not runtime.context.explain:
        return "__end__"
    return "check" if runtime.context.recipe == "direct" else "explain"


def after_check(
    state: State, runtime: Runtime[Context]
) -> Literal["interpret", "explain", "__end__"]:
    if not state["retrying"]:
        return "__end__"
    misread = runtime.context.recipe == "grounded" and any(
        map(needs_retry, state["interpretations"])
    )
    return "interpret" if misread else "explain"


_ROUTES = {
    "observe": "analyse",
    "analyse": after_analyse,
    "interpret": after_interpret,
    "predict": after_predict,
    "explain": "check",
    "check": after_check,
}


@lru_cache(maxsize=32)
def graph_of(task: Task[Any]) -> CompiledStateGraph[Any, Context]:
    """The six nodes, with any that the task replaces or adds."""
    builder = StateGraph(RecordedState, context_schema=Context)
    builder.add_edge(START, "observe")
    for node in (observe, analyse, interpret, predict, explain, check):
        name = last = node.__name__
        own = task.replace.get(name)
        builder.add_node(name, recorded(name, guarded(own, name, True) if own else node, bool(own)))
        if added := task.after.get(name):
            last = added.__name__
            builder.add_node(last, recorded(last, guarded(added, name, False), own=True))
            builder.add_edge(name, last)
        if isinstance(route := _ROUTES[name], str):
            builder.add_edge(last, route)
        else:
            builder.add_conditional_edges(last, route)
    # The state holds live objects, so it must stay out of any checkpointer of a caller's graph.
    return builder.compile(name="whykt", checkpointer=False)
