"""A name with settings, such as `retrieval:recency=0` or `dkt:width=200:dropout=0.1`."""

import inspect
import json
import re
from collections.abc import Callable, Collection, Mapping
from contextlib import suppress
from typing import Any

from .errors import InputError, unknown

_SETTING = re.compile(r"[:,]\s*(\w+)=")


def split_settings(spec: str) -> tuple[str, dict[str, str]]:
    """The name, and each setting's text. A comma may stand for any colon but the first.

    Example:
        >>> split_settings("mine.py:pick:least=2,most=5")
        ('mine.py:pick', {'least': '2', 'most': '5'})
    """
    name, *parts = _SETTING.split(spec)
    return name, dict(zip(parts[::2], map(str.strip, parts[1::2]), strict=True))


def keywords(
    spec: str, function: Callable[..., Any], reserved: Collection[str] = ()
) -> dict[str, Any]:
    """The settings in `spec`, as arguments for a function or a class.

    A parameter is a setting if it has a default and isn't `reserved`.
    """
    if not split_settings(spec)[1]:
        return {}
    parameters = inspect.signature(function).parameters.items()
    defaults = {name: each.default for name, each in parameters if each.default is not each.empty}
    return typed_settings(spec, {k: v for k, v in defaults.items() if k not in reserved})


def typed_settings(spec: str, defaults: Mapping[str, Any]) -> dict[str, Any]:
    """The settings in `spec`, each in the type of its default."""
    name, given = split_settings(spec)
    for key in given.keys() - defaults.keys():
        if not defaults:
            raise InputError(f"{spec}: {name} has no settings.")
        raise unknown("setting", key, defaults, spec)
    return {key: _value(text, defaults[key], f"{spec}: {key}") for key, text in given.items()}


def _value(text: str, default: Any, place: str) -> Any:
    from pydantic import TypeAdapter, ValidationError

    wanted = {bool: "true or false", int: "a whole number", float: "a number"}.get(type(default))
    if wanted is None:
        with suppress(ValueError):
            return text if isinstance(default, str) else json.loads(text)
        return text
    try:
        return TypeAdapter(type(default), config={"allow_inf_nan": False}).validate_python(text)
    except ValidationError as error:
        raise InputError(f"{place} takes {wanted}, not {text!r}.") from error
