"""The HTTP service: its routes, their storage and migrations."""

from .server import create_app, serve

__all__ = ["create_app", "serve"]
