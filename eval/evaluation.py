"""`evaluate`: one way of predicting, beside the baselines."""

import os
from dataclasses import asdict, dataclass
from itertools import pairwise
from typing import Any

import numpy as np
import pandas as pd

from ..graph.estimate import Approval
from ..models import BASELINES
from ..records import LogSource, Source
from ..records.export import write_csv
from ..records.output import check_writable
from .bench import Bench
from .bootstrap import TOO_SMALL, Score
from .cells import Cell, check_recipes, idle_notes
from .design import configured
from .exchange import export_splits
from .forecast import Forecast, Mask
from .metrics import FAILURE_RULE, metrics
from .provenance import provenance
from .split import Split

FORMAT, VERSION = "whykt-evaluation", 1
_HISTORIES = (0, 1, 5, 10, 20, 50, 100, 200, 2**31 - 1)  # edges of the breakdown
BAR = "exercise-mean"  # the baseline that a model is flagged for not reaching
_BELOW = f"The AUC is below that of {BAR}, which knows nothing about the student."

FilePath = str | os.PathLike[str]


@dataclass(frozen=True, eq=False)
class Evaluation:
    """Reads like what `whykt evaluate --json` prints: `result["auc"]`."""

    report: dict[str, Any]
    forecast: Forecast

    def __getitem__(self, key: str) -> Any:
        return self.report[key]

    def __repr__(self) -> str:
        return "<Evaluation of {model} on {answers} answers: AUC {auc}>".format(**self.report)

    def to_dict(self) -> dict[str, Any]:
        return self.report

    @property
    def predictions(self) -> pd.DataFrame:
        """`student, exercise, correct, p`: a row for each scored answer."""
        return self.forecast.frame()


def evaluate(
    log: LogSource,
    test: LogSource | None = None,
    *,
    exercises: Source | None = None,
    predictions: FilePath | None = None,
    splits: FilePath | None = None,
    approve: Approval | None = None,
    **options: Any,
) -> Evaluation:
    """Score a model on `test`, or else on folds of `log`.

    `options` are the fields of `Design` and `Settings`. `predictions` is a CSV file to write, and
    `splits` a folder to export the folds and targets to.
    """
    design, settings = configured(options)
    check_recipes([settings])
    bench, seed = Bench(Split.read(log, test, exercises, settings.seed)), settings.seed
    bench.parts.check_selectors([settings.select])
    check_writable(predictions, splits and f"{splits}/targets.csv")
    cell = Cell.of(design, settings, seed)
    cells, names = [cell, *cell.baselines(seed)], list(BASELINES)
    if cell.blends:
        cells.append(cell.without_llm(settings.model, seed))
    forecast, *others = bench.run(cells, approve)
    if predictions:
        write_csv(forecast.frame(), predictions)
    if splits:
        export_splits(bench.split, design, forecast.targets, splits)
    score, done = forecast.score(seed), forecast.done
    beside = [each.score(seed, done).to_dict() for each in others]
    alone = [beside.pop(), forecast.llm_alone().score(seed).to_dict()] if cell.blends else []
    baselines = dict(zip(names, beside, strict=True))
    described = bench.describe(cell)
    weak = below_baseline(described["model"], score.to_dict()["auc"], baselines[BAR]["auc"])
    notes = [*bench.split.notes(), *idle_notes([settings]), *cautions(forecast, score)]
    report = {
        "format": FORMAT,
        "version": VERSION,
        **_settings(described),
        **score.to_dict(),
        **counts(forecast, score),
        "baselines": baselines,
        "below_baseline": weak,
        "alone": dict(zip(("model", "llm"), alone, strict=False)),
        "by_history": _by_history(forecast),
        "by_repeat": _by_repeat(forecast, design.repeats),
        "notes": notes + [_BELOW] * weak,
        "provenance": provenance(bench, cells),
    }
    return Evaluation(report, forecast)


def below_baseline(model: str, auc: float | None, bar: float | None) -> bool:
    """`bar` is the AUC of `BAR` on the same targets. The baselines themselves are not flagged."""
    return model not in BASELINES and auc is not None and bar is not None and auc < bar


def counts(forecast: Forecast, score: Score) -> dict[str, Any]:
    """What was scored, and what it took."""
    return {
        "students": score.students,
        "answers": score.answers,
        "targets": len(forecast.targets),
        "failed": forecast.failed,
        "partial": forecast.stopped is not None,
        "fit_stopped": forecast.fit_stopped is not None,
        "too_small": score.too_small,
        **asdict(forecast.usage),
    }


def cautions(forecast: Forecast, score: Score) -> list[str]:
    """What a reader must know before trusting the numbers."""
    said = {
        f"Partial: {forecast.stopped} Only what is done is scored. Run it again to go on from "
        "the cached replies.": forecast.stopped,
        stopped_fit(forecast.fit_stopped): forecast.fit_stopped,
        FAILURE_RULE: forecast.failed > forecast.hindered,
        f"{forecast.hindered:,} predictions count as failed because the LLM's analysis or "
        "interpretation of a shot failed. They are scored as the LLM gave them.": forecast.hindered,
        "Every target has the same outcome, so AUC is undefined.": score.answers
        and score.right in (0, score.answers),
        TOO_SMALL: score.answers and score.too_small,
    }
    return [note for note, applies in said.items() if applies]


def stopped_fit(reason: str | None) -> str:
    return f"A fit ended early ({reason}), so the model may be weaker than it could be."


def _settings(described: dict[str, Any]) -> dict[str, Any]:
    return {"model": described["model"], "protocol": described["protocol"], "settings": described}


def _by_history(forecast: Forecast) -> list[dict[str, Any]]:
    """By how many earlier answers there were to use, or to choose the shots from."""
    seen, rows = forecast.targets.seen, []
    for least, end in pairwise(_HISTORIES):
        among = (seen >= least) & (seen < end) & forecast.done
        if among.any():
            span = {"from": int(seen[among].min()), "to": int(seen[among].max())}
            rows.append(span | _part(forecast, among))
    return rows


def _by_repeat(forecast: Forecast, repeats: int) -> list[dict[str, Any]]:
    parts = ((forecast.targets.repeat == n) & forecast.done for n in range(repeats))
    return [_part(forecast, among) for among in parts] if repeats > 1 else []


def _part(forecast: Forecast, among: Mask) -> dict[str, Any]:
    scores = metrics(forecast.targets.correct[among], forecast.p[among])
    return {"answers": int(np.sum(among)), **scores}
