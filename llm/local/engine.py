"""Runs concurrent calls through one model, so that none changes another's result.

Floating-point sums depend on the shape of the matrices. So a prompt is always read in the same
blocks, whether or not earlier ones were reused, and replies always advance in a step of the same
width, however many calls share it.
"""

from collections import OrderedDict
from collections.abc import Generator
from concurrent.futures import Future
from contextvars import Context, copy_context
from dataclasses import dataclass, field
from threading import Lock
from typing import Any, TypeVar

import torch
from torch import Tensor

from ..concurrency import raise_if_cancelled
from .attention import KVCache, Span, forward, use_batched_attention

T = TypeVar("T")
# Yields the tokens to append, none at first, and is sent the logits that follow them.
Writer = Generator[list[int], Tensor, T]

BLOCK = 128  # prompt tokens read at a time, and the unit of reuse
WIDTH = 8  # reply tokens in a step
PREFIX_BYTES = 512 * 2**20


@dataclass(eq=False)
class _Job:
    tokens: list[int]
    writer: Writer[Any]
    kv_cache: KVCache
    read: int = 0  # how many of the tokens are in the cache
    result: Future[Any] = field(default_factory=Future)
    caller: Context = field(default_factory=copy_context)  # any thread may work on the job


class BatchingEngine:
    """Continuous batching with a prefix cache. The caller that holds the lock steps every call."""

    def __init__(self, model: Any) -> None:
        self._model = model
        self._jobs: list[_Job] = []
        self._lock = Lock()
        self._blocks: OrderedDict[tuple[int, ...], Tensor] = OrderedDict()
        self.reused_tokens = 0

    def run(self, prompt: list[int], room: int, writer: Writer[T]) -> T:
        """What `writer` returns, having added at most `room` tokens to `prompt`."""
        next(writer)
        job = _Job(list(prompt), writer, KVCache(len(prompt) + room))
        self._jobs.append(job)
        try:
            while not job.result.done():
                raise_if_cancelled()
                if self._lock.acquire(timeout=0.05):
                    try:
                        self._advance()
                    finally:
                        self._lock.release()
        finally:
            self._jobs.remove(job)
        return job.result.result()

    @torch.inference_mode()
    def _advance(self) -> None:
        jobs = [job for job in self._jobs.copy() if not job.result.done()]
        new = [job for job in jobs if not job.read]
        try:
            if new:
                self._read_prompt(new[0])
            elif jobs:
                self._step(jobs[:WIDTH])
        except Exception as error:  # such as running out of memory
            for job in new[:1] or jobs[:WIDTH]:
                if not job.result.done():
                    job.result.set_exception(error)

    def _read_prompt(self, job: _Job) -> None:
        tokens, kv_cache = job.tokens, job.kv_cache
        last = (len(tokens) - 1) // BLOCK * BLOCK  # always computed, for its logits
        for start in range(0, last, BLOCK):
            job.caller.run(raise_if_cancelled)
            prefix = tuple(tokens[: start + BLOCK])
            if prefix in self._blocks:
                kv_cache.restore(start, self._blocks[prefix])
                self.reused_tokens += BLOCK
            else:
                forward(self._model, [Span(kv_cache, start, tokens[start : start + BLOCK])], [])
                self._blocks[prefix] = kv_cache.copy(start, start + BLOCK)
        # Backwards, so that the first blocks, which most prompts share, are evicted last.
        for end in range(last, 0, -BLOCK):
            self._blocks.move_to_end(tuple(tokens[:end]))
        while sum(block.nbytes for block in self._blocks.values()) > PREFIX_BYTES:
            self._blocks.popitem(last=False)
        span = Span(kv_cache, last, tokens[last:])
        logits = forward(self._model, [span], [len(span.tokens) - 1])
        job.read = len(tokens)
        _resume(job, logits[0])

    def _step(self, jobs: list[_Job]) -> None:
        """Each call gets a place in the step. Spare places go to tokens that a schema forced."""
        spans: list[Span] = []
        ends: list[tuple[_Job, int, int]] = []
        spare = WIDTH - len(jobs)
        for job in jobs:
            end = min(len(job.tokens), job.read + 1 + spare)
            spare -= end - job.read - 1
            spans += [Span(job.kv_cache, at, [job.tokens[at]]) for at in range(job.read, end)]
            ends.append((job, end, len(spans) - 1))
        logits = forward(self._model, spans, list(range(WIDTH)), padding=spare)
        for job, end, row in ends:
            job.read = end
            if end == len(job.tokens):
                _resume(job, logits[row])


class SerialEngine:
    """For other architectures: one call at a time, through the model's own attention and cache."""

    def __init__(self, model: Any) -> None:
        self._model = model
        self._lock = Lock()

    def run(self, prompt: list[int], room: int, writer: Writer[T]) -> T:
        next(writer)
        job, past = _Job(list(prompt), writer, KVCache(0)), None
        with self._lock, torch.inference_mode():
            while not job.result.done():
                raise_if_cancelled()
                # Recurrent layers take one token at a time once they have a state.
                end = job.read + 1 if past is not None else len(job.tokens)
                unread = job.tokens[job.read if past is not None else 0 : end]
                output = self._model(
                    torch.tensor([unread], device=self._model.device),
                    cache=past,
                    use_cache=True,
                    logits_to_keep=1,
                )
                job.read, past = end, output.get("cache")
                if end == len(job.tokens):
                    _resume(job, output.logits[0, -1].float().cpu())
        return job.result.result()


def engine_for(model: Any) -> BatchingEngine | SerialEngine:
    """The fastest engine that is known to compute what `model` itself would."""
    return BatchingEngine(model) if use_batched_attention(model) else SerialEngine(model)


def _resume(job: _Job, logits: Tensor) -> None:
    try:
        job.tokens += job.writer.send(logits)
    except StopIteration as stop:
        job.result.set_result(stop.value)
    except Exception as error:
        job.result.set_exception(error)
