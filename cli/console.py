"""Printing. Users' text is only ever printed as text."""

import json
import re
import sys
from collections.abc import Callable, Iterable
from typing import Any

from rich.console import Console
from rich.table import Table
from rich.text import Text

_CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]")


def text(value: object, style: str = "") -> Text:
    """With no markup, and no control characters for the terminal to act on."""
    return Text(_CONTROL.sub("\ufffd", str(value).replace("\r\n", "\n")), style)


def show(*items: Any) -> None:
    console = Console(markup=False, highlight=False, emoji=False)
    if not console.is_terminal:
        console.width = max(console.width, 100)
    for item in items:
        with console.capture() as captured:
            console.print(text(item) if isinstance(item, str) else item)
        print("\n".join(line.rstrip(" ") for line in captured.get().splitlines()))


def show_json(value: Any) -> None:
    print(json.dumps(value, indent=2, allow_nan=False))


def tell(message: str) -> None:
    """On standard error, beside the result."""
    print(text(message).plain, file=sys.stderr)


def quoted(word: object) -> str:
    """A path as one word of a command that the user can paste into their shell."""
    from ..utils.extras import shell_word

    return shell_word(str(word))


def present(report: dict[str, Any], view: Callable[[Any], Iterable[Any]], as_json: bool) -> None:
    """A command's report as JSON, or through its view."""
    if as_json:
        show_json(report)
    else:
        show(*view(report))


def table(*headers: str) -> Table:
    grid = Table(box=None, pad_edge=False, header_style="dim", show_header=any(headers))
    for header in headers:
        grid.add_column(text(header), overflow="fold")
    return grid


def heading(title: str, by: str = "") -> Text:
    return text(f"\n{title}", "bold") + text(f"  by {by}" if by else "", "not bold dim")
