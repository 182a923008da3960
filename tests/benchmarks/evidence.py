"""Measurements of the evidence model that one command can't make.

python tests/benchmarks/evidence.py {levels,wording,few,calibration} TRAIN TEST [--exercises FILE]
"""

import argparse

import numpy as np
import pandas as pd
from sklearn.metrics import log_loss, roc_auc_score

from whykt import evaluate
from whykt.models import KnowledgeFilter, create
from whykt.models.evidence.text_difficulty import TextDifficulty
from whykt.records import Queries, read_log

FOLDS = 5


def levels(train, test):
    """How often held-out students get their next answer on a concept right, by level."""
    track = KnowledgeFilter().fit(train).track(test)
    by_level = track.assign(right=test.correct[track.row]).groupby("level_before").right
    return by_level.agg(answers="size", right="mean").reindex(["good", "fair", "fail", "unknown"])


def wording(train, test):
    """Held-out students on exercises that were held out too, a fifth of the bank at a time."""
    fold_of = pd.Series(np.random.default_rng(0).permutation(len(train.bank)) % FOLDS)
    test_fold = fold_of.reindex([train.bank.codes.get(e.id) for e in test.bank]).to_numpy()
    parts = []
    for fold in range(FOLDS):
        kept = np.flatnonzero(fold_of.to_numpy()[train.exercise] != fold)
        lengths = np.bincount(train.student[kept], minlength=len(train.students))
        model = create("evidence").fit(train.regroup(kept, lengths, train.students))
        rows = np.flatnonzero(test_fold[test.exercise] == fold)
        queries = Queries.at_rows(test, rows)
        with_text = model.predict(queries)
        model.text_difficulty = TextDifficulty()
        parts.append([test.correct[rows], model.predict(queries), with_text])
    correct, *predictions = np.hstack(parts)
    scores = [(roc_auc_score(correct, p), log_loss(correct, p)) for p in predictions]
    return pd.DataFrame(scores, ["concepts alone", "concepts and text"], ["auc", "log loss"])


def few(train, test):
    """The change in log loss when a few random students are learnt from, and not none."""
    test, random = test.of_students(np.arange(50)), np.random.default_rng(0)
    queries = Queries.at_rows(test, np.arange(len(test)))

    def loss(size):
        cohort = train.of_students(random.choice(len(train.students), size, replace=False))
        return log_loss(test.correct, create("evidence").fit(cohort).predict(queries))

    changes = pd.DataFrame({size: [loss(size) for _ in range(20)] for size in (1, 2, 5)}) - loss(0)
    return pd.DataFrame(
        {"mean": changes.mean(), "worst": changes.max(), "worse": (changes > 0).mean()}
    )


def calibration(train, test):
    """Calibration error by protocol, selector and number of shots."""
    model = create("evidence").fit(train)
    choices = [{}] + [
        {"select": select, "shots": shots}
        for select in ("first", "recent", "random", "similar")
        for shots in (1, 4, 16)
    ]
    errors = {
        protocol: {
            " ".join(map(str, choice.values())) or "whole past": evaluate(
                train, test, model=model, protocol=protocol, **choice
            )["calibration_error"]
            for choice in choices
        }
        for protocol in ("next", "paper")
    }
    return pd.DataFrame(errors)


if __name__ == "__main__":
    measurements = {each.__name__: each for each in (levels, wording, few, calibration)}
    parser = argparse.ArgumentParser(description="Measure the evidence model on held-out students.")
    parser.add_argument("measurement", choices=measurements)
    parser.add_argument("train")
    parser.add_argument("test")
    parser.add_argument("--exercises")
    options = parser.parse_args()
    logs = (read_log(path, exercises=options.exercises) for path in (options.train, options.test))
    print(measurements[options.measurement](*logs).round(4))
