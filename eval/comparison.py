"""The result of `compare`, and the files that it writes."""

import json
import os
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pandas as pd

from ..records.export import write_csv
from ..records.output import replacing
from .forecast import Forecast
from .paper import Exhibit
from .tables import Sheet, comparison_sheet, flat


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

    def predictions(self, *rows: int) -> pd.DataFrame:
        """Of these rows, or of all. `run` is the id that `whykt inspect` takes."""
        frames = {number: self.forecasts[number].frame() for number in rows or self.forecasts}
        return pd.concat(frames, names=["row"]).reset_index("row").reset_index(drop=True)

    def save(self, folder: str | os.PathLike[str]) -> None:
        from . import plots

        place = Path(folder)
        _write(place / "config.json", json.dumps(self.config, indent=2))
        _write_table(place / "table", self.frame(), self.sheet())
        if asked := [n for n, each in self.forecasts.items() if each.llm_p is not None]:
            write_csv(self.predictions(*asked), place / "llm_predictions.csv")
        plots.intervals(self.rows, place / "intervals.png")
        plots.by_shots(self.rows, place / "shots.png")
        for exhibit in self.exhibits:
            rows = exhibit.pick(self.rows)
            _write_table(place / exhibit.name, flat(rows), exhibit.sheet(self.rows))
            if exhibit.axis:
                plots.bars(rows, exhibit.axis, exhibit.title, place / f"{exhibit.name}.png")


def _write_table(stem: Path, frame: pd.DataFrame, sheet: Sheet) -> None:
    write_csv(frame, stem.with_suffix(".csv"))
    _write(stem.with_suffix(".md"), sheet.markdown())
    _write(stem.with_suffix(".tex"), sheet.latex())


def _write(path: Path, text: str) -> None:
    with replacing(path) as scratch:
        scratch.write_text(f"{text}\n", encoding="utf-8", newline="\n")
