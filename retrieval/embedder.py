"""Sentence-transformer vectors for texts of any length."""

import hashlib
import re
from collections.abc import Sequence
from contextlib import AbstractContextManager, nullcontext
from functools import cached_property, lru_cache
from pathlib import Path
from threading import Lock
from typing import TYPE_CHECKING

import numpy as np

from ..records import InputError
from ..utils.arrays import Floats, offsets
from ..utils.progress import working

if TYPE_CHECKING:
    from sentence_transformers import SentenceTransformer

DEFAULT_EMBEDDER = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"

_LONG_JOB = 1000  # texts
# E5 models are trained with a prefix on every text. For likeness between texts it is "query: ".
_E5 = re.compile(r"(?i)(?<![a-z0-9])e5-(small|base|large)(?![\w-]*instruct)")
_tokenizer_lock = Lock()  # a tokenizer is for one thread at a time


class Embedder:
    """A model named by its hub name or folder. It loads only when a text must be embedded."""

    def __init__(self, name: str = DEFAULT_EMBEDDER) -> None:
        self.folder = Path(name) if Path(name).is_dir() else None
        self.name = name if self.folder or "/" in name else f"sentence-transformers/{name}"
        self.prefix = "query: " if _E5.search(self.name) else ""

    @cached_property
    def identity(self) -> str:
        """Changes whenever the vectors might: with the name, the revision or the folder's files."""
        if self.folder:
            files = sorted(path for path in self.folder.resolve().rglob("*") if path.is_file())
            version = [(str(path), path.stat().st_size, path.stat().st_mtime_ns) for path in files]
        else:
            if self._revision() is None:
                _ = self._model  # downloads it
            version = [self.name, self._revision()]
        return hashlib.sha256(f"{version!r}{self.prefix}".encode()).hexdigest()[:32]

    def embed(self, texts: Sequence[str]) -> Floats:
        """Unit vectors. A text longer than the window is the mean of its window-sized pieces."""
        with _tokenizer_lock:
            pieces = [self._pieces(text) for text in texts]
            flat = [self.prefix + piece for text in pieces for piece in text]
            vectors = self._model.encode(
                flat, batch_size=16, normalize_embeddings=True, show_progress_bar=False
            )
        sums = np.add.reduceat(vectors, offsets([len(text) for text in pieces])[:-1])
        return sums / np.linalg.norm(sums, axis=1, keepdims=True)

    def precision_for(self, texts: int) -> AbstractContextManager[object]:
        """bfloat16 for a long job, if the hardware has it. Cosines move by about .005 at most."""
        if texts < _LONG_JOB:
            return nullcontext()
        import torch

        from ..utils.hardware import hardware

        device, dtype = hardware()
        return torch.autocast(device, dtype) if dtype == torch.bfloat16 else nullcontext()

    def _pieces(self, text: str) -> list[str]:
        tokens = self._model.tokenizer(
            text, add_special_tokens=False, return_offsets_mapping=True, verbose=False
        )["offset_mapping"]
        window = (self._model.max_seq_length or 512) - 8  # room for markers, a prefix, a split word
        count = max(1, -(-len(tokens) // window))
        cuts = [0, *(tokens[len(tokens) * piece // count][0] for piece in range(1, count))]
        return [text[start:end] for start, end in zip(cuts, [*cuts[1:], None], strict=True)]

    def _revision(self) -> str | None:
        from huggingface_hub import try_to_load_from_cache

        try:
            config = try_to_load_from_cache(self.name, "config.json")
        except ValueError as error:
            raise InputError(f"The embedder {self.name!r} is no folder or hub name.") from error
        return Path(config).parent.name if isinstance(config, str) else None

    @cached_property
    def _model(self) -> "SentenceTransformer":
        try:
            if self.folder:
                return _loaded(self.name, None, self.identity)
            return _loaded(self.name, self._revision())
        except (OSError, ValueError) as error:
            raise InputError(
                f"The embedder {self.name!r} can't be loaded: {str(error).splitlines()[0]} "
                "Name a folder with --embedder. A trace needs none with --select similar."
            ) from error


@lru_cache(maxsize=1)
@working("Loading the embedder")
def _loaded(name: str, revision: str | None, _files: str = "") -> "SentenceTransformer":
    """Kept for the process, since a server embeds each new exercise as it comes."""
    from sentence_transformers import SentenceTransformer

    return SentenceTransformer(name, revision=revision)
