"""A network behind the `Predictor` interface."""

from collections.abc import Mapping
from dataclasses import asdict, replace
from typing import Any, ClassVar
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
from .network import BaseNetwork, Network
from .runtime import best_device, one_thread, seeded
from .settings import NeuralSettings
from .training import NetworkTrainer, predict_log_odds

_MAX_LOG_ODDS = 12.0
_LIMITS = ("epochs", "time_limit")


class NeuralPredictor(Predictor):
    """A subclass names its network. Set `settings`, `epochs` or `time_limit` before `fit`.

    Attributes:
        architecture: The network's class.
        published_architecture: The class that the setting `published` takes in its place.
        per_concept: Whether its state gives a mastery of each concept.
        settings: The hyperparameters.
        when_published: Those that `published=true` after its name changes.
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
    published_architecture: ClassVar[type[BaseNetwork] | None] = None
    per_concept: ClassVar[bool] = False
    settings = NeuralSettings()
    when_published: ClassVar[Mapping[str, Any]] = {"window": 200, "reach": 200}
    epochs = 100
    time_limit = 20 * 60.0

    def __init__(self) -> None:
        super().__init__()
        self.losses: list[float] = []
        self._fitted: tuple[ExerciseEncoder, BaseNetwork] | None = None

    def settable(self) -> dict[str, Any]:
        return super().settable() | {name: getattr(self, name) for name in _LIMITS}

    def configure(self, changes: Mapping[str, Any]) -> None:
        if changes.get("published") and not self.settings.published:
            self.settings = replace(self.settings, **self.when_published)
        vars(self).update({name: changes[name] for name in _LIMITS if name in changes})
        super().configure({name: each for name, each in changes.items() if name not in _LIMITS})

    def learn(self, cohort: Log, seed: int) -> None:
        self._fitted, self.losses = None, []
        if not len(cohort):
            return
        cohort = deduplicated(cohort)
        encoder = ExerciseEncoder.fit(cohort, self.embedder if "text" in self.needs else None)
        with one_thread(), seeded(seed):
            network = self._network(encoder)
            network.prepare(cohort, encoder)
            trainer = NetworkTrainer(
                network.to(best_device()), cohort, encoder, self.settings, seed
            )
            self.stopped = trainer.run(self.epochs, self.time_limit, self.name)
        self._fitted, self.losses = (encoder, network), trainer.losses

    def _network(self, encoder: ExerciseEncoder) -> BaseNetwork:
        settings = self.settings
        kind: Any = (settings.published and self.published_architecture) or self.architecture
        if settings.published:  # with no network of its own, it only drops its exercises' ids
            reach = max(settings.window, settings.reach)
            settings = replace(settings, exercise_ids=False, reach=reach)
        return kind(settings, encoder.sizes)

    def predict(self, queries: Queries) -> Floats:
        if self._fitted is None or not len(queries):
            return np.full(len(queries), 0.5)
        encoder, network = self._fitted
        if encoder.texts:
            encoder = replace(encoder, texts=encoder.texts.on_server_of(self.embedder))
            self._fitted = encoder, network
        reach = self.settings.reach
        with one_thread():
            stride, device = max(1, reach // 2), network.base.device
            batcher = Batcher(queries, encoder, reach, stride, device, network.in_sequence)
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
                network = self._network(encoder)
            network.load_state_dict({k: torch.tensor(v) for k, v in weights["network"].items()})
            self._fitted = encoder, network.to(best_device())
