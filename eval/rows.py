"""The rows of a comparison: planning them, and setting each against its reference row."""

import hashlib
from dataclasses import asdict, dataclass, field, replace
from functools import cached_property
from typing import Any, Literal

import numpy as np

from ..nodes.tasks import Task
from ..nodes.tasks.predictors import baseline_to_beat
from ..utils.arrays import Mask
from .experiment import LLM_ALONE, Experiment, distinct
from .predictions import Predictions, Usage
from .runner import Runner
from .split import Design
from .statistics import ALPHA, Bootstrap, Difference, difference, holm
from .warnings import below_baseline, counts, labels_of

# As results name them. A cell is one experiment of the grid that the user asked for.
Kind = Literal["cell", "llm-alone", "mean", "external", "baseline"]


@dataclass(eq=False)
class Row:
    """One experiment, the mean of some that differ only in seed, or another tool's predictions."""

    kind: Kind
    settings: dict[str, Any]
    design: Design
    seed: int  # of the resamples
    experiments: list[Experiment] = field(default_factory=list)
    results: list[Predictions] = field(default_factory=list)
    alone: bool = False  # whether it scores the LLM's own prediction, and not the blend

    def fill(self, experiments: list[Experiment], results: list[Predictions]) -> None:
        """Take its own from the `results` of all `experiments`."""
        own = (results[experiments.index(experiment)] for experiment in self.experiments)
        self.results += [each.llm_alone() if self.alone else each for each in own]

    @property
    def task(self) -> Task[Any]:
        return self.results[0].task

    @cached_property
    def done(self) -> Mask:
        return np.all([each.done for each in self.results], axis=0)

    @cached_property
    def score(self) -> Bootstrap:
        return Bootstrap.mean([each.score(self.seed, self.done) for each in self.results])

    def score_on(self, among: Mask) -> Bootstrap:
        if np.array_equal(among, self.done):
            return self.score
        return Bootstrap.mean([each.score(self.seed, among) for each in self.results])

    @property
    def total(self) -> Predictions:
        """The costs and failures of all of its results."""
        first, results = self.results[0], self.results
        usage = sum((each.usage for each in results), Usage())
        stopped = next((each.stopped for each in results if each.stopped), None)
        fit_stopped = next((each.fit_stopped for each in results if each.fit_stopped), None)
        seconds = sum(each.seconds for each in results)
        return replace(
            first, usage=usage, stopped=stopped, fit_stopped=fit_stopped, seconds=seconds
        )


def planned_rows(runner: Runner, experiments: list[Experiment], external: list[str]) -> list[Row]:
    """The experiments asked for, their means over seeds, other tools, then the baselines."""
    rows, seed = [], runner.split.seed
    for experiment in experiments:
        rows.append(Row("cell", runner.describe(experiment), experiment.design, seed, [experiment]))
        if experiment.blends:
            settings = rows[-1].settings | {"model": LLM_ALONE}
            rows.append(
                Row("llm-alone", settings, experiment.design, seed, [experiment], alone=True)
            )
    rows += _means(rows)
    design = experiments[0].design
    unset = dict.fromkeys(rows[0].settings) | asdict(design.sampling)
    rows += [Row("external", unset | {"model": name}, design, seed) for name in external]
    for experiment in _baselines(experiments, seed):
        rows.append(
            Row("baseline", runner.describe(experiment), experiment.design, seed, [experiment])
        )
    return rows


def _means(rows: list[Row]) -> list[Row]:
    """A row for each group of rows that differ only in their seed."""
    groups: dict[str, list[Row]] = {}
    for row in rows:
        groups.setdefault(repr(row.settings | {"seed": None}), []).append(row)
    return [
        replace(
            group[0],
            kind="mean",
            settings=group[0].settings | {"seed": "mean"},
            experiments=[row.experiments[0] for row in group],
            results=[],
        )
        for group in groups.values()
        if len({row.settings["seed"] for row in group}) > 1
    ]


def _baselines(experiments: list[Experiment], seed: int) -> list[Experiment]:
    """The task's baselines, and each model that has an LLM blended into it by itself."""
    models_alone = [each.without_llm(seed) for each in experiments if each.blends]
    task = experiments[0].task  # tasks that are compared share its baselines
    by_name = zip(*(each.baselines(seed, task) for each in experiments), strict=True)
    every = distinct([*models_alone, *(each for same in by_name for each in same)])
    return [each for each in every if each not in experiments]


