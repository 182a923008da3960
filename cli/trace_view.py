"""A trace as a teacher reads it."""

from collections.abc import Iterator, Sequence
from typing import Any

from rich.table import Table
from rich.text import Text

from ..graph import Trace
from ..models.mastery.tag_test import NO_USE
from ..nodes import Claim, ConceptState, Prediction
from ..nodes.reasons import recurring
from ..nodes.types import outcome
from ..nodes.wording import percent
from .console import heading, table, text

_COLOURS = {"good": "green", "right": "green", "fair": "yellow", "fail": "red", "wrong": "red"}
_MOST_CONCEPTS, _MOST_RECORDS, _A_LINE = 12, 6, 4


def trace_view(trace: Trace, full: bool = False) -> Iterator[Any]:
    """The answer and its reasons; with `full`, also all that they rest on."""
    yield text(f"Student {trace.student}, exercise {trace.exercise.id}", "bold")
    yield from filter(None, [trace.exercise.text, trace.note])
    yield from _answer(trace)
    if trace.knowledge_state:
        yield heading("Knowledge state", _authors_of(trace.knowledge_state))
        yield from (_knowledge if full else _levels)(trace.knowledge_state)
        if trace.topics_help is False:
            yield NO_USE
    if full:
        yield from _evidence(trace)
    if trace.extras:
        adding = (step.producer for step in trace.steps if "extras" in step.output)
        yield heading("Extras", " and ".join(dict.fromkeys(adding)))
        yield from (f"{name}: {value}" for name, value in trace.extras.items())
    if trace.failures:
        yield heading("LLM failures")
        yield from trace.failures
    if not full:
        yield text("\n--full adds the tables, the shots and how each is read.", "dim")


def _answer(trace: Trace) -> Iterator[Any]:
    prediction, claims = trace.prediction, trace.claims
    details = list(_details(prediction, trace.settings["llm"]))
    leads = bool(claims) and claims[0].sentence.startswith(prediction.summary)
    if not leads:
        yield heading("Prediction", prediction.producer)
        failed = prediction.value is None
        yield "None: the LLM gave no usable reply." if failed else _highlighted(prediction.summary)
        yield from details
    if claims:
        yield from (heading("Explanation", _authors(claims)), _sentences(claims))
    if leads and details:
        yield from (heading("Prediction", prediction.producer), *details)


def _evidence(trace: Trace) -> Iterator[Any]:
    if trace.misconceptions:
        yield heading("Misconceptions", "a look-up on the options chosen")
        yield from map(recurring, trace.misconceptions)
    if factors := trace.prediction.factors:
        grid = table("Points", "From")
        for each in sorted(factors, key=lambda each: (each.name != "base", -abs(each.points))):
            sign = "" if each.name == "base" else "+"
            if abs(each.points) >= 0.05:
                grid.add_row(f"{each.points:{sign}6.1f}", text(each.description))
        yield from (heading("Factors", trace.prediction.producer), grid)
    yield heading("Shots", f"the {trace.settings['select']} selector")
    yield _shots(trace) if trace.shots else "None."
    if trace.interpretations:
        yield heading("Why each went as it did", _authors(trace.interpretations))
        yield _sentences(trace.interpretations)
    if trace.rejected:
        yield from (
            heading("Rejected drafts", _authors(trace.rejected)),
            _sentences(trace.rejected),
        )


def _levels(states: Sequence[ConceptState]) -> Iterator[Any]:
    """A line for each level, with the target's concepts first."""
    grid = Table.grid(padding=(0, 2))
    for level in ("good", "fair", "fail", "unknown"):
        if names := [each.concept for each in states if each.level == level]:
            more = f"; and {len(names[_A_LINE:])} more" if names[_A_LINE:] else ""
            word = "too early" if level == "unknown" else level
            grid.add_row(_coloured(word), text("; ".join(names[:_A_LINE]) + more))
    yield grid


def _details(prediction: Prediction, llm: str | None) -> Iterator[str]:
    yield from prediction.details
    if prediction.alone:
        weight = prediction.llm_weight
        counted = "no weight until fitted" if weight is None else f"weight {weight:.2f}"
        if weight:
            yield f"The model alone: {prediction.alone['model']}"
        yield f"{llm}, which has {counted}: {prediction.alone['llm']}"


def _highlighted(words: str, style: str = "") -> Text:
    sentence = text(words, style)
    for word in ("right", "wrong"):
        sentence.highlight_regex(f"(?<=^Probably ){word}", f"bold {_COLOURS[word]}")
    return sentence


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
        grid.add_row("*" if claim.by_llm else "-", _highlighted(lead + claim.text, style))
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
    grid = table("Record", "Exercise", "Outcome", "Points", "About")
    effects = {each.record: f"{100 * each.effect:+.1f}" for each in trace.influences}
    for shot in trace.shots:
        about = shot.exercise.text or "; ".join(shot.exercise.concepts)
        about = " ".join(about.split())
        about = about if len(about) <= 64 else f"{about[:61]}..."
        cells = _coloured(outcome(shot.correct)), effects.get(shot.number, ""), text(about)
        grid.add_row(f"#{shot.number}", text(shot.exercise.id), *cells)
    return grid


def _level(state: ConceptState) -> Any:
    if state.estimate is not None:
        said = "" if state.rating == state.level else f" said {state.rating}"
        return _coloured(state.level) + text(f" ({state.producer}{said})", "dim")
    return _coloured("too early" if state.level == "unknown" and state.records else state.level)


def _coloured(word: str) -> Any:
    return text(word, _COLOURS.get(word, "dim"))
