"""The optional parts of an installation."""

import shlex
import sys
from importlib.util import find_spec

from .errors import InputError

_MODULES = {
    "okt": ("codebleu",),
    "postgres": ("psycopg",),
    "ray": ("ray",),
    "serve": ("fastapi", "fastapi_offline", "uvicorn", "alembic"),
}


def has_extra(extra: str) -> bool:
    return all(find_spec(module) for module in _MODULES[extra])


def missing_extra(extra: str, purpose: str) -> str:
    """This interpreter's pip sees that whykt is installed, so it fetches only the extra."""
    command = f'{shlex.quote(sys.executable)} -m pip install "whykt[{extra}]"'
    return f"{purpose} needs the {extra} extra. Install it with: {command}"


def require_extra(extra: str, purpose: str) -> None:
    if not has_extra(extra):
        raise InputError(missing_extra(extra, purpose))
