"""`whykt clean`."""

from typing import Annotated

import typer
from typer import Option

from .console import show, show_json
from .options import Json

app = typer.Typer()


@app.command()
def clean(
    older_than: Annotated[
        float | None, Option(min=0, metavar="DAYS", help="Only runs older than this.")
    ] = None,
    student: Annotated[
        str | None, Option(help="Only this student's runs, and cached replies and fits of theirs.")
    ] = None,
    cache: Annotated[bool, Option("--cache", help="Erase cached replies and fits too.")] = False,
    as_json: Json = False,
) -> None:
    """Erase stored runs."""
    from ..graph import clean_runs

    count = clean_runs(older_than, student, cache=cache)
    also = " The cached replies and fits are erased too." if cache else ""
    if as_json:
        show_json({"runs": count})
    else:
        show(f"Runs erased: {count}.{also}")
