"""Finding a predictor by name, importing no other."""

from importlib import import_module
from importlib.metadata import entry_points
from pathlib import Path
from typing import Any

from ..records.errors import InputError, unknown
from ..records.plugins import load_object
from .contract import CORRECT, Predictor

BASELINES = ("majority", "exercise-mean", "mean-of-shots")
_ENTRY_POINTS = "whykt.models"
_SUFFIX = "_model"  # the predictor `some-name` is in `some_name_model.py`, here or in a sub-package
_OTHER_OUTCOMES = ("choice", "score", "code")  # each has the sub-package of its name


def names(outcome: str = CORRECT) -> list[str]:
    """The predictors of one kind of outcome: whykt's own, and those that packages register."""
    return sorted({*_built_in(outcome), *_registered(outcome)})


def create(name: str, outcome: str = CORRECT) -> Predictor[Any]:
    """A new, unfitted predictor: one of `names(outcome)`, `module:Class` or `file.py:Class`."""
    if module := _built_in(outcome).get(name):
        members = vars(import_module(f".{module}", __package__)).values()
        own = (each for each in members if _is_predictor(each) and each.outcome == outcome)
        return next(each for each in own if getattr(each, "name", None) == name)()
    reference = _registered(outcome).get(name, name)
    if ":" not in reference:
        raise unknown("model", name, names(outcome))
    found = load_object(reference)
    if not _is_predictor(found):
        raise InputError(f"the model {name!r} is not a subclass of whykt.models.Predictor.")
    if missing := sorted(found.__abstractmethods__):
        raise InputError(f"the model {name!r} does not define {', '.join(missing)}.")
    return found()


def _built_in(outcome: str) -> dict[str, str]:
    """Each predictor's module, from the names of files alone."""
    root = Path(__file__).parent
    modules = (file.relative_to(root).with_suffix("") for file in root.rglob(f"*{_SUFFIX}.py"))
    return {
        module.name.removesuffix(_SUFFIX).replace("_", "-"): ".".join(module.parts)
        for module in modules
        if outcome == (module.parts[0] if module.parts[0] in _OTHER_OUTCOMES else CORRECT)
    }


def _registered(outcome: str) -> dict[str, str]:
    group = _ENTRY_POINTS if outcome == CORRECT else f"{_ENTRY_POINTS}.{outcome}"
    return {point.name: point.value for point in entry_points(group=group)}


def _is_predictor(value: object) -> bool:
    return isinstance(value, type) and issubclass(value, Predictor)
