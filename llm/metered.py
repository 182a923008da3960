"""What every back end shares: the cache, the budget and the limit on concurrent calls."""

from abc import abstractmethod
from concurrent.futures import Future
from dataclasses import asdict, replace
from threading import Lock, Semaphore

from . import cache
from .chat import BudgetSpent, Chat, Prompt, Reply
from .concurrency import cancellable, raise_if_cancelled
from .options import LLMOptions
from .parsing import is_answer
from .verbalized import ProbabilityFallback

_REPLY_VERSION = 2  # raise it whenever the same prompt and settings would now give another reply


class MeteredChat(Chat):
    """Pays for a reply once. A back end adds `_call`."""

    def __init__(
        self, options: LLMOptions, identity: object, *, context_tokens: int, concurrency: int
    ) -> None:
        """`identity` is what tells this model from any other, as JSON."""
        self.context_tokens = options.context_tokens or context_tokens
        self.concurrency = options.concurrency or concurrency
        self.calls = 0  # those that the cache didn't answer
        self._options = options
        extra = sorted(options.extra.items())
        settings = [float(options.temperature), extra, options.seed, options.repeat]
        self._identity = cache.cache_key(_REPLY_VERSION, identity, settings)
        self._fallback = ProbabilityFallback()
        self._slots = Semaphore(self.concurrency)
        self._lock = Lock()
        self._in_flight: dict[str, Future[Reply]] = {}

    def __repr__(self) -> str:
        return f"<{type(self).__name__} {self.name}>"

    @abstractmethod
    def _call(self, prompt: Prompt) -> Reply: ...

    def ask(self, prompt: Prompt, replies: cache.Replies = cache) -> Reply:
        sent = {name: value for name, value in asdict(prompt).items() if name != "students"}
        key = cache.cache_key(self._identity, sent)
        mine = Future[Reply]()
        with self._lock:
            first = self._in_flight.setdefault(key, mine)
        if first is not mine:
            self._keep(key, prompt, first.result(), replies)  # it may be about another student
            return replace(first.result(), cached=True)
        try:
            mine.set_result(self._fetch(key, prompt, replies))
        except BaseException as error:  # those who wait must hear of an interrupt too
            mine.set_exception(error)
        finally:
            with self._lock:
                del self._in_flight[key]
        return mine.result()

    def _fetch(self, key: str, prompt: Prompt, replies: cache.Replies) -> Reply:
        if self._options.cache and (stored := replies.load(key, prompt.students)):
            return stored
        with self._slots:
            raise_if_cancelled()
            self._spend()
            reply = self._fallback.ask(self._call, prompt)
        self._keep(key, prompt, reply, replies)
        return reply

    def _keep(self, key: str, prompt: Prompt, reply: Reply, replies: cache.Replies) -> None:
        if self._options.cache and is_answer(prompt, reply.text):
            replies.store(key, reply, prompt.students)

    def _spend(self) -> None:
        with self._lock:
            if self.calls == self._options.max_calls:
                raise BudgetSpent(f"Reached the limit of {self.calls} calls to {self.name}.")
            self.calls += 1


class CustomChat(MeteredChat):
    """A user's own `Chat`. Nothing tells it from another of its class, so it isn't cached."""

    def __init__(self, chat: Chat, options: LLMOptions) -> None:
        limits = {"context_tokens": chat.context_tokens, "concurrency": chat.concurrency}
        super().__init__(replace(options, cache=False), "custom", **limits)
        self.name, self.remote, self._chat = chat.name, chat.remote, chat

    def _call(self, prompt: Prompt) -> Reply:
        return cancellable(lambda: self._chat.ask(prompt))

    def count_tokens(self, text: str) -> int:
        return self._chat.count_tokens(text)
