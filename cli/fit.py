"""`whykt fit`."""

from pathlib import Path
from typing import Annotated

import typer
from typer import Option

from .budget import BudgetOptions
from .console import present
from .evaluate import DesignOptions
from .options import CallOptions, Force, Json, RecordOptions, TracingOptions, given, grouped, panel

app = typer.Typer()


@app.command()
@grouped
def fit(
    records: RecordOptions,
    tracing: TracingOptions,
    calls: CallOptions,
    budget: BudgetOptions,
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

    options = given(DesignOptions(cohort=cohort, max_targets=max_targets)) | tracing.settings(calls)
    result = eval.fit(records.read(), out, force=force, approve=budget.approval(as_json), **options)
    present(result.report, fit_view, as_json)
