"""`whykt evaluate`, and the options that `compare` and `fit` share with it."""

from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any, cast

import typer
from typer import Option

from .budget import BudgetOptions
from .console import present, quoted, tell
from .options import (
    CallOptions,
    Force,
    Json,
    Ray,
    RecordOptions,
    TracingOptions,
    given,
    grouped,
    panel,
)

app = typer.Typer()

_design = panel("Protocol")

Test = Annotated[
    list[str] | None,
    _design("The students to predict; by default, folds of LOG.", metavar="LOG"),
]
SplitOption = Annotated[
    str | None, _design("time: learn from the past, and predict the students who start later.")
]
Cut = Annotated[str | None, _design("The date for --split time.", metavar="DATE")]
PredictionsFile = Annotated[
    Path | None, Option(help="Write each prediction to this CSV file, and a config beside it.")
]
Splits = Annotated[Path | None, Option(help="Write the folds and targets to this folder.")]


@dataclass
class DesignOptions:
    """The fields of `Design`."""

    protocol: Annotated[
        str | None, _design("next (the default): each answer in turn. paper: the last 20%.")
    ] = None
    cohort: Annotated[int | None, _design("Learn from only the first N training students.")] = None
    folds: Annotated[int | None, _design("Folds of students without --test; 5 by default.")] = None
    sample: Annotated[int | None, _design("Draw this many test students; the paper has 50.")] = None
    repeats: Annotated[int | None, _design("Draw this many times; the paper has 3.")] = None
    max_targets: Annotated[int | None, _design("Score at most this many answers a draw.")] = None


@app.command()
@grouped
def evaluate(
    records: RecordOptions,
    design: DesignOptions,
    tracing: TracingOptions,
    calls: CallOptions,
    budget: BudgetOptions,
    test: Test = None,
    split: SplitOption = None,
    cut: Cut = None,
    predictions: PredictionsFile = None,
    export_splits: Splits = None,
    ray: Ray = None,
    force: Force = False,
    as_json: Json = False,
) -> None:
    """Score a model's predictions of held-out students, beside the baselines."""
    from .. import eval
    from .evaluation_view import evaluation_view

    result = eval.evaluate(
        records.read(),
        records.read(test) if test else None,
        split=cast(Any, split),
        cut=cut,
        predictions=predictions,
        export_splits=export_splits,
        origin=records.origin() | {"test": test},
        force=force,
        ray=ray,
        approve=budget.approval(as_json),
        **given(design),
        **tracing.settings(calls),
    )
    present(result.report, evaluation_view, as_json)
    if predictions:
        tell(f"\nTo open the worst prediction: whykt replay {quoted(predictions)}")
