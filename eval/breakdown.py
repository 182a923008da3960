"""`compare --by`: where a paired difference between two rows comes from.

The metric is written as a weighted mean of one value for each answer, so the groups' parts add up
to the whole difference. For AUC, that value is how much the answer's own prediction changes its
rank among both rows' predictions of the other outcome. Where the rows agree, it is 0.
"""

from collections.abc import Iterator
from dataclasses import replace
from itertools import pairwise, product
from typing import Any, Literal, NamedTuple

import numpy as np
import pandas as pd
from scipy.special import stdtrit

from ..models.vocabulary import tags_of
from ..nodes.tasks.metrics import METRICS, Metric, Scores, log_losses
from ..utils.arrays import Floats, Ints, Mask
from .predictions import Predictions
from .rows import Row
from .split import HISTORY_BINS, Targets
from .statistics import ALPHA

Grouping = Literal["exercise", "concept", "student", "history", "attempt"]

_FEWEST = 5  # students in a group, or answers of one student, for an interval


class _Change(NamedTuple):
    """A difference as a weighted mean. It is in the metric itself, if that can be written so."""

    measure: Metric
    values: Floats
    weights: Floats


def breakdown(rows: list[Row], one: int, other: int, metric: str, by: Grouping) -> pd.DataFrame:
    """The difference of the row numbered `one` from `other`, in each group of their targets."""
    pair = rows[one - 1], rows[other - 1]
    shared = np.flatnonzero(pair[0].done & pair[1].done)
    runs = product(pair[0].results, pair[1].results)  # a mean over seeds has several
    changes = [_change(ours, theirs, shared, metric) for ours, theirs in runs]
    change, measure = np.mean([each.values for each in changes], axis=0), changes[0].measure
    weights = np.where(np.isnan(change), 0, changes[0].weights)
    targets = pair[0].results[0].targets.take(shared)
    answer, group = _groups(targets, by)
    # Answers of one student aren't independent, unless the group is that student.
    cluster = targets.row if by == "student" else targets.student
    parts = {"group": group, "cluster": cluster[answer], "weight": weights[answer]}
    frame = pd.DataFrame(parts).assign(sum=(weights * np.nan_to_num(change))[answer])
    found = _summarised(frame[frame["weight"] > 0], weights.sum())
    if by not in ("history", "attempt"):
        found = found.sort_values("part", key=np.abs, ascending=False, kind="stable")
    about = {"by": by, "row": one, "against": other, "measure": measure.label}
    about["lower_is_better"] = measure.lower_is_better
    return found.reset_index().astype({"group": str}).assign(**about)[[*about, "group", *found]]


def _summarised(frame: pd.DataFrame, total: float) -> pd.DataFrame:
    """Each group's weighted mean, with a t interval from its cluster-robust standard error."""
    clusters = frame.groupby(["group", "cluster"], observed=True)[["weight", "sum"]].sum()
    groups = clusters.groupby("group", observed=True)
    sums, count = groups.sum(), groups.size()
    mean = sums["sum"] / sums["weight"]
    residuals = clusters["sum"] - clusters["weight"].mul(mean, level="group")
    squares = (residuals**2).groupby("group", observed=True).sum()
    freedom = (count - 1).where(count >= _FEWEST)
    margin = stdtrit(freedom, 1 - ALPHA / 2) * np.sqrt(squares * count / freedom) / sums["weight"]
    return pd.DataFrame(
        {
            "answers": frame.groupby("group", observed=True).size(),
            "difference": mean,
            "low": mean - margin,
            "high": mean + margin,
            "part": sums["sum"] / total,
        }
    )


def _change(ours: Predictions, theirs: Predictions, among: Ints, key: str) -> _Change:
    one, other = ({k: v[among] for k, v in each.scores.items()} for each in (ours, theirs))
    metric = ours.task.metrics[key]
    if key == "auc" and key not in one and len(np.unique(one.get("correct", ()))) == 2:
        chances = (np.nan_to_num(each["p"], nan=0.5) for each in (one, other))
        return _Change(metric, *_change_in_auc(one["correct"] == 1, *chances))
    (measure, first), (_, second) = (_by_answer(each, key, metric) for each in (one, other))
    return _Change(measure, first - second, np.ones(len(among)))


def _by_answer(scores: Scores, key: str, metric: Metric) -> tuple[Metric, Floats]:
    """A measure that is a plain mean, and its value for each answer."""
    if key in scores or not {"correct", "p"} <= scores.keys():
        if metric.finish is not np.asarray:
            label = "squared error" if metric.finish is np.sqrt else f"mean behind {metric.label}"
            metric = replace(metric, label=label)
        return metric, scores.get(key, np.nan * next(iter(scores.values()))).astype(float)
    correct, p = scores["correct"], np.nan_to_num(scores["p"], nan=0.5)
    if key == "accuracy":
        return metric, ((p >= 0.5) == correct) * 1.0 * ~np.isnan(scores["p"])
    if key == "mae":
        return metric, np.abs(correct - p)
    if key == "rmse":
        return replace(metric, label="squared error"), (correct - p) ** 2
    return METRICS["log_loss"], log_losses(correct, p)


def _change_in_auc(right: Mask, ours: Floats, theirs: Floats) -> tuple[Floats, Floats]:
    """Each answer's value, and a weight that gives the two outcomes half each."""
    values, weights = np.empty((2, len(right)))
    for own, sign in ((right, 1), (~right, -1)):
        others = np.sort(np.r_[ours[~own], theirs[~own]])
        new, old = (
            np.searchsorted(others, p[own], "left") + np.searchsorted(others, p[own], "right")
            for p in (ours, theirs)
        )
        values[own], weights[own] = sign * (new - old) / len(others), 1 / own.sum()
    return values, weights


def _groups(targets: Targets, by: Grouping) -> tuple[Ints, Any]:
    """Pairs of a target and its group. By concept, a target may be in several."""
    log, every = targets.log, np.arange(len(targets))
    if by == "concept":
        answer, code = tags_of(log.bank, log.exercise[targets.row])
        return answer, np.array([each.name for each in log.bank.concepts], object)[code]
    if by == "history":
        bins = np.searchsorted(HISTORY_BINS, targets.seen, "right") - 1
        return every, pd.Categorical.from_codes(bins, pd.Index(list(_spans())))
    if by == "attempt":
        return every, np.where(log.again[targets.row], "later", "first")
    return every, targets.frame()[by].to_numpy()


def _spans() -> Iterator[str]:
    for least, end in pairwise(HISTORY_BINS[:-1]):
        yield str(least) if end == least + 1 else f"{least} to {end - 1}"
    yield f"{HISTORY_BINS[-2]} or more"
