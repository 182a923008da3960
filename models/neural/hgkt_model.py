"""Hierarchical Graph Knowledge Tracing (Tong et al., 2020)."""

import numpy as np
import torch
from scipy.cluster.hierarchy import fcluster, ward
from torch import Tensor, nn

from ...records import Log
from ...records.arrays import Floats
from .attention import Recall
from .batching import Batch
from .exercise_encoder import Catalogue, Exercises
from .graphs import support
from .network import Network, Readout, at
from .predictor import NeuralPredictor
from .settings import Settings, Sizes

_LINKED = 2000  # the most answered exercises, which make the graph and the schemas


class HGKTNetwork(Network):
    """Schemas are clusters of texts. Convolutions over exercises, then schemas, embed them."""

    centres: Tensor  # of the schemas
    pooling: Tensor  # schemas by exercises
    supported: Tensor  # each exercise's text, mixed with its neighbours'
    links: Tensor  # between schemas

    def __init__(self, settings: Settings, sizes: Sizes) -> None:
        super().__init__(settings, sizes)
        width, linked = settings.width, min(sizes.exercises, _LINKED)
        schemas = min(settings.slots, linked)
        self.register_buffer("centres", torch.zeros(schemas, sizes.text))
        self.register_buffer("pooling", torch.zeros(schemas, linked))
        self.register_buffer("supported", torch.zeros(linked, sizes.text))
        self.register_buffer("links", torch.zeros(schemas, schemas))
        self.lower, self.upper = nn.Linear(sizes.text, width), nn.Linear(width, width)
        self.lstm, self.recall = nn.LSTM(2 * width, width, batch_first=True), Recall()
        self.readout = Readout(5 * width, settings)

    def prepare(self, cohort: Log, catalogue: Catalogue) -> None:
        assert catalogue.texts is not None
        answers = np.bincount(catalogue.vocabulary.slots(cohort.bank, cohort.exercise))
        linked = np.argsort(-answers, kind="stable")[:_LINKED]
        graph = support(cohort, catalogue.vocabulary, linked)[linked][:, linked].toarray()
        graph, texts = (graph + np.eye(len(graph))) / 2, catalogue.texts.known[linked]
        members = _clusters(texts, len(self.centres))
        pooling = members / np.maximum(members.sum(axis=1, keepdims=True), 1)
        self.centres.copy_(torch.tensor(pooling @ texts))
        self.pooling.copy_(torch.tensor(pooling))
        self.supported.copy_(torch.tensor(graph @ texts))
        self.links.copy_(torch.tensor(pooling @ graph @ members.T))

    def trace(self, batch: Batch, past: Tensor, answers: Tensor, asked: Tensor) -> Tensor:
        schemas = self.upper(self.links @ self.pooling @ self.lower(self.supported).relu()).tanh()
        earlier, target = (self._schema(each, schemas) for each in (batch.past, batch.asked))
        states = self.lstm(torch.cat([answers, earlier], -1))[0]
        recalled = self.recall(target, earlier, states, batch.seen)
        related = (target @ schemas.T).softmax(-1) @ schemas
        return self.readout(at(states, batch.seen), recalled, related, target, asked)

    def _schema(self, exercises: Exercises, schemas: Tensor) -> Tensor:
        """The embedding of the schema nearest to each text; zeros for no text."""
        nearness = exercises.text @ self.centres.T - self.centres.square().sum(-1) / 2
        found = nn.functional.embedding(nearness.argmax(-1), schemas)
        return found * exercises.text.any(-1, keepdim=True)


def _clusters(texts: Floats, count: int) -> Floats:
    """Clusters by texts, 1 for a member, from Ward's hierarchical clustering."""
    labels = fcluster(ward(texts), count, "maxclust") - 1 if len(texts) > 1 else np.zeros(1)
    return (np.arange(count)[:, None] == labels).astype(float)


class HGKT(NeuralPredictor):
    name = "hgkt"
    needs = ("text",)
    architecture = HGKTNetwork
    settings = Settings(slots=32)
