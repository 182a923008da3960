"""Networks on graphs that are counted from the cohort's answers: GKT and HGKT."""

import numpy as np
import torch
from scipy import sparse
from scipy.cluster.hierarchy import fcluster, ward
from torch import Tensor, nn

from ...records import Log
from ...utils.arrays import Floats, Ints
from ..vocabulary import Vocabulary
from .attention import CosineAttention
from .batching import SequenceBatch
from .exercise_encoder import ExerciseEncoder, ExerciseTensors, TableSizes
from .memory import EraseAddGates, concept_states
from .network import (
    INIT_STD,
    Network,
    Readout,
    states_at,
    weighted_mean,
)
from .predictor import NeuralPredictor
from .sequence import ConceptEmbedding, SequenceNetwork
from .settings import NeuralSettings

_MAX_LINKED = 2000  # HGKT's graph and schemas are made of this many of the most answered exercises
_PRIOR_STUDENTS = 10  # shrinks the covariance of two exercises towards 0


class GKTNetwork(Network):
    """A state for each concept. An answer updates its own, and sends messages to neighbours."""

    neighbours: Tensor
    edges: Tensor  # the weights out to each neighbour, and in from it

    def __init__(self, settings: NeuralSettings, sizes: TableSizes) -> None:
        super().__init__(settings, sizes)
        width, self.padding, self.degree = settings.width, sizes.concepts, settings.slots
        self.register_buffer("neighbours", torch.zeros(self.padding + 1, self.degree).long())
        self.register_buffer("edges", torch.zeros(self.padding + 1, self.degree, 2))
        self.first = nn.Parameter(torch.zeros(width))
        self.sender, self.receiver = (nn.Linear(width, width, bias=False) for _ in range(2))
        self.concept, self.kinds = nn.Linear(width, width), nn.Linear(3, 2 * width)
        self.gates, self.cell = EraseAddGates(width, width), nn.GRUCell(width, width)
        self.readout = Readout(2 * width, settings)

    def prepare(self, cohort: Log, encoder: ExerciseEncoder) -> None:
        graph = transition_graph(cohort, encoder.vocabulary)
        neighbours = strongest_neighbours((graph + graph.T).tocsr(), self.degree)
        own = np.arange(len(neighbours)).repeat(self.degree)
        out_and_in = [graph[own, neighbours.ravel()], graph[neighbours.ravel(), own]]
        self.neighbours.copy_(torch.tensor(neighbours))
        self.edges.copy_(torch.stack([*map(torch.tensor, out_and_in)], -1).view_as(self.edges))

    def trace(self, batch: SequenceBatch, past: Tensor, answers: Tensor, targets: Tensor) -> Tensor:
        own, shares = batch.past.concepts, batch.past.shares
        others, edges = self._neighbours(batch.past)
        touched, pad = torch.cat([own, others], -1), nn.functional.pad
        shares, edges = pad(shares, (0, self.degree)), pad(edges, (0, 0, own.shape[-1], 0))
        # For each touched concept: whether it is the exercise's own, and its edges out and in.
        edge_types = torch.cat([(shares > 0).float()[..., None], edges], -1)
        scale, shift = self.kinds(edge_types).chunk(2, -1)
        inputs = self.concept(self.exercises.concept_vectors(touched)) + shift + answers[:, :, None]
        strength = scale * edge_types.sum(-1, keepdim=True).sqrt()
        read = concept_states(batch, touched, self.first, self._update, shares, inputs, strength)
        return self.readout(read, targets)

    def _neighbours(self, exercises: ExerciseTensors) -> tuple[Tensor, Tensor]:
        """The other concepts with the strongest edges to an exercise's own, and those edges."""
        own = exercises.concepts.clamp(max=self.padding)
        candidates = self.neighbours[own].flatten(-2)
        same = candidates[..., None] == candidates[..., None, :]
        edges = same.float() @ (self.edges[own] * exercises.shares[..., None, None]).flatten(-3, -2)
        redundant = same.tril(-1).any(-1) | (candidates[..., None] == own[..., None, :]).any(-1)
        candidates, edges = (
            candidates.masked_fill(redundant, self.padding),
            edges * ~redundant[..., None],
        )
        best = edges.sum(-1).argsort(dim=-1, descending=True, stable=True)[..., : self.degree]
        return candidates.gather(-1, best), edges.take_along_dim(best[..., None], -2)

    def _update(self, states: Tensor, shares: Tensor, inputs: Tensor, strength: Tensor) -> Tensor:
        sent = self.sender(weighted_mean(states, shares))[:, None]
        message = (self.receiver(states) + sent + inputs).relu() * strength
        erase, add = self.gates(message)
        gated = torch.addcmul(add, message, 1 - erase)
        return self.cell(gated.flatten(0, 1), states.flatten(0, 1)).view_as(states)


