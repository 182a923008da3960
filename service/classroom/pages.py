"""Rendering the app's pages, and the headers that confine them."""

from functools import cache
from pathlib import Path
from typing import Any

from fastapi.responses import HTMLResponse

from ...graph.pages import templates_in
from ...nodes.wording import percent
from ...records.cell_text import join_concepts
from ...teaching.report import templating
from .class_view import ClassView

LARGEST_UPLOAD = 64 * 2**20  # bytes in one request

_NO_FRAMING = "frame-ancestors 'none'"
# The report has a policy of its own, with the hashes of its scripts.
REPORT_POLICY = {"Content-Security-Policy": _NO_FRAMING}
HEADERS = {
    "Cache-Control": "no-store",
    "X-Content-Type-Options": "nosniff",
    "Content-Security-Policy": (
        "default-src 'none'; style-src 'self'; script-src 'self'; img-src data:; "
        f"base-uri 'none'; form-action 'self'; {_NO_FRAMING}"
    ),
}

_TEMPLATES = Path(__file__).with_name("templates")
_JINJA = templates_in(_TEMPLATES)
_JINJA.filters.update(templating.FILTERS, percent=percent, topics=join_concepts)
_JINJA.globals["largest_upload"] = LARGEST_UPLOAD


def page(
    template: str, view: ClassView | None = None, *, status: int = 200, **values: Any
) -> HTMLResponse:
    """A page of the app. With a `view`, it has that class's name and links at its top."""
    html = _JINJA.get_template(template).render(values, view=view, template=template)
    return HTMLResponse(html, status)


@cache
def style() -> str:
    """The report's styles, and then the app's own."""
    sheets = [templating.TEMPLATES / "base.css", templating.TEMPLATES / "report.css"]
    return "\n".join(each.read_text("utf-8") for each in [*sheets, _TEMPLATES / "app.css"])


@cache
def script() -> str:
    return (_TEMPLATES / "app.js").read_text("utf-8")
