"""A stored run as a page: the graph with the path taken, and each step in full."""

import json
import os
from collections import Counter
from itertools import pairwise
from typing import Any

from ..nodes.tasks import RightOrWrong
from ..records.output import check_outputs
from . import summaries
from .pages import TEMPLATES, page_kind, write_page
from .summaries import Stored

_PAGE = page_kind("a run's page", "Student .*, exercise .*")
_WIDTH, _PITCH, _TOP, _BOTTOM = 100, 140, 70, 114  # of the boxes, in the drawing's units


def write_run_page(run: Stored, path: str | os.PathLike[str], *, force: bool = False) -> None:
    """Write one file that opens offline. `run` is what `load_run` gives."""
    check_outputs((path, _PAGE), force=force)
    nodes, edges = _diagram([step["node"] for step in run["steps"]])
    values = {"run": run, "nodes": nodes, "edges": edges, "words": summaries, "pretty": _pretty}
    write_page(TEMPLATES / "run.html", path, **values, box=(_WIDTH, _TOP, _BOTTOM, _PITCH))


def _diagram(path: list[str]) -> tuple[list[dict[str, Any]], list[dict[str, Any]]]:
    """The wired nodes in a row, and each edge with how often the run took it."""
    names, wired = _wiring(path)
    taken = Counter(pairwise(path))
    nodes = [
        {"name": name, "x": _left(n), "step": path.index(name) + 1 if name in path else None}
        for n, name in enumerate(names)
    ]
    edges = [
        _edge(names.index(source), names.index(target))
        | {"name": f"{source} to {target}", "times": taken[source, target]}
        for source, target in wired
    ]
    return nodes, edges


def _wiring(path: list[str]) -> tuple[list[str], list[tuple[str, str]]]:
    """The usual nodes and edges, with any node that the run's task added."""
    from .wiring import graph_of

    drawn = graph_of(RightOrWrong()).get_graph()
    usual = [name for name in drawn.nodes if not name.startswith("__")]
    added = {before: name for before, name in pairwise(path) if name not in usual}
    inner = [edge for edge in drawn.edges if {edge.source, edge.target} <= set(usual)]
    edges = [(added.get(edge.source, edge.source), edge.target) for edge in inner]
    names = [each for name in usual for each in (name, added.get(name)) if each]
    return names, [*added.items(), *edges]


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
    bend = y - side * (20 + 14 * abs(target - source))
    curve = f"M{start} {y}C{start} {bend} {end} {bend} {end} {y}"
    return {"d": curve, "x": (start + end) // 2, "y": (y + 3 * bend) // 4 - 10 * side + 4}


def _pretty(value: Any) -> str:
    return json.dumps(value, indent=2, ensure_ascii=False)
