"""An evaluation and a fit, for the terminal."""

from collections.abc import Iterator
from typing import Any

from rich.table import Table

from ..eval.tables import SETTINGS, number, with_interval
from .console import heading, table, text

Report = dict[str, Any]

_BRIEF = 4  # metrics in a table of several rows
_ALONE = {"model": "model alone", "llm": "LLM alone", "blended": "blended"}


def evaluation_view(report: Report) -> Iterator[Any]:
    yield _settings(report["settings"])
    yield _counts(report)
    yield heading("Scores, with 95% intervals over students")
    yield _scores(report)
    yield heading("Beside the baselines")
    alone = {_ALONE[name]: scores for name, scores in report["alone"].items()}
    yield _brief(report, "model", {report["model"]: report, **alone, **report["baselines"]})
    if report["by_history"]:
        yield heading("By length of history")
        yield _brief(
            report,
            "earlier answers",
            {_span(part): part for part in report["by_history"]},
            counted=True,
        )
    if report["by_attempt"]:
        yield heading("By attempt at the exercise")
        yield _brief(report, "attempt", report["by_attempt"], counted=True)
    if report["by_repeat"]:
        yield heading("By repeat")
        yield _brief(report, "repeat", dict(enumerate(report["by_repeat"], 1)), counted=True)
    yield from _notes(report)


def fit_view(report: Report) -> Iterator[Any]:
    yield "Fitted {model} on {answers:,} answers of {students:,} students: {out}".format(**report)
    if blend := report["blend"]:
        yield heading(f"The weight of {blend['settings']['llm']} is {blend['weight']:.2f}")
        yield _counts(blend)
        yield _brief(
            blend, "on those answers", {_ALONE[k]: each for k, each in blend["scores"].items()}
        )
    yield from _notes(report)


def _settings(settings: Report) -> str:
    given = (name for name in SETTINGS if settings[name] is not None and name != "folds")
    return ", ".join(f"{name.replace('_', ' ')} {settings[name]}" for name in given)


def _counts(report: Report) -> str:
    line = "{answers:,} held-out answers of {students:,} students"
    if report["partial"]:
        line = "PARTIAL: " + line + ", out of {targets:,} targets"
    if report["settings"]["llm"]:
        line += "; {failed:,} failed; {calls:,} calls, {prompt_tokens:,} + {reply_tokens:,} tokens"
    return line.format(**report) + "."


def _scores(report: Report) -> Table:
    grid = table("", "")
    for key, name in report["metrics"].items():
        grid.add_row(name, text(with_interval(report[key], report["intervals"][key])))
    return grid


def _brief(report: Report, title: str, rows: dict[Any, Report], counted: bool = False) -> Table:
    first, *others = keys = list(report["metrics"])[:_BRIEF]
    headers = [title, "answers"] if counted else [title]
    grid = table(*headers, *(report["metrics"][key] for key in keys))
    for name, scores in rows.items():
        lead = with_interval(scores[first], scores.get("intervals", {}).get(first))
        count = [f"{scores['answers']:,}"] if counted else []
        grid.add_row(*map(text, (name, *count, lead, *(number(scores[key]) for key in others))))
    return grid


def _span(part: Report) -> str:
    return str(part["from"]) if part["from"] == part["to"] else "{from} to {to}".format(**part)


def _notes(report: Report) -> list[str]:
    return [f"\n{note}" for note in report["notes"]]
