"""`whykt mastery`."""

import json
from pathlib import Path
from typing import Annotated

import typer
from typer import Option

from .console import show, show_json
from .options import Force, Json, Now, RecordOptions, grouped

app = typer.Typer()


@app.command()
@grouped
def mastery(
    records: RecordOptions,
    out: Annotated[Path | None, Option(help="The table, as .csv, .xlsx or .parquet.")] = None,
    latest: Annotated[bool, Option("--latest", help="Only where each student is now.")] = False,
    model: Annotated[
        str, Option(help="Another predictor, such as bkt, or a fit. It implies --latest.")
    ] = "evidence",
    now: Now = None,
    force: Force = False,
    as_json: Json = False,
) -> None:
    """Export mastery for each student, concept and time."""
    if out is None and not as_json:
        raise typer.BadParameter("give --out FILE, or --json.")
    from ..teaching.mastery import mastery_table

    table = mastery_table(records.read(), out, latest=latest, now=now, model=model, force=force)
    if as_json:
        show_json(json.loads(table.to_json(orient="records", date_format="iso")))
    else:
        show(f"Wrote {len(table):,} rows to {out}")
