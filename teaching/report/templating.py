"""Templates, and packing a report's parts into one file that makes no request."""

import base64
import gzip
import hashlib
import json
from functools import cache
from pathlib import Path
from typing import Any

from plotly.offline import get_plotlyjs

from ...graph.pages import templates_in
from ..reasons import format_score

TEMPLATES = Path(__file__).with_name("templates")
_SCRIPTS = ("dom.js", "heatmap.js", "chart.js", "student.js", "app.js")
_JSON: dict[str, Any] = {"separators": (",", ":"), "allow_nan": False}


def _count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


_JINJA = templates_in(TEMPLATES)
_JINJA.filters.update(share=format_score, of=_count)
_JINJA.policies["json.dumps_kwargs"] = _JSON


def render(template: str, **values: Any) -> str:
    return _JINJA.get_template(template).render(values)


def packed(value: Any) -> str:
    """A value as gzipped JSON in base64, which the page unpacks only when it needs it."""
    return _zipped(json.dumps(value, **_JSON).encode())


def _zipped(content: bytes) -> str:
    return base64.b64encode(gzip.compress(content, 6, mtime=0)).decode()


@cache
def scripts() -> dict[str, str]:
    """The page's script, the chart library, and the hashes that let these two alone run."""
    own = "\n".join((TEMPLATES / name).read_text(encoding="utf-8") for name in _SCRIPTS).encode()
    library = get_plotlyjs().encode()
    digests = (base64.b64encode(hashlib.sha256(each).digest()).decode() for each in (own, library))
    return {
        "script": own.decode(),
        "library": _zipped(library),
        "hashes": " ".join(f"'sha256-{digest}'" for digest in digests),
    }
