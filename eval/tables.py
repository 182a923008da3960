"""A comparison's rows in words: as labels, text, Markdown, LaTeX and a flat frame."""

import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from pathlib import Path
from textwrap import fill, shorten
from typing import Any

import pandas as pd
from tabulate import LATEX_ESCAPE_RULES, tabulate

from ..graph.pages import templates_in
from ..nodes.tasks import RightOrWrong
from ..utils.translation import listed
from .experiment import NO_HISTORY_MODELS, NONE_IS_ALL
from .rows import runner_up
from .statistics import ALPHA, TOO_SMALL
from .warnings import failure_rule

TEMPLATES = Path(__file__).with_name("templates")
GROUPS_SHOWN = 12  # of a breakdown

_MARKDOWN = re.compile(r"[\\`*_<>|&~$]|\](?=\()")
_LATEX = str.maketrans({**LATEX_ESCAPE_RULES, "|": r"\textbar{}"})


Entry = dict[str, Any]  # a row of `Comparison.rows`

SETTINGS = (
    *("task", "graph", "model", "llm", "recipe", "select", "shots", "mode", "prompts", "language"),
    *("peers", "temperature", "embedder", "cohort", "seed"),
    *("protocol", "folds", "sample", "repeats", "max_targets"),
)
_ALWAYS = ("graph", "model", "llm", "select", "shots")  # shown if any row has one


def setting(row: Entry, name: str) -> str:
    """As a table shows it: "all" where there is no limit, and blank where it plays no part."""
    if row[name] is not None:
        return str(row[name])
    irrelevant = row["kind"] == "external" or (
        name == "shots" and row["model"] in NO_HISTORY_MODELS
    )
    return "all" if name in NONE_IS_ALL and not irrelevant else ""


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
    """How a row stands against the best, and what qualifies that."""
    if not row["answers"]:
        return "not run"
    parts = [row["verdict"]]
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
    lead: str = ""  # the finding, which goes first
    winners: Collection[int] = ()  # positions in `cells`
    baselines_from: int | None = None

    def html(self) -> str:
        return templates_in(TEMPLATES).get_template("table.html").render(sheet=self)

    def _repr_html_(self) -> str:
        return self.html()

    def text(self) -> str:
        lines = self._grid("simple").splitlines()
        if self.baselines_from is not None:
            lines.insert(2 + self.baselines_from, "\nBaselines")
        parts = [fill(self.lead, 100), self.title, "\n".join(lines), "\n".join(self.notes)]
        return "\n\n".join(filter(None, parts))

    def markdown(self) -> str:
        cells = [{key: _markdown(text) for key, text in row.items()} for row in self.cells]
        grid = TextTable("", cells, [])._grid("pipe")
        return "\n\n".join([f"**{_markdown(self.title)}**", grid, *map(_markdown, self._captions)])

    def latex(self) -> str:
        """A `table` float. It needs the booktabs and adjustbox packages."""
        lines = [
            r"% \usepackage{booktabs,adjustbox}",
            r"\begin{table}\centering",
            rf"\caption{{{' '.join([f'{self.title}.', *self._captions]).translate(_LATEX)}}}",
            r"\begin{adjustbox}{max width=\linewidth}",
            self._grid("latex_booktabs").replace("|", r"\textbar{}"),
            r"\end{adjustbox}",
            r"\end{table}",
        ]
        return "\n".join(lines)

    @property
    def _captions(self) -> list[str]:
        return list(filter(None, [self.lead, *self.notes]))

    def _grid(self, style: str) -> str:
        cells = [{key: " ".join(text.split()) for key, text in row.items()} for row in self.cells]
        return tabulate(cells, "keys", style, disable_numparse=True)


def _markdown(text: str) -> str:
    return _MARKDOWN.sub(r"\\\g<0>", text)


def comparison_sheet(rows: list[Entry], notes: list[str], against: bool = False) -> TextTable:
    """Each row beside the best. With `against`, beside its reference row too."""
    metric, names, cells = rows[0]["metric"], differing_settings(rows), []
    for row in rows:
        line = {"row": "", "verdict": verdict(row)} | _scores(row, names, metric)
        line["from_best"] = with_interval(row["from_best"], row["from_best_interval"], "+z.3f")
        line["p_best"] = _p(row["p_best"])
        if against:
            line["difference"] = with_interval(
                row["difference"], row["difference_interval"], "+z.3f"
            )
            line["p_holm"] = _p(row["p_holm"])
        cells.append(line | _costs(row, rows))
    method = (
        f"from_best is the difference in {rows[0]['metrics'][metric]} from the best row, on the "
        "same targets. Intervals are 95% over students, each by itself.\n"
        f"p_best is Holm-corrected for the whole table; better and worse mean p_best < {ALPHA}."
    )
    if against:
        references = " or ".join(map(str, sorted({row["against"] for row in rows})))
        method += f"\ndifference and p_holm are the same against row {references}."
    winners = [n for n, row in enumerate(rows) if row["verdict"] == "best" and row["answers"]]
    lead = " ".join(_who_won(rows, rows[n]) for n in winners)
    baselines = next((n for n, row in enumerate(rows) if row["kind"] == "baseline"), None)
    return TextTable(_sample(rows), cells, [method, *notes], lead, winners, baselines)


