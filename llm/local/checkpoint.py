"""Finds a local model's files, without loading them."""

import json
from dataclasses import dataclass
from pathlib import Path

from ...utils.errors import InputError
from ..cache import cache_key


@dataclass(frozen=True)
class Checkpoint:
    """One version of a model, in a folder or on the Hugging Face hub."""

    source: str
    version: str  # the hub's commit, or a fingerprint of the folder
    positions: int  # the longest context that it was built for
    on_hub: bool

    @classmethod
    def find(cls, name: str) -> "Checkpoint":
        """The model in the folder `name`, else on the hub. Raises `InputError` if there is none."""
        folder = Path(name).expanduser()
        if folder.is_dir():
            positions = _positions(folder / "config.json")
            return cls(str(folder.resolve()), _fingerprint(folder), positions, on_hub=False)
        if folder.exists():
            raise InputError(f"{name}: a model is a folder. Serve a GGUF file with llama-server.")
        config = _hub_config(name)
        return cls(name, config.parent.name, _positions(config), on_hub=True)


def _hub_config(name: str) -> Path:
    """The config in its snapshot folder. A model that was used before needs no network."""
    from huggingface_hub import hf_hub_download, try_to_load_from_cache

    try:
        known = try_to_load_from_cache(name, "config.json")
        return Path(known if isinstance(known, str) else hf_hub_download(name, "config.json"))
    except Exception as error:  # the hub's own errors, and those of its HTTP client
        raise InputError(
            f"No model {name!r}: it isn't a folder, and couldn't be fetched from the Hugging Face "
            f"hub ({type(error).__name__})."
        ) from error


def _positions(path: Path) -> int:
    try:
        config = json.loads(path.read_bytes())
        config = config.get("text_config", config)
        return int(config.get("max_position_embeddings") or config.get("n_positions") or 2048)
    except (OSError, ValueError, AttributeError, TypeError) as error:
        raise InputError(f"{path.parent}: not a model, as it has no valid config.json.") from error


def _fingerprint(folder: Path) -> str:
    stats = {file.name: file.stat() for file in sorted(folder.iterdir()) if file.is_file()}
    return cache_key([(name, stat.st_size, stat.st_mtime_ns) for name, stat in stats.items()])
