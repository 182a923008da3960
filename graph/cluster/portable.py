"""Settings that a worker can use."""

from dataclasses import replace
from typing import Any

from ...llm import LLMOptions
from ...models import Predictor
from ...retrieval import Selector
from ..settings import Settings

ON_THIS_MACHINE = "LLM calls are made from this machine. Ray does the rest of the work."


def portable(settings: Settings, selector: Selector, model: Predictor[Any] | None) -> Settings:
    """With objects in place of file names, with no LLM or credentials, and storing nothing."""
    no_llm = {"llm": None, "llm_options": LLMOptions(), "prompts": None, "recipe": "grounded"}
    return replace(settings, select=selector, model=model or "", store=False, **no_llm)
