"""Imports run down the layers, never up."""

import ast
import tomllib
from pathlib import Path

ROOT = Path(__file__).parents[1]
LAYERS = [
    "utils",
    "records",
    "retrieval llm",
    "models",
    "nodes",
    "graph",
    "eval",
    "teaching",
    "service",
    "cli",
]
HEIGHT = {folder: height for height, layer in enumerate(LAYERS) for folder in layer.split()}


def folders_imported(path):
    depth = len(path.relative_to(ROOT).parts)
    for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
        if isinstance(node, ast.ImportFrom):
            module = node.module or ""
            if node.level == depth or module.startswith("whykt"):
                module = module.removeprefix("whykt").lstrip(".")
                yield from [module.split(".")[0]] if module else (n.name for n in node.names)


def test_imports_run_down_the_layers():
    edges = {
        (folder, other)
        for folder in HEIGHT
        for path in (ROOT / folder).rglob("*.py")
        for other in folders_imported(path)
    }
    assert ("graph", "nodes") in edges
    assert [(a, b) for a, b in edges if a != b and HEIGHT[b] >= HEIGHT[a]] == []


def test_every_package_is_installed():
    listed = tomllib.loads((ROOT / "pyproject.toml").read_text())["tool"]["setuptools"]["packages"]
    found = [p.parent.relative_to(ROOT) for f in HEIGHT for p in (ROOT / f).rglob("__init__.py")]
    assert sorted(listed) == sorted(".".join(("whykt", *path.parts)) for path in found)
