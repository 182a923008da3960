"""A spot check that a user's predictor or selector doesn't read past what it may see.

Bulk queries share one history, which holds the very answers that they ask about.
"""

from collections.abc import Callable, Mapping
from dataclasses import is_dataclass, replace
from math import isclose
from numbers import Real
from typing import Any

import numpy as np

from ..nodes.tasks.validation import misuse
from ..records import Queries

_CHECKED = 8  # queries of each batch
_ROUNDING = 1e-3  # sums in single precision depend on their batch


def check_no_leak(
    method: Callable[..., Any], queries: Queries, given: Any, ask: Callable[[Queries], Any]
) -> None:
    """Refuse a method whose results change when it is given each query's past alone.

    Args:
        method: The user's, to name in the error.
        queries: What it was asked.
        given: Its result for each query.
        ask: Calls it with other queries.
    """
    if method.__module__.startswith("whykt."):  # the tests check whykt's own
        return
    for query in np.unique(np.linspace(0, len(queries) - 1, _CHECKED).astype(int)).tolist():
        alone = queries.take(np.array([query]))
        alone = replace(alone, history=queries.past(query), student=np.zeros(1, int))
        first, again = (ask(alone)[0] for _ in range(2))
        is_repeatable = _alike(first, again)  # a random method can't be checked
        if is_repeatable and not _alike(first, given[query]):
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
