"""Self-contained HTML pages for researchers. They run no script and make no request."""

import os
from pathlib import Path
from typing import Any

from jinja2 import Environment, FileSystemLoader, StrictUndefined

from ..records.output import replacing

TEMPLATES = Path(__file__).with_name("templates")


def write_page(template: Path, path: str | os.PathLike[str], **values: Any) -> None:
    """Render `template`, which may extend `page.html`. Every value is escaped."""
    loader = FileSystemLoader([template.parent, TEMPLATES])
    jinja = Environment(loader=loader, autoescape=True, undefined=StrictUndefined, trim_blocks=True)
    with replacing(path) as scratch:
        page = jinja.get_template(template.name).render(values)
        scratch.write_text(page, encoding="utf-8", errors="replace", newline="\n")
