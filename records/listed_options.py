"""The options that an exercise's text lists."""

import re

_LABEL_PATTERNS = (
    r"\(([A-Z])\)",
    r"\(([a-z])\)",
    r"([A-Z])[.)]",
    r"([a-z])\)",
    r"\(([1-9])\)",
    r"'([A-Z])':",
)


def listed_options(text: str) -> dict[str, str]:
    """The words of each label, if an exercise's `text` ends in a list of options.

    Example:
        >>> listed_options("What is 1/2 + 1/4? (A) 2/6 (B) 3/4")
        {'A': '2/6', 'B': '3/4'}
    """
    for pattern in _LABEL_PATTERNS:
        run: list[re.Match[str]] = []
        for match in re.finditer(rf"(?<!\S){pattern}\s", text):
            if match[1] in "Aa1":
                run = [match]
            elif run and ord(match[1]) == ord(run[-1][1]) + 1:
                run.append(match)
        if len(run) > 1:
            ends = [*(each.start() for each in run[1:]), len(text)]
            spans = zip(run, ends, strict=True)
            return {each[1]: " ".join(text[each.end() : end].split()) for each, end in spans}
    return {}
