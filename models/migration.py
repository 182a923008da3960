"""Bringing the document of an older model file up to the current version."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from .facility import FacilityPrior
from .mastery.estimate import KnowledgeFilter
from .mastery.skill_model import SkillModel
from .rasch import RaschModel

_DELETED_TERMS = ("difficulty.week", "difficulty.month", "difficulty.season")
_PRIOR_LOG_ODDS = 0.5  # of a right answer, under the skill model's prior


def from_version_1(document: dict[str, Any]) -> None:
    """Version 1 has no mastery filter, and its evidence models have features that are now gone.

    Those count as missing. The filter gets the file's difficulties, and its prior for the rest.
    """
    document["knowledge"] = None
    for weights in _evidence_weights(document["weights"]):
        weights["partial"], weights["typical"] = {}, {}
        weights["terms"] = {k: v for k, v in weights["terms"].items() if k not in _DELETED_TERMS}
        if weights["norms"]:
            weights["norms"]["test"] = []
            answers = weights["norms"]["profiles"]["answers"]
            facility = FacilityPrior(at_fit=0 * answers, answers=answers)
            weights["norms"]["difficulty"]["facility"] = facility.weights()
            rasch = RaschModel.from_weights(weights["norms"]["difficulty"])
            document["knowledge"] = document["knowledge"] or _filter_of(rasch).weights()


def _evidence_weights(weights: Any) -> Iterator[dict[str, Any]]:
    """An evidence model's weights, or those of the ones inside a model of options or scores."""
    if isinstance(weights, dict):
        if weights.keys() >= {"norms", "terms", "trees", "wording"}:
            yield weights
        else:
            for part in weights.values():
                yield from _evidence_weights(part)


def _filter_of(rasch: RaschModel) -> KnowledgeFilter:
    model = SkillModel(
        vocabulary=rasch.vocabulary,
        concept_ease=rasch.base - _PRIOR_LOG_ODDS + rasch.concept,
        concept_prevalence=np.zeros(len(rasch.concept)),
        exercise_ends=np.column_stack([rasch.exercise, rasch.exercise]),
        facility=rasch.facility,
    )
    return KnowledgeFilter(model)
