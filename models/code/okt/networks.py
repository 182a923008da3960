"""The two ways in which a knowledge state steers the generator."""

from typing import ClassVar

import torch
from torch import Tensor, nn

from .generator import Conditioning, ProgramGenerator
from .knowledge_state import HistoryBatch, LSTMEstimator, TransformerEstimator, zero_linear
from .settings import Settings

_EMBEDDING_SCALE = 0.1  # the scale of GPT-2's inputs, where that of a state is 1


class OKTNetwork(nn.Module):
    """The generator alone, as it is fine-tuned: it knows the prompt, and nothing of the student."""

    tunes_generator: ClassVar[bool] = True
    estimator: nn.Module | None

    def __init__(self, generator: ProgramGenerator, settings: Settings) -> None:
        super().__init__()
        self.generator, self.estimator = generator, None

    def state(self, batch: HistoryBatch) -> Tensor:
        """A knowledge state for each query."""
        return self.estimator(batch) if self.estimator else batch.prompt[:, :0]

    def conditioning(self, prompt: Tensor, state: Tensor) -> Conditioning:
        """What the generator reads for each query, from its `prompt` vector and its `state`."""
        return Conditioning(self.generator.embed_prompt(prompt))


class PrefixNetwork(OKTNetwork):
    """A Transformer encoder's state is the first vector of a prefix (Son, Kang and Jo).

    As in Li and Liang (2021), each vector becomes a key and a value for every layer of the frozen
    generator. They are changes to those of the start token, which most of GPT-2's heads attend
    to, and whose place the prefix takes.
    """

    tunes_generator = False

    def __init__(self, generator: ProgramGenerator, settings: Settings) -> None:
        super().__init__(generator, settings)
        self.estimator, width = TransformerEstimator(settings), settings.width
        self.prefix = nn.Parameter(torch.randn(settings.prefix - 1, width))
        self.start = nn.Parameter(generator.start())
        self.of_state, self.of_prefix = (zero_linear(width, self.start.numel()) for _ in range(2))

    def conditioning(self, prompt: Tensor, state: Tensor) -> Conditioning:
        shared = self.of_prefix(self.prefix).expand(len(state), -1, -1)
        changes = torch.cat([self.of_state(state)[:, None], shared], dim=1)
        layers, pair, _, heads, _, width = self.start.shape
        changes = changes.unflatten(2, (layers, pair, heads, width)).permute(2, 3, 0, 4, 1, 5)
        return Conditioning(self.generator.embed_prompt(prompt)[:, 1:], self.start + changes)


class LSTMNetwork(OKTNetwork):
    """An LSTM's state is added to the prompt's vectors, and all is trained (Liu et al., 2022)."""

    def __init__(self, generator: ProgramGenerator, settings: Settings) -> None:
        super().__init__(generator, settings)
        self.estimator = LSTMEstimator(settings)
        self.align = zero_linear(settings.width, generator.shape["n_embd"])

    def conditioning(self, prompt: Tensor, state: Tensor) -> Conditioning:
        inputs, change = self.generator.embed_prompt(prompt), _EMBEDDING_SCALE * self.align(state)
        return Conditioning(torch.cat([inputs[:, :1], inputs[:, 1:] + change[:, None]], dim=1))
