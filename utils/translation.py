"""The language of an explanation's sentences, and their gettext catalogues in `locale/`."""

import gettext
import io
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from functools import cache
from pathlib import Path

CATALOGUES = Path(__file__).with_name("locale")
LANGUAGES = {  # by code: its English name, and the other ways to name it
    "en": ("English",),
    "es": ("Spanish", "español", "espanol", "castellano"),
    "zh": ("Chinese", "中文", "汉语", "简体中文", "Simplified Chinese", "Mandarin"),
}

_current = ContextVar("whykt_language", default="en")


def language_code(language: str) -> str | None:
    """That of a language which has a catalogue.

    Example:
        >>> language_code("Español"), language_code("zh-CN"), language_code("French")
        ('es', 'zh', None)
    """
    wanted = language.strip().casefold()
    tag = wanted.replace("_", "-").partition("-")[0]
    found = (code for code, names in LANGUAGES.items() if wanted in map(str.casefold, names))
    return tag if tag in LANGUAGES else next(found, None)


def language_name(language: str) -> str:
    """Its English name if it has a catalogue, and else the name as it was given."""
    return LANGUAGES[code][0] if (code := language_code(language)) else language


@contextmanager
def in_language(language: str) -> Iterator[None]:
    """Translate sentences into it until the block ends; into English if it has no catalogue."""
    token = _current.set(language_code(language) or "en")
    try:
        yield
    finally:
        _current.reset(token)


def _(message: str, /, **values: object) -> str:
    """The message in the current language, with its `{placeholders}` filled in."""
    return _catalogue(_current.get()).gettext(message).format(**values)


def ngettext(singular: str, plural: str, count: int, /, **values: object) -> str:
    """As `_`, in the form for this `count`, which is a placeholder too."""
    message = _catalogue(_current.get()).ngettext(singular, plural, count)
    return message.format(count=count, **values)


def listed(items: Sequence[str], last: str = "and") -> str:
    """As in "a, b and c"; or with `last` as "or"."""
    if (code := _current.get()) == "en":
        return f" {last} ".join(filter(None, [", ".join(items[:-1]), items[-1]]))
    from babel.lists import format_list

    return format_list(items, "or" if last == "or" else "standard", code)


@cache
def _catalogue(code: str) -> gettext.NullTranslations:
    if code == "en":
        return gettext.NullTranslations()
    from babel.messages.mofile import write_mo
    from babel.messages.pofile import read_po

    with (CATALOGUES / f"{code}.po").open("rb") as file:
        write_mo(compiled := io.BytesIO(), read_po(file))
    return gettext.GNUTranslations(io.BytesIO(compiled.getvalue()))
