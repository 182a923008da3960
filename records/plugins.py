"""Loading a user's own object from `module:name` or `file.py:name`."""

import pkgutil
import runpy
from pathlib import Path
from typing import Any

from .errors import InputError


def load_object(spec: str) -> Any:
    where, _, name = spec.rpartition(":")
    try:
        if where.endswith(".py"):
            return runpy.run_path(where, run_name=Path(where).stem)[name]
        return pkgutil.resolve_name(spec)
    except KeyError as error:
        raise InputError(f"{where}: it defines no {name!r}.") from error
    except (OSError, ImportError, AttributeError, SyntaxError, ValueError) as error:
        raise InputError(f"{spec} can't be loaded: {error}") from error
