"""What it takes to tell where a result came from."""

import hashlib
import os
import platform
from collections.abc import Iterable
from importlib.metadata import version
from pathlib import Path
from typing import Any

from .bench import Bench
from .cells import Cell
from .statistics import RESAMPLES

_LIBRARIES = ("whykt", "numpy", "scipy", "pandas", "numba", "lightgbm")


def provenance(bench: Bench, cells: Iterable[Cell]) -> dict[str, Any]:
    specs = (cell.settings.model for cell in cells if bench.parts.ready(cell) is not None)
    files = sorted({os.fspath(spec) for spec in specs if isinstance(spec, str | os.PathLike)})
    return {
        "seed": bench.split.seed,
        "resamples": RESAMPLES,
        "input_hash": bench.split.digests,
        "model_hash": {name: hashlib.sha256(Path(name).read_bytes()).hexdigest() for name in files},
        "versions": {"python": platform.python_version(), **{n: version(n) for n in _LIBRARIES}},
    }
