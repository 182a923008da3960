"""The result of `compare`, and the files that it writes."""

from base64 import b64encode
from collections.abc import Callable, Collection
from dataclasses import dataclass
from pathlib import Path
from typing import Any, get_args

import numpy as np
import pandas as pd

from ..graph.pages import page_kind, write_page
from ..records.export import write_csv
from ..utils.output import FileKind, FilePath, check_outputs, replacing, write_text
from .breakdown import Grouping
from .config import CONFIG, CONFIG_FILE, PREDICTIONS, PREDICTIONS_FILE, command_of, write_config
from .paper import AXES, TITLES, Exhibit
from .predictions import Predictions
from .scored_traces import Disagreement
from .tables import (
    TEMPLATES,
    TextTable,
    breakdown_sheet,
    comparison_sheet,
    differing_settings,
    flat,
    label,
)

_PAGE = "comparison.html"
_TEMPLATE = TEMPLATES / _PAGE


@dataclass(frozen=True, eq=False)
class Comparison:
    """The result of `compare`. Print it for the table."""

    rows: list[dict[str, Any]]  # what `whykt compare --json` prints
    notes: list[str]
    config: dict[str, Any]
    exhibits: list[Exhibit]  # the paper's tables and figures, if they were asked for
    results: dict[int, Predictions]  # by row number
    breakdowns: dict[str, pd.DataFrame]  # by what `by` named
    disagreements: Callable[[], list[Disagreement]]  # traces the best row and its rival

    def __repr__(self) -> str:
        return self.sheet().text()

    def _repr_html_(self) -> str:
        return "".join(sheet.html() for sheet in self.sheets())

    def frame(self) -> pd.DataFrame:
        """The rows, with each interval as two columns."""
        return flat(self.rows)

    def sheet(self) -> TextTable:
        """The main table, as text."""
        return comparison_sheet(self.rows, self.notes, "against" in self.config["options"])

    def sheets(self) -> list[TextTable]:
        """The main table, then the paper's, then each breakdown's."""
        exhibits = [exhibit.sheet(self.rows) for exhibit in self.exhibits]
        pairs = (found.groupby("row", sort=False) for found in self.breakdowns.values())
        return [self.sheet(), *exhibits, *(breakdown_sheet(p) for each in pairs for _, p in each)]

    def predictions(self, *rows: int) -> pd.DataFrame:
        """Of these rows, or of all. `run` is the id that `whykt inspect` takes."""
        frames = {number: self.results[number].frame() for number in rows or self.results}
        return pd.concat(frames, names=["row"]).reset_index("row").reset_index(drop=True)

    def save(self, folder: FilePath, *, force: bool = False) -> None:
        """Write the page, tables, plots, predictions and config, in place of any earlier ones."""
        from . import plots

        place, names = Path(folder), [exhibit.name for exhibit in self.exhibits]
        check_outputs(*folder_outputs(place, names, self.breakdowns), force=force)
        figures = {"intervals": ("Scores and differences", plots.intervals(self.rows))}
        if image := plots.by_shots(self.rows):
            figures["shots"] = "By number of shots", image
        tables = {"table": (self.frame(), self.sheet())}
        for exhibit in self.exhibits:
            rows = exhibit.pick(self.rows)
            tables[exhibit.name] = flat(rows), exhibit.sheet(self.rows)
            if exhibit.axis:
                figures[exhibit.name] = exhibit.title, plots.bars(rows, exhibit.axis, exhibit.title)
        for by, found in self.breakdowns.items():
            figures[f"by-{by}"] = f"Differences by {by}", plots.by_group(found)
        every = folder_outputs(place, TITLES, get_args(Grouping))
        earlier, about = [p for p, kind in every if kind.recognises(Path(p))], self._about()

        write_config(self.config, place / CONFIG)
        write_csv(self.predictions(), place / PREDICTIONS)
        for name, (frame, sheet) in tables.items():
            write_csv(frame, place / f"{name}.csv")
            write_text(f"{sheet.markdown()}\n", place / f"{name}.md")
            write_text(f"{sheet.latex()}\n", place / f"{name}.tex")
        for by, found in self.breakdowns.items():
            write_csv(found, place / f"by-{by}.csv")
        for name, (_, image) in figures.items():
            with replacing(place / f"{name}.png") as scratch:
                scratch.write_bytes(image)
        images = {title: b64encode(image).decode() for title, image in figures.values()}
        write_page(_TEMPLATE, place / _PAGE, sheets=self.sheets(), plots=images, **about)
        for path in map(Path, earlier):
            if path.name not in (CONFIG, PREDICTIONS, _PAGE) and path.stem not in tables | figures:
                path.unlink()

    def _about(self) -> dict[str, Any]:
        """What the page says of its data, its command and the disagreements."""
        names, options = differing_settings(self.rows), self.config["options"]
        files = [np.ravel(options[key]) for key in ("log", "test") if key in options]
        sources = ", tested on ".join(", ".join(Path(n).name for n in each) for each in files)
        digest = self.config["provenance"]["input_hash"]["log"][:12]
        return {
            "data": f"{sources or 'a log given in Python'} (hash {digest})",
            "command": command_of(self.config),
            "labels": {row["row"]: label(row, names) for row in self.rows},
            "disagreements": self.disagreements(),
        }


def _is_plot(path: Path) -> bool:
    """A plot is known by the copy of it in the page beside it."""
    return b64encode(path.read_bytes()) in path.with_name(_PAGE).read_bytes()


_PLOT = FileKind("a comparison's plot", _is_plot)
_BREAKDOWN = FileKind.with_signature("a comparison's table", '"?by"?,"?row"?,"?against"?,')
_TABLES = {
    "csv": FileKind.with_signature("a comparison's table", '"?row"?,"?kind"?,"?task"?,'),
    "md": FileKind.with_signature("a comparison's table", r"\*\*[^\n]*\*\*\n\n\| row +\|"),
    "tex": FileKind.with_signature("a comparison's table", r"% \\usepackage{booktabs,adjustbox}\n"),
}


def folder_outputs(
    folder: FilePath | None, exhibits: Collection[str], groupings: Collection[str] = ()
) -> list[tuple[FilePath, FileKind]]:
    """The files of a comparison with these of the paper's exhibits, for `check_outputs`."""
    if folder is None:
        return []
    files = {CONFIG: CONFIG_FILE, PREDICTIONS: PREDICTIONS_FILE}
    files[_PAGE] = page_kind("a comparison's page", "Comparison")
    for name in ("table", *exhibits):
        files |= {f"{name}.{suffix}": kind for suffix, kind in _TABLES.items()}
    for name in ("intervals", "shots", *(each for each in exhibits if each in AXES)):
        files[f"{name}.png"] = _PLOT
    for by in groupings:
        files |= {f"by-{by}.csv": _BREAKDOWN, f"by-{by}.png": _PLOT}
    return [(Path(folder, name), kind) for name, kind in files.items()]
