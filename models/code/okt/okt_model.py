"""The predictors `okt` and `okt-lstm`."""

from dataclasses import asdict
from typing import ClassVar

import numpy as np
import torch

from ....records import Log, Queries
from ....utils.arrays import Ints
from ....utils.extras import require_extra
from ....utils.progress import progress
from ...base import Weights
from ...neural.runtime import best_device, one_thread, seeded
from ..writer import NOTHING, Writer, Written
from .examples import submitted
from .generator import ProgramGenerator
from .knowledge_state import HistoryEncoder
from .networks import LSTMNetwork, OKTNetwork, PrefixNetwork
from .representation import END, TextRepresentation
from .settings import Settings
from .training import TrainedOKT, train

_BATCH = 32  # programs written at once
_SETTING_ATTRIBUTES = frozenset({"name", "settings", "time_limit"})
_ORIGIN = "a language model's guess from the student's knowledge state"


class OpenEndedWriter(Writer):
    """A subclass names its `architecture`. Set `settings` or `time_limit` before `fit`."""

    architecture: ClassVar[type[OKTNetwork]]
    settings = Settings()
    time_limit = 20 * 60.0  # CPU seconds, for each stage

    def __init__(self) -> None:
        require_extra("okt", f"The model {self.name}")
        super().__init__()
        self.fitted: TrainedOKT | None = None

    @property
    def losses(self) -> dict[str, list[float]]:
        """On validation students, as the stages "base", "state" and "steering" went on."""
        return self.fitted.losses if self.fitted else {}

    @property
    def saved_as(self) -> type:
        """The class that the model file names: it skips subclasses that only change settings."""
        kinds = type(self).__mro__
        return next(
            kind for kind in kinds if not _SETTING_ATTRIBUTES.issuperset(_own_attributes(kind))
        )

    def learn(self, cohort: Log, seed: int) -> None:
        self.fitted = None
        if len(submitted(cohort)):
            with one_thread():
                self.fitted = train(cohort, self.architecture, self.settings, seed, self.time_limit)
            if not self.fitted.finished:
                minutes = self.time_limit / 60
                self.stopped = (
                    f"stopped at its limit of {minutes:g} CPU minutes; fit again to go on"
                )
        super().learn(cohort, seed)

    def write(self, queries: Queries, states_of: Ints | None = None) -> list[Written]:
        """Generate a program for each query.

        Args:
            queries: The queries.
            states_of: For a control experiment: for each query, the position of the one whose
                knowledge state it gets. `experiments.shuffled` draws them.
        """
        if self.fitted is None or not len(queries):
            return [NOTHING] * len(queries)
        texts, network = self.fitted.representation, self.fitted.network
        histories = HistoryEncoder(
            queries, texts, self.settings.window, network.generator.gpt.device
        )
        donors = np.arange(len(queries)) if states_of is None else states_of
        order = np.argsort(queries.exercise, kind="stable")  # so a batch's lengths are alike
        written = [NOTHING] * len(queries)
        with one_thread(), torch.no_grad():
            for start in progress(range(0, len(order), _BATCH), "Writing programs, batches"):
                chosen = order[start : start + _BATCH]
                state = network.state(histories[donors[chosen]])
                conditioning = network.conditioning(histories[chosen].prompt, state)
                programs = network.generator.write(conditioning, self.settings.program_tokens)
                for query, tokens in zip(chosen, programs, strict=True):
                    origin = _ORIGIN if tokens[-1] == END else f"{_ORIGIN}, cut off at its limit"
                    written[query] = texts.tokenizer.decode(tokens).expandtabs(4), origin
        return written

    def weights(self) -> Weights:
        weights = super().weights() | {"settings": asdict(self.settings)}
        if self.fitted is None:
            return weights
        network = self.fitted.network
        arrays = {
            name: (value.half() if name.startswith("generator.") else value).cpu().numpy()
            for name, value in network.state_dict().items()
        }
        texts, shape = self.fitted.representation.weights(), network.generator.shape
        return weights | {"texts": texts, "shape": shape, "network": arrays, "losses": self.losses}

    def restore(self, weights: Weights) -> None:
        super().restore(weights)
        self.settings, self.fitted = Settings(**weights["settings"]), None
        if "network" in weights:
            texts = TextRepresentation.from_weights(weights["texts"])
            with seeded(0):
                generator = ProgramGenerator(
                    weights["shape"], len(texts.tokenizer), self.settings.width
                )
                network = self.architecture(generator, self.settings)
            network.load_state_dict({k: torch.tensor(v) for k, v in weights["network"].items()})
            network.to(best_device()).generator.freeze()
            self.fitted = TrainedOKT(texts, network, weights["losses"])


def _own_attributes(kind: type) -> list[str]:
    """The names that a class itself defines, without Python's own, such as `__module__`."""
    own = vars(kind).items()
    return [name for name, value in own if callable(value) or not name.startswith("_")]


class OKT(OpenEndedWriter):
    """Prefix-tuned open-ended knowledge tracing (Son, Kang and Jo).

    Example:
        >>> class LongPrefix(OKT):
        ...     name, settings = "okt-100", Settings(prefix=100)
        >>> model = LongPrefix().fit(cohort)  # doctest: +SKIP
    """

    name = "okt"
    architecture = PrefixNetwork


class LSTMOKT(OpenEndedWriter):
    """The earlier design of open-ended knowledge tracing (Liu et al., 2022)."""

    name = "okt-lstm"
    architecture = LSTMNetwork
