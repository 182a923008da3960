"""Response generation: a GPT-2 that writes the program for a prompt."""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import torch
from torch import Tensor, nn
from torch.nn.functional import cross_entropy, linear
from transformers import GPT2Config, GPT2Model
from transformers.pytorch_utils import Conv1D

from ....llm.local.checkpoint import Checkpoint
from ....llm.local.model import load_weights
from ....records import InputError
from ....utils.hardware import hardware
from .gpt2_forward import KeysAndValues, forward
from .representation import END, CodeTokenizer, Tokens
from .settings import Settings

PROMPT_POSITIONS = 4  # positions that a prompt's vector is spread over
_SHAPE = (
    *("n_embd", "n_head", "n_inner", "n_layer", "n_positions", "layer_norm_epsilon"),
    *("scale_attn_weights", "scale_attn_by_inverse_layer_idx"),
)
_PADDED_TO = 8  # tokens: fewer shapes mean fewer kernels to prepare


class Conditioning(NamedTuple):
    """All that the generator reads before a program: input embeddings, and perhaps a prefix."""

    inputs: Tensor  # [query, position, width]
    prefix: Tensor | None = None  # [layer, key or value, query, head, position, head's width]

    @property
    def cache(self) -> KeysAndValues:
        """The prefix, as each layer's keys and values."""
        return [] if self.prefix is None else [(keys, values) for keys, values in self.prefix]

    @property
    def length(self) -> int:
        """Of the prefix, or of the start token that it would replace."""
        return 1 if self.prefix is None else self.prefix.shape[4]


class ProgramGenerator(nn.Module):
    """A GPT-2 over the cohort's own tokens.

    Args:
        shape: The architecture, as values of `GPT2Config`.
        tokens: The size of the vocabulary.
        width: The size of a prompt's vector.
    """

    def __init__(self, shape: dict[str, Any], tokens: int, width: int) -> None:
        super().__init__()
        self.shape = {name: shape[name] for name in _SHAPE}
        config: dict[str, Any] = self.shape | {
            "vocab_size": tokens,
            "bos_token_id": END,
            "eos_token_id": END,
            "activation_function": "gelu",
            "attn_pdrop": 0,
            "embd_pdrop": 0,
            "resid_pdrop": 0,
        }
        self.gpt = GPT2Model(GPT2Config(**config))
        self.slots = nn.Linear(width, PROMPT_POSITIONS * shape["n_embd"])
        nn.init.normal_(self.slots.weight, std=0.1 / width**0.5)

    @classmethod
    def pretrained(
        cls, base: Checkpoint, code_tokenizer: CodeTokenizer, settings: Settings
    ) -> "ProgramGenerator":
        """Each token starts as the mean of the base model's tokens that spell it."""
        model, tokenizer = load_weights(base)
        if model.config.model_type != "gpt2":
            raise InputError(f"{base.source}: okt needs a GPT-2 model, such as {Settings.base}.")
        generator = cls(model.config.to_dict(), len(code_tokenizer), settings.width)
        weights = model.transformer.float().state_dict()
        texts = (code_tokenizer.decode([token]) for token in range(len(code_tokenizer)))
        pieces = (tokenizer.encode(text, add_special_tokens=False) for text in texts)
        rows = [weights["wte.weight"][each or [-1]].mean(0) for each in pieces]
        generator.gpt.load_state_dict(weights | {"wte.weight": torch.stack(rows)})
        return generator

    def freeze(self) -> None:
        """Freeze the weights, round them as a model file will, and cast the large ones."""
        self.requires_grad_(False).half().float()
        for layer in self.modules():
            if isinstance(layer, Conv1D):
                layer.to(self._precision())

    def embed_prompt(self, prompt: Tensor) -> Tensor:
        """Input embeddings: the start token's, and then those made from each `prompt` vector."""
        start = self.gpt.wte.weight[END].expand(len(prompt), 1, -1)
        return torch.cat([start, self.slots(prompt).unflatten(1, (PROMPT_POSITIONS, -1))], dim=1)

    @torch.no_grad()
    def start(self) -> Tensor:
        """The start token's keys and values, as a prefix for one query."""
        _, cache = self._forward(self.gpt.wte.weight[END].view(1, 1, -1), [], 1)
        return torch.stack([torch.stack(layer) for layer in cache]).float()

    def loss(self, conditioning: Conditioning, programs: Tokens) -> Tensor:
        """The negative log-likelihood of the programs, summed over their tokens."""
        length = math.ceil(max(map(len, programs)) / _PADDED_TO) * _PADDED_TO
        padded = [[*each, *[-1] * (length - len(each))] for each in programs]
        tokens = torch.tensor(padded, device=conditioning.inputs.device)
        inputs = torch.cat([conditioning.inputs, self.gpt.wte(tokens[:, :-1].clamp(min=0))], dim=1)
        hidden = self._forward(inputs, conditioning.cache, conditioning.length)[0][:, -length:]
        return cross_entropy(
            self._logits(hidden[tokens >= 0]), tokens[tokens >= 0], reduction="sum"
        )

    @torch.no_grad()
    def write(self, conditioning: Conditioning, limit: int) -> list[list[int]]:
        """Decode greedily, up to `limit` tokens. A program that is not cut off ends with `END`."""
        programs: list[list[int]] = [[] for _ in conditioning.inputs]
        unfinished: Sequence[int] = range(len(programs))
        inputs, cache = conditioning.inputs, conditioning.cache
        for _ in range(limit):
            hidden, cache = self._forward(inputs, cache, conditioning.length)
            tokens = self._logits(hidden[:, -1]).argmax(-1)
            for row, token in zip(unfinished, tokens.tolist(), strict=True):
                programs[row].append(token)
            kept = (tokens != END).nonzero()[:, 0]
            if not len(kept):
                break
            if len(kept) < len(unfinished):
                cache = [(keys[kept], values[kept]) for keys, values in cache]
                unfinished = [unfinished[row] for row in kept.tolist()]
            inputs = self.gpt.wte(tokens[kept, None])
        return programs

    def _forward(
        self, inputs: Tensor, cache: KeysAndValues, prefix: int
    ) -> tuple[Tensor, KeysAndValues]:
        use_bfloat16 = self._precision() == torch.bfloat16
        with torch.autocast(inputs.device.type, torch.bfloat16, enabled=use_bfloat16):
            return forward(self.gpt, inputs, cache, prefix)

    def _logits(self, hidden: Tensor) -> Tensor:
        return linear(hidden.float(), self.gpt.wte.weight)  # 16 bits are too coarse for these

    def _precision(self) -> torch.dtype:
        device, dtype = hardware()
        return dtype if device == self.gpt.device.type else torch.float32
