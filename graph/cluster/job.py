"""Running one job on a Ray worker."""

import os
import traceback
from collections import OrderedDict
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from tempfile import TemporaryDirectory
from typing import Any
from unittest.mock import patch

from ...records import InputError, WhyktError
from ...records.arrays import Floats
from ...retrieval.index import lender
from .serialization import Parcel, pack, unpack

_KEPT = 32  # shared objects, besides those of the current job
_kept = OrderedDict[str, Any]()

# By embedder: the vectors of some documents, or why it can't be loaded.
Lent = Mapping[str, Mapping[str, Floats] | InputError]


class WantsVectors(BaseException):
    """Ends a job that lacks vectors, past any `except Exception`. It is run again with them."""


@dataclass(frozen=True)
class Failure:
    error: BaseException


def run(job: Parcel, shared: Mapping[str, Parcel]) -> Parcel:
    """The job's result, or a `Failure`: Ray would copy a raised error into its logs."""
    held: dict[str, Any] = {}

    def fetch(key: str) -> Any:
        if key not in held:
            held[key] = _kept.pop(key) if key in _kept else unpack(shared[key], fetch)
            _kept[key] = held[key]
        return held[key]

    try:
        for key in shared:
            fetch(key)
        while len(_kept) > _KEPT + len(held):
            _kept.popitem(last=False)
        result = _call(*unpack(job, fetch))
        return pack(result, {id(value): key for key, value in held.items()})[0]
    except (Exception, WantsVectors) as error:
        return _failure(error)


def _call(job: Any, lent: Lent) -> Any:
    """Nothing stays on a worker's disk, where erasure couldn't reach it."""
    token = lender.set(partial(_borrow, lent))
    try:
        with TemporaryDirectory(prefix="whykt-") as home, patch.dict(os.environ, WHYKT_HOME=home):
            return job()
    finally:
        lender.reset(token)


def _borrow(lent: Lent, embedder: str, documents: list[str]) -> dict[str, Floats]:
    vectors = lent.get(embedder, {})
    if isinstance(vectors, InputError):
        raise InputError(*vectors.args)
    if any(text not in vectors for text in documents):
        raise WantsVectors(embedder, documents)
    return {text: vectors[text] for text in documents}


def _failure(error: BaseException) -> Parcel:
    place = "".join(traceback.format_exception(error))
    if isinstance(error, ImportError):
        error = InputError(f"A Ray worker lacks a module ({error}). Install it on every node.")
    error.add_note(f"On a Ray worker:\n{place}")
    with suppress(Exception):  # some errors don't survive pickling
        parcel, _ = pack(Failure(error), {})
        unpack(parcel, str)
        return parcel
    return pack(Failure(WhyktError(f"A job failed on a Ray worker:\n{place}")), {})[0]
