"""`whykt report`."""

import webbrowser
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from textwrap import shorten
from typing import Annotated, Any

import typer
from typer import Option

from .budget import BudgetOptions
from .console import quoted, show, show_json, tell
from .options import (
    CallOptions,
    Force,
    Json,
    LLMProbability,
    Now,
    RecordOptions,
    given,
    grouped,
    panel,
)

app = typer.Typer()

_model, _llm = panel("Predictions"), panel("LLM")
Open = Annotated[bool, Option("--open", help="Show the report in the browser.")]


@dataclass
class ReportOptions:
    """The fields of `Settings` that a report takes."""

    model: Annotated[str | None, _model("A predictor's name, or a fit on another class.")] = None
    select: Annotated[str | None, _model("How to pick the LLM's shots; similar by default.")] = None
    embedder: Annotated[str | None, _model("The model for --select retrieval.")] = None
    chroma: Annotated[str | None, _model("A Chroma server, for the index.", metavar="URL")] = None
    seed: Annotated[int | None, _model("For the folds that measure accuracy; 0 by default.")] = None
    llm: Annotated[str | None, _llm("Who adds findings: local[:NAME], openai:MODEL.")] = None
    mode: Annotated[str | None, _llm("What it is shown: scant, sparse or moderate.")] = None
    prompts: Annotated[str | None, _llm("Its edited prompt templates.", metavar="DIR")] = None
    language: Annotated[str | None, _llm("That of the explanations.")] = None
    llm_probability: LLMProbability = False


@app.command()
@grouped
def report(
    records: RecordOptions,
    explaining: ReportOptions,
    calls: CallOptions,
    budget: BudgetOptions,
    out: Annotated[Path, Option(help="The page to write.", metavar="OUT.html")],
    title: Annotated[str | None, Option(help="The report's heading.")] = None,
    handouts: Annotated[
        Path | None, Option(help="Also write a page for each student here.", metavar="DIR")
    ] = None,
    hide_names: Annotated[
        bool, Option("--hide-names", help="Number the students, and write the key apart.")
    ] = False,
    now: Now = None,
    open_it: Open = False,
    force: Force = False,
    as_json: Json = False,
) -> None:
    """Write a teacher's report on a class: what to reteach, who needs help, and why."""
    from ..teaching.report import class_report

    result = class_report(
        records.read(),
        out,
        title=title,
        handouts=handouts,
        hide_names=hide_names,
        now=now,
        force=force,
        approve=budget.approval(as_json),
        llm_options=calls.options(),
        **given(explaining),
    )
    if as_json:
        show_json(result)
    else:
        show(*_lines(result, records.log))
    if result["stopped"]:
        tell(f"The remaining explanations have no findings: {result['stopped']}")
    if open_it:
        open_in_browser(out)


def open_in_browser(path: Path) -> None:
    if not webbrowser.open(path.resolve().as_uri()):
        tell(f"No browser could be started. Open {path} yourself.")


def _lines(result: dict[str, Any], sources: list[str]) -> Iterator[str]:
    yield "Wrote {out}: {students:,} students, {answers:,} answers.".format(**result)
    if quizzes := result["quizzes"]:
        yield f"Quizzes: {shorten('; '.join(quizzes), 400, placeholder=' …')}"
    if result["topics_help"] is False:
        from ..models.mastery.tag_test import NO_USE

        yield NO_USE
    if result["handouts"]:
        yield f"Wrote a handout for each student, and one file to print, in {result['handouts']}"
    if result["key"]:
        yield f"The key to the students' numbers is {result['key']}."
        yield "Leave it there for the next report, and never send it with one."
    if sheet := result["sheet"]:
        yield f"For advice by concept, fill in the concepts column of {sheet}"
        yield f"and run this again{_naming(sheet, sources)}"
    if result["llm_failures"]:
        yield f"The LLM failed for {result['llm_failures']:,} students, who get no findings."


def _naming(sheet: str, sources: list[str]) -> str:
    """The option that gives the sheet, unless it lies in a folder that is read anyway."""
    if Path(sheet).parent.resolve() in {Path(each).resolve() for each in sources}:
        return "."
    return f" with --exercises {quoted(sheet)}"
