"""A prompt in the form that models take: chat messages."""

import re

from .chat import Prompt

# Servers don't say which tokens are special; these are the common families.
COMMON_TOKENS = re.compile(r"<[|｜][^<>\s]+[|｜]>|</?think>|<(?:start|end)_of_turn>|\[/?INST\]")


def as_messages(prompt: Prompt, special: re.Pattern[str] = COMMON_TOKENS) -> list[dict[str, str]]:
    """A zero-width space breaks up each `special` token, so that users' text stays text."""

    def defuse(text: str) -> str:
        text = text.encode(errors="replace").decode()  # a lone surrogate can't be sent
        return special.sub(lambda token: f"{token[0][0]}\u200b{token[0][1:]}", text)

    turns = {"system": prompt.system, "user": prompt.user}
    return [{"role": role, "content": defuse(text)} for role, text in turns.items() if text]
