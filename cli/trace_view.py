"""A trace as a teacher reads it."""

from collections.abc import Iterator, Sequence
from typing import Any

from rich.table import Table

from ..graph import Trace
from ..models.mastery.tag_test import NO_USE
from ..nodes import Claim, ConceptState, Prediction
from ..nodes.types import outcome
from ..nodes.wording import percent, recurring
from .console import heading, table, text

_COLOURS = {"good": "green", "right": "green", "fair": "yellow", "fail": "red", "wrong": "red"}
_MOST_CONCEPTS, _MOST_RECORDS = 12, 6


def trace_view(trace: Trace) -> Iterator[Any]:
    yield text(f"Student {trace.student}, exercise {trace.exercise.id}", "bold")
    yield from filter(None, [trace.exercise.text, trace.note])
    yield heading("Prediction", trace.prediction.producer)
    yield from _prediction(trace.prediction, trace.settings["llm"])
    if trace.claims:
        yield heading("Explanation", _authors(trace.claims))
        yield _sentences(trace.claims)
    if trace.knowledge_state:
        yield heading("Knowledge state", _authors_of(trace.knowledge_state))
        yield from _knowledge(trace.knowledge_state)
        if trace.topics_help is False:
            yield NO_USE
    if trace.misconceptions:
        yield heading("Misconceptions", "a look-up on the options chosen")
        yield from map(recurring, trace.misconceptions)
    yield heading("Shots", f"the {trace.settings['select']} selector")
    yield _shots(trace) if trace.shots else "None."
    if trace.interpretations:
        yield heading("Why each went as it did", _authors(trace.interpretations))
        yield _sentences(trace.interpretations)
    if trace.extras:
        adding = (step.producer for step in trace.steps if "extras" in step.output)
        yield heading("Extras", " and ".join(dict.fromkeys(adding)))
        yield from (f"{name}: {value}" for name, value in trace.extras.items())
    if trace.failures:
        yield heading("LLM failures")
        yield from trace.failures


def _prediction(prediction: Prediction, llm: str | None) -> Iterator[Any]:
    if prediction.value is None:
        yield "None: the LLM gave no usable reply."
        return
    summary = text(prediction.summary)
    for word in ("right", "wrong"):
        summary.highlight_regex(f"(?<=^Probably ){word}", _COLOURS[word])
    yield summary
    yield from prediction.details
    if prediction.alone:
        weight = prediction.llm_weight
        counted = "no weight until fitted" if weight is None else f"weight {weight:.2f}"
        if weight:
            yield f"The model alone: {prediction.alone['model']}"
        yield f"{llm}, which has {counted}: {prediction.alone['llm']}"


def _authors(claims: Sequence[Claim]) -> str:
    written = [claim for claim in claims if claim.by_llm]
    if not written:
        return " and ".join(dict.fromkeys(claim.producer for claim in claims))
    mixed = " (marked *) and the evidence model" if len(written) < len(claims) else " (*)"
    return written[0].producer + mixed


def _authors_of(states: Sequence[ConceptState]) -> str:
    return " and ".join(dict.fromkeys(state.producer for state in reversed(states)))


def _sentences(claims: Sequence[Claim]) -> Table:
    grid = Table.grid(padding=(0, 1))
    grid.add_column()
    grid.add_column(overflow="fold")
    for claim in claims:
        cited = claim.topic != "cause" or claim.sentence.startswith(f"#{claim.record} ")
        lead = "" if cited else f"#{claim.record} ({claim.outcome}, {claim.cause or 'no cause'}): "
        style = "red" if claim.status == "faulty" else ""
        grid.add_row("*" if claim.by_llm else "-", text(lead + claim.text, style))
    return grid


def _knowledge(states: Sequence[ConceptState]) -> Iterator[Any]:
    grid = table("Concept", "Level", "Mastery (90% range)", "Right", "Latest records")
    for state in states[:_MOST_CONCEPTS]:
        mastery = "-" if state.mastery is None else percent(state.mastery)
        if state.mastery is not None and state.interval:
            mastery = "{} ({}-{})".format(*map(percent, (state.mastery, *state.interval)))
        latest = (f"#{n}{'+' if n in state.right else '-'}" for n in state.records[-_MOST_RECORDS:])
        level = _level(state) + text("".join(f" [FAULT: {f}]" for f in state.faults))
        tally = f"{len(state.right)} of {len(state.records)}"
        grid.add_row(text(state.concept), level, mastery, tally, " ".join(latest))
    yield grid
    more = len(states) - _MOST_CONCEPTS
    notes = ["+ is right and - is wrong."]
    if any(state.mastery is not None for state in states):
        notes.append("Mastery describes the concept, not the chance on this exercise.")
        notes.append("A wrong answer counts most against the concept that is likeliest missing.")
    if more > 0:
        notes.append(f"--json lists {more} more concepts.")
    yield text(" ".join(notes), "dim")


def _shots(trace: Trace) -> Table:
    grid = table("Record", "Exercise", "Outcome", "About")
    for shot in trace.shots:
        about = shot.exercise.text or "; ".join(shot.exercise.concepts)
        about = " ".join(about.split())
        about = about if len(about) <= 64 else f"{about[:61]}..."
        grid.add_row(
            f"#{shot.number}", text(shot.exercise.id), _coloured(outcome(shot.correct)), text(about)
        )
    return grid


def _level(state: ConceptState) -> Any:
    if state.estimate is not None:
        said = "" if state.rating == state.level else f" said {state.rating}"
        return _coloured(state.level) + text(f" ({state.producer}{said})", "dim")
    return _coloured("too early" if state.level == "unknown" and state.records else state.level)


def _coloured(word: str) -> Any:
    return text(word, _COLOURS.get(word, "dim"))
