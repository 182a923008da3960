"""What every back end shares: the cache, the budget and the limit on concurrent calls."""

from abc import abstractmethod
from concurrent.futures import Future
from dataclasses import asdict, replace
from threading import Lock, Semaphore

from .cache import DiskStore, ReplyCache, ReplyStore, cache_key
from .chat import BudgetSpent, Chat, Prompt, Reply
from .concurrency import cancellable, raise_if_cancelled
from .options import LLMOptions
from .verbalized import ProbabilityFallback

_REPLY_VERSION = 2  # raise it whenever the same prompt and settings would now give another reply


class MeteredChat(Chat):
    """The base of the back ends, which pays for each reply once. A back end adds `_call`.

    Args:
        options: The user's settings.
        identity: What tells this model from any other, as JSON values.
        context_tokens: The back end's default, which `options` may override.
        concurrency: Likewise.

    Attributes:
        calls: How many calls the cache didn't answer.
    """

    def __init__(
        self, options: LLMOptions, identity: object, *, context_tokens: int, concurrency: int
    ) -> None:
        self.context_tokens = options.context_tokens or context_tokens
        self.concurrency = options.concurrency or concurrency
        self.calls = 0
        self._options = options
        extra = sorted(options.extra.items())
        settings = [float(options.temperature), extra, options.seed, options.repeat]
        self._identity = cache_key(_REPLY_VERSION, identity, settings)
        self._disk_cache = self.cache_in(DiskStore())
        self._fallback = ProbabilityFallback()
        self._slots = Semaphore(self.concurrency)
        self._lock = Lock()
        self._in_flight: dict[str, Future[Reply]] = {}

    def __repr__(self) -> str:
        return f"<{type(self).__name__} {self.name}>"

    @abstractmethod
    def _call(self, prompt: Prompt) -> Reply:
        """Ask the model itself."""

    def cache_in(self, store: ReplyStore) -> ReplyCache:
        """A cache for `ask_through`, which keeps nothing if this model isn't to be cached."""
        return ReplyCache(store if self._options.cache else None)

    def ask(self, prompt: Prompt) -> Reply:
        return self.ask_through(self._disk_cache, prompt)

    def ask_through(self, cache: ReplyCache, prompt: Prompt) -> Reply:
        """The reply from `cache`, else from the same call in flight, else from a new call."""
        sent = {name: value for name, value in asdict(prompt).items() if name != "students"}
        key = cache_key(self._identity, sent)
        mine = Future[Reply]()
        with self._lock:
            first = self._in_flight.setdefault(key, mine)
        if first is not mine:
            cache.save(key, prompt, first.result())  # it may be about another student
            return replace(first.result(), cached=True)
        try:
            mine.set_result(cache.load(key, prompt) or self._pay_for(cache, key, prompt))
        except BaseException as error:  # those who wait must hear of an interrupt too
            mine.set_exception(error)
        finally:
            with self._lock:
                del self._in_flight[key]
        return mine.result()

    def _pay_for(self, cache: ReplyCache, key: str, prompt: Prompt) -> Reply:
        with self._slots:
            raise_if_cancelled()
            with self._lock:
                if self.calls == self._options.max_calls:
                    raise BudgetSpent(f"Reached the limit of {self.calls} calls to {self.name}.")
                self.calls += 1
            reply = self._fallback.ask(self._call, prompt)
        cache.save(key, prompt, reply)
        return reply


class ChatWithStore(Chat):
    """A connection with its replies in another store. It shares the budget and all else."""

    def __init__(self, chat: MeteredChat, store: ReplyStore) -> None:
        self.name, self.remote = chat.name, chat.remote
        self.context_tokens, self.concurrency = chat.context_tokens, chat.concurrency
        self.connection, self._cache = chat, chat.cache_in(store)

    def ask(self, prompt: Prompt) -> Reply:
        return self.connection.ask_through(self._cache, prompt)

    def count_tokens(self, text: str) -> int:
        return self.connection.count_tokens(text)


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
