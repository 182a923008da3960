"""Mastery as a prediction: the chance on an exercise that has one concept and nothing else."""

from collections.abc import Callable
from dataclasses import replace
from uuid import uuid4

import numpy as np
import pandas as pd

from ...records import Bank, Exercise, Log, Queries
from ...records.arrays import Floats
from ..vocabulary import tags_of


def probed_mastery(log: Log, predict: Callable[[Queries], Floats]) -> pd.DataFrame:
    """A row for each concept that each student has met."""
    bank, prefix = log.bank, uuid4().hex  # ids that no model knows
    names = np.array([concept.name for concept in bank.concepts], dtype=object)
    # An untagged exercise is its own concept, and keeps that name beside the probe's tag.
    tagged = (replace(e, concepts=tuple(c.name for c in bank.concepts_of(e))) for e in bank)
    probes = (Exercise(f"{prefix} {name}", (name,)) for name in names)
    rows, concepts = tags_of(bank, log.exercise)
    student, concept = np.unique(np.stack([log.student[rows], concepts]), axis=1)
    history, never = replace(log, bank=Bank([*tagged, *probes])), np.full(len(student), np.nan)
    chance = predict(Queries(history, student, log.lengths[student], len(bank) + concept, never))
    columns = {"student": log.students[student], "concept": names[concept], "mastery": chance}
    return pd.DataFrame(columns)
