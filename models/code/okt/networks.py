"""Knowledge estimation, and the two ways in which a state steers the generator."""

from typing import ClassVar

import torch
from torch import Tensor, nn

from .generator import Generator, Lead
from .histories import MARKS, Asked
from .settings import HEADS, Settings

_LAYERS = 2  # of the Transformer encoder
_EXPANSION = 2  # of hidden layers


class Network(nn.Module):
    """The generator alone, as it is fine-tuned: it knows the prompt, and nothing of the student."""

    tunes_generator: ClassVar[bool] = True

    def __init__(self, generator: Generator, settings: Settings) -> None:
        super().__init__()
        self.generator = generator

    def state(self, asked: Asked) -> Tensor:
        """A knowledge state for each query."""
        return asked.prompt[:, :0]

    def lead(self, prompt: Tensor, state: Tensor) -> Lead:
        return Lead(self.generator.lead(prompt))


class Steps(nn.Module):
    """One vector for each step of a history."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.texts, self.marks = nn.Linear(2 * width, width), nn.Linear(MARKS, width)

    def forward(self, steps: Tensor) -> Tensor:
        return self.texts(steps[..., :-MARKS]) + self.marks(steps[..., -MARKS:])


class PrefixNetwork(Network):
    """A Transformer encoder's state is the first vector of a prefix (Son, Kang and Jo).

    As in Li and Liang (2021), a small network turns each vector into a key and a value for
    every layer of the frozen generator, as a change to those of the start token. The prefix takes
    that token's place, which most of GPT-2's heads attend to.
    """

    tunes_generator = False

    def __init__(self, generator: Generator, settings: Settings) -> None:
        super().__init__(generator, settings)
        width, hidden = settings.width, _EXPANSION * settings.width
        self.steps, self.age = Steps(width), nn.Embedding(settings.window + 1, width)
        nn.init.normal_(self.age.weight, std=0.3)
        self.encoder = nn.ModuleList(
            nn.TransformerEncoderLayer(width, HEADS, hidden, 0, batch_first=True, norm_first=True)
            for _ in range(_LAYERS)
        )
        self.norm = nn.LayerNorm(width)
        self.prefix = nn.Parameter(torch.randn(settings.prefix - 1, width))
        self.start = nn.Parameter(generator.start())
        change = _silent(hidden, self.start.numel())
        self.expand = nn.Sequential(nn.Linear(width, hidden), nn.Tanh(), change)

    def state(self, asked: Asked) -> Tensor:
        places = torch.arange(asked.steps.shape[1], device=asked.steps.device)
        hidden = self.steps(asked.steps) + self.age((asked.seen[:, None] - places).clamp(min=0))
        for layer in self.encoder:
            hidden = layer(hidden, places > places[:, None], is_causal=True)
        return self.norm(_at_target(hidden, asked))

    def lead(self, prompt: Tensor, state: Tensor) -> Lead:
        shared = self._activations(self.prefix[None])
        first = self._activations(state[:, None])
        prefix = torch.cat([first, shared.expand(-1, -1, len(state), -1, -1, -1)], dim=4)
        return Lead(self.generator.lead(prompt)[:, 1:], prefix)

    def _activations(self, vectors: Tensor) -> Tensor:
        layers, pair, _, heads, _, width = self.start.shape
        flat: Tensor = self.expand(vectors)
        return self.start + flat.unflatten(2, (layers, pair, heads, width)).permute(
            2, 3, 0, 4, 1, 5
        )


class LSTMNetwork(Network):
    """An LSTM's state is added to the prompt's vectors, and all is trained (Liu et al., 2022)."""

    def __init__(self, generator: Generator, settings: Settings) -> None:
        super().__init__(generator, settings)
        width = settings.width
        self.steps, self.lstm = Steps(width), nn.LSTM(width, width, batch_first=True)
        self.align = _silent(width, generator.shape["n_embd"])

    def state(self, asked: Asked) -> Tensor:
        return _at_target(self.lstm(self.steps(asked.steps))[0], asked)

    def lead(self, prompt: Tensor, state: Tensor) -> Lead:
        inputs = self.generator.lead(prompt)
        return Lead(torch.cat([inputs[:, :1], inputs[:, 1:] + self.align(state)[:, None]], dim=1))


def _at_target(hidden: Tensor, asked: Asked) -> Tensor:
    return hidden[torch.arange(len(hidden)), asked.seen]


def _silent(inputs: int, outputs: int) -> nn.Linear:
    """A layer that starts at zero, so training starts from what the generator already writes."""
    layer = nn.Linear(inputs, outputs, bias=False)
    nn.init.zeros_(layer.weight)
    return layer
