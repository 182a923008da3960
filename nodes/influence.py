"""What a prediction would be without one of the answers, or after one more right answer.

The predictor itself is asked, once for each changed history, so this works for any of them.
"""

from collections.abc import Collection, Sequence
from dataclasses import replace
from itertools import chain

import numpy as np
from scipy.special import expit

from ..models.blend import log_odds
from ..models.vocabulary import tags_of
from ..records import Exercise, Log, Queries
from ..utils.arrays import Floats, Ints, Mask, offsets
from .context import Context
from .tasks.predictors import predict_chances
from .types import Influence, Observation, Prediction, WhatIf

MOST_RECORDS, MOST_EXERCISES = 48, 16  # that are tried
_ROWS = 100_000  # in all the changed histories; a long history gets fewer of them
_FEWEST = 3
_SMALLEST_EFFECT, _SMALLEST_GAIN = 0.0005, 0.01


def with_influences(
    predictions: Sequence[Prediction], queries: Queries, contexts: Sequence[Context]
) -> list[Prediction]:
    """The predictions with their `influences` and their `what_if`.

    Args:
        predictions: One for each of some students, whose contexts have the same model.
        queries: Those that gave them.
        contexts: Each has its student's observation and target.
    """
    rows, exercises = zip(*map(_changes_to_try, contexts), strict=True)
    changed = changed_histories(queries, [each[:, None].tolist() for each in rows], exercises)
    chances = predict_chances(contexts[0].task, contexts[0].model, changed)
    ends = np.cumsum([1 + len(r) + len(e) for r, e in zip(rows, exercises, strict=True)])
    by_student = np.split(log_odds(chances), ends[:-1])
    return list(map(_with_effects, predictions, contexts, rows, exercises, by_student))


def changed_histories(
    queries: Queries, deleted: Sequence[Sequence[Collection[int]]], solved: Sequence[Ints]
) -> Queries:
    """Each query as it is; then without each set of its answers; then after each right answer.

    Args:
        queries: Each sees all of its student's history.
        deleted: For each query, sets of positions in that history.
        solved: For each query, the codes of exercises.
    """
    past, rows, lengths = queries.history, [], []
    extended = past.extended(np.concatenate(solved), correct=1)
    added = np.split(np.arange(len(past), len(extended)), offsets(list(map(len, solved)))[1:-1])
    for student, sets, own_added in zip(queries.student, deleted, added, strict=True):
        # A line for each history: the student's rows, and last the one that it may add.
        first, end = past.starts[student : student + 2]
        lines = np.tile(np.arange(first, end + 1), (1 + len(sets) + len(own_added), 1))
        lines[:, -1] = np.append(np.full(1 + len(sets), -1), own_added)
        line = np.repeat(np.arange(len(sets)) + 1, list(map(len, sets)))
        lines[line, np.fromiter(chain.from_iterable(sets), int)] = -1
        rows.append(lines[kept := lines >= 0])
        lengths.append(kept.sum(axis=1))
    repeated = queries.take(np.repeat(np.arange(len(queries)), list(map(len, lengths))))
    seen = np.concatenate(lengths)
    log = extended.regroup(np.concatenate(rows), seen, past.students[repeated.student])
    ahead = np.where(seen > repeated.seen, 0, repeated.ahead)
    return replace(repeated, history=log, student=np.arange(len(seen)), seen=seen, ahead=ahead)


def _changes_to_try(context: Context) -> tuple[Ints, Ints]:
    """The rows to delete from the history, and the exercises to add to it as right answers."""
    observation = context.state["observation"]
    room = _ROWS // (len(observation.log) + 1)
    rows = _likely_to_matter(observation, context)[: min(max(room * 3 // 4, _FEWEST), MOST_RECORDS)]
    exercises = _worth_practising(observation, context)[: min(max(room // 4, 1), MOST_EXERCISES)]
    return rows, exercises


def _with_effects(
    prediction: Prediction, context: Context, rows: Ints, exercises: Ints, changed: Floats
) -> Prediction:
    """`changed` is the model's log-odds for each of the student's `changed_histories`."""
    shown, observation = prediction.probability or 0.0, context.state["observation"]
    # The model's change is carried over to the probability shown, which a rating may have moved.
    weight = 1 - (prediction.llm_weight or 0)
    instead = expit(log_odds(shown) + weight * (changed[1:] - changed[0])).tolist()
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
    (starts, concepts), code = log.bank.q_matrix, log.exercise_code(target.id)
    needed = np.zeros(len(log.bank.concepts), bool)
    needed[concepts[starts[code] : starts[code + 1]]] = True
    owner, concept = tags_of(log.bank, exercises)
    return np.bincount(owner, needed[concept], len(exercises)) > 0
