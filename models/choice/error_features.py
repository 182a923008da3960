"""What each query's visible past says about how the student goes wrong."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy import sparse

from ...records import Exercise, Log, Queries
from ...utils.arrays import Floats, Ints, Mask, offsets, ranges
from ..misconceptions import error_key, error_shares, is_option
from .candidate_options import CandidateOptions, OptionSlots, one_hot, values_at
from .options import OptionCounts, distinct_choices

WINDOW = 256  # the latest answers that a query looks at
PERIODS, _PERIOD_SECONDS = 4096, 45 * 86_400
_RAPID_SECONDS = 5


class ErrorFeatures(NamedTuple):
    """The features of each query. Their names are stored in model files, so they can't change.

    Attributes:
        covariates: Measures of the student by query, each with a mean near 0 and a scale near 1.
        preferences: Measures of the student's own tendency to pick an option, by candidate.
        errors: Queries by option slots, with 1 for each wrong choice on another exercise.
        period: By query, the 45-day period of the latest answer; 0 if that is unknown.
    """

    covariates: dict[str, Floats]
    preferences: dict[str, Floats]
    errors: sparse.csr_array
    period: Ints


def error_features(
    queries: Queries, candidates: CandidateOptions, options: OptionCounts, slots: OptionSlots
) -> ErrorFeatures:
    """Compute the features of some queries.

    Args:
        queries: Their history must be marked by the key, and should have no hidden rows.
        candidates: Their wrong options.
        options: The cohort's choices.
        slots: The slots of those choices.
    """
    log, past = queries.history, _VisiblePast(queries)
    cohort = _CohortChoices(log, candidates, options, slots)

    # By row of the log.
    wrong = (log.correct == 0) & (log.response >= 0)
    residual = log.correct - cohort.right_rate[log.exercise]
    expected_choice = cohort.shares[log.exercise]
    choice_residual = sparse.diags_array(wrong.astype(float)) @ (cohort.chosen - expected_choice)
    # How much more popular the chosen wrong option is than the one that others would choose.
    popularity = values_at(cohort.shares, log.exercise, cohort.label_of_row)
    conformity = wrong * (popularity - (cohort.shares**2).sum(axis=1)[log.exercise])

    # Queries by rows.
    overall, recent, latest = past.decayed(1), past.decayed(0.9), past.decayed(0.7)
    attempts = past.attempts_at_target()

    error_count = overall @ wrong.astype(float) + 10  # with a prior, which shrinks the means
    covariates = {
        "ability": 10 * (overall @ residual) / (past.sizes + 8),
        "form": latest @ residual,
        "haste": latest @ (log.duration < _RAPID_SECONDS).astype(float),
        "pace": latest @ np.nan_to_num(np.log1p(log.duration.clip(0, 600)) - 3) / 3,
        "conformity": 30 * (overall @ conformity) / error_count,
    }

    def by_candidate(queries_by_labels: sparse.csr_array) -> Floats:
        return values_at(queries_by_labels, candidates.query, cohort.label_of_entry)

    preferences = {
        # A bias towards a label, such as always guessing C: overall, of late, and just now.
        "habit": 5 * by_candidate(overall @ choice_residual) / error_count[candidates.query],
        "lately": by_candidate(recent @ choice_residual),
        "run": by_candidate(latest @ cohort.chosen) / 2,
        # Whether they chose this option at an earlier attempt at the target.
        "was_wrong": np.minimum(by_candidate(attempts.multiply(wrong).tocsr() @ cohort.chosen), 1),
        "was_right": np.minimum(by_candidate(attempts.multiply(~wrong).tocsr() @ cohort.chosen), 1),
        "last_time": by_candidate(past.last_of(attempts) @ cohort.chosen),
        **_annotated(queries, candidates, overall - attempts, wrong),
    }
    errors = sparse.csr_array((overall - attempts) @ one_hot(slots.of_rows(log), slots.size, wrong))
    errors.data = np.minimum(errors.data, 1)
    time = np.append(log.time if log.clock != "order" else np.full(len(log), np.nan), np.nan)
    period = np.nan_to_num(time[past.latest] // _PERIOD_SECONDS % (PERIODS - 1) + 1).astype(int)
    return ErrorFeatures(covariates, preferences, errors, period)


def _annotated(
    queries: Queries, candidates: CandidateOptions, elsewhere: sparse.csr_array, wrong: Mask
) -> dict[str, Floats]:
    """By candidate, what the exercises' annotations say. `elsewhere` marks each query's other rows.

    `likeliest` marks the option that is expected most often. `misconception` is the log of how much
    more often than chance the student has made the error behind an option.
    """
    log, blank = queries.history, np.zeros(len(candidates.options))
    if not any(each.likeliest_wrong or each.misconceptions for each in log.bank):
        return {"likeliest": blank, "misconception": blank}
    codes = queries.exercise[candidates.query].tolist()
    offered = [(log.bank[code], each) for code, each in zip(codes, candidates.options, strict=True)]
    likeliest = [e.facility_trust * is_option(e, e.likeliest_wrong, each) for e, each in offered]
    errors = {error: n for n, error in enumerate({k: 0 for e in log.bank for k in error_shares(e)})}

    def error_columns(choices: Iterable[tuple[Exercise, str | None]]) -> Ints:
        return np.array([errors.get(error_key(*each), len(errors)) for each in choices], int)

    shares = sparse.dok_array((len(log.bank), len(errors) + 1))
    for code, exercise in enumerate(log.bank):
        for error, share in error_shares(exercise).items():
            shares[code, errors[error]] = share
    pairs, which = distinct_choices(log)
    made = one_hot(error_columns(pairs)[which], len(errors) + 1, wrong)
    expected = one_hot(log.exercise, len(log.bank), wrong) @ shares.tocsr()
    error = error_columns(offered)
    count, chance = (values_at(elsewhere @ m, candidates.query, error) for m in (made, expected))
    lift = np.log((count + 1) / (chance + 1)) * (error < len(errors))
    return {"likeliest": np.array(likeliest, float), "misconception": lift}


class _VisiblePast:
    """Matrices of queries by rows, with a weight for each row that the query may see."""

    def __init__(self, queries: Queries) -> None:
        self.queries, self.sizes = queries, np.minimum(queries.seen, WINDOW)
        ends = queries.history.starts[queries.student] + queries.seen
        self.rows, self.latest = ranges(ends - self.sizes, self.sizes), ends - 1
        self.latest[queries.seen == 0] = -1
        self._age = np.repeat(ends - 1, self.sizes) - self.rows

    def decayed(self, decay: float) -> sparse.csr_array:
        """Each answer weighs `decay` times as much as the next, until that falls to .01."""
        weights = decay ** np.arange(WINDOW, dtype=float)
        return self._matrix(np.where(weights > 0.01, weights, 0)[self._age])

    def attempts_at_target(self) -> sparse.csr_array:
        """The earlier attempts at the exercise that is asked about."""
        asked = np.repeat(self.queries.exercise, self.sizes)
        return self._matrix((self.queries.history.exercise[self.rows] == asked).astype(float))

    def last_of(self, matrix: sparse.csr_array) -> sparse.csr_array:
        """Only the latest row that `matrix` marks for each query."""
        has_any = np.diff(matrix.indptr) > 0
        rows = matrix.indices[matrix.indptr[1:][has_any] - 1]
        return sparse.csr_array((np.ones(len(rows)), rows, offsets(has_any)), matrix.shape)

    def _matrix(self, weights: Floats) -> sparse.csr_array:
        shape = len(self.queries), len(self.queries.history)
        matrix = sparse.csr_array((weights, self.rows.copy(), offsets(self.sizes)), shape)
        matrix.eliminate_zeros()
        return matrix


class _CohortChoices:
    """The cohort's results on a log's exercises, by label: "B" is one label on every exercise.

    Attributes:
        right_rate: The smoothed share of right answers, by exercise code.
        shares: Exercise codes by labels: each wrong option's share of the wrong choices.
        chosen: Rows of the log by labels, one-hot.
        label_of_row: The label chosen in each row of the log.
        label_of_entry: The label of each candidate.
    """

    def __init__(
        self, log: Log, candidates: CandidateOptions, options: OptionCounts, slots: OptionSlots
    ) -> None:
        codes = np.unique(log.exercise)
        exercises = [log.bank[code] for code in codes]
        option_sets = [options.option_set(each) for each in exercises]
        answered = CandidateOptions(exercises, option_sets, slots)
        counts = np.array([*(options.counts[e][option][0] for e, option in slots.choices), 0.0])
        right = np.array(
            [options.chosen(e, o.key or "") for e, o in zip(exercises, option_sets, strict=True)]
        )
        wrong = np.bincount(answered.query, counts[answered.slot], len(codes))
        self.right_rate = np.zeros(len(log.bank))
        self.right_rate[codes] = (right + 1.4) / (right + wrong + 2)

        given = np.array([*log.responses, ""], object)[log.response]
        labels, names = pd.factorize(
            np.array([*answered.options, *candidates.options, *given], object)
        )
        splits = np.cumsum([len(answered.options), len(candidates.options)])
        label_of_answered, self.label_of_entry, self.label_of_row = np.split(labels, splits)
        shape = len(log.bank), len(names) + 1
        self.shares = sparse.csr_array(
            (answered.shares(counts), (codes[answered.query], label_of_answered)), shape
        )
        self.chosen = one_hot(self.label_of_row, shape[1], log.response >= 0)
