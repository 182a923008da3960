"""A stored run in a few words a step, for the terminal and the page alike."""

from collections.abc import Iterator
from typing import Any

from ..nodes.types import outcome
from ..nodes.wording import percent

Stored = dict[str, Any]

_CONCEPTS = 12  # that a step's summary lists
_ANNOTATED = (
    "topics",
    "errors",
    "links",
    "readings",
    "renamed",
)  # what the nodes of `annotate` give


def subject(run: Stored) -> str:
    """What a run is about. One of `annotate` has no student."""
    if not run["student"]:
        return f"annotation of {run['exercise']}"
    return f"student {run['student']}, exercise {run['exercise']}"


def summary(step: Stored) -> Iterator[str]:
    output, node = step["output"], step["node"]
    if node in ("vocabulary", "read", "merge") and output.keys() & _ANNOTATED:
        yield from (f"{key}: {len(output[key]):,}" for key in _ANNOTATED if key in output)
    elif "observation" in output:
        for shot in output["observation"]["shots"]:
            yield f"#{shot['number']} exercise {shot['exercise']}: {outcome(shot['correct'])}"
    elif "knowledge" in output and node != "check":
        yield from (
            f"{each['concept']}: {each['level']}" for each in output["knowledge"][:_CONCEPTS]
        )
        yield from [f"and {len(more)} more"] if (more := output["knowledge"][_CONCEPTS:]) else []
    elif node == "check":
        yield from _faults(step)
    elif "prediction" in output:
        yield output["prediction"]["summary"] or "failed"
        for factor in output["prediction"]["factors"] or []:
            points = f" ({factor['points']:+.1f} points)" if "points" in factor else ""
            yield f"{factor['effect']:+.2f} log-odds{points}: {factor['description']}"
    else:
        key = "interpretations" if "interpretations" in output else "explanation"
        for claim in output.get(key, []):
            if claim not in step["input"].get(key, []):
                draft = (
                    f"(draft for {_claim_subject(claim)}) " if claim["status"] == "pending" else ""
                )
                yield draft + claim["text"].removesuffix(" [unchecked]" if draft else "")
    yield from (f"{name}: {value}" for name, value in output.get("extras", {}).items())
    yield from (f"FAILED {failure}" for failure in step["failures"])


def _faults(step: Stored) -> Iterator[str]:
    output = step["output"]
    claims = output.get("interpretations", []) + output.get("explanation", [])
    known = [*claims, *step["input"].get("rejected", [])]
    claims += [claim for claim in output.get("rejected", []) if claim not in known]
    faults = [f"{_claim_subject(c)}: {fault}" for c in claims for fault in c["faults"]]
    written = any(claim["status"] != "computed" for claim in claims)
    yield from faults or ["no faults" if written else "no LLM wrote anything to check"]


def _claim_subject(claim: Stored) -> str:
    return f"#{claim['record']}" if claim["record"] else claim["concept"] or claim["topic"]


def cost(step: Stored) -> str:
    spent = f", {usage(step['calls'])}" if step["calls"] else ""
    return f"by {step['producer']}, {step['seconds'] * 1000:,.0f} ms{spent}"


def usage(calls: list[Stored]) -> str:
    sent, received, cached = (
        sum(call[key] for call in calls) for key in ("prompt_tokens", "reply_tokens", "cached")
    )
    return f"calls: {len(calls)} ({cached} cached), tokens: {sent} in, {received} out"


def chance(holder: Stored) -> str:
    return "-" if holder["probability"] is None else percent(holder["probability"])


def settings_line(run: Stored) -> str:
    shown = ("task", "graph", "recipe", "model", "llm", "select", "shots", "mode")
    return " ".join(
        f"{k}={run['settings'][k]}" for k in shown if run["settings"].get(k) is not None
    )
