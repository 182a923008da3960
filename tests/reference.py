"""Writes docs/api.md from the docstrings: `python tests/reference.py`."""

import inspect
import re
from importlib import import_module
from pathlib import Path

import griffe

import whykt
from whykt.nodes.context import LLMContext

PAGE = Path(__file__).parents[1] / "docs" / "api.md"
INTRODUCTION = """# API reference

The names that most programs need come from `whykt` itself. `python tests/reference.py` writes this
page from the docstrings.
"""
SECTIONS = {
    "Most programs": [f"whykt.{name}" for name in whykt.__all__],
    "Options": ["whykt.graph.Settings", "whykt.llm.LLMOptions"],
    "Records": ["whykt.records.Answer", "whykt.records.Exercise", "whykt.records.Target"],
    "Extending": [
        "whykt.graph.TraceGraph",
        "whykt.nodes.Context",
        "whykt.nodes.tasks.Task",
        "whykt.models.Predictor",
        "whykt.models.Stepwise",
        "whykt.retrieval.Selector",
    ],
}


def page():
    parts = [INTRODUCTION]
    for title, paths in SECTIONS.items():
        parts.append(f"## {title}\n")
        parts.extend(map(entry, paths))
    return "\n".join(parts)


def entry(path):
    module, name = path.rsplit(".", 1)
    item = getattr(import_module(module), name)
    parts = [f"### `{path}`\n"]
    if inspect.isfunction(item) or item is whykt.Tracer:
        parts.append(f"`{call(name, item)}`\n")
    parts.extend(map(section, griffe.Docstring(item.__doc__).parse("google", warnings=False)))
    if inspect.isclass(item) and (rows := list(methods(item))):
        parts.append(table("Method", rows))
    return "\n".join(parts)


def methods(cls):
    inherited = vars(LLMContext) if issubclass(cls, LLMContext) else {}
    for name, method in {**inherited, **vars(cls)}.items():
        if not name.startswith("_") and inspect.isfunction(method) and method.__doc__:
            yield call(name, method), inspect.getdoc(method).split("\n\n")[0]


def call(name, function):
    """The signature without annotations, which an editor shows better."""
    parameters = [
        each.replace(annotation=each.empty)
        for each in inspect.signature(function).parameters.values()
        if each.name != "self"
    ]
    return f"{name}{inspect.Signature(parameters)}"


def section(part):
    kind = part.kind.value
    if kind == "text":
        return f"{part.value}\n"
    if kind == "admonition":
        code = re.sub(r" +# doctest: .*", "", part.value.description)
        return f"```pycon\n{code}\n```\n"
    if kind in ("parameters", "attributes"):
        header = "Argument" if kind == "parameters" else "Attribute"
        return table(header, [(each.name, each.description) for each in part.value])
    words = " ".join(" ".join(each.description.split()) for each in part.value)
    return f"**{kind.capitalize()}:** {words}\n"


def table(header, rows):
    lines = [f"| `{name}` | {' '.join(words.split())} |" for name, words in rows]
    return "\n".join([f"| {header} | |", "|---|---|", *lines, ""])


if __name__ == "__main__":
    PAGE.write_text(page(), encoding="utf-8")
