"""Reading a program as text. Nothing here compiles or runs it."""

import re

# The first pattern that a program matches gives its language. They suit fragments, such as a
# bare Java method, and programs that don't parse.
_SIGNS = {
    "cpp": r"#\s*include\s*<(iostream|vector|string|bits/stdc)[>+]|\bstd::|\busing namespace\b",
    "c": r"^[ \t]*#\s*(include\s*[<\"]|define [A-Z_]+\b)",
    "python": r"^[ \t]*def \w+\s*\(.*\).*:|^(import [\w., ]+|from [\w.]+ import .*)$",
    "java": r"\b(public|private|protected)\s+[\w<]|\bSystem\.|\bimport java|\b(String|boolean) \w",
}
_STRING = r""""(?:\\.|[^"\\\n])*"|'(?:\\.|[^'\\\n])*'"""
_TOKEN = re.compile(r"\w+|\S")
_C_COMMENT = re.compile(rf"(?P<kept>{_STRING})|//[^\n]*|/\*.*?(?:\*/|\Z)", re.DOTALL)
_LONG_STRING = r"""(?:\"\"\".*?(?:\"\"\"|\Z)|'''.*?(?:'''|\Z))"""
_PYTHON_COMMENT = re.compile(
    rf"^[ \t]*{_LONG_STRING}|(?P<kept>{_LONG_STRING}|{_STRING})|#[^\n]*", re.DOTALL | re.MULTILINE
)
_GONE = "\0"


def language(code: str) -> str:
    """`c`, `cpp`, `java` or `python`."""
    for name, sign in _SIGNS.items():
        if re.search(sign, code, re.MULTILINE):
            return name
    return "c" if re.search(r"(;|\)\s*\{)\s*(\}|$)", code, re.MULTILINE) else "python"


def tokens(code: str) -> list[str]:
    """Words, numbers and single marks."""
    return _TOKEN.findall(code)


def without_comments(code: str) -> str:
    """Comments and docstrings are where students sign their work."""
    comment = _PYTHON_COMMENT if language(code) == "python" else _C_COMMENT
    marked = comment.sub(lambda found: found["kept"] or _GONE, code).splitlines()
    kept = (line for line in marked if _GONE not in line or line.replace(_GONE, "").strip())
    return "\n".join(line.replace(_GONE, " ").rstrip() for line in kept).strip("\n")
