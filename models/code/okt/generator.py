"""Response generation: a GPT-2 that writes the program for a prompt."""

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
from ....records.hardware import hardware
from .gpt2_forward import Memory, read
from .representation import Tokens
from .settings import Settings
from .vocabulary import END, Vocabulary

SLOTS = 4  # positions that a prompt's vector is spread over
_SHAPE = (
    *("n_embd", "n_head", "n_inner", "n_layer", "n_positions", "layer_norm_epsilon"),
    *("scale_attn_weights", "scale_attn_by_inverse_layer_idx"),
)
_PADDED_TO = 8  # tokens: fewer shapes mean fewer kernels to prepare


class Lead(NamedTuple):
    """All that comes before a program."""

    inputs: Tensor  # [query, position, width]
    prefix: Tensor | None = None  # [layer, key or value, query, head, position, head's width]

    @property
    def memory(self) -> Memory:
        return [] if self.prefix is None else [(keys, values) for keys, values in self.prefix]

    @property
    def length(self) -> int:
        """Of the prefix, or of the start token that it would replace."""
        return 1 if self.prefix is None else self.prefix.shape[4]


class Generator(nn.Module):
    def __init__(self, shape: dict[str, Any], tokens: int, width: int) -> None:
        super().__init__()
        self.shape = {name: shape[name] for name in _SHAPE}
        plain = {"activation_function": "gelu", "attn_pdrop": 0, "embd_pdrop": 0, "resid_pdrop": 0}
        ends: dict[str, Any] = {"vocab_size": tokens, "bos_token_id": END, "eos_token_id": END}
        self.gpt = GPT2Model(GPT2Config(**self.shape, **plain, **ends))
        self.slots = nn.Linear(width, SLOTS * shape["n_embd"])
        nn.init.normal_(self.slots.weight, std=0.1 / width**0.5)

    @classmethod
    def pretrained(cls, base: Checkpoint, words: Vocabulary, settings: Settings) -> "Generator":
        """Each token starts as the mean of the base model's tokens that spell it."""
        model, tokenizer = load_weights(base)
        if model.config.model_type != "gpt2":
            raise InputError(f"{base.source}: okt needs a GPT-2 model, such as {Settings.base}.")
        generator = cls(model.config.to_dict(), len(words), settings.width)
        weights = model.transformer.float().state_dict()
        texts = (words.decode([token]) for token in range(len(words)))
        pieces = (tokenizer.encode(text, add_special_tokens=False) for text in texts)
        rows = [weights["wte.weight"][each or [-1]].mean(0) for each in pieces]
        generator.gpt.load_state_dict(weights | {"wte.weight": torch.stack(rows)})
        return generator

    def freeze(self) -> None:
        """Round the weights as a model file holds them, and keep the large ones ready to use."""
        self.requires_grad_(False).half().float()
        for layer in self.modules():
            if isinstance(layer, Conv1D):
                layer.to(self._precision())

    def lead(self, prompt: Tensor) -> Tensor:
        """The start token, then the prompt."""
        start = self.gpt.wte.weight[END].expand(len(prompt), 1, -1)
        return torch.cat([start, self.slots(prompt).unflatten(1, (SLOTS, -1))], dim=1)

    @torch.no_grad()
    def start(self) -> Tensor:
        """The start token's keys and values, as a prefix for one query."""
        _, memory = self._read(self.gpt.wte.weight[END].view(1, 1, -1), [], 1)
        return torch.stack([torch.stack(layer) for layer in memory]).float()

    def loss(self, lead: Lead, programs: Tokens) -> Tensor:
        """The negative log-likelihood of the programs, summed over their tokens."""
        length = -(-max(map(len, programs)) // _PADDED_TO) * _PADDED_TO
        padded = [[*each, *[-1] * (length - len(each))] for each in programs]
        tokens = torch.tensor(padded, device=lead.inputs.device)
        inputs = torch.cat([lead.inputs, self.gpt.wte(tokens[:, :-1].clamp(min=0))], dim=1)
        hidden = self._read(inputs, lead.memory, lead.length)[0][:, -length:]
        return cross_entropy(
            self._logits(hidden[tokens >= 0]), tokens[tokens >= 0], reduction="sum"
        )

    @torch.no_grad()
    def write(self, lead: Lead, limit: int) -> list[list[int]]:
        """The likeliest token each time. A program that is not cut off ends with `END`."""
        programs: list[list[int]] = [[] for _ in lead.inputs]
        going: Sequence[int] = range(len(programs))
        inputs, memory = lead.inputs, lead.memory
        for _ in range(limit):
            hidden, memory = self._read(inputs, memory, lead.length)
            tokens = self._logits(hidden[:, -1]).argmax(-1)
            for row, token in zip(going, tokens.tolist(), strict=True):
                programs[row].append(token)
            kept = (tokens != END).nonzero()[:, 0]
            if not len(kept):
                break
            if len(kept) < len(going):
                memory = [(keys[kept], values[kept]) for keys, values in memory]
                going = [going[row] for row in kept.tolist()]
            inputs = self.gpt.wte(tokens[kept, None])
        return programs

    def _read(self, inputs: Tensor, memory: Memory, prefix: int) -> tuple[Tensor, Memory]:
        halved = self._precision() == torch.bfloat16
        with torch.autocast(inputs.device.type, torch.bfloat16, enabled=halved):
            return read(self.gpt, inputs, memory, prefix)

    def _logits(self, hidden: Tensor) -> Tensor:
        return linear(hidden.float(), self.gpt.wte.weight)  # GPT-2's are too large for 16 bits

    def _precision(self) -> torch.dtype:
        device, dtype = hardware()
        return dtype if device == self.gpt.device.type else torch.float32