class PublishedGKT(SequenceNetwork):
    """A state for every concept, all of which each answer updates along the transition graph."""

    graph: Tensor

    def __init__(self, settings: NeuralSettings, sizes: TableSizes) -> None:
        super().__init__()
        width, self.count = settings.width, sizes.concepts + 1  # the last is for unseen ones
        self.register_buffer("graph", torch.zeros(self.count, self.count))
        self.concepts = nn.Parameter(INIT_STD * torch.randn(self.count, width))
        self.answers = ConceptEmbedding(sizes, width, by_outcome=True)
        hidden = nn.Linear(2 * width, width), nn.ReLU()
        self.own = nn.Sequential(*hidden, nn.Linear(width, width), nn.ReLU())
        # The first layer of the outgoing and of the incoming function, by the part of its input.
        self.sender, self.receiver = nn.Linear(2 * width, 2 * width), nn.Linear(width, 2 * width)
        self.identity = nn.Linear(width, 2 * width, bias=False)
        self.second = nn.ModuleList(nn.Linear(width, width) for _ in range(2))
        self.gates, self.cell = EraseAddGates(width, width), nn.GRUCell(width, width)
        self.strength = nn.Parameter(torch.full((self.count, 1), 0.1))
        self.output = nn.Linear(width, 1)

    def prepare(self, cohort: Log, encoder: ExerciseEncoder) -> None:
        self.graph.copy_(torch.tensor(transition_graph(cohort, encoder.vocabulary).toarray()))

    def steps(self, batch: SequenceBatch) -> Tensor:
        past, targets = self._shares(batch.past), self._shares(batch.targets)
        answers, identity = self.answers(batch.past, batch.outcome), self.identity(self.concepts)
        states = self.concepts.new_zeros(len(past), *self.concepts.shape)
        read = [states[:, 0]]
        for step in range(1, past.shape[1]):
            states = self._update(states, past[:, step], answers[:, step], identity)
            read.append(weighted_mean(states, targets[:, step]))
        return self.output(torch.stack(read, 1))[..., 0]

    def _shares(self, exercises: ExerciseTensors) -> Tensor:
        blank = exercises.shares.new_zeros(*exercises.slot.shape, self.count)
        return blank.scatter_add(-1, exercises.concepts.clamp(max=self.count - 1), exercises.shares)

    def _update(self, states: Tensor, shares: Tensor, answer: Tensor, identity: Tensor) -> Tensor:
        sender = torch.cat([weighted_mean(states, shares), answer], -1)
        hidden = (self.sender(sender)[:, None] + self.receiver(states) + identity).relu()
        edges = shares @ self.graph, shares @ self.graph.T
        parts = zip(edges, self.second, hidden.chunk(2, -1), strict=True)
        outgoing, incoming = (edge[..., None] * layer(part).relu() for edge, layer, part in parts)
        message = torch.where(shares[..., None] > 0, self.own(sender)[:, None], outgoing + incoming)
        erase, add = self.gates(message)
        gated = message + self.strength * (add - erase * message)
        return self.cell(gated.flatten(0, 1), states.flatten(0, 1)).view_as(states)


class GKT(NeuralPredictor):
    """Graph-based Knowledge Tracing (Nakagawa et al., 2019), on the graph of transitions."""

    name = "gkt"
    architecture = GKTNetwork
    published_architecture = PublishedGKT
    per_concept = True
    settings = NeuralSettings(width=24, slots=4, window=100, reach=1000, batch=4096, rate=1.5e-2)


