"""Exercise-Enhanced Recurrent Neural Networks (Su et al., 2018)."""

from torch import Tensor, nn

from .attention import Recall
from .batching import Batch
from .network import Network, Readout, at
from .settings import Settings, Sizes


class MarkovEERNN(Network):
    """An LSTM over answers. Its latest state and the target's vector give the prediction."""

    def __init__(self, settings: Settings, sizes: Sizes) -> None:
        super().__init__(settings, sizes)
        self.lstm = nn.LSTM(settings.width, settings.width, batch_first=True)
        self.readout = Readout(2 * settings.width, settings)

    def trace(self, batch: Batch, past: Tensor, answers: Tensor, asked: Tensor) -> Tensor:
        return self.readout(at(self.lstm(answers)[0], batch.seen), asked)


class AttentiveEERNN(MarkovEERNN):
    """Reads the states that followed exercises like the target, in place of the latest."""

    def __init__(self, settings: Settings, sizes: Sizes) -> None:
        super().__init__(settings, sizes)
        self.recall = Recall()

    def trace(self, batch: Batch, past: Tensor, answers: Tensor, asked: Tensor) -> Tensor:
        return self.readout(self.recall(asked, past, self.lstm(answers)[0], batch.seen), asked)
