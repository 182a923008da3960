"""One predictor's predictions for a set of targets, and what they cost."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import cached_property
from types import SimpleNamespace
from typing import Any, cast

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute
from numpy.typing import NDArray

from ..graph.result import Trace
from ..nodes.tasks import Task
from ..nodes.tasks.metrics import CombinedTally, Scores, defined, is_elementwise, losses
from ..nodes.tasks.predictors import as_array
from ..utils.arrays import Floats, Ints, Mask, offsets
from ..utils.errors import unknown
from ..utils.progress import progress
from .split import Targets
from .statistics import Bootstrap

_OTHER_SCORE_KEYS = ("correct", "p", "loss")  # what else `Task.score` may give
_COMPUTE: Any = pyarrow.compute


@dataclass
class Usage:
    """The LLM calls of an experiment. Cached ones count too, so a rerun reports the same."""

    calls: int = 0
    prompt_tokens: int = 0
    reply_tokens: int = 0
    served: list[str] = field(default_factory=list)  # the versions that answered

    def __add__(self, other: "Usage") -> "Usage":
        total = Usage(*(getattr(self, name) + getattr(other, name) for name in vars(self)))
        return replace(total, served=sorted(set(total.served)))


@dataclass(eq=False)
class Predictions:
    """One experiment's prediction for each target.

    `values` is NaN or None where a prediction failed, and where the budget ran out before it was
    `done`.
    """

    task: Task[Any]
    targets: Targets
    values: np.ndarray
    done: Mask
    llm_values: np.ndarray | None = None  # the LLM's own, before any blend
    runs: NDArray[np.object_] | None = None  # the id of each stored run
    usage: Usage = field(default_factory=Usage)
    seconds: float = 0
    fold: Ints | None = None  # of each target, from 0
    shots: Ints | None = None  # by target, the numbers of the answers picked, padded with 0
    stopped: str | None = None  # why the LLM's budget ended the experiment early
    fit_stopped: str | None = None  # why a model's fit ended before it was done
    after_failed_call: int = (
        0  # predictions that the LLM gave although an earlier step of theirs failed
    )
    lacked_llm: bool = False  # whether a user's node asked for an LLM, and there was none

    @classmethod
    def blank(
        cls, task: Task[Any], targets: Targets, fold: Ints | None = None, shots: int | None = None
    ) -> "Predictions":
        values = as_array(task, [None]).repeat(len(targets))
        width = min(shots or 0, int(targets.seen.max(initial=0)))
        picked = None if shots is None else np.zeros((len(targets), width), np.int32)
        return cls(task, targets, values, np.zeros(len(targets), bool), fold=fold, shots=picked)

    def expect_llm(self, with_runs: bool) -> None:
        """Make room for the LLM's own predictions, and for the ids of stored runs."""
        self.llm_values = self.values.copy()
        self.runs = np.full(len(self.targets), None, object) if with_runs else None

    def record_batch(self, index: Ints, values: np.ndarray, picks: Ints | None) -> None:
        """Take some targets' predictions, and the positions that their selector picked."""
        self.values[index], self.done[index] = values, True
        if self.shots is not None and picks is not None:
            picks = picks[:, : self.shots.shape[1]]
            self.shots[index, : picks.shape[1]] = picks + 1

    def record(self, index: int, trace: Trace) -> None:
        """Take one target's prediction from its run of the graph."""
        own, llm = as_array(self.task, [trace.prediction.value, trace.prediction.llm_value])
        self.values[index], self.done[index] = own, True
        if self.llm_values is not None:
            self.llm_values[index] = llm
        if self.shots is not None:
            self.shots[index, : len(trace.shots)] = [shot.number for shot in trace.shots]
        if self.runs is not None:
            self.runs[index] = trace.run
        self.lacked_llm |= bool(trace.failures) and self.llm_values is None
        self.after_failed_call += bool(trace.failures) and trace.prediction.llm_value is not None
        for call in (call for step in trace.steps for call in step.calls):
            served = [call.model] if call.reply else []
            self.usage += Usage(1, call.prompt_tokens, call.reply_tokens, served)

    @property
    def failed(self) -> int:
        missing = pd.isna(self.values if self.llm_values is None else self.llm_values) & self.done
        return int(missing.sum()) + self.after_failed_call

    @property
    def losses(self) -> Floats:
        """How bad each prediction was, by the task's own measure."""
        return losses(self.task.metrics, self.scores, len(self.targets))

    def llm_alone(self) -> "Predictions":
        """With the LLM's own predictions in place of the blend."""
        return replace(self, values=self.llm_values)

    def blended_with(self, llm: "Predictions", weight: float) -> "Predictions":
        """With the LLM's mixed in by `weight`. Where it failed, the model's prediction stays."""
        values, usable = self.values.copy(), self.shared_with(llm)
        own, theirs = self.values[usable], llm.values[usable]
        if is_elementwise(self.task.blend):
            values[usable] = self.task.blend(own, theirs, weight)
        else:
            mixed = [self.task.blend(*pair, weight) for pair in zip(own, theirs, strict=True)]
            values[usable] = as_array(self.task, mixed)
        return replace(self, values=values)

    def shared_with(self, other: "Predictions") -> Mask:
        """The targets for which both have a prediction."""
        return self.done & other.done & ~pd.isna(self.values) & ~pd.isna(other.values)

    def score(self, seed: int, among: Mask | None = None) -> Bootstrap:
        """The metrics with intervals, on the targets that are done or on `among`."""
        among = self.done if among is None else among
        scores = {key: column[among] for key, column in self.scores.items()}
        return Bootstrap.of(self.task.metrics, scores, self.targets.student[among], seed)

    def metrics(self, among: Mask) -> dict[str, Any]:
        """How many targets are `among`, and their metrics without intervals."""
        count, scores = int(among.sum()), {k: column[among] for k, column in self.scores.items()}
        tally = CombinedTally(self.task.metrics, scores, np.zeros(count, np.int32))
        return {"answers": count, **defined(tally.scores())}

    def frame(self) -> pd.DataFrame:
        """A row for each target that is done, with the task's columns."""
        frame = self.targets.frame()
        table = self._table(self.values).drop(columns=frame.columns, errors="ignore")
        parts = [frame.iloc[:, :3], table, frame.iloc[:, 3:]]
        if self.llm_values is not None:
            of_the_answer = [*frame.columns, "response", "score"]
            theirs = self._table(self.llm_values).drop(columns=of_the_answer, errors="ignore")
            parts.append(theirs.add_suffix("_llm"))
        frame = pd.concat(parts, axis=1)
        if self.fold is not None:
            frame = frame.assign(number=self.targets.number, fold=self.fold + 1)
        if self.shots is not None:
            frame = frame.assign(shots=_as_words(self.shots))
        frame = frame if self.runs is None else frame.assign(run=self.runs)
        return frame[self.done].reset_index(drop=True)

    def _table(self, values: np.ndarray) -> pd.DataFrame:
        if is_elementwise(self.task.columns):
            return pd.DataFrame(self.task.columns(values, self._answer_columns))
        table = pd.DataFrame(self._for_each(self.task.columns, values))
        if self.task.outcome == "choice":  # an option that an exercise doesn't offer has no chance
            made, chances = ~pd.isna(values), sorted(table.filter(regex="^p_").columns)
            table.loc[made, chances] = table.loc[made, chances].fillna(0)
            table = table[[*table.columns.drop(chances), *chances]]
        return table

    @cached_property
    def scores(self) -> Scores:
        """What `Task.score` gives, as a column for each key; NaN where one doesn't apply."""
        if is_elementwise(self.task.score):
            return cast(Scores, self.task.score(self.values, self._answer_columns))
        rows = self._for_each(self.task.score, self.values)
        keys = set().union(*rows)
        if others := keys - {*self.task.metrics, *_OTHER_SCORE_KEYS}:
            place = f"The {self.task.name} task's score"
            raise unknown("metric", min(others), self.task.metrics, place)
        return {key: np.array([row.get(key) for row in rows], float) for key in keys}

    def _for_each(self, method: Callable[..., Any], values: np.ndarray) -> list[Any]:
        """A failed prediction is passed as None."""
        given = np.where(pd.isna(values), np.array(None), values).tolist()
        pairs = progress(zip(given, self.targets.answers, strict=True), "Scoring", len(given))
        return [method(*pair) for pair in pairs]

    @property
    def _answer_columns(self) -> Any:
        return SimpleNamespace(correct=self.targets.correct)


def _as_words(shots: Ints) -> Any:
    """Such as "#3 #7", which a spreadsheet takes for neither a number nor a date."""
    words = pa.array(["", *(f"#{number}" for number in range(1, shots.max(initial=0) + 1))])
    lists = pa.ListArray.from_arrays(offsets((shots > 0).sum(axis=1)), words.take(shots[shots > 0]))
    return pd.array(_COMPUTE.binary_join(lists, " "), dtype="str")
