"""Loads a model and answers prompts with it: labels from its logits, JSON under a grammar."""

import os
import re
from collections.abc import Callable
from functools import cached_property, lru_cache, partial
from pathlib import Path
from threading import Lock
from typing import Any

import torch
from jinja2 import TemplateError
from llguidance import LLTokenizer
from llguidance.hf import from_tokenizer
from torch import Tensor
from transformers import AutoModelForCausalLM, AutoTokenizer
from transformers.utils import logging

from ...utils.errors import InputError
from ...utils.hardware import hardware
from ...utils.progress import working
from ..cache import cache_key
from ..chat import ContextOverflow, Prompt, Reply, as_messages
from ..options import LLMOptions
from .checkpoint import Checkpoint
from .decoding import JsonWriter
from .engine import Writer, engine_for


@lru_cache(maxsize=1)
def load_model(checkpoint: Checkpoint) -> "LocalModel":
    """Successive connections to one model share its weights."""
    name = checkpoint.source if checkpoint.on_hub else Path(checkpoint.source).name
    return LocalModel(*load_weights(checkpoint), served=f"{name}@{checkpoint.version[:12]}")


class LocalModel:
    """A model and its tokenizer. Safe to call from several threads."""

    def __init__(self, model: Any, tokenizer: Any, served: str) -> None:
        self.engine = engine_for(model)
        self._tokenizer, self._served = tokenizer, served
        self._size = max(model.config.get_text_config().vocab_size, len(tokenizer))
        added = [text for text in tokenizer.get_added_vocab() if len(text.strip()) > 1]
        self._special = re.compile("|".join(map(re.escape, added)) or "(?!)")
        self._lock = Lock()  # the tokenizer changes its own settings as it encodes

    def answer(self, prompt: Prompt, options: LLMOptions, context_tokens: int) -> Reply:
        """The reply to `prompt`. Raises `ContextOverflow` if it might not fit `context_tokens`."""
        tokens = self.encode_prompt(prompt)
        if len(tokens) + prompt.max_tokens > context_tokens:
            raise ContextOverflow(
                f"A prompt of {len(tokens)} tokens and a reply of {prompt.max_tokens} don't fit "
                f"in a context of {context_tokens}."
            )
        seed = int(cache_key(options.sampling_seed, tokens)[:15], 16)
        pick = partial(_pick, options.temperature, torch.Generator().manual_seed(seed))
        if prompt.labels:
            scores = self._label_scores(tokens, prompt.labels)
            chances = dict(zip(prompt.labels, scores.double().softmax(0).tolist(), strict=True))
            return Reply(prompt.labels[pick(scores)], self._served, chances, len(tokens), 1)
        return self._write(tokens, prompt, pick)

    def encode_prompt(self, prompt: Prompt) -> list[int]:
        """The prompt's tokens in the model's chat template, with thinking switched off."""
        messages = as_messages(prompt, self._special)
        plain = "\n\n".join(message["content"] for message in messages)
        if not self._tokenizer.chat_template:
            return self._encode(f"{plain}\n\n", add_special_tokens=True)
        render = partial(
            self._tokenizer.apply_chat_template,
            tokenize=False,
            add_generation_prompt=True,
            enable_thinking=False,
        )
        try:
            return self._encode(render(messages))
        except (TemplateError, ValueError):  # some templates have no system role
            return self._encode(render([{"role": "user", "content": plain}]))

    def _encode(self, text: str, add_special_tokens: bool = False) -> list[int]:
        with self._lock:
            return self._tokenizer.encode(
                text, add_special_tokens=add_special_tokens, verbose=False
            )

    def _write(self, tokens: list[int], prompt: Prompt, pick: Callable[[Tensor], int]) -> Reply:
        with self._lock:
            vocabulary = self._vocabulary
        writer = JsonWriter(vocabulary, prompt.schema or {"type": "string"}, prompt.max_tokens)
        self.engine.run(tokens, prompt.max_tokens, writer.write(pick))
        counts = len(tokens), len(writer.tokens)
        return Reply(writer.text, self._served, None, *counts, notes=writer.notes)

    @cached_property
    def _vocabulary(self) -> LLTokenizer:
        return from_tokenizer(self._tokenizer, n_vocab=self._size)

    def _label_scores(self, tokens: list[int], labels: tuple[str, ...]) -> Tensor:
        """Logits of first tokens if they tell the labels apart, else of the whole labels."""
        starts = [
            {self._encode(form)[0] for form in (label, label.capitalize())} for label in labels
        ]
        if len(set().union(*starts)) == sum(map(len, starts)):
            logits = self.engine.run(tokens, 0, _next_logits())
            return torch.stack([logits[sorted(start)].logsumexp(0) for start in starts])
        wholes = [[*self._encode(label), self._tokenizer.eos_token_id] for label in labels]
        return torch.tensor([self.engine.run(tokens, len(ids), _score(ids)) for ids in wholes])


def _pick(temperature: float, generator: torch.Generator, logits: Tensor) -> int:
    if not temperature:
        return int(logits.argmax())
    return int(torch.multinomial((logits / temperature).softmax(0), 1, generator=generator))


def _next_logits() -> Writer[Tensor]:
    return (yield [])


def _score(tokens: list[int]) -> Writer[float]:
    total, previous = 0.0, []
    for token in tokens:
        logits = yield previous
        total, previous = total + float(logits.log_softmax(0)[token]), [token]
    return total


@working("Loading the language model")
def load_weights(checkpoint: Checkpoint) -> tuple[Any, Any]:
    """The model and its tokenizer. Code that comes with a model is never run."""
    _leave_a_core_free()
    device, dtype = hardware()
    bars = logging.is_progress_bar_enabled()
    try:
        tokenizer = _load(AutoTokenizer, checkpoint)
        model, report = _load(
            AutoModelForCausalLM, checkpoint, dtype=dtype, output_loading_info=True
        )
    except Exception as error:  # each file format has errors of its own
        cause = str(error).strip().partition("\n")[0]
        raise InputError(f"{checkpoint.source}: can't load it as a chat model: {cause}") from error
    finally:
        if bars:
            logging.enable_progress_bar()
    if report["missing_keys"] or len(tokenizer) < 100:  # transformers makes up what is missing
        raise InputError(f"{checkpoint.source}: its weights or its tokenizer are incomplete.")
    return model.to(device).eval().requires_grad_(False), tokenizer


def _load(kind: Any, checkpoint: Checkpoint, **settings: Any) -> Any:
    """From disk, quietly; or else from the hub, with progress bars."""
    settings["trust_remote_code"] = False
    if checkpoint.on_hub:
        settings["revision"] = checkpoint.version
    try:
        logging.disable_progress_bar()
        return kind.from_pretrained(checkpoint.source, local_files_only=True, **settings)
    except (OSError, ValueError):
        if not checkpoint.on_hub:
            raise
    logging.enable_progress_bar()
    return kind.from_pretrained(checkpoint.source, **settings)


def _leave_a_core_free() -> None:
    """torch's threads spin while they wait for each other, so one busy core stalls them all."""
    if "OMP_NUM_THREADS" not in os.environ:
        usable = getattr(os, "sched_getaffinity", None)
        cores = len(usable(0)) if usable else os.cpu_count() or 1
        torch.set_num_threads(max(1, min(torch.get_num_threads(), cores - 1)))
