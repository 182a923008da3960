"""A comparison's rows in words: as labels, text, Markdown, LaTeX and a flat frame."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import pandas as pd
from tabulate import LATEX_ESCAPE_RULES, tabulate

from ..nodes.tasks import RightOrWrong
from .experiment import NO_HISTORY_MODELS
from .statistics import ALPHA, TOO_SMALL
from .warnings import failure_rule

_MARKDOWN = re.compile(r"[\\`*_<>|&~$]|\](?=\()")
_LATEX = str.maketrans({**LATEX_ESCAPE_RULES, "|": r"\textbar{}"})


Entry = dict[str, Any]  # a row of `Comparison.rows`

SETTINGS = (
    *("task", "graph", "model", "llm", "recipe", "select", "shots", "mode", "prompts", "language"),
    *("peers", "temperature", "embedder", "cohort", "seed"),
    *("protocol", "folds", "sample", "repeats", "max_targets"),
)
_NONE_IS_ALL = ("shots", "cohort", "sample", "max_targets")
_ALWAYS = ("graph", "model", "llm", "select", "shots")  # shown if any row has one


def setting(row: Entry, name: str) -> str:
    """As a table shows it: "all" where there is no limit, and blank where it plays no part."""
    if row[name] is not None:
        return str(row[name])
    irrelevant = row["kind"] == "external" or (
        name == "shots" and row["model"] in NO_HISTORY_MODELS
    )
    return "all" if name in _NONE_IS_ALL and not irrelevant else ""


def differing_settings(rows: Sequence[Entry], always: Sequence[str] = _ALWAYS) -> list[str]:
    """The settings that tell these rows apart."""
    return [
        name
        for name in SETTINGS
        if len({setting(row, name) for row in rows} - {""}) > 1
        or (name in always and any(row[name] is not None for row in rows))
    ]


def label(row: Entry, names: Sequence[str]) -> str:
    """Such as "evidence, random, shots 8"."""
    bare = ("task", "graph", "model", "llm", "recipe", "select", "mode", "prompts", "language")
    shown = ((name, setting(row, name)) for name in names)
    return ", ".join(text if name in bare else f"{name} {text}" for name, text in shown if text)


def verdict(row: Entry) -> str:
    """How a row stands against its reference, and what qualifies that."""
    if not row["answers"]:
        return "not run"
    if row["row"] == row["against"]:
        standing = "reference"
    elif row["significant"] is None:
        standing = "undefined" if row["difference"] is None else "too few"
    elif row["significant"]:
        better = (row["difference"] < 0) == row["lower_is_better"]
        standing = "better" if better else "worse"
    else:
        standing = "undecided"
    parts = [standing]
    if row["partial"]:
        parts.append(f"partial ({row['answers']:,} of {row['targets']:,})")
    if row["same_shots_as"]:
        parts.append(f"same shots as {row['same_shots_as']}")
    return ", ".join([*parts, *flags(row)])


def flags(row: Entry) -> list[str]:
    """What marks a row's model as weak."""
    said = {"below baseline": row["below_baseline"], "fit stopped": row["fit_stopped"]}
    return [flag for flag, applies in said.items() if applies]


def number(value: float | None, form: str = ".3f") -> str:
    return "-" if value is None else format(value, form)


def with_interval(value: float | None, interval: Sequence[float] | None, form: str = ".3f") -> str:
    ends = f" [{interval[0]:{form}}, {interval[1]:{form}}]" if interval else ""
    return number(value, form) + ends


@dataclass(frozen=True)
class TextTable:
    """A table whose cells are text, ready to print."""

    title: str
    cells: list[dict[str, str]]
    notes: list[str]

    def text(self) -> str:
        return "\n\n".join(filter(None, [self.title, self._grid("simple"), "\n".join(self.notes)]))

    def markdown(self) -> str:
        cells = [{key: _markdown(text) for key, text in row.items()} for row in self.cells]
        grid = TextTable("", cells, [])._grid("pipe")
        return "\n\n".join([f"**{_markdown(self.title)}**", grid, *map(_markdown, self.notes)])

    def latex(self) -> str:
        """A `table` float. It needs the booktabs and adjustbox packages."""
        lines = [
            r"% \usepackage{booktabs,adjustbox}",
            r"\begin{table}\centering",
            rf"\caption{{{' '.join([f'{self.title}.', *self.notes]).translate(_LATEX)}}}",
            r"\begin{adjustbox}{max width=\linewidth}",
            self._grid("latex_booktabs").replace("|", r"\textbar{}"),
            r"\end{adjustbox}",
            r"\end{table}",
        ]
        return "\n".join(lines)

    def _grid(self, style: str) -> str:
        cells = [{key: " ".join(text.split()) for key, text in row.items()} for row in self.cells]
        return tabulate(cells, "keys", style, disable_numparse=True)


