"""`build_graph`: each recipe's wiring, as a `StateGraph` to change with LangGraph's own calls."""

import inspect
import os
from collections.abc import Callable
from copy import copy
from typing import Any, Literal, Self

from langgraph.graph import END, START, StateGraph
from langgraph.graph.state import CompiledStateGraph

from ..nodes.context import Recipe
from ..nodes.recipes import RECIPES
from ..nodes.tasks import Task, TaskSpec, load_task
from ..records import InputError
from ..utils.errors import unknown
from ..utils.plugins import load_object
from .state import GraphState, TraceOutput, TraceRequest
from .wiring import (
    FINISH,
    LOAD,
    check_wiring,
    declared_edges,
    keep_in_order,
    nodes_reached,
    open_conditions,
)

# Each of whykt's conditions, with the way that it takes once its loop is done.
LOOP_EXITS = {"next_shot_or_predict": "predict", "retry_or_finish": FINISH}


class TraceGraph(StateGraph[GraphState, None, TraceRequest, TraceOutput]):
    """A `StateGraph` of whykt's nodes. A `Tracer` gives it a log and models, and compiles it.

    `add_node` also takes a function of the form `node(state, context)`.
    """

    def __init__(self, recipe: Recipe) -> None:
        super().__init__(GraphState, input_schema=TraceRequest, output_schema=TraceOutput)
        self.recipe = recipe
        self.task: Task[Any] | None = None  # if it was built for one
        self.source = ""  # FILE.py:NAME, if it was loaded by that name
        self.actions: dict[str, Any] = {}  # what each node was added with

    def add_node(self, node: Any, action: Any = None, **options: Any) -> Self:
        before = set(self.nodes)
        super().add_node(node, action, **options)
        name = next(each for each in reversed(self.nodes) if each not in before)
        if handler := self.nodes[name].error_handler_node:
            self.actions[handler] = options["error_handler"]
        self.actions[name] = node if action is None else action
        return self

    def insert(
        self,
        node: Any,
        *,
        before: str | None = None,
        after: str | None = None,
        name: str | None = None,
    ) -> Self:
        """Add a node on every edge that leads into one node, or on every edge out of it.

        Args:
            node: Anything that `add_node` takes.
            before: The node that it is to run before.
            after: Or the node that it is to run after.
            name: By default the function's.

        Example:
            >>> build_graph().insert(hint, before="predict")  # doctest: +SKIP
        """
        if (before is None) == (after is None):
            raise InputError("insert takes either before= or after=.")
        self._check_known(str(before or after))
        if before is not None and (sources := open_conditions(self)):
            raise InputError(
                f"The condition after {sources[0]} may go to {before} too. List its destinations "
                "in add_conditional_edges, so that insert can find them."
            )
        if name is None:
            name = next(reversed(self.add_node(node).nodes))
        else:
            self.add_node(name, node)
        if after is not None:
            self.edges = {(name if a == after else a, b) for a, b in self.edges}
            self.waiting_edges = {
                (tuple(name if a == after else a for a in starts), b)
                for starts, b in self.waiting_edges
            }
            self.branches[name] = self.branches.pop(after, {})
            return self.add_edge(after, name)
        self.edges = {(a, name if b == before else b) for a, b in self.edges}
        self.waiting_edges = {(a, name if b == before else b) for a, b in self.waiting_edges}
        for branches in self.branches.values():
            for key, branch in branches.items():
                ends = {
                    way: name if to == before else to for way, to in (branch.ends or {}).items()
                }
                branches[key] = branch._replace(ends=ends)
        return self.add_edge(name, str(before))

    def replace(self, name: str, node: Any) -> Self:
        """Run `node` in place of the node `name`, on the same edges."""
        self._check_known(name)
        order, deferred = list(self.nodes), self.nodes.pop(name).defer
        self.add_node(name, node, defer=deferred)
        self.nodes = {each: self.nodes[each] for each in order}
        return self

    def up_to(self, last: str) -> Self:
        """A copy that runs no node after `last`."""
        graph = self.in_order()  # first, or an edge to a later node would start it early
        graph._finish_after(last)
        for name in graph.nodes.keys() - nodes_reached(graph):
            graph.skip(name)
        return graph

    def skip(self, name: str) -> None:
        """Make the node do nothing and leave no step. A run goes on along its edges."""
        self.replace(name, lambda state: None)
        del self.actions[name]

    def end_before(self, *names: str) -> None:
        """Make a run go straight to its last node where it would have run one of these."""
        for name in self.nodes.keys() & names:
            self.skip(name)
            self._finish_after(name)

    def _finish_after(self, name: str) -> None:
        self.edges = {(a, b) for a, b in self.edges if a != name} | {(name, FINISH)}
        self.branches.pop(name, None)

    @property
    def stages(self) -> set[str]:
        """The names of whykt's nodes, which run one at a time. A replaced node keeps its name."""
        return {LOAD, *self.recipe.nodes, FINISH}

    @property
    def own_nodes(self) -> list[str]:
        """The user's nodes: those that were added, and those that replace one of the recipe's."""
        built_in = {LOAD: _unbound, FINISH: _unbound, **self.recipe.nodes}
        added = (name for name in self.nodes if name in self.actions)
        return [name for name in added if self.actions[name] is not built_in.get(name)]

    @property
    def label(self) -> str:
        """What results call it."""
        return self.source or "+".join([self.recipe.name, *self.own_nodes])

    def wiring(self) -> list[tuple[str, str]]:
        """Every edge that a run may take."""
        return sorted(declared_edges(self))

    def in_order(self) -> Self:
        """A copy with the edges that are run, in which no added edge starts a node twice."""
        graph = self.copy()
        keep_in_order(graph, self.stages, LOOP_EXITS)
        return graph

    def copy(self) -> Self:
        """One that can be changed without changing this."""
        other = copy(self)
        for name, value in vars(self).items():
            if isinstance(value, dict | set):
                setattr(other, name, copy(value))
        other.branches.update({source: dict(each) for source, each in self.branches.items()})
        other.compiled = False
        return other

    def with_task(self, task: Task[Any]) -> Self:
        """A copy for this task, with the nodes of its `replace` and `after`."""
        graph = self.copy()
        if self.task is None:
            graph.task = task
            for name in task.replace.keys() & self.nodes.keys():
                graph.replace(name, task.replace[name])
            for name in sorted(task.after.keys() & self.nodes.keys()):
                graph.insert(task.after[name], after=name)
        return graph

    def _check_known(self, name: str) -> None:
        if name not in self.nodes:
            raise unknown("node", name, self.nodes, f"The {self.recipe.name} graph")


