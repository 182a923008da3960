"""Self-contained HTML pages, from templates that escape every value."""

import os
from functools import cache
from pathlib import Path
from typing import Any

from jinja2 import Environment, FileSystemLoader, StrictUndefined

from ..utils.output import FileKind, write_text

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


def page_kind(name: str, title: str) -> FileKind:
    """The pages that extend `page.html` with a title that matches the pattern `title`."""
    return FileKind.with_signature(
        name, rf"<!doctype html>.*img-src data:\">\n<title>{title}</title>"
    )


def write_page(template: Path, path: str | os.PathLike[str], **values: Any) -> None:
    write_text(templates_in(template.parent).get_template(template.name).render(values), path)
