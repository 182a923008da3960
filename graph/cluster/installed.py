"""What must be the same on every node for the results to be the same.

This module is sent whole, so that it runs on a worker that has no whykt.
"""

import hashlib
import socket
from importlib.metadata import version
from importlib.util import find_spec
from pathlib import Path

_LIBRARIES = ("whykt", "numpy", "scipy", "pandas", "numba", "lightgbm", "torch")
_FOLDERS = ("records", "retrieval", "models", "nodes", "graph", "eval")


def installed() -> dict[str, str]:
    """Versions by name. Installs from Git share a version number, so the code is hashed too."""
    code = hashlib.sha256()
    for folder in _FOLDERS:
        if not (spec := find_spec(f"whykt.{folder}")) or not spec.origin:
            raise ImportError(f"No module named 'whykt.{folder}'")
        for path in sorted(Path(spec.origin).parent.rglob("*.py"), key=Path.as_posix):
            code.update(path.read_text(encoding="utf-8").encode())
    versions = {name: version(name).partition("+")[0] for name in _LIBRARIES}
    return versions | {"whykt's code": code.hexdigest()[:12]}


def mismatch(wanted: dict[str, str]) -> str | None:
    """How this node differs from the machine that gave the command."""
    node = f"The Ray node {socket.gethostname()}"
    try:
        found = installed()
    except ImportError as error:
        return f"{node} can't run whykt ({error}). Install whykt[ray] on every node."
    for name, ours in wanted.items():
        if found.get(name) != ours:
            return (
                f"{node} has {name} {found.get(name)}, and this machine has {ours}. "
                "Install the same on every node."
            )
    return None
