"""Checking what a user's own methods return, so that a mistake is reported where it was made."""

import reprlib
from collections.abc import Callable, Iterable, Mapping
from functools import wraps
from numbers import Real
from typing import Any

import numpy as np

from ...utils.errors import InputError
from ..forms import Choice, Writing
from ..types import Claim
from .metrics import is_elementwise

Expected = tuple[str, Callable[[Any], bool]]  # in words, and as a test


def one(kind: type) -> Callable[[Any], bool]:
    return lambda value: isinstance(value, kind)


def list_of(kind: type) -> Callable[[Any], bool]:
    return lambda value: isinstance(value, list | tuple) and all(map(one(kind), value))


def _is_form(value: Any) -> bool:
    return isinstance(value, dict) and all(
        isinstance(part, Writing) or (part.options if isinstance(part, Choice) else _is_form(part))
        for part in value.values()
    )


def _is_scores(value: Any) -> bool:
    number = Real | np.bool_ | None
    return isinstance(value, Mapping) and all(isinstance(each, number) for each in value.values())


def _is_chance(value: Any) -> bool:
    return value is None or (isinstance(value, Real) and 0 <= float(value) <= 1)


_TEXT: Expected = ("a string", one(str))
_METHODS: dict[str, Expected] = {
    "render": _TEXT,
    "render_target": _TEXT,
    "describe": _TEXT,
    "mistake": ("a string or None", lambda value: isinstance(value, str | None)),
    "details": ("a list of strings", list_of(str)),
    "notes": ("a list of strings", list_of(str)),
    "chance": ("a number from 0 to 1, or None", _is_chance),
    "explain": ("a list of Claims", list_of(Claim)),
    "form": ("a dict of Choice(options) and Writing(characters)", _is_form),
    "faults": ("a list of strings", lambda v: isinstance(v, Iterable) and not isinstance(v, str)),
    "score": ("a dict of numbers by metric", _is_scores),
    "columns": ("a dict of cells by column", one(Mapping)),
}


def check_methods(task: type) -> None:
    """Make the methods that this class defines check their results."""
    for name in _METHODS.keys() & vars(task).keys():
        method = vars(task)[name]
        if hasattr(method, "__code__") and not is_elementwise(method):
            setattr(task, name, _checked(method, _METHODS[name]))


def _checked(method: Callable[..., Any], expected: Expected) -> Callable[..., Any]:
    @wraps(method)
    def run(*arguments: Any, **named: Any) -> Any:
        if not expected[1](value := method(*arguments, **named)):
            raise misuse(method, f"must return {expected[0]}, not {reprlib.repr(value)}")
        return value

    return run


def misuse(function: Callable[..., Any], cause: str) -> InputError:
    """An error that names the file and line of a user's function."""
    code = getattr(function, "__code__", None)
    place = f"{code.co_filename}, line {code.co_firstlineno}: " if code else ""
    return InputError(f"{place}{getattr(function, '__name__', type(function).__name__)} {cause}.")
