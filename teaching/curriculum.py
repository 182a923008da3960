"""The order of the concepts: from the links between them, and from how the class met them."""

import numpy as np
import pandas as pd
from scipy import sparse
from scipy.sparse.csgraph import connected_components, dijkstra

from ..models.sittings import occasions
from ..models.vocabulary import tags_of
from ..records import Log
from ..utils.arrays import Floats, Ints, Mask

# A link in a cycle is kept only if enough students met its two concepts in the link's order.
_MIN_STUDENTS = 5
_MIN_AGREEMENT = 0.9  # as a share of those who met the two on different occasions


class Curriculum:
    """The prerequisites between concepts, as an acyclic graph with edges `before[i]` to `after[i]`.

    A link in a cycle says only that two concepts are related. It is kept, and marked in `inferred`,
    if the class met the concepts in its order. Otherwise it is dropped, and counted in `dropped`.
    """

    def __init__(self, log: Log) -> None:
        codes, self._size = log.bank.concept_codes, len(log.bank.concepts)
        pairs = {(codes[a], codes[b]) for a, b in log.bank.links if a in codes and b in codes}
        links, encounters = np.array(sorted(pairs), np.int64).reshape(-1, 2), _first_encounters(log)
        inferred = self._in_cycle(links)
        kept = ~inferred
        if inferred.any():
            kept[inferred] = _met_in_order(encounters, links[inferred])
            kept[kept] = ~self._in_cycle(links[kept])
        self.before, self.after = links[kept].T
        self.inferred, self.dropped = inferred[kept], int((~kept).sum())
        self._reversed_graph = self._graph(links[kept]).T.tocsr()
        usual = encounters.groupby(level="concept").median().reindex(range(self._size))
        self._usual_position = usual.fillna(usual.max() + 1).fillna(0).to_numpy()

    def leading_to(self, concepts: Ints) -> Mask:
        """These concepts, and all that they build on."""
        return np.isfinite(dijkstra(self._reversed_graph, indices=concepts, min_only=True))

    def ahead(self, met: Mask, wanted: Mask) -> Floats:
        """For each concept not yet `met`, by how many concepts it lies ahead of the student."""
        reached = max(met.sum(), self._usual_position[wanted & ~met].min(initial=self._size))
        return np.maximum(self._usual_position - reached, 0) * ~met

    def _in_cycle(self, links: Ints) -> Mask:
        _, component = connected_components(self._graph(links), connection="strong")
        return component[links[:, 0]] == component[links[:, 1]]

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
