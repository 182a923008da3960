"""Creating a predictor by name. Only its own module is imported, so torch loads only if needed."""

import pkgutil
from importlib.metadata import entry_points
from typing import Any

from ..records.errors import InputError, unknown
from ..records.plugins import load_object
from .base import CORRECT, Predictor

BASELINES = ("majority", "exercise-mean", "mean-of-shots")

_ENTRY_POINT_GROUP = "whykt.models"
# By kind of outcome and then by name: `module:Class`, within this package.
_BUILT_IN = {
    CORRECT: {
        "afm": "logistic.afm_model:AFM",
        "akt": "neural.akt_model:AKT",
        "best-lr": "logistic.best_lr_model:BestLR",
        "bkt": "bayesian.predictors:BKT",
        "bkt-forget": "bayesian.bkt_forget_model:ForgettingBKT",
        "bkt-individual": "bayesian.bkt_individual_model:IndividualBKT",
        "dbkt": "bayesian.dbkt_model:DynamicBKT",
        "dkt": "neural.recurrent:DKT",
        "dkvmn": "neural.dkvmn_model:DKVMN",
        "dkvmn-ca": "neural.dkvmn_ca_model:ConceptAwareDKVMN",
        "eernn-a": "neural.eernn_a_model:EERNNA",
        "eernn-m": "neural.eernn_m_model:EERNNM",
        "ekt-a": "neural.ekt_a_model:EKTA",
        "ekt-m": "neural.ekt_m_model:EKTM",
        "evidence": "evidence.model:Evidence",
        "exercise-mean": "exercise_mean_model:ExerciseMean",
        "gkt": "neural.graph_based:GKT",
        "hgkt": "neural.hgkt_model:HGKT",
        "irt": "logistic.irt_model:IRT",
        "kqn": "neural.kqn_model:KQN",
        "ktm": "logistic.ktm_model:KTM",
        "majority": "baselines:Majority",
        "mean-of-shots": "mean_of_shots_model:MeanOfShots",
        "pfa": "logistic.pfa_model:PFA",
        "saint": "neural.saint_model:SAINT",
        "sakt": "neural.sakt_model:SAKT",
    },
    "choice": {
        "evidence": "choice.predictors:ChoiceEvidence",
        "option-frequency": "choice.option_frequency_model:OptionFrequency",
    },
    "score": {
        "evidence": "score.predictors:ScoreEvidence",
        "exercise-mean": "score.exercise_mean_model:ExerciseMeanScore",
        "student-mean": "score.student_mean_model:StudentMean",
    },
    "code": {
        "likeliest": "code.predictors:Likeliest",
        "nearest": "code.nearest_model:Nearest",
        "okt": "code.okt.okt_model:OKT",
        "okt-lstm": "code.okt.okt_lstm_model:LSTMOKT",
        "previous": "code.previous_model:Previous",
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


def create(name: str, outcome: str = CORRECT) -> Predictor[Any]:
    """Make a new, unfitted predictor.

    Args:
        name: One of `names(outcome)`, or a class of your own as `module:Class` or `file.py:Class`.
        outcome: The kind of outcome among whose predictors the name is looked up.

    Raises:
        InputError: There is no such predictor, or the class is not a complete `Predictor`.

    Example:
        >>> create("bkt").name
        'bkt'
        >>> create("evidence", "score").outcome
        'score'
    """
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
