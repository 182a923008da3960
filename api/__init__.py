"""Explainable few-shot knowledge tracing: what a student knows, how they will do, and why.

These are the names that most programs need. Each loads on first use, and `__init__.pyi` lists them.

Example:
    >>> import whykt
    >>> whykt.trace("demo", "s1", "5", select="similar", store=False).prediction.verdict
    'wrong'
"""

from typing import Any

import lazy_loader

_load, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)


def __getattr__(name: str) -> Any:
    if name == "__version__":
        from importlib.metadata import version

        return version("whykt")
    return _load(name)
