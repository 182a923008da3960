"""The LangGraph graph, the `Tracer` that runs it, and stored runs.

Names load on first use, so that reading `Settings` or a stored run doesn't import LangGraph.
`__init__.pyi` lists them.
"""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
