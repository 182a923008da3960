"""The neural models' building blocks, against their equations."""

from types import SimpleNamespace

import numpy as np
import torch
from numpy.testing import assert_allclose

from whykt.models.neural.attention import MonotonicAttention, gaps
from whykt.models.neural.batching import Batcher
from whykt.models.neural.exercise_encoder import ExerciseEncoder
from whykt.models.neural.graph_based import strongest_neighbours, support_graph, transition_graph
from whykt.models.neural.memory import MemoryWrites, concept_states, write
from whykt.models.neural.settings import NeuralSettings
from whykt.models.vocabulary import Vocabulary

from .helpers import every_answer, log_of


def test_batches_hold_each_query_once_with_little_padding():
    lengths = np.random.default_rng(0).geometric(1 / 40, size=400)
    log = log_of(
        *[(s, n % 7, n % 2, "a;b") for s, length in enumerate(lengths) for n in range(length)]
    )
    batcher = Batcher(
        every_answer(log), ExerciseEncoder.fit(log, None), 50, 50, torch.device("cpu")
    )
    queries = torch.cat([b.query.flatten() for b in batcher.batches(512, np.random.default_rng(0))])
    assert queries[queries >= 0].sort().values.tolist() == list(range(len(log)))
    assert len(queries) < 1.2 * len(log)


def test_a_write_erases_and_then_adds():
    memory, weight, erase, add = torch.tensor([2.0, 0.5, 0.25, -1.0])
    assert write(memory, weight, erase, add) == 2 * (1 - 0.5 * 0.25) + 0.5 * -1


def test_the_fused_writes_match_single_ones_and_have_their_gradient():
    random = np.random.default_rng(0)
    shapes = (3, 2), (2, 4, 3, 1), (2, 4, 1, 2), (2, 4, 1, 2)
    first, *steps = (torch.tensor(random.random(shape), requires_grad=True) for shape in shapes)
    memories = [first.expand(2, 3, 2)]
    for step in range(4):
        memories.append(write(memories[-1], *(each[:, step] for each in steps)))
    assert torch.allclose(MemoryWrites.apply(first, *steps), torch.stack(memories, 1))
    assert torch.autograd.gradcheck(MemoryWrites.apply, (first, *steps))


def test_a_concepts_state_is_its_latest_visible_write():
    touched = torch.tensor([[[0, 1], [1, 2], [0, 3]], [[2, 3], [2, 0], [2, 1]]])
    added = torch.tensor([1.0, 10, 100]).expand(2, 3)[..., None, None]
    concepts = torch.tensor([[0, 1], [1, 2], [0, 7]]).expand(2, 3, 2)
    targets = SimpleNamespace(concepts=concepts, shares=torch.full((2, 3, 2), 0.5))
    batch = SimpleNamespace(targets=targets, seen=torch.arange(3).expand(2, 3))
    read = concept_states(batch, touched, torch.zeros(1), torch.add, added)
    assert read[..., 0].tolist() == [[1, (11 + 10) / 2, 101 / 2], [0, 11 / 2, 10 / 2]]


def test_monotonic_attention_follows_its_equations():
    random = np.random.default_rng(0)
    query, keys, values = (random.normal(size=(rows, 4)) for rows in (1, 5, 5))
    scores = keys[:4] @ query[0] / 2
    drawn = np.exp(scores) / np.exp(scores).sum()
    distance = np.sqrt([(3 - step) * drawn[step + 1 :].sum() for step in range(4)])
    weights = np.exp(scores * np.exp(-np.logaddexp(0, -2) * distance))
    parts = (torch.tensor(each).float()[None, None] for each in (query, keys, values))
    mixed = MonotonicAttention(NeuralSettings(width=4, heads=1)).mix(
        *parts, gaps(5, torch.tensor([[3]]))
    )
    assert_allclose(mixed.detach().ravel(), weights @ values[:4] / weights.sum(), atol=1e-5)


def test_transitions_are_counted_within_students():
    paths = {"one": "aabac", "other": "bab"}
    log = log_of(*[(student, step, 1, step) for student, path in paths.items() for step in path])
    graph = transition_graph(log, Vocabulary.of(log))
    assert_allclose(graph.toarray()[:3, :3], [[0, 2 / 3, 1 / 3], [1, 0, 0], [0, 0, 0]])
    assert strongest_neighbours(graph, 2).tolist() == [[1, 2], [0, 3], [3, 3], [3, 3]]


def test_support_links_exercises_that_go_well_together():
    outcomes = [(s, {"x": s % 2, "y": s % 2, "z": 1 - s % 2}) for s in range(10)]
    log = log_of(*[(s, e, right, "c") for s, answers in outcomes for e, right in answers.items()])
    graph = support_graph(log, Vocabulary.of(log), np.arange(3))
    assert_allclose(graph.toarray()[:3, :3], [[0, 1, 0], [1, 0, 0], [0, 0, 0]])
