"""A network behind the `Predictor` interface."""

from dataclasses import asdict, replace
from typing import ClassVar
from uuid import uuid4

import numpy as np
import pandas as pd
import torch
from scipy.special import expit

from ...records import Bank, Exercise, Log, Queries
from ...utils.arrays import Floats
from ..base import Predictor, Weights
from ..deduplicate import deduplicated
from ..vocabulary import tags_of
from .batching import Batcher
from .exercise_encoder import ExerciseEncoder
from .network import Network
from .runtime import best_device, one_thread, seeded
from .settings import NeuralSettings
from .training import NetworkTrainer, predict_log_odds

_MAX_LOG_ODDS = 12.0


class NeuralPredictor(Predictor):
    """A subclass names its network. Set `settings`, `epochs` or `time_limit` before `fit`.

    Attributes:
        architecture: The network's class.
        per_concept: Whether its state gives a mastery of each concept.
        settings: The hyperparameters.
        epochs: The most epochs to train for.
        time_limit: The most CPU seconds to train for.
        losses: After `fit`, the validation log loss of each epoch.

    Example:
        >>> from whykt.models import create
        >>> from whykt.records.demo import demo_class
        >>> model = create("dkt")
        >>> model.epochs = 2
        >>> len(model.fit(demo_class()).losses)
        2
    """

    architecture: ClassVar[type[Network]]
    per_concept: ClassVar[bool] = False
    settings = NeuralSettings()
    epochs = 100
    time_limit = 20 * 60.0

    def __init__(self) -> None:
        super().__init__()
        self.losses: list[float] = []
        self._fitted: tuple[ExerciseEncoder, Network] | None = None

    def learn(self, cohort: Log, seed: int) -> None:
        self._fitted, self.losses = None, []
        if not len(cohort):
            return
        cohort = deduplicated(cohort)
        encoder = ExerciseEncoder.fit(cohort, self.embedder if "text" in self.needs else None)
        with one_thread(), seeded(seed):
            network = self.architecture(self.settings, encoder.sizes)
            network.prepare(cohort, encoder)
            trainer = NetworkTrainer(
                network.to(best_device()), cohort, encoder, self.settings, seed
            )
            self.stopped = trainer.run(self.epochs, self.time_limit, self.name)
        self._fitted, self.losses = (encoder, network), trainer.losses

    def predict(self, queries: Queries) -> Floats:
        if self._fitted is None or not len(queries):
            return np.full(len(queries), 0.5)
        encoder, network = self._fitted
        if encoder.texts:
            encoder = replace(encoder, texts=encoder.texts.on_server_of(self.embedder))
            self._fitted = encoder, network
        reach = self.settings.reach
        with one_thread():
            batcher = Batcher(queries, encoder, reach, max(1, reach // 2), network.base.device)
            return expit(predict_log_odds(network, batcher).clip(-_MAX_LOG_ODDS, _MAX_LOG_ODDS))

    def mastery(self, log: Log) -> pd.DataFrame | None:
        """The prediction for an unseen exercise that has only the concept, and no text."""
        if not self.per_concept:
            return None
        bank, prefix = log.bank, uuid4().hex  # makes ids that no model knows
        names = np.array([concept.name for concept in bank.concepts], dtype=object)
        probes = [Exercise(f"{prefix} {name}", (name,)) for name in names]
        # An untagged exercise is its own concept. Tagging it keeps that name beside the probe's.
        tagged = [replace(e, concepts=tuple(c.name for c in bank.concepts_of(e))) for e in bank]
        history = replace(log, bank=Bank([*tagged, *probes]))
        rows, concepts = tags_of(bank, log.exercise)
        student, concept = np.unique(np.stack([log.student[rows], concepts]), axis=1)
        queries = Queries.at_ends(history, student, len(bank) + concept)
        columns = {"student": log.students[student], "concept": names[concept]}
        return pd.DataFrame(columns | {"mastery": self.predict(queries)})

    def weights(self) -> Weights:
        weights = {"settings": asdict(self.settings), "losses": self.losses}
        if self._fitted is None:
            return weights
        encoder, network = self._fitted
        arrays = {name: value.cpu().numpy() for name, value in network.state_dict().items()}
        return weights | {"catalogue": encoder.weights(), "network": arrays}

    def restore(self, weights: Weights) -> None:
        self.settings, self.losses = NeuralSettings(**weights["settings"]), weights["losses"]
        self._fitted = None
        if "network" in weights:
            encoder = ExerciseEncoder.from_weights(weights["catalogue"])
            with seeded(0):
                network = self.architecture(self.settings, encoder.sizes)
            network.load_state_dict({k: torch.tensor(v) for k, v in weights["network"].items()})
            self._fitted = encoder, network.to(best_device())
