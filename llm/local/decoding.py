"""Constrained decoding: writes JSON that fits a schema, and ends it within a token limit."""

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
_ALLOWED = 200  # in llguidance's logit bias
_SENTENCE_END = re.compile(r"(?:\D[.!?]|[。！？])\Z")


class JsonWriter:
    """One reply. `write` drives it; `text` and `notes` then hold the result.

    It keeps a short way of ending the JSON in view, and takes no token after which that ending
    would overrun the limit.

    Args:
        vocabulary: The model's tokens.
        schema: The JSON schema. Keywords that no grammar can express are ignored.
        limit: The most tokens to write.
    """

    def __init__(self, vocabulary: LLTokenizer, schema: dict[str, Any], limit: int) -> None:
        settings = {"whitespace_flexible": False, "coerce_one_of": True, "lenient": True}
        grammar = LLMatcher.grammar_from_json_schema(closed(schema), defaults=settings)  # pyright: ignore
        self._matcher = LLMatcher(vocabulary, grammar, log_level=0)
        self._vocabulary, self._limit = vocabulary, limit
        self._closers = [vocabulary.tokenize_str(mark)[-1] for mark in ']}",']
        self._quote = self._closers[2]
        self._letter = vocabulary.tokenize_str("x")[-1]
        self._string: list[int] = []  # the tokens since the last quotation mark
        self._ending: list[int] = []  # the short ending from here, if it is already worked out
        self._closing_early = False
        self.tokens: list[int] = []

    @property
    def text(self) -> str:
        return self._vocabulary.decode_str(self.tokens)

    @property
    def notes(self) -> tuple[str, ...]:
        if not self._matcher.is_accepting():
            return ("the reply was cut off at the token limit",)
        return ("the reply was closed early to fit the token limit",) if self._closing_early else ()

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
            self._ending = self._ending[1:] if self._ending[:1] == [token] else []
            if token != self._vocabulary.eos_token:
                self.tokens.append(token)
            quoted = b'"' in self._vocabulary.decode_bytes([token])
            self._string = [] if quoted else [*self._string, token]

    def _choose(self, logits: Tensor, pick: Callable[[Tensor], int]) -> int:
        left = self._limit - len(self.tokens)
        ending = self._ending or self._short_ending(self._matcher.deep_copy())
        spare = left - len(ending)
        self._closing_early = self._closing_early or spare <= MARGIN
        token = self._closer(self._matcher)
        if token is None or not (self._closing_early or self._should_end_string(spare)):
            token = pick(logits.where(self._allowed()[: len(logits)], -torch.inf))
        # One token can commit the reply to much more, as by opening an optional object.
        after = self._matcher.deep_copy()
        after.consume_token(token)
        self._ending = [token, *self._short_ending(after)]
        if 0 < len(ending) <= left < len(self._ending):
            self._ending, self._closing_early = ending, True
        return self._ending[0]

    def _allowed(self) -> Tensor:
        """The tokens that the grammar allows, less, if possible, those that repeat a run."""
        bias = torch.frombuffer(bytearray(self._matcher.compute_logit_bias()), dtype=torch.uint8)
        allowed = bias > 0
        fresh = allowed.clone()
        fresh[self._repeats()] = False
        return fresh if fresh.any() else allowed

    def _should_end_string(self, spare_tokens: int) -> bool:
        """Better to stop after a sentence than to be stopped in the middle of the next."""
        if not _SENTENCE_END.search(self._vocabulary.decode_str(self._string)):
            return False
        room = self._matcher.validate_tokens([self._letter] * SENTENCE)
        return room < SENTENCE or spare_tokens < MARGIN + SENTENCE // 2

    def _repeats(self) -> list[int]:
        """The tokens that would complete a run that this string already has."""
        string, tail = self._string, self._string[1 - REPEAT :]
        ends = range(REPEAT - 1, len(string))
        return [string[end] for end in ends if string[end - REPEAT + 1 : end] == tail]

    def _closer(self, matcher: LLMatcher) -> int | None:
        """A token that ends the present string, number, list or object, if one may come now."""
        in_string = matcher.validate_tokens([self._letter])  # where a bracket closes nothing
        closers = [self._quote] if in_string else self._closers
        return next((token for token in closers if matcher.validate_tokens([token])), None)

    def _short_ending(self, matcher: LLMatcher) -> list[int]:
        """The rest of the reply if everything were closed at once. It uses up `matcher`."""
        ending: list[int] = []
        while not (matcher.is_stopped() or matcher.is_accepting() or len(ending) >= self._limit):
            tokens = matcher.compute_ff_tokens()
            if not tokens:
                closer = self._closer(matcher)
                tokens = [matcher.compute_logit_bias().find(_ALLOWED) if closer is None else closer]
            matcher.consume_tokens(tokens)
            ending += tokens
        return ending
