"""Loading a user's own object from `module:name` or `file.py:name`."""

import os
import pkgutil
import runpy
import sys
import traceback
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from .errors import InputError


def load_object(spec: str) -> Any:
    where, _, name = spec.rpartition(":")
    if where.endswith(".py"):
        if name not in (names := load_file(where)):
            raise InputError(f"{where}: it defines no {name!r}.")
        return names[name]
    try:
        with _importing_from(Path()):
            return pkgutil.resolve_name(spec)
    except (ImportError, AttributeError, SyntaxError, ValueError) as error:
        raise InputError(f"{spec} can't be loaded: {error}") from error


def load_file(path: str) -> dict[str, Any]:
    """Run a Python file, and give its names. Its module's name can't shadow a real one."""
    try:
        with _importing_from(Path(path).parent):
            return runpy.run_path(path, run_name=f"<{Path(path).stem}>")
    except Exception as error:  # the file is code, and may raise anything
        lines = [f.lineno for f in traceback.extract_tb(error.__traceback__) if f.filename == path]
        place = f"{path}, line {lines[-1]}" if lines else path
        raise InputError(f"{place} can't be loaded: {error}") from error


@contextmanager
def _importing_from(folder: Path) -> Iterator[None]:
    """Modules beside a user's file can be imported as it loads, and shadow no installed one."""
    sys.path.append(entry := f"{folder.resolve()}{os.sep}")
    try:
        yield
    finally:
        sys.path.remove(entry)
