"""The order of the concepts: from the links between them, and from how the class met them."""

import numpy as np
import pandas as pd
from scipy import sparse
from scipy.sparse.csgraph import connected_components, dijkstra

from ..models.vocabulary import tags_of
from ..records import Log
from ..records.arrays import Floats, Ints, Mask
from .classwork import occasions

# A link in a circle is kept if this many students met its concepts in its order, and if they
# are this share of those who met the two on different occasions.
_MIN_STUDENTS, _MIN_AGREEMENT = 5, 0.9


class Curriculum:
    """Concept `before[i]` comes before `after[i]`, and no chain of them returns to its start.

    A link in a circle says only that two concepts are related. The order in which the class met
    them gives it a direction, and `inferred` marks it. With no clear order it is dropped.
    """

    def __init__(self, log: Log) -> None:
        codes, self._size = log.bank.concept_codes, len(log.bank.concepts)
        pairs = {(codes[a], codes[b]) for a, b in log.bank.links if a in codes and b in codes}
        links, encounters = np.array(sorted(pairs), np.int64).reshape(-1, 2), _first_encounters(log)
        inferred = self._circular(links)
        kept = ~inferred
        if inferred.any():
            kept[inferred] = _met_in_order(encounters, links[inferred])
            kept[kept] = ~self._circular(links[kept])
        self.before, self.after = links[kept].T
        self.inferred, self.dropped = inferred[kept], int((~kept).sum())
        self._backwards = self._graph(links[kept]).T.tocsr()
        usual = encounters.groupby(level="concept").median().reindex(range(self._size))
        self._place = usual.fillna(usual.max() + 1).fillna(0).to_numpy()

    def leading_to(self, concepts: Ints) -> Mask:
        """These concepts, and all that they build on."""
        return np.isfinite(dijkstra(self._backwards, indices=concepts, min_only=True))

    def ahead(self, met: Mask, wanted: Mask) -> Floats:
        """By how many concepts each one that a student has not met is ahead of them."""
        reached = max(met.sum(), self._place[wanted & ~met].min(initial=self._size))
        return np.maximum(self._place - reached, 0) * ~met

    def _circular(self, links: Ints) -> Mask:
        _, circle = connected_components(self._graph(links), connection="strong")
        return circle[links[:, 0]] == circle[links[:, 1]]

    def _graph(self, links: Ints) -> sparse.csr_array:
        ends = tuple(links.T.astype(np.int32))
        return sparse.csr_array((np.ones(len(links)), ends), (self._size, self._size))


def _first_encounters(log: Log) -> pd.Series:
    """By concept and student: how many other concepts they had met before it."""
    row, concept = tags_of(log.bank, log.exercise)
    pairs = pd.DataFrame(
        {"concept": concept, "student": log.student[row], "at": occasions(log)[row]}
    )
    first = pairs.groupby(["concept", "student"])["at"].min()
    return first.groupby(level="student").rank(method="min") - 1


def _met_in_order(encounters: pd.Series, links: Ints) -> Mask:
    """Whether the class met each link's concepts in its order."""
    place = {code: part.droplevel("concept") for code, part in encounters.groupby(level="concept")}
    nobody = pd.Series(dtype=float)
    gaps = [place.get(after, nobody) - place.get(before, nobody) for before, after in links]
    along, against = np.array([((gap > 0).sum(), (gap < 0).sum()) for gap in gaps]).T
    return (along >= _MIN_STUDENTS) & (along >= _MIN_AGREEMENT * (along + against))
