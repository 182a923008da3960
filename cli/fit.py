"""`whykt fit`."""

from pathlib import Path
from typing import Annotated

import typer
from typer import Option

from .budget import Spending
from .console import present
from .evaluate import Protocol
from .options import Calls, Force, Json, Records, Tracing, given, grouped, panel

app = typer.Typer()


@app.command()
@grouped
def fit(
    records: Records,
    tracing: Tracing,
    calls: Calls,
    spending: Spending,
    out: Annotated[Path, Option(help="The model file to write, for --model.", metavar="MODEL")],
    cohort: Annotated[int | None, Option(help="Learn from only the first N students.")] = None,
    max_targets: Annotated[
        int | None, panel("LLM")("Learn the LLM's weight on this many answers; 1,000 by default.")
    ] = None,
    force: Force = False,
    as_json: Json = False,
) -> None:
    """Fit a model and save it. With --llm, also learn how far to trust that LLM."""
    from .. import eval
    from .evaluation_view import fit_view

    options = given(Protocol(cohort=cohort, max_targets=max_targets)) | tracing.settings(calls)
    result = eval.fit(
        records.read(), out, force=force, approve=spending.approval(as_json), **options
    )
    present(result.report, fit_view, as_json)
