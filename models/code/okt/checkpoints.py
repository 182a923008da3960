"""Training's saved progress. It derives from students' code, so it is in whykt's own cache."""

import shutil
from pathlib import Path
from typing import Any

from ....llm.cache import cache_key
from ....records.home import cache_folder
from ....records.output import replacing

_FOLDER, _VERSION = "okt", 1


def checkpoint_path(*identity: object) -> Path:
    """One file for each combination of data, settings and seed."""
    return cache_folder(_FOLDER) / f"{cache_key([_VERSION, *identity])}.pt"


def write_checkpoint(path: Path, content: dict[str, Any]) -> None:
    import torch

    with replacing(path) as scratch, scratch.open("wb") as file:
        torch.save(content, file)


def read_checkpoint(path: Path) -> dict[str, Any] | None:
    """None if it is missing or damaged. Nothing in the file is run as code."""
    import torch

    try:
        return torch.load(path, map_location="cpu", weights_only=True)
    except Exception:  # each kind of damage has an error of its own
        return None


def clear_checkpoints() -> int:
    """Delete every checkpoint, and say how many bytes they took."""
    folder = cache_folder(_FOLDER)
    size = sum(file.stat().st_size for file in folder.iterdir())
    shutil.rmtree(folder)
    return size
