"""Which concepts come before which, from links that may run both ways or in circles."""

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy import sparse
from scipy.sparse.csgraph import connected_components, dijkstra

from ..models.vocabulary import tags_of
from ..records import Log
from ..records.arrays import Ints
from .standing import occasions

# A link in a circle is kept if this many students met its two concepts at different points,
# and this share of them did so in the link's order.
_FEWEST, _AGREEMENT = 5, 0.9


class Prerequisites:
    """Concept `before[i]` comes before `after[i]`, and no chain of them returns to its start.

    A link in a circle says only that two concepts are related. The order in which the class met
    them gives it a direction, and `inferred` marks it. With no clear order it is dropped.
    """

    def __init__(self, log: Log) -> None:
        codes, self._size = log.bank.concept_codes, len(log.bank.concepts)
        pairs = {(codes[a], codes[b]) for a, b in log.bank.links if a in codes and b in codes}
        links = np.array(sorted(pairs), np.int64).reshape(-1, 2)
        inferred = self._circular(links)
        kept = ~inferred
        kept[inferred] = _followed(log, links[inferred])
        kept[kept] = ~self._circular(links[kept])
        self.before, self.after = links[kept].T
        self.inferred = inferred[kept]
        self._backwards = self._graph(links[kept]).T.tocsr()

    def leading_to(self, concepts: Ints) -> NDArray[np.bool_]:
        """A mask of these concepts and of all that they build on."""
        return np.isfinite(dijkstra(self._backwards, indices=concepts, min_only=True))

    def _circular(self, links: Ints) -> NDArray[np.bool_]:
        _, circle = connected_components(self._graph(links), connection="strong")
        return circle[links[:, 0]] == circle[links[:, 1]]

    def _graph(self, links: Ints) -> sparse.csr_array:
        ends = tuple(links.T.astype(np.int32))
        return sparse.csr_array((np.ones(len(links)), ends), (self._size, self._size))


def _followed(log: Log, links: Ints) -> NDArray[np.bool_]:
    """Whether the class met each link's concepts in its order. A sitting has no order."""
    if not len(links):
        return np.zeros(0, bool)
    row, concept = tags_of(log.bank, log.exercise)
    met = pd.Series(occasions(log)[row]).groupby([concept, log.student[row]]).min()
    first = {code: part.droplevel(0) for code, part in met.groupby(level=0)}
    nobody = pd.Series(dtype=float)
    gaps = [first.get(after, nobody) - first.get(before, nobody) for before, after in links]
    along, against = np.array([((gap > 0).sum(), (gap < 0).sum()) for gap in gaps]).T
    return (along >= _FEWEST) & (along >= _AGREEMENT * (along + against))