def scored_rows(rows: list[Row], against: int, metric: str) -> list[dict[str, Any]]:
    """Each row's scores, and its difference in `metric` from the row numbered `against`.

    A row that has other targets than that one is tested against the first row with its targets.
    """
    references = {row.design.sampling: row for row in [*reversed(rows), rows[against - 1]]}
    pairs = [(row, references[row.design.sampling]) for row in rows]
    found = [None if row is other else _paired(row, other, metric) for row, other in pairs]
    adjusted, standings = _corrected(found), _standings(rows, metric)
    return [
        {
            "row": n + 1,
            "kind": row.kind,
            **row.settings,
            **row.score.to_dict(),
            **counts(row.total, row.score),
            "failed": sum(each.failed for each in row.results),
            "below_baseline": _below_baseline(row, rows),
            "seconds": round(row.total.seconds, 2),
            "against": rows.index(reference) + 1,
            "metric": metric,
            "lower_is_better": row.task.metrics[metric].lower_is_better,
            "metrics": labels_of(row.task),
            **_test(found[n], adjusted[n]),
            **standings[n],
        }
        for n, (row, reference) in enumerate(pairs)
    ]


def _below_baseline(row: Row, rows: list[Row]) -> bool:
    name = baseline_to_beat(row.task)
    matching = (r for r in rows if r.settings["model"] == name and r.design == row.design)
    baseline = next(matching, None)
    scores = baseline.score_on(row.done).to_dict() if baseline else None
    return below_baseline(row.task, row.settings["model"], row.score.to_dict(), scores)


def _paired(row: Row, reference: Row, metric: str) -> Difference | None:
    both = row.done & reference.done
    return difference(row.score_on(both), reference.score_on(both), metric)


def _corrected(found: list[Difference | None]) -> list[float | None]:
    """Each p after Holm's correction. Rows that predict alike are one hypothesis."""
    tested = {each.interval: each.p for each in found if each and each.p is not None}
    adjusted = dict(zip(tested, holm(np.array([*tested.values()])).tolist(), strict=True))
    return [adjusted[each.interval] if each and each.p is not None else None for each in found]


def _test(found: Difference | None, adjusted: float | None) -> dict[str, Any]:
    return {
        "difference": found and found.value,
        "difference_interval": found and found.interval and list(found.interval),
        "p": found and found.p,
        "p_holm": adjusted,
        "significant": None if adjusted is None else adjusted < ALPHA,
    }


def _standings(rows: list[Row], metric: str) -> list[dict[str, Any]]:
    """How each row stands against the best of those that have its targets."""
    lower_is_better = rows[0].task.metrics[metric].lower_is_better
    averaged = [each for row in rows if row.kind == "mean" for each in row.experiments]

    def competes(row: Row) -> bool:
        """A mean over seeds competes for them, or the luckiest seed would win."""
        one_seed = row.kind != "mean" and any(each in averaged for each in row.experiments)
        return row.kind != "baseline" and not one_seed

    def rank(row: Row) -> tuple[bool, bool, float]:
        value = row.score.values[metric] * (-1 if lower_is_better else 1)
        return competes(row), bool(row.done.all()), float(np.nan_to_num(value, nan=-np.inf))

    bests = [
        max((r for r in rows if r.design.sampling == row.design.sampling), key=rank) for row in rows
    ]
    found = [
        None if row is best else _paired(row, best, metric)
        for row, best in zip(rows, bests, strict=True)
    ]
    return [
        {
            "competes": competes(row),
            "best": rows.index(best) + 1,
            "verdict": "best" if row is best else _verdict(gap, p, lower_is_better),
            "from_best": gap and gap.value,
            "from_best_interval": gap and gap.interval and list(gap.interval),
            "p_best": p,
        }
        for row, best, gap, p in zip(rows, bests, found, _corrected(found), strict=True)
    ]


def _verdict(gap: Difference | None, p: float | None, lower_is_better: bool) -> str:
    if gap is None or p is None:
        return "undefined" if gap is None else "too few"
    if p >= ALPHA:
        return "undecided"
    return "better" if (gap.value < 0) == lower_is_better else "worse"


def runner_up(table: list[dict[str, Any]], best: int) -> int | None:
    """The next best row that competes on the same targets, or else the strongest baseline."""
    others = [r for r in table if r["best"] == best != r["row"] and r["from_best"] is not None]
    others = [r for r in others if r["competes"] or r["kind"] == "baseline"]

    def rank(row: dict[str, Any]) -> tuple[bool, float]:
        return row["competes"], -row["from_best"] if row["lower_is_better"] else row["from_best"]

    return max(others, key=rank)["row"] if others else None


def same_shots(rows: list[Row]) -> list[int | None]:
    """For each row, an earlier row that got the same shots from other settings, if there is one."""
    first: dict[object, tuple[int, object]] = {}
    found: list[int | None] = []
    for number, row in enumerate(rows, 1):
        shots = row.results[0].shots if len(row.results) == 1 else None
        picked = None if shots is None else hashlib.sha256(shots.tobytes()).digest()
        settings = (row.settings["select"], row.settings["shots"])
        earliest, its_settings = first.setdefault((row.design, picked), (number, settings))
        found.append(earliest if picked and settings != its_settings else None)
    return found