def build_graph(recipe: str = "grounded", task: TaskSpec | None = None) -> TraceGraph:
    """The graph of a recipe, to change and then pass as `graph=` or `--graph FILE.py:NAME`.

    A node with an edge from `analyse` and one to `predict` runs between the two, and no edge need
    be removed: the `Tracer` keeps whykt's nodes in their order.

    Args:
        recipe: `grounded`, `paper` or `direct`.
        task: The task to build it for. By default it takes that of the `Tracer`.

    Example:
        >>> from whykt import Tracer
        >>> def count(state):
        ...     return {"extras": {"answers": len(state["past"])}}
        >>> builder = build_graph("grounded").add_node(count)
        >>> builder = builder.add_edge("analyse", "count").add_edge("count", "predict")
        >>> Tracer("demo", graph=builder, select="recent", store=False).trace("s1", "5").extras
        {'answers': 17}
    """
    if recipe not in RECIPES:
        raise unknown("recipe", recipe, RECIPES)
    graph = TraceGraph(RECIPES[recipe])
    graph.add_node(LOAD, _unbound)
    for name, node in {**graph.recipe.nodes, FINISH: _unbound}.items():
        graph.add_node(name, node, input_schema=GraphState)
    graph.add_edge(START, LOAD).add_edge(LOAD, "observe").add_edge("observe", "analyse")
    _WIRINGS[recipe](graph)
    graph.add_edge("explain", "check").add_conditional_edges("check", retry_or_finish)
    graph.add_edge(FINISH, END)
    return graph if task is None else graph.with_task(load_task(task))


def _wire_grounded(graph: TraceGraph) -> None:
    graph.add_edge("analyse", "interpret")
    graph.add_edge("interpret", "predict")
    graph.add_edge("predict", "explain")


def _wire_paper(graph: TraceGraph) -> None:
    graph.add_edge("analyse", "interpret")
    graph.add_conditional_edges("interpret", next_shot_or_predict)
    graph.add_edge("predict", "explain")


def _wire_direct(graph: TraceGraph) -> None:
    graph.add_edge("analyse", "predict")
    graph.add_edge("predict", "check")  # predict explains too, so explain is only the retry


_WIRINGS: dict[str, Callable[[TraceGraph], None]] = {
    "grounded": _wire_grounded,
    "paper": _wire_paper,
    "direct": _wire_direct,
}


def next_shot_or_predict(state: GraphState) -> Literal["analyse", "predict"]:
    done, shots = len(state["interpretations"]), (state["observation"] or {})["shots"]
    if done >= len(shots):
        return "predict"
    if sum(step["node"] == "interpret" for step in state["steps"]) > done:
        raise InputError(
            "interpret must add an interpretation each time, as the paper recipe goes shot by shot."
        )
    return "analyse"


def retry_or_finish(state: GraphState) -> Literal["explain", "finish"]:
    checks = sum(step["node"] == "check" for step in state["steps"])
    return "explain" if state["retrying"] and checks < 2 else FINISH


def _unbound(state: GraphState) -> None:
    raise InputError("This graph has no records yet. Run Tracer(log, graph=builder).graph instead.")


def load_graph(spec: Any) -> TraceGraph:
    """From `FILE.py:NAME` or `MODULE:NAME`, a graph, or a function that returns one."""
    name = os.fspath(spec) if isinstance(spec, str | os.PathLike) else ""
    if name and ":" not in name:
        raise InputError(f"{name}: name the graph in it too, as in --graph FILE.py:NAME.")
    found: Any = load_object(name) if name else spec
    if isinstance(found, CompiledStateGraph):
        raise InputError(
            f"{name or 'graph'}: give the builder, without compile(). whykt does that."
        )
    graph = found() if _takes_no_argument(found) else found
    if not isinstance(graph, TraceGraph):
        kind = "class" if isinstance(graph, type) else type(graph).__name__
        raise InputError(f"{name or 'graph'}: this is a {kind}, not a graph from build_graph().")
    for fixed in sorted({LOAD, FINISH}.intersection(graph.own_nodes)):
        raise InputError(f"{fixed} can't be replaced. Insert a node beside it.")
    check_wiring(graph, set(graph.own_nodes) - graph.stages)
    if name:
        graph.source = name
    return graph


def _takes_no_argument(function: Any) -> bool:
    """A node, or a schema, is easily named in place of the graph."""
    try:
        inspect.signature(function).bind()
    except (TypeError, ValueError):
        return False
    return True
