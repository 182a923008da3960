"""`whykt compare`."""

from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, cast

import typer
from typer import Option

from .axes import axes, listed
from .budget import BudgetOptions
from .console import quoted, show_json, tell, text
from .evaluate import Cut, DesignOptions, PredictionsFile, SplitOption, Splits, Test
from .options import CallOptions, Force, Json, Ray, RecordOptions, TracingOptions, grouped

if TYPE_CHECKING:
    from ..eval import Comparison

    DesignAxes = DesignOptions
    TracingAxes = TracingOptions
    CallAxes = CallOptions
else:
    DesignAxes, TracingAxes, CallAxes = (
        listed(DesignOptions),
        listed(TracingOptions),
        listed(CallOptions, "temperature"),
    )

app = typer.Typer()


def _load_defaults(context: typer.Context, path: Path | None) -> Path | None:
    """A config file supplies every option that the command line leaves out."""
    if path:
        from ..eval.config import as_typed, read_config
        from ..utils.errors import unknown

        config, known = read_config(path), {str(p.name): p for p in context.command.params}
        context.default_map = {}
        for name, value in config["options"].items():
            if name not in known:
                raise unknown("option", name, known, str(path))
            if isinstance(value, dict):
                value = [f"{key}={each}" for key, each in value.items()]
            if known[name].multiple or known[name].nargs != 1:
                context.default_map[name] = value if isinstance(value, list) else [value]
            elif isinstance(value, bool):
                context.default_map[name] = value
            else:
                levels = value if isinstance(value, list) else [value]
                context.default_map[name] = ",".join(as_typed(name, each) for each in levels)
        for name in config.get("omitted", ()):
            tell(f"{path} doesn't hold the value of {name}. Give it again for the same table.")
    return path


@app.command()
@grouped
def compare(
    records: RecordOptions,
    design: DesignAxes,
    tracing: TracingAxes,
    calls: CallAxes,
    budget: BudgetOptions,
    test: Test = None,
    split: SplitOption = None,
    cut: Cut = None,
    against: Annotated[
        int | None, Option(help="Also test the others against this row, beside the best.")
    ] = None,
    by: Annotated[
        str | None,
        Option(
            metavar="A,B",
            help="Break differences down by exercise, concept, student, history or attempt.",
        ),
    ] = None,
    metric: Annotated[
        str | None, Option(help="What they are tested on; by default the task's first metric.")
    ] = None,
    external: Annotated[
        list[Path] | None, Option(help="Another tool's predictions, to score on the same targets.")
    ] = None,
    paper: Annotated[
        bool, Option("--paper", help="Run the paper's Tables 1 and 2 and Figures 4 and 7.")
    ] = False,
    out: Annotated[
        Path | None,
        Option(help="A folder for an HTML page, tables, plots, predictions and their config."),
    ] = None,
    config: Annotated[
        Path | None,
        Option(help="Rerun from a config.json.", is_eager=True, callback=_load_defaults),
    ] = None,
    predictions: PredictionsFile = None,
    export_splits: Splits = None,
    ray: Ray = None,
    force: Force = False,
    as_json: Json = False,
) -> None:
    """Score a grid of settings on the same targets. A comma list in an option is an axis."""
    options: dict[str, Any] = axes(tracing) | axes(design) | axes(calls)
    from .. import eval
    from ..eval.config import changes_since, read_config

    earlier = read_config(config) if config else {}
    result = eval.compare(
        records.read(),
        records.read(test) if test else None,
        external=external or (),
        against=against,
        by=cast(Any, [each.strip() for each in by.split(",")] if by else ()),
        metric=metric,
        paper=paper,
        out=out,
        split=cast(Any, split),
        cut=cut,
        predictions=predictions,
        export_splits=export_splits,
        force=force,
        ray=ray,
        chroma=tracing.chroma,
        approve=budget.approval(as_json),
        origin=records.origin() | {"test": test},
        store=tracing.store,
        llm_options=replace(calls, temperature=None).options(),
        **options,
    )
    _present(result, as_json)
    for note in changes_since(earlier, result.config):
        tell(note)
    if out:
        tell(
            f"\nWrote {out}. To run it again: whykt compare --config {quoted(out / 'config.json')}"
        )
    if out or predictions:
        tell(f"To open a row's worst prediction: whykt replay {quoted(out or predictions)} --row 1")


def _present(result: "Comparison", as_json: bool) -> None:
    if as_json:
        show_json(result.rows)
        for note in result.notes:
            tell(note)
        return
    print(text("\n\n".join(sheet.text() for sheet in result.sheets())).plain)  # too wide to wrap
