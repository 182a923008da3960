"""Self-contained HTML pages, from templates that escape every value."""

import os
from functools import cache
from pathlib import Path
from typing import Any

from jinja2 import Environment, FileSystemLoader, StrictUndefined

from ..records.output import replacing

TEMPLATES = Path(__file__).with_name("templates")


@cache
def templates_in(folder: Path) -> Environment:
    """They may extend `page.html`, which runs no script and makes no request."""
    return Environment(
        loader=FileSystemLoader([folder, TEMPLATES]),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        auto_reload=False,
    )


def write_page(template: Path, path: str | os.PathLike[str], **values: Any) -> None:
    write_html(templates_in(template.parent).get_template(template.name).render(values), path)


def write_html(html: str, path: str | os.PathLike[str]) -> None:
    with replacing(path) as scratch:
        scratch.write_text(html, encoding="utf-8", errors="replace", newline="\n")
