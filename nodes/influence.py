"""What a prediction would be without one of the answers, or after one more right answer.

The predictor itself is asked, once for each changed history, so this works for any of them.
"""

from collections.abc import Collection, Sequence
from dataclasses import replace

import numpy as np
from scipy.special import expit

from ..models.blend import log_odds
from ..models.vocabulary import tags_of
from ..records import Exercise, Log, Queries
from ..utils.arrays import Floats, Ints, Mask
from .context import Context
from .tasks.predictors import predict_chances
from .types import Influence, Observation, Prediction, WhatIf

MOST_RECORDS, MOST_EXERCISES = 48, 16  # that are tried
_ROWS = 100_000  # in all the changed histories; a long history gets fewer of them
_FEWEST = 3
_SMALLEST_EFFECT, _SMALLEST_GAIN = 0.0005, 0.01


def with_influences(prediction: Prediction, query: Queries, context: Context) -> Prediction:
    """The prediction with its `influences` and its `what_if`. `query` is the one that gave it."""
    shown, observation = prediction.probability, context.state["observation"]
    if shown is None:
        return prediction
    room = _ROWS // (len(observation.log) + 1)
    rows = _likely_to_matter(observation, context)[: min(max(room * 3 // 4, _FEWEST), MOST_RECORDS)]
    exercises = _worth_practising(observation, context)[: min(max(room // 4, 1), MOST_EXERCISES)]
    changed = changed_histories(query, rows[:, None].tolist(), exercises)
    base, *others = log_odds(predict_chances(context.task, context.model, changed))
    # The model's change is carried over to the probability shown, which a rating may have moved.
    weight = 1 - (prediction.llm_weight or 0)
    instead = expit(log_odds(shown) + weight * (np.array(others) - base)).tolist()
    influences = [
        Influence(observation.answers[row].number, shown - without)
        for row, without in zip(rows.tolist(), instead, strict=False)
        if abs(shown - without) >= _SMALLEST_EFFECT
    ]
    after = [
        WhatIf(observation.log.bank[code].id, chance)
        for code, chance in zip(exercises.tolist(), instead[len(rows) :], strict=True)
        if chance >= shown + _SMALLEST_GAIN
    ]
    return replace(
        prediction,
        influences=sorted(influences, key=lambda each: (-abs(each.effect), -each.record)),
        what_if=max(after, key=lambda each: each.probability, default=None),
    )


def changed_histories(
    query: Queries, deleted: Sequence[Collection[int]], solved: Sequence[int] | Ints = ()
) -> Queries:
    """One student's query as it is; then without each set of rows; then after each right answer.

    Args:
        query: A single query, which sees all of its history.
        deleted: Sets of rows of that history.
        solved: The codes of exercises.
    """
    past, count = query.history, len(query.history)
    extended, every = past.extended(np.asarray(solved, int), correct=1), np.arange(count)
    histories = [
        every,
        *(np.delete(every, list(rows)) for rows in deleted),
        *(np.append(every, count + n) for n in range(len(solved))),
    ]
    lengths, repeated = np.array(list(map(len, histories))), np.zeros(len(histories), int)
    log = extended.regroup(np.concatenate(histories), lengths, past.students[repeated])
    queries = query.take(repeated)
    ahead = np.where(lengths > count, 0, queries.ahead)
    return replace(queries, history=log, student=np.arange(len(lengths)), seen=lengths, ahead=ahead)


def _likely_to_matter(observation: Observation, context: Context) -> Ints:
    """The rows, with the surprising, the related and the recent first."""
    log, target = observation.log, context.state["target"].exercise
    usual = np.nan_to_num(context.cohort.shares(log), nan=0.65)
    surprise = np.abs(log.correct - usual) + 0.1
    age, related = np.arange(len(log))[::-1], _shares_a_concept(log, log.exercise, target)
    same = log.exercise == log.exercise_code(target.id)
    weight = 0.3 + 3 / (1 + age / 3) + _latest_first(related) * 4 + _latest_first(same) * 8
    return np.argsort(-surprise * weight, kind="stable")


def _latest_first(chosen: Mask) -> Floats:
    """1 for the latest of the chosen rows, falling for earlier ones; 0 for the rest."""
    later = chosen[::-1].cumsum()[::-1] - chosen
    return chosen / (1 + later / 4)


def _worth_practising(observation: Observation, context: Context) -> Ints:
    """Those on the target's concepts, if any is still unsolved, or else any; the hardest first."""
    log, target = observation.log, context.state["target"].exercise
    unsolved = np.ones(len(log.bank), bool)
    unsolved[log.exercise] = log.correct == 0  # the latest attempt is written last
    unsolved[log.exercise_code(target.id)] = False
    codes = np.flatnonzero(unsolved)
    related = _shares_a_concept(log, codes, target)
    codes = codes[related] if related.any() else codes
    usual = np.nan_to_num(context.cohort.shares(log, codes), nan=1)
    return codes[np.argsort(usual, kind="stable")]


def _shares_a_concept(log: Log, exercises: Ints, target: Exercise) -> Mask:
    owner, concept = tags_of(log.bank, exercises)
    needed = tags_of(log.bank, np.array([log.exercise_code(target.id)]))[1]
    return np.bincount(owner, np.isin(concept, needed), len(exercises)) > 0
