"""Training's saved progress. It derives from students' code, so it is in whykt's own cache."""

import logging
import shutil
from typing import Any

from ....llm.cache import cache_key
from ....records import WhyktError
from ....utils.home import cache_folder
from ....utils.output import replacing

_FOLDER, _VERSION = "okt", 1


def checkpoint_name(*identity: object) -> str:
    """The file name for an `identity`, which is made of the data, settings and seed."""
    return f"{cache_key([_VERSION, *identity])}.pt"


def write_checkpoint(name: str, content: dict[str, Any]) -> None:
    """Save `content` under `name`. A failure is only logged: a checkpoint merely saves time."""
    import torch

    try:
        with replacing(cache_folder(_FOLDER) / name) as scratch, scratch.open("wb") as file:
            torch.save(content, file)
    except (WhyktError, RuntimeError) as error:  # torch's error for a full disk
        logging.getLogger(__name__).warning("Training's progress is not saved: %s", error)


def read_checkpoint(name: str) -> dict[str, Any] | None:
    """The content saved under `name`; None if it is missing or damaged. No code in it is run."""
    import torch

    try:
        return torch.load(cache_folder(_FOLDER) / name, map_location="cpu", weights_only=True)
    except Exception:  # each kind of damage has an error of its own
        return None


def clear_checkpoints() -> int:
    """Delete every checkpoint, and say how many bytes they took."""
    folder = cache_folder(_FOLDER)
    size = sum(file.stat().st_size for file in folder.iterdir())
    shutil.rmtree(folder)
    return size
