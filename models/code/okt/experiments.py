"""The sweep over prefix length, and the control with a shuffled knowledge state."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import replace

import numpy as np

from ....records import Log, Queries
from ....records.arrays import Ints
from .okt_model import OKT
from .settings import Settings


def sweep(
    cohort: Log, lengths: Iterable[int], settings: Settings = OKT.settings, seed: int = 0
) -> Iterator[OKT]:
    """A fitted model for each prefix length. The base model is fine-tuned once for all."""
    for each in [replace(settings, prefix=length) for length in lengths]:
        model = OKT()
        model.settings = each
        yield model.fit(cohort, seed)


def first_attempts(queries: Queries) -> np.ndarray:
    """Whether each query's history lacks its exercise."""
    log = queries.history
    asked = zip(log.starts[queries.student], queries.seen, queries.exercise, strict=True)
    return np.array([code not in log.exercise[at : at + seen] for at, seen, code in asked], bool)


def shuffled(queries: Queries, seed: int = 0) -> Ints:
    """For `write`: for each query, another student's at the same exercise and stage.

    A state also reflects the exercise and whether it was tried before, so those are held fixed.
    A query with no such match keeps its own state.
    """
    groups, random = defaultdict(list), np.random.default_rng(seed)
    for query, key in enumerate(zip(queries.exercise, first_attempts(queries), strict=True)):
        groups[key].append(query)
    donors = np.arange(len(queries))
    for group in map(np.array, groups.values()):
        for query in group:
            if len(others := group[queries.student[group] != queries.student[query]]):
                donors[query] = random.choice(others)
    return donors
