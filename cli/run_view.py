"""Stored runs: a list, one as a tree, one node in full, and two side by side."""

import json
from collections.abc import Iterator
from itertools import zip_longest
from typing import Any

from rich.table import Table
from rich.tree import Tree

from ..graph.summaries import Stored, chance, cost, settings_line, subject, summary, usage
from .console import heading, table, text


def list_view(runs: list[Stored]) -> Table:
    grid = table("Run", "Time (UTC)", "Student", "Exercise", "Chance", "Settings")
    for run in runs:
        when = run["time"][:16].replace("T", " ")
        cells = (run["id"], when, run["student"], run["exercise"], chance(run), settings_line(run))
        grid.add_row(*map(text, cells))
    return grid


def tree_view(run: Stored) -> Tree:
    title = f"Run {run['id']}: {subject(run)}"
    tree = Tree(text(title, "bold") + text(f"\n{settings_line(run)}", "not bold dim"))
    for number, step in enumerate(run["steps"], 1):
        branch = tree.add(text(f"{number} {step['node']}", "bold") + text(f"  {cost(step)}", "dim"))
        for line in summary(step):
            branch.add(text(line))
    return tree


def step_view(step: Stored) -> Iterator[Any]:
    yield text(step["node"], "bold") + text(f"  {cost(step)}", "not bold")
    yield from (heading("Input"), json.dumps(step["input"], indent=2, ensure_ascii=False))
    for number, call in enumerate(step["calls"], 1):
        yield from (heading(f"Call {number}: system"), call["system"])
        yield from (heading(f"Call {number}: prompt"), call["prompt"])
        yield from (heading(f"Call {number}: raw reply", call["model"]), call["reply"])
        if call["probabilities"]:
            yield f"Label probabilities: {call['probabilities']}"
        yield from (f"Note: {note}" for note in call["notes"])
    yield from (heading("Output"), json.dumps(step["output"], indent=2, ensure_ascii=False))
    yield from (f"Failure: {failure}" for failure in step["failures"])


def pair_view(left: Stored, right: Stored) -> Table:
    """Node by node, with `!=` where they differ."""
    grid = table("", "", f"Run {left['id']}", f"Run {right['id']}")
    columns = [_by_node(run) for run in (left, right)]
    for name in columns[0] | columns[1]:
        lines = zip_longest(*(column.get(name, []) for column in columns), fillvalue="")
        for number, (one, other) in enumerate(lines):
            label, style = "" if number else name, "dim" if one == other else ""
            grid.add_row(label, "" if one == other else "!=", text(one, style), text(other, style))
    return grid


def _by_node(run: Stored) -> dict[str, list[str]]:
    rows = {"case": [subject(run), settings_line(run)]}
    for step in run["steps"]:  # a node that ran again shows its last output
        rows[step["node"]] = [f"by {step['producer']}", *summary(step)]
    calls = [call for step in run["steps"] for call in step["calls"]]
    return rows | {"cost": [usage(calls), f"{sum(s['seconds'] for s in run['steps']):.2f} s"]}
