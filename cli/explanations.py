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
    faithfulness: Annotated[bool, Option(help="Run the deletion test.")] = True,
    as_json: Json = False,
) -> None:
    """Report how faithful a sample of explanations is, and how an LLM's fare in the check."""
    from ..eval.explanations import measure_explanations

    settings: Report = tracing.settings(calls) | {"approve": budget.approval(as_json)}
    report = measure_explanations(records.read(), sample, faithfulness=faithfulness, **settings)
    _present(report, _measures, as_json)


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
    if (found := report["faithfulness"]) and found["explanations"]:
        yield heading("Faithfulness", "the deletion test")
        yield (
            f"Deleting the cited records moves the chance by {100 * found['cited_move']:.1f} "
            f"points, and deleting as many of the strongest by {100 * found['strongest_move']:.1f}"
            f": {_share(found['ratio'])} as far. The strongest is cited in "
            f"{_share(found['cites_the_strongest'])} of {found['explanations']} explanations."
        )
    if not report["measures"]:
        return
    grid = table("Share of explanations", "First draft", "After retry", "As shown")
    for name, stages in report["measures"].items():
        grid.add_row(MEASURES.get(name, "all of these"), *map(_share, stages.values()))
    yield from (heading("Measures", "the checker"), grid)
    headers = "Findings shown", "Passed the rules", "Unchecked", "Faulty", "Traces with none usable"
    grid = table("", "Sentences", *headers)
    for part, fates in report["sentences"].items():
        count, *shares = fates.values()
        if count or part == "explanation":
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
