"""`whykt convert`."""

from collections.abc import Iterator
from pathlib import Path
from textwrap import shorten
from typing import Annotated, Any

import typer
from typer import Option

from .console import show, show_json, tell
from .options import Force, Json, RecordOptions, grouped

app = typer.Typer()

_SHOWN_FILES, _SHOWN_QUESTIONS = 12, 6
_ORDERS = {"time": "by time", "number": "by order number", "file": "as in the file"}


@app.command()
@grouped
def convert(
    records: RecordOptions,
    out: Annotated[
        Path | None, Option(help="The answers, as .csv, .tsv, .xlsx, .parquet or .jsonl.")
    ] = None,
    exercises_out: Annotated[Path | None, Option(help="Also write texts and answer keys.")] = None,
    links_out: Annotated[Path | None, Option(help="Also write the concept links.")] = None,
    force: Force = False,
    as_json: Json = False,
) -> None:
    """Write a log in whykt's columns, and say how it was read."""
    from ..records import convert
    from ..records.conversion import read_saving_layout

    is_new = records.layout is not None and not records.layout.exists()
    log = records.read(notes=None, reader=read_saving_layout)
    if is_new:
        tell(f"Wrote the plan to {records.layout}. Correct it, and give --layout to any command.")
    account = convert(log, out, exercises_out=exercises_out, links_out=links_out, force=force)
    if as_json:
        show_json(account)
    else:
        show(*_lines(account))


def _lines(account: dict[str, Any]) -> Iterator[str]:
    for file in account["files"][:_SHOWN_FILES]:
        yield f"{file['source']}: {file['format']}"
        used = (
            role if role == name else f"{role} = {name}" for role, name in file["columns"].items()
        )
        yield f"  columns: {', '.join(used)}"
        yield from _questions(file["plan"])
        if file["check"]:
            yield f"  check: {file['check']}"
        if file["unused"]:
            yield f"  not used: {', '.join(file['unused'])}"
    if more := account["files"][_SHOWN_FILES:]:
        yield f"and {len(more):,} more files"
    students, answers, exercises, concepts = (
        f"{account[name]:,} {name[:-1] if account[name] == 1 else name}"
        for name in ("students", "answers", "exercises", "concepts")
    )
    yield f"\n{students}, {answers} ({account['right']:,} right), {exercises}, {concepts}."
    example = account["example"]
    yield f"As read, {example['student']} has: {'; '.join(map(_answer, example['answers']))}."
    yield f"Each student's answers are in order {_ORDERS[account['order']]}."
    if account["pass_mark"]:
        yield f"Partial credit is right at {account['pass_mark']:.0%} of full marks (--pass-mark)."
    yield from (f"Data: {credit}." for credit in account["credits"])
    yield from (f"Wrote {path}" for path in account["written"])


def _questions(plan: list[dict[str, Any]]) -> Iterator[str]:
    """A line for each of the first questions, with what its columns were taken for."""
    uses: dict[str, list[dict[str, Any]]] = {}
    for use in (each for each in plan if each["question"]):
        uses.setdefault(use["question"], []).append(use)
    for label, own in list(uses.items())[:_SHOWN_QUESTIONS]:
        parts = [f"{each['use']} = {shorten(each['header'], 40)}" for each in own]
        parts += [f"out of {own[0]['maximum']:g}"] if own[0]["maximum"] else []
        parts += [f"the key is {own[0]['key']}"] if own[0]["key"] else []
        yield f"    {shorten(label, 40)}: {', '.join(parts)}"
    if len(uses) > _SHOWN_QUESTIONS:
        yield f"    and {len(uses) - _SHOWN_QUESTIONS} more questions, which --json lists"


def _answer(answer: dict[str, Any]) -> str:
    outcome = "skipped" if answer["skipped"] else "right" if answer["correct"] else "wrong"
    score = f" at {answer['score']:.0%}" if answer["score"] not in (None, 0, 1) else ""
    response = f" ({shorten(answer['response'], 24)})" if answer["response"] else ""
    return f"{shorten(answer['exercise'], 32)} {outcome}{score}{response}"
