"""`whykt trace`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer
from typer import Option

from .budget import BudgetOptions
from .console import show, show_json, tell
from .options import (
    CallOptions,
    Force,
    Full,
    Json,
    LLMProbability,
    Now,
    Ray,
    RecordOptions,
    TracingOptions,
    grouped,
)

if TYPE_CHECKING:
    from ..graph import Trace

app = typer.Typer()


@app.command()
@grouped
def trace(
    records: RecordOptions,
    tracing: TracingOptions,
    calls: CallOptions,
    budget: BudgetOptions,
    student: Annotated[str | None, Option(help="The student's id.")] = None,
    exercise: Annotated[
        str | None, Option("--next", help="The exercise to predict. By default one is chosen.")
    ] = None,
    at: Annotated[int | None, Option(help="Replay from just before their Nth answer.")] = None,
    rate: Annotated[
        list[str] | None,
        Option(metavar="CONCEPT=LEVEL", help="Correct a level: good, fair or fail. Repeatable."),
    ] = None,
    suppose: Annotated[
        list[str] | None,
        Option(metavar="EXERCISE=right", help="Imagine another answer first. Repeatable."),
    ] = None,
    now: Now = None,
    full: Full = False,
    llm_probability: LLMProbability = False,
    everyone: Annotated[bool, Option("--all", help="Trace every student, into --out.")] = False,
    out: Annotated[Path | None, Option(help="Write a line of JSON for each student.")] = None,
    ray: Ray = None,
    force: Force = False,
    as_json: Json = False,
) -> None:
    """Say what a student knows, how they will do on an exercise, and why."""
    if everyone == (student is not None):
        raise typer.BadParameter("give either --student ID, or --all with --out FILE.")
    if everyone and (out is None or at is not None or rate or suppose):
        raise typer.BadParameter("--all needs --out FILE, and takes no --at, --rate or --suppose.")
    if ray is not None and not everyone:
        raise typer.BadParameter("--ray is for a whole class: use it with --all.")
    from .. import graph
    from ..graph.commands import TRACES
    from ..utils.output import check_outputs

    log, settings = records.read(), tracing.settings(calls)
    check_outputs((out, TRACES), force=force, inputs=[*log.reading.paths, tracing.model or ""])
    settings |= {"approve": budget.approval(as_json), "llm_probability": llm_probability}
    if student is not None:
        result = graph.trace(
            log, student, exercise, at=at, rate=rate, now=now, suppose=suppose, **settings
        )
        if out:
            graph.write_traces([result], out, force=force)
        present_trace(result, as_json, full)
    elif out:
        traces = graph.trace_all(log, exercise, now=now, ray=ray, **settings)
        _report(graph.write_traces(traces, out, force=force), as_json)


def present_trace(result: "Trace", as_json: bool, full: bool = False) -> None:
    from .trace_view import trace_view

    if as_json:
        show_json(result.to_dict())
    else:
        show(*trace_view(result, full))
    if result.run:
        tell(f"\nTo see each step: whykt inspect {result.run}")
    if result.failed:
        raise typer.Exit(1)


def _report(summary: dict, as_json: bool) -> None:
    if as_json:
        show_json(summary)
    else:
        show("Wrote {students} students to {out}; {failed} had an LLM failure.".format(**summary))
    if summary["stopped"]:
        tell(f"Stopped early: {summary['stopped']}")
