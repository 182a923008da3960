"""Writes JSON that fits a schema, token by token, and ends it within a budget."""

import re
from collections.abc import Callable
from typing import Any

import torch
from llguidance import LLMatcher, LLTokenizer
from torch import Tensor

from ..chat import CallFailed
from ..schemas import closed
from .engine import Writer

REPEAT = 6  # no run of this many tokens comes twice in a string
SENTENCE = 50  # characters: with less room left in a string, no new sentence is begun
MARGIN = 8  # tokens to spare, as a model may close its JSON in a longer way than the shortest
_SENTENCE_END = re.compile(r"(?:\D[.!?]|[。！？])\Z")


class JsonWriter:
    """One reply. `write` drives it; `text` and `notes` then hold the result."""

    def __init__(self, vocabulary: LLTokenizer, schema: dict[str, Any], limit: int) -> None:
        grammar = LLMatcher.grammar_from_json_schema(
            closed(schema), defaults={"whitespace_flexible": False}
        )
        self._matcher = LLMatcher(vocabulary, grammar, log_level=0)
        self._vocabulary, self._limit = vocabulary, limit
        self._closers = [vocabulary.tokenize_str(mark)[-1] for mark in '"]},']
        self._letter = vocabulary.tokenize_str("x")[-1]
        self._string: list[int] = []  # the tokens since the last quotation mark
        self._hurried = False
        self.tokens: list[int] = []

    @property
    def text(self) -> str:
        return self._vocabulary.decode_str(self.tokens)

    @property
    def notes(self) -> tuple[str, ...]:
        if not self._matcher.is_accepting():
            return ("the reply was cut off at the token limit",)
        return ("the reply was closed early to fit the token limit",) if self._hurried else ()

    def write(self, pick: Callable[[Tensor], int]) -> Writer[None]:
        """`pick` chooses a token from logits in which the forbidden ones are -inf."""
        logits = yield []
        while not self._matcher.is_stopped() and len(self.tokens) < self._limit:
            before = len(self.tokens)
            self._take(self._matcher.compute_ff_tokens() or [self._choose(logits, pick)])
            self._take(self._matcher.compute_ff_tokens())
            if not self._matcher.is_stopped():
                logits = yield self.tokens[before:]
        if self._matcher.is_error():
            raise CallFailed(f"Can't follow the schema: {self._matcher.get_error()[:200]}")

    def _take(self, tokens: list[int]) -> None:
        for token in tokens[: self._limit - len(self.tokens)]:
            self._matcher.consume_token(token)
            if token != self._vocabulary.eos_token:
                self.tokens.append(token)
            quoted = b'"' in self._vocabulary.decode_bytes([token])
            self._string = [] if quoted else [*self._string, token]

    def _choose(self, logits: Tensor, pick: Callable[[Tensor], int]) -> int:
        left = self._limit - len(self.tokens)
        self._hurried = self._hurried or self._tokens_to_finish() + MARGIN >= left
        closer = self._closer(self._matcher)
        if closer is not None and (self._hurried or self._should_end_string(left)):
            return closer
        bias = torch.frombuffer(bytearray(self._matcher.compute_logit_bias()), dtype=torch.uint8)
        allowed = bias > 0
        fresh = allowed.clone()
        fresh[self._repeats()] = False
        return pick(logits.where((fresh if fresh.any() else allowed)[: len(logits)], -torch.inf))

    def _should_end_string(self, left: int) -> bool:
        """Better to stop after a sentence than to be stopped in the middle of the next."""
        if not _SENTENCE_END.search(self._vocabulary.decode_str(self._string)):
            return False
        room = self._matcher.validate_tokens([self._letter] * SENTENCE)
        return room < SENTENCE or left < self._tokens_to_finish() + MARGIN + SENTENCE // 2

    def _repeats(self) -> list[int]:
        """The tokens that would complete a run that this string already has."""
        string, tail = self._string, self._string[1 - REPEAT :]
        ends = range(REPEAT - 1, len(string))
        return [string[end] for end in ends if string[end - REPEAT + 1 : end] == tail]

    def _closer(self, matcher: LLMatcher) -> int | None:
        in_string = matcher.validate_tokens([self._letter])  # where a bracket closes nothing
        closers = self._closers[:1] if in_string else self._closers
        return next((token for token in closers if matcher.validate_tokens([token])), None)

    def _tokens_to_finish(self) -> int:
        """The length of the reply's rest if every string and list were closed at once."""
        matcher, count = self._matcher.deep_copy(), 0
        while not matcher.is_stopped() and not matcher.is_accepting() and count < self._limit:
            tokens = matcher.compute_ff_tokens()
            if not tokens:
                closer = self._closer(matcher)
                tokens = [matcher.compute_logit_bias().find(200) if closer is None else closer]
            matcher.consume_tokens(tokens)
            count += len(tokens)
        return count
