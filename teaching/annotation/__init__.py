"""Annotating a bank of exercises: topics, facility and misconceptions.

| Module | Job |
|---|---|
| `command` | `annotate` |
| `sheet` | The file that it writes, and what a later run keeps of it |
| `graph`, `replies`, `readings`, `trust` | An LLM's reading of the bank, and the trust in it |
| `topics`, `tag_checks` | Suggesting and checking topics with no LLM |
| `similarity`, `key_phrases` | How alike two exercises are; naming a group of them |
"""

from .command import Annotation, annotate

__all__ = ["Annotation", "annotate"]
