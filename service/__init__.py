"""The HTTP service: its routes, their storage and migrations."""

from .serving import create_app, serve

__all__ = ["create_app", "serve"]
