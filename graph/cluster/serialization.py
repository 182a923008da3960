"""Objects as bytes: with the user's own code inside, and with shared objects left out."""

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

import numpy as np
from ray.cloudpickle import cloudpickle

from ...records import InputError

Parcel = np.ndarray  # bytes, in the form that Ray hands to a task without a copy


def pack(value: Any, keys: Mapping[int, str]) -> tuple[Parcel, set[str]]:
    """`keys` names shared objects by their `id`. Also gives the keys of those that it holds."""
    file, holds = io.BytesIO(), set[str]()

    class Packer(cloudpickle.Pickler):
        def persistent_id(self, each: Any) -> str | None:
            if (key := keys.get(id(each))) is None or each is value:
                return None
            holds.add(key)
            return key

        def reducer_override(self, obj: Any) -> Any:
            if type(obj) is WeakKeyDictionary:  # as models remember banks
                return WeakKeyDictionary, (dict(obj),)
            return super().reducer_override(obj)

    try:
        Packer(file, pickle.HIGHEST_PROTOCOL).dump(value)
    except (pickle.PicklingError, TypeError) as error:
        raise InputError(
            f"The task, selector or model can't be sent through Ray: {error}. Make that object "
            "where it is used, or leave out --ray."
        ) from error
    return np.frombuffer(file.getbuffer(), np.uint8), holds


def unpack(parcel: Parcel, shared: Callable[[str], Any]) -> Any:
    class Unpacker(pickle.Unpickler):
        def persistent_load(self, pid: str) -> Any:
            return shared(pid)

    return Unpacker(io.BytesIO(parcel.data)).load()


def own_modules() -> list[ModuleType]:
    """Python files that were imported but are not installed, so a worker wouldn't have them."""
    return _own_modules(tuple(sys.modules))


@lru_cache(maxsize=1)
def _own_modules(_imported: tuple[str, ...]) -> list[ModuleType]:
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


@contextmanager
def by_value(modules: list[ModuleType]) -> Iterator[None]:
    """Classes and functions of these modules are packed whole, not by name."""
    already = cloudpickle.list_registry_pickle_by_value()
    added = [module for module in modules if module.__name__ not in already]
    for module in added:
        cloudpickle.register_pickle_by_value(module)
    try:
        yield
    finally:
        for module in added:
            cloudpickle.unregister_pickle_by_value(module)
