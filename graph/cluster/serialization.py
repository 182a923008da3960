"""Pickling jobs and results: with the user's own code inside, and with shared objects left out."""

import io
import pickle
import site
import sys
import sysconfig
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from functools import lru_cache
from types import ModuleType
from typing import Any
from weakref import WeakKeyDictionary

import cloudpickle
import numpy as np

from ...records import InputError

Pickled = np.ndarray  # a pickle's bytes as an array, which Ray hands to a task without a copy


def serialize(value: Any, keys: Mapping[int, str]) -> tuple[Pickled, set[str]]:
    """Pickle a value, with a key in place of each shared object inside it.

    Args:
        value: What to pickle. It is pickled itself even if it is shared.
        keys: The key of each shared object, by the object's `id`.

    Returns:
        The pickle, and the keys that it refers to.

    Raises:
        InputError: The value holds something that can't be pickled.
    """
    file = io.BytesIO()
    used_keys = set[str]()

    class SharingPickler(cloudpickle.Pickler):
        def persistent_id(self, obj: Any) -> str | None:
            key = keys.get(id(obj))
            if key is None or obj is value:
                return None
            used_keys.add(key)
            return key

        def reducer_override(self, obj: Any) -> Any:
            if type(obj) is WeakKeyDictionary:  # models cache their work on each bank in one
                return WeakKeyDictionary, (dict(obj),)
            return super().reducer_override(obj)

    try:
        SharingPickler(file, pickle.HIGHEST_PROTOCOL).dump(value)
    except (pickle.PicklingError, TypeError) as error:
        raise InputError(
            f"The task, selector or model can't be sent through Ray: {error}. Make that object "
            "where it is used, or leave out --ray."
        ) from error
    return np.frombuffer(file.getbuffer(), np.uint8), used_keys


def deserialize(pickled: Pickled, shared_object: Callable[[str], Any]) -> Any:
    """The value that `serialize` was given.

    Args:
        pickled: The pickle.
        shared_object: Gives the shared object that has a key.
    """

    class SharingUnpickler(pickle.Unpickler):
        def persistent_load(self, pid: str) -> Any:
            return shared_object(pid)

    return SharingUnpickler(io.BytesIO(pickled.data)).load()


@contextmanager
def user_modules_by_value() -> Iterator[None]:
    """Pickle the code of the user's own modules, not just its names: workers can't import it."""
    registered = cloudpickle.list_registry_pickle_by_value()
    added = [each for each in _user_modules(tuple(sys.modules)) if each.__name__ not in registered]
    for module in added:
        cloudpickle.register_pickle_by_value(module)
    try:
        yield
    finally:
        for module in added:
            cloudpickle.unregister_pickle_by_value(module)


@lru_cache(maxsize=1)
def _user_modules(_imported: tuple[str, ...]) -> list[ModuleType]:
    """Python files that are imported but not installed. The argument is only the cache's key."""
    paths = sysconfig.get_paths()
    installed = (paths["stdlib"], *site.getsitepackages(), site.getusersitepackages())
    return [
        module
        for name, module in list(sys.modules.items())
        if type(module) is ModuleType
        and name == module.__name__
        and name.partition(".")[0] not in ("whykt", "__main__")
        and (file := str(vars(module).get("__file__"))).endswith(".py")
        and not file.startswith(installed)
        and "site-packages" not in file
    ]
