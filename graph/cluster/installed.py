"""What must be the same on every node for the results to be the same.

This file is sent to the workers and imports nothing of whykt, so that it runs on one without whykt.
"""

import hashlib
import socket
from collections.abc import Iterator, Mapping
from importlib.metadata import version
from importlib.util import find_spec
from pathlib import Path

_LIBRARIES = ("whykt", "numpy", "scipy", "pandas", "numba", "lightgbm", "torch")


def installed() -> dict[str, str]:
    """Versions by name. Installs from Git share a version number, so whykt's code is hashed too.

    Raises:
        ImportError: whykt or one of the libraries is missing.
    """
    code = hashlib.sha256()
    for name, path in sorted(_source_files()):
        code.update(f"{name}\0{path.read_text(encoding='utf-8')}\0".encode())
    # A suffix such as +cpu names a build, which may differ between nodes.
    versions = {name: version(name).partition("+")[0] for name in _LIBRARIES}
    return versions | {"whykt's code": code.hexdigest()[:12]}


def mismatch(wanted: Mapping[str, str]) -> str | None:
    """A message that says how this node differs, or None if it doesn't.

    Args:
        wanted: What `installed` gave on the machine that gave the command.
    """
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


def _source_files() -> Iterator[tuple[str, Path]]:
    """Each Python file of whykt, with its path in the package, however whykt was installed.

    An editable install can't list its subpackages, and they aren't in the package's own folder.
    They are always side by side, though, so each neighbour of one is tried as a subpackage.
    """
    known = _package_folder("whykt.graph")
    if known is None:
        raise ImportError("No module named 'whykt.graph'")
    if top := _package_folder("whykt"):
        yield from ((path.name, path) for path in top.glob("*.py"))
    for neighbour in known.parent.iterdir():
        name = neighbour.name
        if name.isidentifier() and (folder := _package_folder(f"whykt.{name}")):
            for path in folder.rglob("*.py"):
                yield f"{name}/{path.relative_to(folder).as_posix()}", path


def _package_folder(name: str) -> Path | None:
    """The folder of this package, if it is one with an `__init__.py`."""
    spec = find_spec(name)
    if spec is None or spec.origin is None or Path(spec.origin).name != "__init__.py":
        return None
    return Path(spec.origin).parent
