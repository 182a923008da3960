"""Fits of the evidence model on large classes, kept on disk for the next trace."""

import hashlib
from contextlib import suppress
from functools import cache
from importlib.metadata import version
from pathlib import Path
from typing import Any

from .. import models
from ..models import Predictor
from ..models.code.okt.checkpoints import clear_checkpoints
from ..models.evidence.model import EvidenceModel
from ..records import Log, WhyktError
from ..records.home import cache_folder

WORTH_KEEPING = 20_000  # answers; a smaller cohort is fitted in about the time that a load takes
_KEPT = 20  # files


def fit(blank: Predictor[Any], cohort: Log, seed: int) -> Predictor[Any]:
    """A new model fitted on `cohort`. A kept fit is used only for the same data and code."""
    if type(blank) is not EvidenceModel or len(cohort) < WORTH_KEEPING:
        return blank.fit(cohort, seed)
    key = hashlib.sha256(f"{_code()} {seed} {cohort.digest()}".encode()).hexdigest()
    with suppress(WhyktError):  # absent or damaged
        return models.load(cache_folder("fits") / f"{key}.whykt")
    model = blank.fit(cohort, seed)
    with suppress(WhyktError, OSError):  # only a cache: a full disk is no reason to fail
        models.save(model, cache_folder("fits") / f"{key}.whykt", force=True)
        for old in sorted(_files(), key=lambda file: file.stat().st_mtime)[:-_KEPT]:
            old.unlink()
    return model


def clear_fits() -> None:
    """Training checkpoints too: both derive from students' records."""
    try:
        clear_checkpoints()
        for path in _files():
            path.unlink(missing_ok=True)
    except OSError as error:
        raise WhyktError(f"{error.filename}: can't be erased ({error.strerror}).") from error


def _files() -> list[Path]:
    return list(cache_folder("fits").glob("*.whykt"))


@cache
def _code() -> str:
    sources = sorted(Path(models.__file__).parent.rglob("*.py"))
    code = hashlib.sha256(b"".join(path.read_bytes() for path in sources))
    return f"{code.hexdigest()} {version('lightgbm')}"
