"""The result of `compare`, and the files that it writes."""

from base64 import b64encode
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pandas as pd

from ..records.export import write_csv
from ..records.output import replacing
from .config import CONFIG, PREDICTIONS, FilePath, write_config
from .forecast import Forecast
from .paper import Exhibit
from .tables import Sheet, comparison_sheet, flat

_PAGE = Path(__file__).with_name("templates") / "comparison.html"


@dataclass(frozen=True, eq=False)
class Comparison:
    rows: list[dict[str, Any]]  # what `whykt compare --json` prints
    notes: list[str]
    config: dict[str, Any]
    exhibits: list[Exhibit]  # the paper's tables and figures, if they were asked for
    forecasts: dict[int, Forecast]  # by row number

    def __repr__(self) -> str:
        return self.sheet().text()

    def frame(self) -> pd.DataFrame:
        """The rows, with each interval as two columns."""
        return flat(self.rows)

    def sheet(self) -> Sheet:
        return comparison_sheet(self.rows, self.notes)

    def sheets(self) -> list[Sheet]:
        """The main table, then the paper's."""
        return [self.sheet(), *(exhibit.sheet(self.rows) for exhibit in self.exhibits)]

    def predictions(self, *rows: int) -> pd.DataFrame:
        """Of these rows, or of all. `run` is the id that `whykt inspect` takes."""
        frames = {number: self.forecasts[number].frame() for number in rows or self.forecasts}
        return pd.concat(frames, names=["row"]).reset_index("row").reset_index(drop=True)

    def save(self, folder: FilePath) -> None:
        from ..graph.pages import write_page
        from . import plots

        place = Path(folder)
        write_config(self.config, place / CONFIG)
        _write_table(place / "table", self.frame(), self.sheet())
        write_csv(self.predictions(), place / PREDICTIONS)
        figures = {"Scores and differences": place / "intervals.png"}
        plots.intervals(self.rows, place / "intervals.png")
        if plots.by_shots(self.rows, place / "shots.png"):
            figures["By number of shots"] = place / "shots.png"
        for exhibit in self.exhibits:
            rows = exhibit.pick(self.rows)
            _write_table(place / exhibit.name, flat(rows), exhibit.sheet(self.rows))
            if exhibit.axis:
                figures[exhibit.title] = place / f"{exhibit.name}.png"
                plots.bars(rows, exhibit.axis, exhibit.title, figures[exhibit.title])
        images = {title: b64encode(path.read_bytes()).decode() for title, path in figures.items()}
        write_page(_PAGE, place / "comparison.html", sheets=self.sheets(), plots=images)


def _write_table(stem: Path, frame: pd.DataFrame, sheet: Sheet) -> None:
    write_csv(frame, stem.with_suffix(".csv"))
    _write(stem.with_suffix(".md"), sheet.markdown())
    _write(stem.with_suffix(".tex"), sheet.latex())


def _write(path: Path, text: str) -> None:
    with replacing(path) as scratch:
        scratch.write_text(f"{text}\n", encoding="utf-8", newline="\n")
