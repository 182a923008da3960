"""What a network is shown of each query: its prompt, and the student's latest submissions."""

from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from ....records import Queries
from ....records.arrays import Ints
from .representation import Representation, program_of, prompt_of

MARKS = 4  # right, wrong, the score, and whether it is the exercise asked about


class Asked(NamedTuple):
    prompt: Tensor  # [query, width]
    steps: Tensor  # [query, window + 1, 2 * width + MARKS]: the past, the target, then zeros
    seen: Tensor  # [query]: how many steps are past ones


class Histories:
    def __init__(
        self, queries: Queries, representation: Representation, window: int, device: torch.device
    ) -> None:
        self.queries, self.window, self.device = queries, window, device
        log, encode = queries.history, representation.vocabulary.encode
        self.prompts = representation.prompts(encode(map(prompt_of, log.bank)))
        codes, self.program = np.unique(log.response, return_inverse=True)
        self.tokens = encode(program_of(log, code) for code in codes)
        self.programs = representation.programs(self.tokens)

    def __getitem__(self, chosen: Ints) -> Asked:
        queries = self.queries.take(chosen)
        log, count = queries.history, np.minimum(queries.seen, self.window)
        query, step = np.nonzero(np.arange(self.window) < count[:, None])
        rows = (log.starts[queries.student] + queries.seen - count)[query] + step
        right, exercise = log.correct[rows], log.exercise[rows]
        score = np.where(np.isnan(log.score[rows]), right, log.score[rows])
        same = exercise == queries.exercise[query]
        marks = np.column_stack([right, 1 - right, score, same])
        past = np.hstack([self.prompts[exercise], self.programs[self.program[rows]], marks])
        prompt = self.prompts[queries.exercise]
        steps = np.zeros((len(queries), self.window + 1, past.shape[1]), np.float32)
        steps[query, step] = past
        latest = np.full(len(queries), -1)
        np.maximum.at(latest, query[same], np.flatnonzero(same))
        tried = np.flatnonzero(latest >= 0)
        steps[tried, count[tried]] = past[latest[tried]]  # the target repeats its last attempt
        steps[np.arange(len(queries)), count, : prompt.shape[1]] = prompt
        arrays = prompt, steps, count.astype(np.int64)
        return Asked(*(torch.from_numpy(each).to(self.device) for each in arrays))
