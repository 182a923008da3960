"""The edges of a changed graph: refusing those that can't be meant, and ordering the rest.

whykt's own nodes must run one at a time, and in turn. A user adds edges without removing any, which
in plain LangGraph would run the node at their end twice. `keep_in_order` prevents that.
"""

from collections import Counter
from collections.abc import Collection, Iterable, Mapping
from dataclasses import replace
from typing import Any

from langchain_core.runnables import RunnableLambda
from langgraph.graph import END, START, StateGraph

from ..utils.errors import InputError

LOAD, FINISH = "load", "finish"  # the first node reads the request, and the last makes the trace

_DEFAULT = "otherwise"  # the label of a condition's edge for when it picks no node

Edge = tuple[str, str]
AnyGraph = StateGraph[Any, Any, Any, Any]


def declared_edges(graph: AnyGraph) -> set[Edge]:
    """Plain edges, joins, and the destinations that conditions and `Command`s declare."""
    edges = {*graph.edges, *((a, b) for starts, b in graph.waiting_edges for a in starts)}
    for source, branches in graph.branches.items():
        edges |= {(source, to) for each in branches.values() for to in (each.ends or {}).values()}
    return edges | {(name, to) for name, spec in graph.nodes.items() for to in spec.ends or ()}


def open_conditions(graph: AnyGraph) -> list[str]:
    """The nodes that have a condition with no declared destinations, which may go anywhere."""
    return [
        source
        for source, branches in graph.branches.items()
        if any(each.ends is None for each in branches.values())
    ]


def nodes_reached(graph: AnyGraph) -> set[str]:
    """Every node that a run may come to."""
    edges = declared_edges(graph)
    edges |= {(source, name) for source in open_conditions(graph) for name in graph.nodes}
    for name, spec in graph.nodes.items():
        if spec.error_handler_node:
            edges.add((name, spec.error_handler_node))
    return _reached(edges, START)


def check_wiring(graph: AnyGraph, added: Collection[str]) -> None:
    """Refuse a graph that would give no trace, or would never run one of the `added` nodes."""
    edges = declared_edges(graph)
    for a, b in sorted(edges):
        for name in sorted({a, b} - {START, END, *graph.nodes}):
            known = ", ".join(graph.nodes)
            raise InputError(f"The edge from {a} to {b}: no node {name!r}. The graph has {known}.")
    if [b for a, b in edges if a == START] != [LOAD] or any(
        b == LOAD and a != START for a, b in edges
    ):
        raise InputError("A run begins at load, which empties the state. Add nodes after load.")
    reached = nodes_reached(graph)
    for name in sorted(set(added) - reached):
        raise InputError(
            f"No edge leads to the node {name}, so it would never run. Add one. If a Command goes "
            "there, declare that with add_node(..., destinations=...)."
        )
    if FINISH not in reached:
        raise InputError("No edge leads to finish, which makes the trace. End there, not at END.")


def keep_in_order(graph: AnyGraph, stages: Collection[str], loop_exits: Mapping[str, str]) -> None:
    """Change the edges so that a user's nodes run between the `stages`, and restart none of them.

    Args:
        graph: Is changed in place.
        stages: The names of whykt's nodes.
        loop_exits: For each of whykt's conditions, the way that it takes in the end.
    """
    added = graph.nodes.keys() - stages
    _drop_shortcuts(graph, added, loop_exits)
    forks = _forks(graph)
    if not forks:
        return
    # Only where it is needed, since `update_state(as_node=...)` can't skip a deferred node.
    for name in (graph.nodes.keys() & stages) - {LOAD}:
        graph.nodes[name] = replace(graph.nodes[name], defer=True)
    exits = {
        (source, branch.ends[loop_exits[name]])
        for source, branches in graph.branches.items()
        for name, branch in branches.items()
        if name in loop_exits and branch.ends
    }
    for fork in forks:
        _drop_early_starts(graph, fork, added, exits)


def _drop_shortcuts(graph: AnyGraph, added: set[str], own_conditions: Collection[str]) -> None:
    """With `a -> mine -> b`, the edge `a -> b` goes.

    If a condition leads to `mine`, the edge becomes the way that it takes when it picks no node.
    """
    # A node that fails goes on from its error handler, and not along its edges.
    dependable = {name for name in added if not graph.nodes[name].error_handler_node}
    for a, b in sorted(graph.edges):
        if b in added:
            continue
        others = graph.edges - {(a, b)}
        if b in _reached(others, a, through=dependable):
            graph.edges = others
            continue
        detours = {name for name in dependable if b in _reached(others, name, through=dependable)}
        for name, branch in graph.branches.get(a, {}).items():
            ends = branch.ends or {}
            if name not in own_conditions and ends and set(ends.values()) <= {*detours, b, END}:
                ends = {way: b if to == END else to for way, to in ends.items()}
                path = branch.path | RunnableLambda(_or_default)
                graph.branches[a][name] = branch._replace(path=path, ends=ends | {_DEFAULT: b})
                graph.edges = others
                break


def _or_default(ways: Any) -> Any:
    return _DEFAULT if isinstance(ways, list | tuple) and not ways else ways


def _forks(graph: AnyGraph) -> list[str]:
    """The nodes after which more than one path may be running."""
    ways = Counter(a for a, b in graph.edges if b != END)
    ways.update(a for starts, _ in graph.waiting_edges for a in starts)
    ways.update({source: len(branches) for source, branches in graph.branches.items()})
    ways.update(name for name, spec in graph.nodes.items() if spec.ends)
    return [name for name in graph.nodes if ways[name] > 1]


def _drop_early_starts(graph: AnyGraph, fork: str, added: set[str], exits: set[Edge]) -> None:
    """A side path may end at a stage that the main path comes to later, and mustn't start it.

    Every stage waits for the side path anyway. The edge stays in drawings.
    """
    ahead = _reached(declared_edges(graph), fork, through=added)
    if len(ahead - added - {END}) < 2:  # all paths meet at one stage
        return
    plain = [((a,), b) for a, b in graph.edges]
    for starts, stage in sorted([*plain, *graph.waiting_edges]):
        on_side_path = (ahead & added).intersection(starts)
        others = (graph.edges | exits) - {(a, stage) for a in on_side_path}
        if not on_side_path or stage in added or stage not in _reached(others, fork):
            continue
        graph.waiting_edges.discard((starts, stage))
        for name in on_side_path:
            graph.edges.discard((name, stage))
            spec = graph.nodes[name]
            graph.nodes[name] = replace(spec, ends=(*(spec.ends or ()), stage))


def _reached(edges: Iterable[Edge], start: str, through: Collection[str] | None = None) -> set[str]:
    """The nodes at the end of any path from `start`, or of any that goes only `through` these."""
    edges, found, sources = list(edges), set[str](), {start}
    while new := {b for a, b in edges if a in sources} - found:
        found |= new
        sources = new if through is None else new.intersection(through)
    return found
