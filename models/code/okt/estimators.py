"""Knowledge estimation. A state is the expected vector of the student's next program."""

import torch
from torch import Tensor, nn

from .knowledge_state import MARKS, Asked
from .settings import HEADS, Settings

_LAYERS = 2  # of the Transformer encoder


class Estimator(nn.Module):
    """It estimates the change from the previous attempt's vector, which is zero if none."""

    def __init__(self, settings: Settings) -> None:
        super().__init__()
        width = self.width = settings.width
        self.texts, self.marks = nn.Linear(2 * width, width), nn.Linear(MARKS, width)
        self.change = silent(width, width)

    def forward(self, asked: Asked) -> Tensor:
        steps, target = asked.steps, (torch.arange(len(asked.seen)), asked.seen)
        inputs = self.texts(steps[..., :-MARKS]) + self.marks(steps[..., -MARKS:])
        previous = steps[target][:, self.width : -MARKS]
        return previous + self.change(self.encode(inputs, asked.seen)[target])

    def encode(self, inputs: Tensor, seen: Tensor) -> Tensor:
        """A vector for each step, from it and the steps before."""
        raise NotImplementedError


class TransformerEstimator(Estimator):
    def __init__(self, settings: Settings) -> None:
        super().__init__(settings)
        width = settings.width
        self.age, self.norm = nn.Embedding(settings.window + 1, width), nn.LayerNorm(width)
        nn.init.normal_(self.age.weight, std=0.3)
        self.layers = nn.ModuleList(
            nn.TransformerEncoderLayer(width, HEADS, width, 0, batch_first=True, norm_first=True)
            for _ in range(_LAYERS)
        )

    def encode(self, inputs: Tensor, seen: Tensor) -> Tensor:
        places = torch.arange(inputs.shape[1], device=inputs.device)
        hidden = inputs + self.age((seen[:, None] - places).clamp(min=0))
        for layer in self.layers:
            hidden = layer(hidden, places > places[:, None], is_causal=True)
        return self.norm(hidden)


class LSTMEstimator(Estimator):
    def __init__(self, settings: Settings) -> None:
        super().__init__(settings)
        self.lstm = nn.LSTM(settings.width, settings.width, batch_first=True)

    def encode(self, inputs: Tensor, seen: Tensor) -> Tensor:
        return self.lstm(inputs)[0]


def silent(inputs: int, outputs: int) -> nn.Linear:
    """A layer that starts at zero, so that adding it changes nothing until it is trained."""
    layer = nn.Linear(inputs, outputs)
    nn.init.zeros_(layer.weight)
    nn.init.zeros_(layer.bias)
    return layer
