"""A model in this process. torch is imported at the first call that the cache can't answer."""

from functools import cached_property
from pathlib import Path
from threading import Lock
from typing import TYPE_CHECKING

from ..chat import Prompt, Reply
from ..concurrency import cancellable
from ..metered import MeteredChat
from ..options import LLMOptions
from .checkpoint import Checkpoint

if TYPE_CHECKING:
    from .model import LocalModel

DEFAULT_MODEL = "HuggingFaceTB/SmolLM2-360M-Instruct"
LONGEST_CONTEXT = 8192  # unless the user asks for more
_loading = Lock()


class LocalChat(MeteredChat):
    """A causal language model from the Hugging Face hub or a folder.

    Args:
        model: Its name on the hub, or its folder.
        options: How to call it.
    """

    def __init__(self, model: str, options: LLMOptions) -> None:
        self._checkpoint = found = Checkpoint.find(model)
        context = min(found.positions, LONGEST_CONTEXT)
        identity = ["local", found.source, found.version]
        super().__init__(options, identity, context_tokens=context, concurrency=8)
        self.context_tokens = min(self.context_tokens, found.positions)
        self.name = f"local:{model if found.on_hub else Path(found.source).name}"

    def _call(self, prompt: Prompt) -> Reply:
        return cancellable(self._load).answer(prompt, self._options, self.context_tokens)

    def _load(self) -> "LocalModel":
        with _loading:
            return self._model

    @cached_property
    def _model(self) -> "LocalModel":
        from .model import load_model

        return load_model(self._checkpoint)
