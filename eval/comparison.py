"""The result of `compare`, and the files that it writes."""

from base64 import b64encode
from collections.abc import Collection
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pandas as pd

from ..graph.pages import page_kind, write_page
from ..records.export import write_csv
from ..utils.output import FileKind, FilePath, check_outputs, replacing, write_text
from .config import CONFIG, CONFIG_FILE, PREDICTIONS, PREDICTIONS_FILE, write_config
from .paper import AXES, TITLES, Exhibit
from .predictions import Predictions
from .tables import TextTable, comparison_sheet, flat

_PAGE = "comparison.html"
_TEMPLATE = Path(__file__).with_name("templates") / _PAGE


@dataclass(frozen=True, eq=False)
class Comparison:
    """The result of `compare`. Print it for the table."""

    rows: list[dict[str, Any]]  # what `whykt compare --json` prints
    notes: list[str]
    config: dict[str, Any]
    exhibits: list[Exhibit]  # the paper's tables and figures, if they were asked for
    results: dict[int, Predictions]  # by row number

    def __repr__(self) -> str:
        return self.sheet().text()

    def frame(self) -> pd.DataFrame:
        """The rows, with each interval as two columns."""
        return flat(self.rows)

    def sheet(self) -> TextTable:
        """The main table, as text."""
        return comparison_sheet(self.rows, self.notes)

    def sheets(self) -> list[TextTable]:
        """The main table, then the paper's."""
        return [self.sheet(), *(exhibit.sheet(self.rows) for exhibit in self.exhibits)]

    def predictions(self, *rows: int) -> pd.DataFrame:
        """Of these rows, or of all. `run` is the id that `whykt inspect` takes."""
        frames = {number: self.results[number].frame() for number in rows or self.results}
        return pd.concat(frames, names=["row"]).reset_index("row").reset_index(drop=True)

    def save(self, folder: FilePath, *, force: bool = False) -> None:
        """Write the page, tables, plots, predictions and config, in place of any earlier ones."""
        from . import plots

        place, names = Path(folder), [exhibit.name for exhibit in self.exhibits]
        check_outputs(*folder_outputs(place, names), force=force)
        figures = {"intervals": ("Scores and differences", plots.intervals(self.rows))}
        if image := plots.by_shots(self.rows):
            figures["shots"] = "By number of shots", image
        tables = {"table": (self.frame(), self.sheet())}
        for exhibit in self.exhibits:
            rows = exhibit.pick(self.rows)
            tables[exhibit.name] = flat(rows), exhibit.sheet(self.rows)
            if exhibit.axis:
                figures[exhibit.name] = exhibit.title, plots.bars(rows, exhibit.axis, exhibit.title)
        earlier = [p for p, kind in folder_outputs(place, TITLES) if kind.recognises(Path(p))]

        write_config(self.config, place / CONFIG)
        write_csv(self.predictions(), place / PREDICTIONS)
        for name, (frame, sheet) in tables.items():
            write_csv(frame, place / f"{name}.csv")
            write_text(f"{sheet.markdown()}\n", place / f"{name}.md")
            write_text(f"{sheet.latex()}\n", place / f"{name}.tex")
        for name, (_, image) in figures.items():
            with replacing(place / f"{name}.png") as scratch:
                scratch.write_bytes(image)
        images = {title: b64encode(image).decode() for title, image in figures.values()}
        write_page(_TEMPLATE, place / _PAGE, sheets=self.sheets(), plots=images)
        for path in map(Path, earlier):
            if path.stem in (*TITLES, "shots") and path.stem not in (*tables, *figures):
                path.unlink()


def _is_plot(path: Path) -> bool:
    """A plot is known by the copy of it in the page beside it."""
    return b64encode(path.read_bytes()) in path.with_name(_PAGE).read_bytes()


_PLOT = FileKind("a comparison's plot", _is_plot)
_TABLES = {
    "csv": FileKind.with_signature("a comparison's table", '"?row"?,"?kind"?,"?task"?,'),
    "md": FileKind.with_signature("a comparison's table", r"\*\*[^\n]*\*\*\n\n\| row +\|"),
    "tex": FileKind.with_signature("a comparison's table", r"% \\usepackage{booktabs,adjustbox}\n"),
}


def folder_outputs(
    folder: FilePath | None, exhibits: Collection[str]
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
    return [(Path(folder, name), kind) for name, kind in files.items()]
