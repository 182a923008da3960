"""The layout: imports run down the layers and in no circle, and names mean one thing."""

import ast
import doctest
import inspect
import subprocess
import sys
import tomllib
from collections import Counter
from functools import cache
from graphlib import TopologicalSorter
from importlib import import_module
from pathlib import Path
from typing import Unpack, get_origin

import pytest

import whykt

ROOT = Path(__file__).parents[1]
LAYERS = ["utils", "records", "retrieval llm", "models", "nodes", "graph", "eval", "teaching"]
LAYERS += ["service", "cli"]
HEIGHT = {folder: height for height, layer in enumerate(LAYERS) for folder in layer.split()}
FILES = {
    ".".join(path.relative_to(ROOT).with_suffix("").parts): path
    for folder in HEIGHT
    for path in (ROOT / folder).rglob("*.py")
}


@cache
def imports_and_classes(module):
    tree = ast.parse(FILES[module].read_text(encoding="utf-8"))
    kinds = ast.Import, ast.ImportFrom, ast.ClassDef
    return [node for node in ast.walk(tree) if isinstance(node, kinds)]


def nodes_of(module, kind):
    return [node for node in imports_and_classes(module) if isinstance(node, kind)]


def imported_by(module):
    """whykt's modules, also those imported inside a function or only for types."""
    parts = module.split(".")
    for node in nodes_of(module, ast.ImportFrom):
        base = ".".join([*parts[: -node.level], *filter(None, [node.module])]) if node.level else ""
        for name in (f"{base}.{each.name}".lstrip(".") for each in node.names if node.level):
            candidates = (name, f"{name}.__init__", base, f"{base}.__init__")
            yield next(each for each in candidates if each in FILES)


def test_imports_run_down_the_layers():
    edges = {(a.split(".")[0], b.split(".")[0]) for a in FILES for b in imported_by(a)}
    assert ("graph", "nodes") in edges
    assert [(a, b) for a, b in edges if a != b and HEIGHT[b] >= HEIGHT[a]] == []


def test_no_import_runs_in_a_circle():
    order = TopologicalSorter({module: set(imported_by(module)) for module in FILES})
    assert len(list(order.static_order())) == len(FILES)  # it raises on a circle, and names it


def test_no_class_name_means_two_things():
    names = Counter(node.name for module in FILES for node in nodes_of(module, ast.ClassDef))
    twice = [name for name, count in names.items() if count > 1 and not name.startswith("_")]
    assert twice == ["Settings"]  # the docs show both: a trace's, and the okt model's


def test_nothing_private_or_meant_for_tests_is_imported():
    paths = [
        f"{getattr(node, 'module', None) or ''}.{each.name}"
        for module in FILES
        for node in nodes_of(module, (ast.Import, ast.ImportFrom))
        for each in node.names
        if not getattr(node, "level", 0)
    ]
    assert len(paths) > 1000
    assert [path for path in paths if "._" in path or "unittest" in path] == []


def test_every_package_is_installed():
    listed = tomllib.loads((ROOT / "pyproject.toml").read_text())["tool"]["setuptools"]["packages"]
    found = [f"whykt.{name.rpartition('.')[0]}" for name in FILES if name.endswith("__init__")]
    assert sorted(listed) == sorted(["whykt", *found])


def test_importing_whykt_loads_no_library():
    program = "import sys, whykt; print(whykt.__version__, 'numpy' in sys.modules)"
    printed = subprocess.check_output([sys.executable, "-c", program], text=True)
    version = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["version"]
    assert printed.split() == [version, "False"]


@pytest.mark.parametrize("name", [name for name in whykt.__all__ if name.islower()])
def test_a_top_level_function_has_typed_keywords_and_an_example(name):
    function = getattr(whykt, name)
    parameters = inspect.signature(function).parameters.values()
    others = [each.annotation for each in parameters if each.kind == each.VAR_KEYWORD]
    assert all(get_origin(each) is Unpack for each in others)
    assert all(section in function.__doc__ for section in ("Args:", "Example:"))


@pytest.mark.parametrize("folder", ["records", "llm", "models", "graph", "eval", "teaching"])
def test_the_examples_in_docstrings_hold(folder):
    names = [name.removesuffix(".__init__") for name in FILES if name.startswith(f"{folder}.")]
    modules = [import_module(f"whykt.{name}") for name in names if name != "graph.studio"]
    results = [doctest.testmod(module) for module in modules]
    assert sum(each.attempted for each in results) > 2
    assert sum(each.failed for each in results) == 0
