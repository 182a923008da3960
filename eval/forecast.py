"""One predictor's probabilities for a set of targets, and what they cost."""

from dataclasses import dataclass, field, replace

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from ..records.arrays import Floats
from .bootstrap import Score
from .targets import Targets

Mask = NDArray[np.bool_]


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
    """`p` is NaN where a prediction failed, or is not `done` because the budget ran out."""

    targets: Targets
    p: Floats
    done: Mask
    llm_p: Floats | None = None  # the LLM's own
    runs: NDArray[np.object_] | None = None
    usage: Usage = field(default_factory=Usage)
    seconds: float = 0
    shots: str | None = None  # a hash of the answers that were picked
    stopped: str | None = None
    fit_stopped: str | None = None  # why a model's fit ended before it was done
    hindered: int = 0  # predictions that the LLM gave although an earlier step of theirs failed

    @classmethod
    def blank(cls, targets: Targets, *, done: bool) -> "Forecast":
        return cls(targets, np.full(len(targets), np.nan), np.full(len(targets), done))

    @property
    def failed(self) -> int:
        missing = np.isnan(self.p if self.llm_p is None else self.llm_p) & self.done
        return int(missing.sum()) + self.hindered

    def llm_alone(self) -> "Forecast":
        return replace(self, p=self.llm_p)

    def score(self, seed: int, among: Mask | None = None) -> Score:
        """On the targets that are done, or on `among`."""
        targets, among = self.targets, self.done if among is None else among
        return Score.of(targets.correct[among], self.p[among], targets.student[among], seed)

    def frame(self) -> pd.DataFrame:
        """A row for each target that is done."""
        frame = self.targets.frame()
        frame.insert(3, "p", self.p)
        more = {"p_llm": self.llm_p, "run": self.runs}
        frame = frame.assign(**{name: each for name, each in more.items() if each is not None})
        return frame[self.done].reset_index(drop=True)
