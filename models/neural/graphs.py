"""Graphs counted from a cohort's answers."""

import numpy as np
from scipy import sparse

from ...records import Log
from ...records.arrays import Ints
from ..vocabulary import Vocabulary

_DOUBT = 10  # students who count as showing no support


def transitions(cohort: Log, vocabulary: Vocabulary) -> sparse.csr_array:
    """Concepts by concepts: where students go next, when they go on to another."""
    met = vocabulary.shares(cohort.bank)[vocabulary.slots(cohort.bank, cohort.exercise)]
    later = np.flatnonzero(cohort.position > 0)
    return _shares(_without_diagonal(met[later - 1].T @ met[later]))


def support(cohort: Log, vocabulary: Vocabulary, among: Ints) -> sparse.csr_array:
    """Exercises by exercises: how far doing well on one goes with doing well on the other.

    Only the slots `among` are linked, since every pair of them is counted.
    """
    slots, count = vocabulary.slots(cohort.bank, cohort.exercise), len(cohort.students)
    usual = np.bincount(slots, cohort.correct) / np.bincount(slots)
    pairs, first = np.unique(np.stack([cohort.student, slots]), axis=1, return_index=True)
    kept = np.isin(pairs[1], among)
    surprise, met = (
        sparse.csr_array((values[kept], tuple(pairs[:, kept])), (count, vocabulary.size))
        for values in ((cohort.correct - usual[slots])[first], np.ones(len(first)))
    )
    weight = met.T @ met
    weight.data = 1 / (weight.data + _DOUBT)
    return _shares(_without_diagonal((surprise.T @ surprise).maximum(0) * weight))


def strongest(graph: sparse.csr_array, count: int) -> Ints:
    """Each node's `count` strongest neighbours, padded with the last node."""
    edges, nodes = graph.tocoo(), len(graph.indptr) - 1
    order = np.lexsort((edges.col, np.negative(edges.data), edges.row))
    rank = np.arange(len(order)) - graph.indptr[edges.row[order]]
    kept, rank = order[rank < count], rank[rank < count]
    neighbours = np.full((nodes, count), nodes - 1)
    neighbours[edges.row[kept], rank] = edges.col[kept]
    return neighbours


def _without_diagonal(graph: sparse.csr_array) -> sparse.csr_array:
    graph = sparse.csr_array(graph - sparse.diags_array(graph.diagonal()))
    graph.eliminate_zeros()
    return graph


def _shares(graph: sparse.csr_array) -> sparse.csr_array:
    """Each row scaled to sum to 1, if it has an edge."""
    return sparse.csr_array(sparse.diags_array(1 / np.maximum(graph.sum(axis=1), 1e-12)) @ graph)
