"""`whykt annotate`."""

from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Annotated, Any

import typer
from typer import Option

from .budget import BudgetOptions
from .console import heading, present, quoted, tell
from .options import CallOptions, Force, Json, RecordOptions, grouped, panel

app = typer.Typer()

_MOST_LISTED = 12


@app.command()
@grouped
def annotate(
    records: RecordOptions,
    calls: CallOptions,
    budget: BudgetOptions,
    out: Annotated[Path, Option(help="The exercises file to write, as .csv or .xlsx.")],
    llm: Annotated[str | None, panel("LLM")("local[:NAME] or openai:MODEL, to read each.")] = None,
    audience: Annotated[str, panel("LLM")("Who takes the course, for the facilities.")] = "",
    embedder: Annotated[str | None, Option(help="A sentence-transformer's name or folder.")] = None,
    store: Annotated[bool, Option(help="Keep the run for `whykt inspect`.")] = True,
    force: Force = False,
    as_json: Json = False,
) -> None:
    """Fill in exercises' topics, facility and misconceptions. LOG may be an exercises file."""
    if budget.dry_run and llm in (None, "none"):
        raise typer.BadParameter("--dry-run estimates an LLM's calls, so it needs --llm.")
    from ..records.read import read_bank_or_log
    from ..retrieval.embedder import DEFAULT_EMBEDDER
    from ..teaching import annotation

    result = annotation.annotate(
        records.read(reader=read_bank_or_log),
        out,
        llm=llm,
        llm_options=calls.options(),
        audience=audience,
        embedder=embedder or DEFAULT_EMBEDDER,
        store=store,
        force=force,
        approve=budget.approval(as_json),
    )
    present(result.report, _view, as_json)
    if result["run"]:
        tell(f"To see each call: whykt inspect {result['run']}")
    if result["asked"] and not (result["read"] or result["stopped"]):
        raise typer.Exit(1)


def _view(report: dict[str, Any]) -> Iterator[Any]:
    filled = report["filled"]
    yield (
        f"Wrote {report['exercises']:,} exercises to {report['out']}. Filled in: topics for "
        f"{filled['concepts']:,}, facility for {filled['facility']:,}, misconceptions for "
        f"{filled['misconceptions']:,}."
    )
    if report["untagged"]:
        yield f"{report['untagged']:,} have no topic: their texts and answers show no clear groups."
    if kept := report["kept_suggestions"]:
        yield f"{kept:,} have topics that were suggested with no LLM. A new --out starts afresh."
    yield from _about_llm(report)
    yield from _section("Topics", (f"{name} ({n})" for name, n in report["topics"].items()))
    yield from _section(
        "Texts or keys that differ from the input's. A spreadsheet may have changed them",
        (f"Exercise {each}" for each in report["edited_questions"]),
    )
    yield from _section("Kept, though not in the input", report["not_in_input"])
    yield from _section("Proposed links", (f"{a} before {b}" for a, b in report["links"]))
    yield from _section(
        "Check these keys",
        (
            f"Exercise {each['exercise']}: the key is {each['key']}, and the LLM answered "
            + each["llm_answer"]
            for each in report["disagreements"]
        ),
    )
    yield from _section(
        "Topics that may be one", (f'"{a}" and "{b}"' for a, b in report["near_duplicates"])
    )
    yield from _section(
        "Exercises that may have the wrong topic",
        (
            f'Exercise {each["exercise"]} is more like "{each["better"]}" than "{each["topic"]}"'
            for each in report["misfits"]
        ),
    )
    links = f" --links {quoted(report['links_out'])}" if report["links_out"] else ""
    yield "\nRead and edit the file. Then add this to any command:"
    yield f"--exercises {quoted(report['out'])}{links}"


def _about_llm(report: dict[str, Any]) -> Iterator[str]:
    if (record := report["track_record"]) is None:
        yield "Facility and misconceptions need --llm, or can be typed in."
        return
    yield f"The LLM read {report['read']:,} of {report['asked']:,} new or changed exercises."
    if report["stopped"]:
        yield f"{report['stopped']} Run the command again to go on."
    if failures := report["failures"]:
        yield f"{len(failures):,} calls failed, the first because {failures[0]}."
    if not record["answered"]:
        yield "No key could test it, so its facilities count only once answers bear them out."
        return
    yield (
        f"Unaided, it got {record['right']:,} of {record['answered']:,} right. So its facilities "
        f"start with {record['trust']:.0%} trust, which students' answers then correct."
    )
    if record["weak"]:
        yield "That is too few, so its topics, misconceptions and links are left out."


def _section(title: str, lines: Iterable[str]) -> Iterator[Any]:
    if lines := list(lines):
        yield heading(title)
        yield from (f"- {line}" for line in lines[:_MOST_LISTED])
    if more := lines[_MOST_LISTED:]:
        yield f"and {len(more):,} more, which --json lists"
