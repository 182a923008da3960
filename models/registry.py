"""Creating a predictor by name. Only its own module is imported, so torch loads only if needed."""

import pkgutil
from importlib.metadata import entry_points
from typing import Any

from ..utils.errors import InputError, unknown
from ..utils.plugins import load_object
from ..utils.specs import split_settings, typed_settings
from .base import CORRECT, Predictor

BASELINES = ("majority", "exercise-mean", "mean-of-shots")

_ENTRY_POINT_GROUP = "whykt.models"
# By kind of outcome and then by name: `module:Class`, within this package.
_BUILT_IN = {
    CORRECT: {
        "evidence": "evidence.model:EvidenceModel",
        "majority": "baselines:Majority",
        "exercise-mean": "baselines:ExerciseMean",
        "mean-of-shots": "baselines:MeanOfShots",
        "bkt": "bayesian.predictors:BKT",
        "bkt-forget": "bayesian.predictors:ForgettingBKT",
        "bkt-individual": "bayesian.predictors:IndividualBKT",
        "dbkt": "bayesian.predictors:DynamicBKT",
        "dina": "dina:DINA",
        "irt": "logistic.predictors:IRT",
        "afm": "logistic.predictors:AFM",
        "pfa": "logistic.predictors:PFA",
        "best-lr": "logistic.predictors:BestLR",
        "ktm": "logistic.predictors:KTM",
        "dkt": "neural.recurrent:DKT",
        "kqn": "neural.recurrent:KQN",
        "dkvmn": "neural.memory:DKVMN",
        "dkvmn-ca": "neural.memory:ConceptAwareDKVMN",
        "sakt": "neural.attention:SAKT",
        "saint": "neural.attention:SAINT",
        "akt": "neural.attention:AKT",
        "simplekt": "neural.attention:SimpleKT",
        "eernn-m": "neural.exercise_aware:EERNNM",
        "eernn-a": "neural.exercise_aware:EERNNA",
        "ekt-m": "neural.exercise_aware:EKTM",
        "ekt-a": "neural.exercise_aware:EKTA",
        "gkt": "neural.graph_based:GKT",
        "hgkt": "neural.graph_based:HGKT",
    },
    "choice": {
        "evidence": "choice.predictors:ChoiceEvidenceModel",
        "option-frequency": "choice.predictors:OptionFrequency",
    },
    "score": {
        "evidence": "score.predictors:ScoreEvidenceModel",
        "exercise-mean": "score.predictors:ExerciseMeanScore",
        "student-mean": "score.predictors:StudentMeanScore",
    },
    "code": {
        "likeliest": "code.predictors:LikeliestProgram",
        "nearest": "code.predictors:NearestProgram",
        "previous": "code.predictors:PreviousProgram",
        "okt": "code.okt.okt_model:OKT",
        "okt-lstm": "code.okt.okt_model:LSTMOKT",
    },
}


def names(outcome: str = CORRECT) -> list[str]:
    """List whykt's own predictors, and those that installed packages register.

    Args:
        outcome: The kind of outcome that they predict: "correct", "choice", "score" or "code".

    Example:
        >>> names("choice")
        ['evidence', 'option-frequency']
    """
    return sorted({*_BUILT_IN.get(outcome, {}), *_entry_points(outcome)})


def is_registered(name: str, outcome: str) -> bool:
    """Whether `name` is in `names(outcome)`. For one of whykt's own, no package is scanned."""
    return name in _BUILT_IN.get(outcome, {}) or name in _entry_points(outcome)


def create(name: str, outcome: str = CORRECT) -> Predictor[Any]:
    """Make a new, unfitted predictor.

    Args:
        name: One of `names(outcome)`, or a class of your own as `module:Class` or `file.py:Class`.
            Settings may follow it, as in `dkt:width=200:epochs=20`.
        outcome: The kind of outcome among whose predictors the name is looked up.

    Raises:
        InputError: There is no such predictor, or the class is not a complete `Predictor`.

    Example:
        >>> create("bkt").name
        'bkt'
        >>> create("evidence", "score").outcome
        'score'
    """
    return configured(_new(split_settings(name)[0], outcome), name)


def configured(model: Predictor[Any], spec: str) -> Predictor[Any]:
    """The model with the settings that follow the name in `spec`."""
    if split_settings(spec)[1]:
        model.configure(typed_settings(spec, model.settable()))
    return model


def _new(name: str, outcome: str) -> Predictor[Any]:
    if built_in := _BUILT_IN.get(outcome, {}).get(name):
        return pkgutil.resolve_name(f"{__package__}.{built_in}")()
    reference = _entry_points(outcome).get(name, name)
    if ":" not in reference:
        raise unknown("model", name, names(outcome))
    loaded = load_object(reference)
    if not (isinstance(loaded, type) and issubclass(loaded, Predictor)):
        raise InputError(f"the model {name!r} is not a subclass of whykt.models.Predictor.")
    if missing := sorted(loaded.__abstractmethods__):
        raise InputError(f"the model {name!r} does not define {', '.join(missing)}.")
    return loaded()


def _entry_points(outcome: str) -> dict[str, str]:
    group = _ENTRY_POINT_GROUP if outcome == CORRECT else f"{_ENTRY_POINT_GROUP}.{outcome}"
    return {point.name: point.value for point in entry_points(group=group)}