class HGKTNetwork(Network):
    """Schemas are clusters of texts. Convolutions over exercises, then schemas, embed them."""

    centres: Tensor  # of the schemas
    pooling: Tensor  # schemas by exercises
    supported: Tensor  # each exercise's text, mixed with its neighbours'
    links: Tensor  # between schemas

    def __init__(self, settings: NeuralSettings, sizes: TableSizes) -> None:
        super().__init__(settings, sizes)
        width, linked = settings.width, min(sizes.exercises, _MAX_LINKED)
        schemas = min(settings.slots, linked)
        self.register_buffer("centres", torch.zeros(schemas, sizes.text))
        self.register_buffer("pooling", torch.zeros(schemas, linked))
        self.register_buffer("supported", torch.zeros(linked, sizes.text))
        self.register_buffer("links", torch.zeros(schemas, schemas))
        self.lower, self.upper = nn.Linear(sizes.text, width), nn.Linear(width, width)
        self.lstm, self.recall = nn.LSTM(2 * width, width, batch_first=True), CosineAttention()
        self.readout = Readout(5 * width, settings)

    def prepare(self, cohort: Log, encoder: ExerciseEncoder) -> None:
        assert encoder.texts is not None
        answers = np.bincount(encoder.vocabulary.slots(cohort.bank, cohort.exercise))
        linked = np.argsort(-answers, kind="stable")[:_MAX_LINKED]
        graph = support_graph(cohort, encoder.vocabulary, linked)[linked][:, linked].toarray()
        graph, texts = (graph + np.eye(len(graph))) / 2, encoder.texts.known[linked]
        members = _clusters(texts, len(self.centres))
        pooling = members / np.maximum(members.sum(axis=1, keepdims=True), 1)
        self.centres.copy_(torch.tensor(pooling @ texts))
        self.pooling.copy_(torch.tensor(pooling))
        self.supported.copy_(torch.tensor(graph @ texts))
        self.links.copy_(torch.tensor(pooling @ graph @ members.T))

    def trace(self, batch: SequenceBatch, past: Tensor, answers: Tensor, targets: Tensor) -> Tensor:
        schemas = self.upper(self.links @ self.pooling @ self.lower(self.supported).relu()).tanh()
        earlier, target = (self._schema(each, schemas) for each in (batch.past, batch.targets))
        states = self.lstm(torch.cat([answers, earlier], -1))[0]
        attended = self.recall(target, earlier, states, batch.seen)
        related = (target @ schemas.T).softmax(-1) @ schemas
        return self.readout(states_at(states, batch.seen), attended, related, target, targets)

    def _schema(self, exercises: ExerciseTensors, schemas: Tensor) -> Tensor:
        """The embedding of the schema nearest to each text; zeros for no text."""
        similarity = exercises.text @ self.centres.T - self.centres.square().sum(-1) / 2
        nearest = nn.functional.embedding(similarity.argmax(-1), schemas)
        return nearest * exercises.text.any(-1, keepdim=True)


class HGKT(NeuralPredictor):
    """Hierarchical Graph Knowledge Tracing (Tong et al., 2020)."""

    name = "hgkt"
    needs = ("text",)
    architecture = HGKTNetwork
    settings = NeuralSettings(slots=32)


def transition_graph(cohort: Log, vocabulary: Vocabulary) -> sparse.csr_array:
    """Concepts by concepts: where the students of `cohort` go next, when they change concept."""
    met = vocabulary.q_matrix(cohort.bank)[vocabulary.slots(cohort.bank, cohort.exercise)]
    later = np.flatnonzero(cohort.position > 0)
    return _row_normalised(_without_diagonal(met[later - 1].T @ met[later]))


def support_graph(cohort: Log, vocabulary: Vocabulary, among: Ints) -> sparse.csr_array:
    """Exercises by exercises: the positive covariance of the residuals of first attempts.

    Only the slots in `among` are linked, since every pair of them is counted.
    """
    slots, count = vocabulary.slots(cohort.bank, cohort.exercise), len(cohort.students)
    rate = np.bincount(slots, cohort.correct) / np.bincount(slots)
    pairs, first = np.unique(np.stack([cohort.student, slots]), axis=1, return_index=True)
    kept = np.isin(pairs[1], among)
    residual, met = (
        sparse.csr_array((values[kept], tuple(pairs[:, kept])), (count, vocabulary.size))
        for values in ((cohort.correct - rate[slots])[first], np.ones(len(first)))
    )
    weight = met.T @ met
    weight.data = 1 / (weight.data + _PRIOR_STUDENTS)
    return _row_normalised(_without_diagonal((residual.T @ residual).maximum(0) * weight))


def strongest_neighbours(graph: sparse.csr_array, count: int) -> Ints:
    """Each node's `count` strongest neighbours, padded with the last node."""
    edges, nodes = graph.tocoo(), len(graph.indptr) - 1
    order = np.lexsort((edges.col, np.negative(edges.data), edges.row))
    rank = np.arange(len(order)) - graph.indptr[edges.row[order]]
    kept, rank = order[rank < count], rank[rank < count]
    neighbours = np.full((nodes, count), nodes - 1)
    neighbours[edges.row[kept], rank] = edges.col[kept]
    return neighbours


def _clusters(texts: Floats, count: int) -> Floats:
    """Clusters by texts, 1 for a member, from Ward's hierarchical clustering."""
    labels = fcluster(ward(texts), count, "maxclust") - 1 if len(texts) > 1 else np.zeros(1)
    return (np.arange(count)[:, None] == labels).astype(float)


def _without_diagonal(graph: sparse.csr_array) -> sparse.csr_array:
    graph = sparse.csr_array(graph - sparse.diags_array(graph.diagonal()))
    graph.eliminate_zeros()
    return graph


def _row_normalised(graph: sparse.csr_array) -> sparse.csr_array:
    """Each row scaled to sum to 1, if it has an edge."""
    return sparse.csr_array(sparse.diags_array(1 / np.maximum(graph.sum(axis=1), 1e-12)) @ graph)