def _markdown(text: str) -> str:
    return _MARKDOWN.sub(r"\\\g<0>", text)


def comparison_sheet(rows: list[Entry], notes: list[str]) -> TextTable:
    metric, names = rows[0]["metric"], differing_settings(rows)
    cells = [
        _scores(row, names, metric)
        | {
            "difference": with_interval(row["difference"], row["difference_interval"], "+z.3f"),
            "p": "<0.001" if _tiny(row["p_holm"]) else number(row["p_holm"]),
            "verdict": verdict(row),
        }
        | _costs(row, rows)
        for row in rows
    ]
    references = " or ".join(map(str, sorted({row["against"] for row in rows})))
    method = (
        f"Differences are in {rows[0]['metrics'][metric]}, against row {references} on the same "
        "targets. Intervals are 95% over students, each by itself.\n"
        f"p is Holm-corrected for the whole table; better and worse mean p < {ALPHA}."
    )
    return TextTable(_sample(rows), cells, [method, *notes])


def exhibit_sheet(title: str, rows: list[Entry], gains: bool) -> TextTable:
    """With `gains`, accuracy and F1 also show their change from the same predictor's first row."""
    names, cells, firsts = differing_settings(rows), [], {}
    for row in rows:
        first = firsts.setdefault(label(row, [name for name in names if name != "shots"]), row)
        cells.append(_scores(row, names, "auc") | {"failed": str(row["failed"])})
        for key in ("accuracy", "f1") if gains else ():
            if row is not first and row[key] is not None and first[key]:
                cells[-1][row["metrics"][key]] += f" ({row[key] / first[key] - 1:+.1%})"
    partial = [f"Row {row['row']} is partial." for row in rows if row["partial"]]
    weak = [f"Row {row['row']}: {', '.join(flags(row))}." for row in rows if flags(row)]
    warnings = {TOO_SMALL: "too_small", failure_rule(RightOrWrong()): "failed"}
    notes = [note for note, key in warnings.items() if any(row[key] for row in rows)]
    return TextTable(title, cells, [f"{_sample(rows)}.", *partial, *weak, *notes])


def _tiny(p: float | None) -> bool:
    return p is not None and p < 0.001


def _scores(row: Entry, names: list[str], metric: str) -> dict[str, str]:
    return {
        "row": str(row["row"]),
        **{name: setting(row, name) for name in names},
        **{row["metrics"][key]: number(row[key]) for key in list(row["metrics"])[:3]},
        row["metrics"][metric]: with_interval(row[metric], row["intervals"][metric]),
    }


def _costs(row: Entry, rows: list[Entry]) -> dict[str, str]:
    tokens = row["prompt_tokens"] + row["reply_tokens"]
    costs = {"failed": row["failed"], "calls": row["calls"], "tokens": tokens}
    relevant = any(each["llm"] or each["failed"] for each in rows)
    shown = {name: f"{count:,}" for name, count in costs.items()} if relevant else {}
    return shown | {"seconds": "" if row["kind"] == "external" else f"{row['seconds']:.1f}"}


def _sample(rows: list[Entry]) -> str:
    """The targets, and the cohort if every row has the same. One phrase a set of targets."""
    fullest = {row["against"]: row for row in sorted(rows, key=lambda row: row["answers"])}
    phrase = "Protocol {protocol}: {answers:,} answers of {students:,} students"
    cohorts = {row["cohort"] for row in rows if row["kind"] != "external"}
    cohort = f", cohort {min(cohorts)}" if len(cohorts) == 1 and None not in cohorts else ""
    return "; ".join(phrase.format(**fullest[key]) for key in sorted(fullest)) + cohort


def flat(rows: list[Entry]) -> pd.DataFrame:
    """One column a value: intervals as `_low` and `_high`, and the provenance in brief."""
    return pd.DataFrame([_flat(row) for row in rows], dtype=object).convert_dtypes()


def _flat(row: Entry) -> Entry:
    values = {key: value for key, value in row.items() if not isinstance(value, dict | list)}
    values.pop("difference_interval", None)
    for name, ends in {**row["intervals"], "difference": row["difference_interval"]}.items():
        values[f"{name}_low"], values[f"{name}_high"] = ends or (None, None)
    origin = row["provenance"]
    hashes = {f"{name}_hash": digest for name, digest in origin["input_hash"].items()}
    return (
        values | {"served": ";".join(row["served"]), "whykt": origin["versions"]["whykt"]} | hashes
    )
