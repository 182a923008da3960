"""The optional parts of an installation."""

import re
import shlex
import sys
from importlib.util import find_spec

from .errors import InputError

_MODULES = {
    "okt": ("codebleu",),
    "postgres": ("psycopg",),
    "ray": ("ray", "cloudpickle", "psutil"),
    "serve": (
        "fastapi",
        "fastapi_offline",
        "uvicorn",
        "alembic",
        "prometheus_client",
        "python_multipart",
    ),
}


def has_extra(extra: str) -> bool:
    return all(find_spec(module) for module in _MODULES[extra])


def shell_word(text: str) -> str:
    """`text` as one word of a command: for PowerShell on Windows, and for sh elsewhere."""
    if sys.platform != "win32":
        return shlex.quote(text)
    return text if re.fullmatch(r"[\w.:/\\-]+", text) else "'{}'".format(text.replace("'", "''"))


def missing_extra(extra: str, purpose: str) -> str:
    """This interpreter's pip sees that whykt is installed, so it fetches only the extra."""
    python = shell_word(sys.executable)
    if sys.platform == "win32" and python != sys.executable:
        python = f"& {python}"  # or PowerShell takes a quoted path for a string
    command = f'{python} -m pip install "whykt[{extra}]"'
    return f"{purpose} needs the {extra} extra. Install it with: {command}"


def require_extra(extra: str, purpose: str) -> None:
    if not has_extra(extra):
        raise InputError(missing_extra(extra, purpose))
