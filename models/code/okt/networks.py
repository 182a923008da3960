"""The two ways in which a knowledge state steers the generator."""

from typing import ClassVar

import torch
from torch import Tensor, nn

from .estimators import LSTMEstimator, TransformerEstimator, silent
from .generator import Generator, Lead
from .knowledge_state import Asked
from .settings import Settings

_EMBEDDING = 0.1  # the scale of GPT-2's inputs, where that of a state is 1


class Network(nn.Module):
    """The generator alone, as it is fine-tuned: it knows the prompt, and nothing of the student."""

    tunes_generator: ClassVar[bool] = True
    estimator: nn.Module | None

    def __init__(self, generator: Generator, settings: Settings) -> None:
        super().__init__()
        self.generator, self.estimator = generator, None

    def state(self, asked: Asked) -> Tensor:
        """A knowledge state for each query."""
        return self.estimator(asked) if self.estimator else asked.prompt[:, :0]

    def lead(self, prompt: Tensor, state: Tensor) -> Lead:
        return Lead(self.generator.lead(prompt))


class PrefixNetwork(Network):
    """A Transformer encoder's state is the first vector of a prefix (Son, Kang and Jo).

    As in Li and Liang (2021), each vector becomes a key and a value for every layer of the frozen
    generator. They are changes to those of the start token, which most of GPT-2's heads attend
    to, and whose place the prefix takes.
    """

    tunes_generator = False

    def __init__(self, generator: Generator, settings: Settings) -> None:
        super().__init__(generator, settings)
        self.estimator, width = TransformerEstimator(settings), settings.width
        self.prefix = nn.Parameter(torch.randn(settings.prefix - 1, width))
        self.start = nn.Parameter(generator.start())
        self.of_state, self.of_prefix = (silent(width, self.start.numel()) for _ in range(2))

    def lead(self, prompt: Tensor, state: Tensor) -> Lead:
        shared = self.of_prefix(self.prefix).expand(len(state), -1, -1)
        changes = torch.cat([self.of_state(state)[:, None], shared], dim=1)
        layers, pair, _, heads, _, width = self.start.shape
        changes = changes.unflatten(2, (layers, pair, heads, width)).permute(2, 3, 0, 4, 1, 5)
        return Lead(self.generator.lead(prompt)[:, 1:], self.start + changes)


class LSTMNetwork(Network):
    """An LSTM's state is added to the prompt's vectors, and all is trained (Liu et al., 2022)."""

    def __init__(self, generator: Generator, settings: Settings) -> None:
        super().__init__(generator, settings)
        self.estimator = LSTMEstimator(settings)
        self.align = silent(settings.width, generator.shape["n_embd"])

    def lead(self, prompt: Tensor, state: Tensor) -> Lead:
        inputs, change = self.generator.lead(prompt), _EMBEDDING * self.align(state)
        return Lead(torch.cat([inputs[:, :1], inputs[:, 1:] + change[:, None]], dim=1))
