"""Retrieval on prompts and code."""

from dataclasses import dataclass, replace

import numpy as np

from ..records import Queries
from ..utils.arrays import Floats, Ints
from .program_text import Bags
from .selectors import Ranking, Retrieval


@dataclass
class ProgramRetrieval(Ranking):
    """Adds to the prompts' score how alike each past program is to the one being worked on.

    That is the student's previous submission to the target, or else their latest. Where the
    problems have no words, `prompts` is None and a problem is like itself alone.
    """

    prompts: Retrieval | None
    name: str = "retrieval"

    def for_one_trace(self) -> "ProgramRetrieval":
        return replace(self, prompts=self.prompts and self.prompts.for_one_trace())

    def prepare(self, queries: Queries) -> None:
        if self.prompts:
            self.prompts.prepare(queries)

    def scores(self, queries: Queries, past: Ints, position: Ints) -> Floats:
        same = (past == queries.exercise[:, None]) & (position < queries.seen[:, None])
        previous = np.where(same, position, -1).max(axis=1)
        anchors = np.where(previous < 0, queries.seen - 1, previous)
        rows = queries.history.starts[queries.student[0]] + position
        bags = Bags([answer.response or "" for answer in queries.history.answers_at(rows)])
        words = self.prompts.scores(queries, past, position) if self.prompts else same
        return words + bags.cosines_of(anchors)
