"""The examples in the models' docstrings run, and print what they show."""

import doctest
import importlib
import pkgutil

from whykt import models


def test_the_examples_run():
    names = [module.name for module in pkgutil.walk_packages(models.__path__, "whykt.models.")]
    results = [doctest.testmod(module) for module in (models, *map(importlib.import_module, names))]
    assert sum(result.attempted for result in results) > 0
    assert sum(result.failed for result in results) == 0
