"""The HTTP service for learning platforms: its routes, storage and migrations."""
