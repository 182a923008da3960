"""`whykt convert`."""

from collections.abc import Iterator
from pathlib import Path
from typing import Annotated, Any

import typer
from typer import Option

from .console import show, show_json
from .options import Force, Json, RecordOptions, grouped

app = typer.Typer()

_SHOWN_FILES = 12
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

    account = convert(
        records.read(notes=None), out, exercises_out=exercises_out, links_out=links_out, force=force
    )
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
        if file["unused"]:
            yield f"  not used: {', '.join(file['unused'])}"
    if more := account["files"][_SHOWN_FILES:]:
        yield f"and {len(more):,} more files"
    students, answers, exercises, concepts = (
        f"{account[name]:,} {name[:-1] if account[name] == 1 else name}"
        for name in ("students", "answers", "exercises", "concepts")
    )
    yield f"\n{students}, {answers} ({account['right']:,} right), {exercises}, {concepts}."
    yield f"Each student's answers are in order {_ORDERS[account['order']]}."
    if account["pass_mark"]:
        yield f"Partial credit is right at {account['pass_mark']:.0%} of full marks (--pass-mark)."
    yield from (f"Data: {credit}." for credit in account["credits"])
    yield from (f"Wrote {path}" for path in account["written"])
