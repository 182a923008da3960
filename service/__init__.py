"""The HTTP service: its routes, their storage and migrations."""

from .server import create_app, serve, serve_app

__all__ = ["create_app", "serve", "serve_app"]
