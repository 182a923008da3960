"""The sweep over prefix length, and the control with a shuffled knowledge state."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import replace

import numpy as np

from ....records import Log, Queries
from ....utils.arrays import Ints
from .okt_model import OKT
from .settings import Settings


def sweep(
    cohort: Log, lengths: Iterable[int], settings: Settings = OKT.settings, seed: int = 0
) -> Iterator[OKT]:
    """Fit a model for each prefix length. The base model is fine-tuned once for all of them.

    Args:
        cohort: The training students.
        lengths: The prefix lengths.
        settings: The other settings.
        seed: The seed of every fit.

    Example:
        >>> for model in sweep(cohort, [5, 20, 100]):  # doctest: +SKIP
        ...     print(model.settings.prefix, model.losses["steering"][-1])
    """
    for each in [replace(settings, prefix=length) for length in lengths]:
        model = OKT()
        model.settings = each
        yield model.fit(cohort, seed)


def first_attempts(queries: Queries) -> np.ndarray:
    """For each of `queries`, whether the student's visible history lacks its exercise."""
    log = queries.history
    asked = zip(log.starts[queries.student], queries.seen, queries.exercise, strict=True)
    return np.array([code not in log.exercise[at : at + seen] for at, seen, code in asked], bool)


def shuffled(queries: Queries, seed: int = 0) -> Ints:
    """For each query, the position of another student's query, whose state it is to be given.

    A state also reflects the exercise and whether it was tried before, so those are held fixed. A
    query with no such match keeps its own state.

    Args:
        queries: The queries.
        seed: The seed of the random choices.

    Example:
        >>> control = model.write(queries, states_of=shuffled(queries))  # doctest: +SKIP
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
