"""The errors that users are meant to read."""

from collections.abc import Iterable
from difflib import get_close_matches
from itertools import islice


class WhyktError(Exception):
    """A failure with a message for the user. The command line prints it and exits 1."""


class InputError(WhyktError, ValueError):
    """Bad input. The message names the file, the place and the cause; the command exits 2."""


def unknown(kind: str, name: str, known: Iterable[str], where: str = "") -> InputError:
    """The error for a name that isn't among `known`, with the likeliest alternatives."""
    names = list(islice(known, 20_000))
    place = f"{where}: " if where else ""
    if len(names) <= 10:
        return InputError(f"{place}no {kind} {name!r}. Choose from: {', '.join(names)}.")
    near = get_close_matches(name, names, n=5) or names[:5]
    return InputError(f"{place}no {kind} {name!r}. Some that exist: {', '.join(near)}.")
