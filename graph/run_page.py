"""A stored run as a page: the graph with the path taken, and each step in full."""

import json
import os
from collections import Counter
from typing import Any

from ..utils.output import check_outputs
from . import summaries
from .pages import TEMPLATES, page_kind, write_page
from .summaries import Stored

_PAGE = page_kind("a run's page", "(Student .*, exercise|Annotation of) .*")
_UNRECORDED = frozenset({"__start__", "load", "finish", "__end__"})
_WIDTH, _PITCH, _TOP, _BOTTOM = 100, 140, 70, 114  # of the boxes, in the drawing's units
_MOST_BEND = 68  # of an edge, so that it stays within the drawing
_LATEST_ANSWERS = 40  # in the drawing of the history
_LABEL = 11  # characters that fit in a box


def write_run_page(run: Stored, path: str | os.PathLike[str], *, force: bool = False) -> None:
    """Write one file that opens offline. `run` is what `load_run` gives."""
    check_outputs((path, _PAGE), force=force)
    nodes, edges = _diagram(run)
    values = {"run": run, "nodes": nodes, "edges": edges, "words": summaries, "pretty": _pretty}
    values["history"] = _history(run["result"])
    write_page(TEMPLATES / "run.html", path, **values, box=(_WIDTH, _TOP, _BOTTOM, _PITCH))


def _history(result: Stored) -> list[dict[str, Any]]:
    """The latest answers and any earlier one that matters, each with its bar's signed height."""
    states = result.get("knowledge_state", ())
    outcomes = {n: word for each in states for word in ("right", "wrong") for n in each[word]}
    effects = {each["record"]: each["effect"] for each in result.get("influences", ())}
    largest = max(map(abs, effects.values()), default=1)
    return [
        {
            "number": number,
            "outcome": outcomes[number],
            "points": 100 * effects.get(number, 0),
            "height": effects.get(number, 0) / largest,
        }
        for number in sorted({*sorted(outcomes)[-_LATEST_ANSWERS:], *effects} & outcomes.keys())
        if effects
    ]


def _diagram(run: Stored) -> tuple[list[dict[str, Any]], list[dict[str, Any]]]:
    """The graph's nodes in a row, and each edge with how often the run took it."""
    path = [step["node"] for step in run["steps"]]
    stored = [(a, b) for a, b in run.get("edges", ())]
    taken = _edges_taken(path, stored)
    wired = [edge for edge in dict.fromkeys([*stored, *taken]) if _UNRECORDED.isdisjoint(edge)]
    names = _in_a_row(path, wired)
    nodes = [
        {
            "name": name,
            "label": name if len(name) <= _LABEL else f"{name[: _LABEL - 1]}…",
            "x": _left(n),
            "step": path.index(name) + 1 if name in path else None,
        }
        for n, name in enumerate(names)
    ]
    edges = [
        _edge(names.index(source), names.index(target))
        | {"name": f"{source} to {target}", "times": taken[source, target]}
        for source, target in wired
        if source in names
    ]
    return nodes, edges


def _edges_taken(path: list[str], edges: list[tuple[str, str]]) -> Counter[tuple[str, str]]:
    """A step came from each node that has an edge to it and has run since its own last step.

    On parallel paths, that need not be the step before it.
    """
    taken, latest = Counter[tuple[str, str]](), {"load": 0}
    for number, node in enumerate(path, 1):
        since = latest.get(node, -1)
        sources = [a for a, b in edges if b == node and a in latest and latest[a] >= since]
        if not sources and number > 1 and path[number - 2] != node:  # by an undeclared edge
            sources = [path[number - 2]]
        taken.update((source, node) for source in sources)
        latest[node] = number
    return taken


def _in_a_row(path: list[str], edges: list[tuple[str, str]]) -> list[str]:
    """The nodes in the order in which they first ran, and each other one after its predecessor."""
    names = list(dict.fromkeys(path))
    while pending := [(a, b) for a, b in edges if a in names and b not in names]:
        source, target = pending[0]
        names.insert(names.index(source) + 1, target)
    return names


def _left(position: int) -> int:
    return 10 + position * _PITCH


def _edge(source: int, target: int) -> dict[str, Any]:
    """Straight to the next node, over the top when skipping ahead, underneath when going back."""
    if target == source + 1:
        start, end, y = _left(source) + _WIDTH, _left(target), (_TOP + _BOTTOM) // 2
        return {"d": f"M{start} {y}H{end}", "x": (start + end) // 2, "y": y - 9}
    side = 1 if target > source else -1
    start, end = _left(source) + _WIDTH // 2 + 16 * side, _left(target) + _WIDTH // 2 - 16 * side
    y = _TOP if side > 0 else _BOTTOM
    bend = y - side * min(20 + 14 * abs(target - source), _MOST_BEND)
    curve = f"M{start} {y}C{start} {bend} {end} {bend} {end} {y}"
    return {"d": curve, "x": (start + end) // 2, "y": (y + 3 * bend) // 4 - 10 * side + 4}


def _pretty(value: Any) -> str:
    return json.dumps(value, indent=2, ensure_ascii=False)
