"""`whykt explanations`: measuring explanations, and the study with raters."""

from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import Annotated, Any

import typer
from typer import Argument, Option

from .budget import BudgetOptions
from .console import heading, present, table, tell, text
from .options import CallOptions, Force, Json, RecordOptions, TracingOptions, grouped

app = typer.Typer()
group = typer.Typer(help="Measure explanations, or have raters compare them.", no_args_is_help=True)
app.add_typer(group, name="explanations")

Report = dict[str, Any]
Sample = Annotated[int, Option(min=1, help="How many answers to explain.")]


@group.command()
@grouped
def measure(
    records: RecordOptions,
    tracing: TracingOptions,
    calls: CallOptions,
    budget: BudgetOptions,
    sample: Sample = 20,
    as_json: Json = False,
) -> None:
    """Report the checker's measures over a sample, before and after checking."""
    from ..eval.explanations import measure_explanations

    settings: Report = tracing.settings(calls) | {"approve": budget.approval(as_json)}
    _present(measure_explanations(records.read(), sample, **settings), _measures, as_json)


@group.command()
@grouped
def pairs(
    records: RecordOptions,
    tracing: TracingOptions,
    calls: CallOptions,
    budget: BudgetOptions,
    out: Annotated[Path, Option(help="The CSV sheet for raters. Its key goes beside it.")],
    sample: Sample = 20,
    force: Force = False,
    as_json: Json = False,
) -> None:
    """Export blind, shuffled pairs: this recipe against `direct`."""
    from ..eval.study import export_pairs

    settings: Report = tracing.settings(calls) | {"approve": budget.approval(as_json)}
    line = "Wrote {pairs} pairs to {sheet}; {failed} failed. Keep {key} from the raters."
    report = export_pairs(records.read(), out, sample, force=force, **settings)
    _present(report, lambda _: [line.format(**report)], as_json)


@group.command()
@grouped
def rate(
    sheet: Annotated[Path, Argument(help="A sheet of pairs.")],
    calls: CallOptions,
    llm: Annotated[str, Option(help="local[:NAME] or openai:MODEL.")],
    out: Annotated[Path, Option(help="The filled copy to write.")],
    force: Force = False,
    as_json: Json = False,
) -> None:
    """Have an LLM fill in a sheet. It is labelled as an LLM."""
    from ..eval import ratings

    line = "The LLM {rater} rated {rated} pairs into {out}; {failed} failed."
    report = ratings.rate(sheet, out, llm, calls.options(), force=force)
    _present(report, lambda _: [line.format(**report)], as_json)


@group.command()
def tally(
    key: Annotated[Path, Argument(help="The study's key.")],
    sheets: Annotated[list[Path], Argument(help="A filled sheet from each rater.")],
    as_json: Json = False,
) -> None:
    """Read raters' sheets into preferences and Fleiss' kappa."""
    from ..eval import ratings

    _present(ratings.tally(key, sheets), _preferences, as_json)


def _present(report: Report, view: Callable[[Report], Iterable[Any]], as_json: bool) -> None:
    present(report, view, as_json)
    if report.get("stopped"):
        tell(f"Stopped early: {report['stopped']}")


def _measures(report: Report) -> Iterator[Any]:
    from ..nodes.checker.faults import MEASURES

    yield "{explanations} explanations, {calls} calls, {llm_failures} with an LLM failure.".format(
        **report
    )
    grid = table("Share of explanations", "First draft", "After retry", "As shown")
    for name, stages in report["measures"].items():
        grid.add_row(MEASURES.get(name, "all of these"), *map(_share, stages.values()))
    yield from (heading("Measures", "the checker"), grid)
    grid = table(
        "",
        "Sentences",
        "Passed",
        "Unchecked",
        "Replaced",
        "Shown faulty",
        "Traces: any replaced",
        "all",
    )
    for part, fates in report["sentences"].items():
        count, *shares = fates.values()
        grid.add_row(part, str(count), *map(_share, shares))
    yield from (heading("What became of the LLM's sentences"), grid)


def _preferences(report: Report) -> Iterator[Any]:
    yield "{recipe} against direct, written by {llm}: {pairs} pairs, {failed} failed.".format(
        **report
    )
    for kind, raters in report["raters"].items():
        yield heading(
            f"{'LLM raters' if kind == 'llm' else 'Raters'}: {', '.join(raters['raters'])}"
        )
        grid = table(
            "Question",
            report["recipe"],
            "direct",
            "both",
            "neither",
            "Ratings",
            "Blank",
            "Fleiss' kappa",
        )
        for name, found in raters["questions"].items():
            kappa = (
                "-"
                if found["kappa"] is None
                else "{kappa:.2f} on {kappa_pairs} pairs".format(**found)
            )
            cells = (
                *map(_share, found["preferences"].values()),
                found["ratings"],
                found["blank"],
                kappa,
            )
            grid.add_row(name, *map(text, cells))
        yield grid


def _share(value: float | None) -> str:
    return "-" if value is None else f"{value:.0%}"
