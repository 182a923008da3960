"""Annotating a bank of exercises: topics, facility and misconceptions."""