def _who_won(rows: list[Entry], best: Entry) -> str:
    """One sentence on the rows that have the targets of `best`."""
    metric, others = best["metric"], [r for r in rows if r["best"] == best["row"] != r["row"]]
    if best[metric] is None:
        return f"No row has a defined {best['metrics'][metric]}."
    competing = [best, *(row for row in others if row["competes"])]
    names = differing_settings(competing, ()) or ["model"]

    def named(row: Entry) -> str:
        words = label(row, names) if row["competes"] else f"the baseline {row['model']}"
        return f"{row['row']} ({words})" if words else str(row["row"])

    lead = f"Row {named(best)} is best, with {best['metrics'][metric]} {best[metric]:.3f}"
    if second := runner_up(rows, best["row"]):
        gap = rows[second - 1]["from_best"] * (1 if best["lower_is_better"] else -1)
        side = "ahead of" if gap >= 0 else "behind"
        lead += (
            f", {abs(gap):.{3 if abs(gap) >= 5e-4 else 4}f} {side} row {named(rows[second - 1])}"
        )
    others = [row for row in others if row["competes"] or row["kind"] == "baseline"]
    if any(row["verdict"] == "too few" for row in others):
        return f"{lead}; but the sample is too small to tell the rows apart."
    level = [str(row["row"]) for row in others if row["verdict"] == "undecided"]
    ends = [f"{_rows(level)} can't be told from it"] if level else []
    if better := [named(row) for row in others if row["verdict"] == "better"]:
        ends.append(f"{_rows(better)} did better, outside the contest")
    return f"{lead}; {', and '.join(ends) or 'every other row is worse'}." if others else f"{lead}."


def _rows(names: list[str]) -> str:
    return f"{'rows' if names[1:] else 'row'} {listed(names)}"


def breakdown_sheet(part: pd.DataFrame) -> TextTable:
    """The first groups of one pair of rows, from a frame that `breakdown` gave."""
    first = part.iloc[0]
    cells = [
        {
            first["by"]: shorten(each["group"], 60, placeholder="…"),
            "answers": f"{each['answers']:,}",
            "difference": with_interval(
                each["difference"],
                None if pd.isna(each["low"]) else (each["low"], each["high"]),
                "+z.3f",
            ),
            "part": number(each["part"], "+z.4f"),
        }
        for each in part.head(GROUPS_SHOWN).to_dict("records")
    ]
    overlap = " An answer counts under each of its concepts." * (first["by"] == "concept")
    notes = [
        f"part is the group's share of the whole difference.{overlap} Intervals are uncorrected."
    ]
    if len(part) > GROUPS_SHOWN:
        notes.append(f"These are the {GROUPS_SHOWN} largest parts, of {len(part):,}.")
    return TextTable(breakdown_title(part), cells, notes)


def breakdown_title(part: pd.DataFrame) -> str:
    return "Row {row} less row {against} in {measure}, by {by}".format_map(part.iloc[0])


def evaluation_sheet(report: Entry) -> TextTable:
    """The model's first metrics beside the baselines'."""
    scores = {report["model"]: report, **report["alone"], **report["baselines"]}
    metrics = list(report["metrics"].items())[:4]
    cells = [
        {"model": name}
        | {label: with_interval(own[key], own["intervals"][key]) for key, label in metrics}
        for name, own in scores.items()
    ]
    title = "{answers:,} held-out answers of {students:,} students".format(**report)
    baselines = len(scores) - len(report["baselines"])
    return TextTable(title, cells, report["notes"], baselines_from=baselines)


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


def _p(p: float | None) -> str:
    return "<0.001" if p is not None and p < 0.001 else number(p)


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
    paired = {name: row[f"{name}_interval"] for name in ("difference", "from_best")}
    values = {key: value for key, value in values.items() if not key.endswith("_interval")}
    for name, ends in (row["intervals"] | paired).items():
        values[f"{name}_low"], values[f"{name}_high"] = ends or (None, None)
    origin = row["provenance"]
    hashes = {f"{name}_hash": digest for name, digest in origin["input_hash"].items()}
    return (
        values | {"served": ";".join(row["served"]), "whykt": origin["versions"]["whykt"]} | hashes
    )
