"""The graph.

observe -> analyse -> interpret -> predict -> explain -> check
              ^___________|  (paper: once per shot)        |-> one retry of what failed, or end
"""

import operator
from typing import Annotated, Literal

from langgraph.graph import START, StateGraph
from langgraph.runtime import Runtime

from ..nodes import Context, State
from ..nodes.analyse import analyse
from ..nodes.check import check
from ..nodes.claims import needs_retry
from ..nodes.explain import explain
from ..nodes.interpret import interpret
from ..nodes.observe import observe
from ..nodes.predict import predict
from .steps import Step, recorded


class RecordedState(State):
    steps: Annotated[list[Step], operator.add]


def after_analyse(state: State, runtime: Runtime[Context]) -> Literal["interpret", "predict"]:
    """Only the paper's probability rests on the interpretations; `direct` has none."""
    context = runtime.context
    wanted = context.recipe == "paper" or (context.recipe == "grounded" and context.explain)
    return "interpret" if wanted else "predict"


def after_interpret(state: State) -> Literal["analyse", "predict", "explain"]:
    if state["retrying"]:
        return "explain"
    done = len(state["interpretations"]) == len(state["observation"].shots)
    return "predict" if done else "analyse"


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


builder = StateGraph(RecordedState, context_schema=Context)
for node in (observe, analyse, interpret, predict, explain, check):
    builder.add_node(node.__name__, recorded(node))
builder.add_edge(START, "observe")
builder.add_edge("observe", "analyse")
builder.add_conditional_edges("analyse", after_analyse)
builder.add_conditional_edges("interpret", after_interpret)
builder.add_conditional_edges("predict", after_predict)
builder.add_edge("explain", "check")
builder.add_conditional_edges("check", after_check)

# The state holds live objects, so it must stay out of any checkpointer of a caller's graph.
GRAPH = builder.compile(name="whykt", checkpointer=False)
