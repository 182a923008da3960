"""Templates, and packing a report's parts into one file that makes no request."""

import base64
import gzip
import hashlib
import json
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from plotly.offline import get_plotlyjs

from ...graph.pages import templates_in
from .formulas import typeset

TEMPLATES = Path(__file__).with_name("templates")
_SCRIPTS = ("dom", "find", "heatmap", "paper", "chart", "student", "history", "app")
_JSON: dict[str, Any] = {"separators": (",", ":"), "allow_nan": False}


def percentage(share: float) -> int:
    """A share as a whole percentage, never rounded up to 100."""
    exact = round(share * 1e9) / 1e7
    return int(exact) if exact > 99 else round(exact)


def percentages(shares: ArrayLike) -> list[int]:
    """The `percentage` of each share."""
    exact = np.rint(np.asarray(shares, float) * 1e9) / 1e7
    return np.where(exact > 99, np.floor(exact), np.rint(exact)).astype(int).tolist()


def _share(share: float) -> str:
    return f"{percentage(share)}%"


def _count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


_JINJA = templates_in(TEMPLATES)
FILTERS = {"share": _share, "of": _count, "typeset": typeset}
_JINJA.filters.update(FILTERS)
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
    own = "\n".join((TEMPLATES / f"{name}.js").read_text("utf-8") for name in _SCRIPTS).encode()
    library = get_plotlyjs().encode()
    digests = (base64.b64encode(hashlib.sha256(each).digest()).decode() for each in (own, library))
    return {
        "script": own.decode(),
        "library": _zipped(library),
        "hashes": " ".join(f"'sha256-{digest}'" for digest in digests),
    }
