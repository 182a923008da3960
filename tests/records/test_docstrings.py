"""The examples in the docstrings of `whykt.records` run, and print what they show."""

import doctest
import pkgutil
from importlib import import_module

from whykt import records


def test_the_examples_hold():
    names = [each.name for each in pkgutil.walk_packages(records.__path__, "whykt.records.")]
    results = [doctest.testmod(import_module(name)) for name in names if "hardware" not in name]
    assert sum(each.attempted for each in results) > 5
    assert sum(each.failed for each in results) == 0
