"""Stored runs: a list, one as a tree, one node in full, and two side by side."""

import json
from collections.abc import Iterator
from itertools import zip_longest
from typing import Any

from rich.table import Table
from rich.tree import Tree

from ..nodes.findings import outcome
from ..nodes.wording import percent
from .console import heading, table, text

Stored = dict[str, Any]


def list_view(runs: list[Stored]) -> Table:
    grid = table("Run", "Time (UTC)", "Student", "Exercise", "Chance", "Settings")
    for run in runs:
        when = run["time"][:16].replace("T", " ")
        cells = (run["id"], when, run["student"], run["exercise"], _chance(run), _settings(run))
        grid.add_row(*map(text, cells))
    return grid


def tree_view(run: Stored) -> Tree:
    title = f"Run {run['id']}: student {run['student']}, exercise {run['exercise']}"
    tree = Tree(text(title, "bold") + text(f"\n{_settings(run)}", "not bold dim"))
    for number, step in enumerate(run["steps"], 1):
        branch = tree.add(
            text(f"{number} {step['node']}", "bold") + text(f"  {_cost(step)}", "dim")
        )
        for line in _summary(step):
            branch.add(text(line))
    return tree


def step_view(step: Stored) -> Iterator[Any]:
    yield text(step["node"], "bold") + text(f"  {_cost(step)}", "not bold")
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
    rows = {"case": [f"student {run['student']}, exercise {run['exercise']}", _settings(run)]}
    for step in run["steps"]:  # a node that ran again shows its last output
        rows[step["node"]] = [f"by {step['producer']}", *_summary(step)]
    calls = [call for step in run["steps"] for call in step["calls"]]
    return rows | {"cost": [_usage(calls), f"{sum(s['seconds'] for s in run['steps']):.2f} s"]}


def _summary(step: Stored) -> Iterator[str]:
    output, node = step["output"], step["node"]
    if node == "observe":
        for shot in output["observation"]["shots"]:
            yield f"#{shot['number']} exercise {shot['exercise']}: {outcome(shot['correct'])}"
    elif node == "analyse":
        yield from (f"{each['concept']}: {each['level']}" for each in output["knowledge"][:12])
    elif node == "check":
        claims = output.get("interpretations", []) + output.get("explanation", [])
        faults = [f"{_subject(claim)}: {fault}" for claim in claims for fault in claim["faults"]]
        yield from faults or ["no faults" if claims else "no LLM wrote anything to check"]
    elif node == "predict":
        yield f"chance of a right answer: {_chance(output['prediction'])}"
        for factor in output["prediction"]["factors"] or []:
            yield f"{factor['effect']:+.2f} log-odds: {factor['description']}"
    else:
        key = "interpretations" if node == "interpret" else "explanation"
        for claim in output[key]:
            if claim not in step["input"].get(key, []):
                draft = f"(draft for {_subject(claim)}) " if claim["status"] == "pending" else ""
                yield draft + claim["text"]
    yield from (f"FAILED {failure}" for failure in step["failures"])


def _subject(claim: Stored) -> str:
    return f"#{claim['record']}" if claim["record"] else claim["concept"] or claim["topic"]


def _cost(step: Stored) -> str:
    usage = f", {_usage(step['calls'])}" if step["calls"] else ""
    return f"by {step['producer']}, {step['seconds'] * 1000:,.0f} ms{usage}"


def _usage(calls: list[Stored]) -> str:
    sent, received, cached = (
        sum(call[key] for call in calls) for key in ("prompt_tokens", "reply_tokens", "cached")
    )
    return f"calls: {len(calls)} ({cached} cached), tokens: {sent} in, {received} out"


def _chance(holder: Stored) -> str:
    return "failed" if holder["probability"] is None else percent(holder["probability"])


def _settings(run: Stored) -> str:
    shown = ("recipe", "model", "llm", "select", "shots", "mode")
    return " ".join(f"{k}={run['settings'][k]}" for k in shown if run["settings"][k] is not None)
