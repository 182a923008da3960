"""Where whykt keeps things: the platform's user folders, or `WHYKT_HOME`."""

import os
from pathlib import Path

import platformdirs


def cache_folder(name: str) -> Path:
    """A folder for things that can be rebuilt."""
    return _folder(platformdirs.user_cache_path("whykt", appauthor=False), name)


def data_folder(name: str) -> Path:
    """A folder for things that the user would miss."""
    return _folder(platformdirs.user_data_path("whykt", appauthor=False), name)


def _folder(default: Path, name: str) -> Path:
    folder = Path(os.environ.get("WHYKT_HOME") or default).expanduser() / name
    folder.mkdir(mode=0o700, parents=True, exist_ok=True)  # students' records: owner only
    return folder
