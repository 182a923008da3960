"""A spot check that a user's predictor or selector doesn't read past what it may see.

Bulk queries share one history, which holds the very answers that they ask about.
"""

from collections.abc import Callable, Mapping
from dataclasses import is_dataclass
from math import isclose
from numbers import Real
from typing import Any

import numpy as np

from ..nodes.tasks.validation import misuse
from ..records import Queries

_CHECKED = 8  # queries of each batch
_ROUNDING = 1e-3  # sums in single precision depend on their batch


def check_blind(
    method: Callable[..., Any], queries: Queries, given: Any, ask: Callable[[Queries], Any]
) -> None:
    """`ask`, which calls `method`, must repeat what it has `given` from each query's past alone."""
    if method.__module__.startswith("whykt."):  # tests hold these to it
        return
    for query in np.unique(np.linspace(0, len(queries) - 1, _CHECKED).astype(int)).tolist():
        alone = Queries.after(queries.past(query), queries.target(query))
        first, again = (ask(alone)[0] for _ in range(2))
        if _alike(first, again) and not _alike(first, given[query]):  # a random one can't be told
            raise misuse(
                method,
                "gives another result once the answer to predict and all later ones are removed, "
                "so it leaks. Read only the first `queries.seen` answers of a query's student",
            )


def _alike(one: Any, other: Any) -> bool:
    if is_dataclass(one) and type(one) is type(other):
        return _alike(vars(one), vars(other))
    if isinstance(one, Mapping) and isinstance(other, Mapping):
        return one.keys() == other.keys() and all(_alike(one[key], other[key]) for key in one)
    if isinstance(one, list | tuple | np.ndarray) and isinstance(other, type(one)):
        return len(one) == len(other) and all(map(_alike, one, other))
    if isinstance(one, Real) and isinstance(other, Real):
        return isclose(one, other, abs_tol=_ROUNDING)
    return bool(one == other)
