"""One predictor's predictions for a set of targets, and what they cost."""

from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from ..nodes.tasks import Task
from ..nodes.tasks.metrics import Marks, defined
from ..records.arrays import Floats, Mask
from .split import Targets
from .statistics import Score


@dataclass
class Usage:
    """Cached replies count like any other, so a rerun reports the same."""

    calls: int = 0
    prompt_tokens: int = 0
    reply_tokens: int = 0
    served: list[str] = field(default_factory=list)  # the versions that answered

    def __add__(self, other: "Usage") -> "Usage":
        total = Usage(*(getattr(self, name) + getattr(other, name) for name in vars(self)))
        return replace(total, served=sorted(set(total.served)))


@dataclass(eq=False)
class Forecast:
    """`values` is missing where a prediction failed, or is not `done` for want of budget."""

    task: Task[Any]
    targets: Targets
    values: np.ndarray
    done: Mask
    llm_values: np.ndarray | None = None  # the LLM's own
    runs: NDArray[np.object_] | None = None
    usage: Usage = field(default_factory=Usage)
    seconds: float = 0
    shots: str | None = None  # a hash of the answers that were picked
    stopped: str | None = None
    fit_stopped: str | None = None  # why a model's fit ended before it was done
    hindered: int = 0  # predictions that the LLM gave although an earlier step of theirs failed

    @classmethod
    def blank(cls, task: Task[Any], targets: Targets, *, done: bool) -> "Forecast":
        values = task.batch([None]).repeat(len(targets))
        return cls(task, targets, values, np.full(len(targets), done))

    @property
    def failed(self) -> int:
        missing = pd.isna(self.values if self.llm_values is None else self.llm_values) & self.done
        return int(missing.sum()) + self.hindered

    @property
    def losses(self) -> Floats:
        """How bad each prediction was, by the task's own measure."""
        return self.task.loss(self._marks)

    def llm_alone(self) -> "Forecast":
        return replace(self, values=self.llm_values)

    def score(self, seed: int, among: Mask | None = None) -> Score:
        """With intervals, on the targets that are done or on `among`."""
        among = self.done if among is None else among
        return Score.of(self.task, self._marked(among), self.targets.student[among], seed)

    def metrics(self, among: Mask) -> dict[str, Any]:
        """How many targets are `among`, and their metrics without intervals."""
        count = int(among.sum())
        tally = self.task.tally(self._marked(among), np.zeros(count, np.int32))
        return {"answers": count, **defined(tally.scores())}

    def frame(self) -> pd.DataFrame:
        """A row for each target that is done."""
        log, rows, frame = self.targets.log, self.targets.row, self.targets.frame()
        table = self.task.table(self.values, log, rows).drop(columns=frame.columns, errors="ignore")
        parts = [frame.iloc[:, :3], table, frame.iloc[:, 3:]]
        if self.llm_values is not None:
            theirs = self.task.table(self.llm_values, log, rows)
            recorded = [*frame.columns, "response", "score"]
            parts.append(theirs.drop(columns=recorded, errors="ignore").add_suffix("_llm"))
        frame = pd.concat(parts, axis=1)
        frame = frame if self.runs is None else frame.assign(run=self.runs)
        return frame[self.done].reset_index(drop=True)

    def _marked(self, among: Mask) -> Marks:
        return {key: column[among] for key, column in self._marks.items()}

    @cached_property
    def _marks(self) -> Marks:
        return self.task.marks(self.values, self.targets.log, self.targets.row)
