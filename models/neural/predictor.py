"""A network behind the predictors' contract."""

from dataclasses import asdict, replace
from typing import ClassVar

import numpy as np
import pandas as pd
import torch
from scipy.special import expit

from ...records import Log, Queries
from ...records.arrays import Floats
from ..base import Predictor, Weights
from ..deduplicate import prepared
from .batching import Batcher
from .exercise_encoder import Catalogue
from .network import Network
from .probes import probed_mastery
from .runtime import best_device, one_thread, seeded
from .settings import Settings
from .training import Trainer, log_odds

_SUREST = 12.0  # log-odds


class NeuralPredictor(Predictor):
    """A subclass names its network. Set `settings`, `epochs` or `time_limit` before `fit`."""

    architecture: ClassVar[type[Network]]
    per_concept: ClassVar[bool] = False  # whether its state gives a mastery of each concept
    settings = Settings()
    epochs = 100  # at most
    time_limit = 20 * 60.0  # CPU seconds

    def __init__(self) -> None:
        super().__init__()
        self.losses: list[float] = []  # on the validation students, by epoch
        self._fitted: tuple[Catalogue, Network] | None = None

    def learn(self, cohort: Log, seed: int) -> None:
        self._fitted, self.losses = None, []
        if not len(cohort):
            return
        cohort = prepared(cohort)
        catalogue = Catalogue.of(cohort, self.embedder if "text" in self.needs else None)
        with one_thread(), seeded(seed):
            network = self.architecture(self.settings, catalogue.sizes)
            network.prepare(cohort, catalogue)
            trainer = Trainer(network.to(best_device()), cohort, catalogue, self.settings, seed)
            self.stopped = trainer.run(self.epochs, self.time_limit, self.name)
        self._fitted, self.losses = (catalogue, network), trainer.losses

    def predict(self, queries: Queries) -> Floats:
        if self._fitted is None or not len(queries):
            return np.full(len(queries), 0.5)
        (catalogue, network), reach = self._fitted, self.settings.reach
        texts = catalogue.texts and catalogue.texts.indexed_like(self.embedder)
        if texts is not catalogue.texts:
            self._fitted = (catalogue := replace(catalogue, texts=texts)), network
        with one_thread():
            batcher = Batcher(queries, catalogue, reach, max(1, reach // 2), network.base.device)
            return expit(log_odds(network, batcher).clip(-_SUREST, _SUREST))

    def mastery(self, log: Log) -> pd.DataFrame | None:
        return probed_mastery(log, self.predict) if self.per_concept else None

    def weights(self) -> Weights:
        weights = {"settings": asdict(self.settings), "losses": self.losses}
        if self._fitted is None:
            return weights
        catalogue, network = self._fitted
        arrays = {name: value.cpu().numpy() for name, value in network.state_dict().items()}
        return weights | {"catalogue": catalogue.weights(), "network": arrays}

    def restore(self, weights: Weights) -> None:
        self.settings, self.losses = Settings(**weights["settings"]), weights["losses"]
        self._fitted = None
        if "network" in weights:
            catalogue = Catalogue.restored(weights["catalogue"])
            with seeded(0):
                network = self.architecture(self.settings, catalogue.sizes)
            network.load_state_dict({k: torch.tensor(v) for k, v in weights["network"].items()})
            self._fitted = catalogue, network.to(best_device())
