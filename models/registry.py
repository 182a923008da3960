"""Finding a predictor by name, importing no other."""

import pkgutil
from importlib import import_module
from importlib.metadata import entry_points
from pathlib import Path

from ..records.errors import InputError, unknown
from .contract import Predictor

BASELINES = ("majority", "exercise-mean", "mean-of-shots")
_ENTRY_POINTS = "whykt.models"
_SUFFIX = "_model"  # the predictor `some-name` is in `some_name_model.py`, here or in a sub-package


def names() -> list[str]:
    """The predictors of this package, and those that installed packages register."""
    return sorted({*_built_in(), *entry_points(group=_ENTRY_POINTS).names})


def create(name: str) -> Predictor:
    """A new, unfitted predictor: one of `names()`, or `module:Class`."""
    if module := _built_in().get(name):
        members = vars(import_module(f".{module}", __package__)).values()
        return next(each for each in members if _is_predictor(each) and _named(each, name))()
    registered = {point.name: point.value for point in entry_points(group=_ENTRY_POINTS)}
    reference = registered.get(name, name)
    if ":" not in reference:
        raise unknown("model", name, names())
    try:
        found = pkgutil.resolve_name(reference)
    except (ImportError, AttributeError, ValueError) as error:
        raise InputError(f"the model {name!r} can't be imported ({error}).") from error
    if not _is_predictor(found):
        raise InputError(f"the model {name!r} is not a subclass of whykt.models.Predictor.")
    if missing := sorted(found.__abstractmethods__):
        raise InputError(f"the model {name!r} does not define {', '.join(missing)}.")
    return found()


def _built_in() -> dict[str, str]:
    """Each predictor's module, from the names of files alone."""
    root = Path(__file__).parent
    files = (*root.glob(f"*{_SUFFIX}.py"), *root.glob(f"*/*{_SUFFIX}.py"))
    modules = (file.relative_to(root).with_suffix("") for file in files)
    return {m.name.removesuffix(_SUFFIX).replace("_", "-"): ".".join(m.parts) for m in modules}


def _is_predictor(value: object) -> bool:
    return isinstance(value, type) and issubclass(value, Predictor)


def _named(predictor: type, name: str) -> bool:
    return getattr(predictor, "name", None) == name
