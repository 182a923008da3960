"""A comparison's rows as PNG images. Every score is drawn with its 95% interval."""

import io
import warnings

import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from matplotlib.typing import ColorType

from ..utils.arrays import Floats
from .tables import GROUPS_SHOWN, Entry, breakdown_title, differing_settings, label


def intervals(rows: list[Entry]) -> bytes:
    """Each row's score, and its paired difference from the best."""
    metric, names = rows[0]["metric"], differing_settings(rows)
    figure = Figure((11, 1.2 + 0.26 * len(rows)), layout="constrained")
    scores, differences = figure.subplots(1, 2, sharey=True)
    for y, row in enumerate(rows):
        colour: ColorType = "grey" if row["kind"] == "baseline" else "C0"
        colour = "C2" if row["verdict"] == "best" else colour
        fill = colour if row["verdict"] in ("better", "worse") else "white"
        value, error = _points([row], metric)
        scores.errorbar(value, y, xerr=error, fmt="o", color=colour)
        differences.hlines(y, *row["from_best_interval"] or (np.nan, np.nan), color=colour)
        differences.plot(np.array([row["from_best"]], float), y, "o", color=colour, mfc=fill)
    differences.axvline(0, color="black", linewidth=0.8)
    scores.set_yticks(
        range(len(rows)), [f"{_row_label(row, names)}  ({row['row']})" for row in rows]
    )
    scores.set(xlabel=rows[0]["metrics"][metric], ylim=(len(rows) - 0.5, -0.5))
    differences.set_xlabel("difference from the best row\n(filled: significant)")
    return _png(figure)


def by_group(found: pd.DataFrame) -> bytes:
    """A panel for each pair of rows in a breakdown: its first groups' differences."""
    parts = [part.head(2 * GROUPS_SHOWN) for _, part in found.groupby("row", sort=False)]
    heights = [1.1 + 0.24 * len(part) for part in parts]
    figure = Figure((10, sum(heights)), layout="constrained")
    panels = figure.subplots(len(parts), squeeze=False, height_ratios=heights)[:, 0]
    for axes, part in zip(panels, parts, strict=True):
        y, first = np.arange(len(part)), part.iloc[0]
        axes.hlines(y, part["low"], part["high"])
        axes.plot(part["difference"], y, "o")
        axes.axvline(0, color="black", linewidth=0.8)
        names = zip(part["group"], part["answers"], strict=True)
        axes.set_yticks(y, [f"{_plot_text(name)} ({count:,})" for name, count in names])
        side = "left" if first["lower_is_better"] else "right"
        axes.set(ylim=(len(part) - 0.5, -0.5), xlabel=f"row {first['row']} is better to the {side}")
        axes.set_title(_plot_text(breakdown_title(part)), fontsize="medium")
    return _png(figure)


def by_shots(rows: list[Entry]) -> bytes | None:
    """A line for each predictor, over the number of shots. None if there is none."""
    metric = rows[0]["metric"]
    rows = sorted((row for row in rows if row["shots"] is not None), key=lambda row: row["shots"])
    lines = {name: line for name, line in _series(rows, "shots").items() if len(line) > 1}
    if not lines:
        return None
    counts = sorted({row["shots"] for row in rows})
    figure = Figure((10, 5), layout="constrained")
    axes = figure.subplots()
    for n, (name, line) in enumerate(lines.items()):
        offset = 0.2 * (n + 0.5) / len(lines) - 0.1  # so that intervals don't hide each other
        x = [counts.index(row["shots"]) + offset for row in line]
        style = ("o-", "s--", "^:")[n // 10 % 3]
        axes.errorbar(x, *_points(line, metric), fmt=style, label=name, elinewidth=0.6, capsize=2)
    axes.set_xticks(range(len(counts)), list(map(str, counts)))
    axes.set(xlabel="shots", ylabel=rows[0]["metrics"][metric])
    figure.legend(loc="outside right upper", fontsize="small")
    return _png(figure)


def bars(rows: list[Entry], axis: str, title: str) -> bytes:
    """Accuracy and F1 at each level of `axis`. A predictor that ignores it is the same at all."""
    levels = list(dict.fromkeys(row[axis] for row in rows if row[axis])) or [f"any {axis}"]
    series = _series(rows, axis)
    figure, width = Figure((11, 4.5), layout="constrained"), 0.8 / len(series)
    for axes, metric in zip(figure.subplots(1, 2, sharey=True), ("accuracy", "f1"), strict=True):
        for n, (name, own) in enumerate(series.items()):
            chosen = [next((r for r in own if r[axis] == level), own[0]) for level in levels]
            value, error = _points(chosen, metric)
            x = np.arange(len(levels)) - 0.4 + width * (n + 0.5)
            named = name if metric == "f1" else None
            drawn = axes.bar(x, value, width, yerr=error, label=named, error_kw={"lw": 0.8})
            axes.bar_label(drawn, fmt="%.3f", fontsize=7, rotation=90, padding=2)
        axes.set_xticks(range(len(levels)), [_plot_text(level) for level in levels])
        axes.set(ylabel=rows[0]["metrics"][metric], ylim=(0, 1.1))
    figure.suptitle(title)
    figure.legend(loc="outside lower center", ncols=min(len(series), 3))
    return _png(figure)


def _series(rows: list[Entry], axis: str) -> dict[str, list[Entry]]:
    """The rows that differ in `axis` alone, by a label for the rest."""
    names, series = (
        [name for name in differing_settings(rows, ("model", "llm")) if name != axis],
        {},
    )
    for row in rows:
        series.setdefault(_row_label(row, names, flag=False), []).append(row)
    partial = {name for name, own in series.items() if any(row["partial"] for row in own)}
    return {f"{name} (partial)" if name in partial else name: own for name, own in series.items()}


def _row_label(row: Entry, names: list[str], flag: bool = True) -> str:
    words = _plot_text(label(row, names))
    return f"{words} (partial)" if flag and row["partial"] else words


def _plot_text(text: str) -> str:
    """Short enough to leave room for the plot, and never read as mathematics."""
    return (text if len(text) <= 80 else f"{text[:38]}…{text[-41:]}").replace("$", r"\$")


def _points(rows: list[Entry], metric: str) -> tuple[Floats, Floats]:
    """Values, and how far their intervals reach below and above."""
    value = np.array([row[metric] for row in rows], float)
    ends = np.array([row["intervals"][metric] or (None, None) for row in rows], float).T
    return value, np.nan_to_num(np.maximum((ends - value) * [[-1], [1]], 0))


def _png(figure: Figure) -> bytes:
    for axes in figure.axes:
        axes.grid(alpha=0.3)
        axes.set_axisbelow(True)
        axes.spines[["top", "right"]].set_visible(False)
    with io.BytesIO() as file, warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")  # the row's number still names it
        figure.savefig(file, format="png", dpi=150)
        return file.getvalue()
