"""One `map`, which runs here or on a Ray cluster. Ray loads only if an address is given."""

from .workers import Workers, workers_at

__all__ = ["Workers", "workers_at"]
