"""Where whykt keeps things: the platform's user folders, or `WHYKT_HOME`."""

import os
from pathlib import Path

import platformdirs

from .errors import WhyktError


def cache_folder(name: str) -> Path:
    """A folder for things that can be rebuilt."""
    return _folder(platformdirs.user_cache_path("whykt", appauthor=False), name)


def data_folder(name: str) -> Path:
    """A folder for things that the user would miss."""
    return _folder(platformdirs.user_data_path("whykt", appauthor=False), name)


def _folder(default: Path, name: str) -> Path:
    folder = Path(os.environ.get("WHYKT_HOME") or default).expanduser() / name
    try:
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)  # students' records: owner only
    except OSError as error:
        raise WhyktError(
            f"{folder}: this folder can't be made ({error.strerror}). "
            "Set WHYKT_HOME to a folder that whykt may write in."
        ) from error
    return folder
