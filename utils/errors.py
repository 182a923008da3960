"""The errors that users are meant to read."""

import operator
from collections.abc import Iterable
from difflib import get_close_matches
from itertools import islice
from typing import Any


class WhyktError(Exception):
    """A failure with a message for the user. The command line prints it and exits 1."""


class InputError(WhyktError, ValueError):
    """Bad input. The message names the file, the place and the cause; the command exits 2."""


def whole_number(name: str, value: Any, least: int = 0, most: int = 2**31 - 1) -> int:
    """An option's value as a plain int, whichever integer type it came as."""
    if not hasattr(value, "__index__") or not least <= operator.index(value) <= most:
        span = f"from {least} " + (f"to {most}" if most < 2**31 - 1 else "up")
        raise InputError(f"{name.replace('_', ' ')} must be a whole number {span}, not {value!r}.")
    return operator.index(value)


def unknown(kind: str, name: str, known: Iterable[str], where: str = "") -> InputError:
    """The error for a name that isn't among `known`, with the likeliest alternatives."""
    names = list(islice(known, 20_000))
    place = f"{where}: " if where else ""
    if len(names) <= 10:
        return InputError(f"{place}no {kind} {name!r}. Choose from: {', '.join(names)}.")
    near = get_close_matches(name, names, n=5) or names[:5]
    return InputError(f"{place}no {kind} {name!r}. Some that exist: {', '.join(near)}.")
