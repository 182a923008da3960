"""Running one job on a Ray worker."""

import os
import traceback
from collections import OrderedDict
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from tempfile import TemporaryDirectory
from typing import Any

from ...records import InputError, WhyktError
from .embeddings import MissingVectors, using_vectors
from .serialization import Pickled, deserialize, serialize

_CACHE_SIZE = 32  # shared objects that a worker keeps, besides those of the current job
_cache = OrderedDict[str, Any]()  # by key, with the least recently used first


@dataclass(frozen=True)
class JobFailure:
    """The result of a job that raised. Ray would copy a raised error into its logs."""

    error: BaseException


def run(job: Pickled, shared: Mapping[str, Pickled]) -> Pickled:
    """Run a job, and give its result or a `JobFailure`, pickled.

    Args:
        job: A function with no arguments, and the vectors that it may use.
        shared: The shared objects that the job refers to, by key.
    """
    in_use: dict[str, Any] = {}

    def shared_object(key: str) -> Any:
        if key not in in_use:
            value = _cache.pop(key) if key in _cache else deserialize(shared[key], shared_object)
            in_use[key] = _cache[key] = value
        return in_use[key]

    try:
        for key in shared:
            shared_object(key)
        while len(_cache) > _CACHE_SIZE + len(in_use):
            _cache.popitem(last=False)
        function, vectors = deserialize(job, shared_object)
        with _temporary_home(), using_vectors(vectors):
            result = function()
        pickled, _ = serialize(result, {id(value): key for key, value in in_use.items()})
    except (Exception, MissingVectors) as error:
        return _pickled_failure(error)
    return pickled


@contextmanager
def _temporary_home() -> Iterator[None]:
    """Leave nothing on a worker's disk, where erasing a student couldn't reach it."""
    before = os.environ.get("WHYKT_HOME")
    with TemporaryDirectory(prefix="whykt-") as home:
        os.environ["WHYKT_HOME"] = home
        try:
            yield
        finally:
            if before is None:
                os.environ.pop("WHYKT_HOME", None)
            else:
                os.environ["WHYKT_HOME"] = before


def _pickled_failure(error: BaseException) -> Pickled:
    details = "".join(traceback.format_exception(error))
    if isinstance(error, ImportError):
        error = InputError(f"A Ray worker lacks a module ({error}). Install it on every node.")
    error.add_note(f"On a Ray worker:\n{details}")
    with suppress(Exception):  # some errors can't be pickled, or can't be unpickled
        pickled, _ = serialize(JobFailure(error), {})
        deserialize(pickled, str)
        return pickled
    pickled, _ = serialize(JobFailure(WhyktError(f"A job failed on a Ray worker:\n{details}")), {})
    return pickled
