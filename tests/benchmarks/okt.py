"""Open-ended knowledge tracing beside its baselines, on a fifth of a log's students.

    python tests/benchmarks/okt.py LOG FOLDER [--prefixes 5,20,100]

Each row's programs are kept in FOLDER, so a second run makes only the rows that are missing.
"""

import argparse
import json
import time
from pathlib import Path

import numpy as np
from tabulate import tabulate

from whykt.eval.statistics import renumbered, resamples
from whykt.models.code.okt.experiments import first_attempts, shuffled, sweep
from whykt.models.registry import create
from whykt.nodes.tasks.code.similarity import codebleu, dist_1
from whykt.records import Queries, read_log
from whykt.records.folds import student_folds
from whykt.utils.output import replacing


class Rows:
    def __init__(self, folder, training, test):
        self.folder, self.training = folder, training
        self.queries = Queries.at_rows(test, np.arange(len(test)))
        self.real = [test.responses[code] for code in test.response]

    def get(self, name, fit, **options):
        path = self.folder / f"{name}.json"
        if not path.exists():
            started, model = time.process_time(), fit()
            fitted = time.process_time()
            programs = [code for code, _ in model.write(self.queries, **options)]
            row = {
                "name": name,
                "seconds": [fitted - started, time.process_time() - fitted],
                "losses": getattr(model, "losses", None),
                "stopped": model.stopped,
                "programs": programs,
                "codebleu": list(map(codebleu, programs, self.real)),
            }
            with replacing(path) as scratch:
                scratch.write_text(json.dumps(row))
        return json.loads(path.read_text())

    def named(self, name):
        return self.get(name, lambda: create(name, "code").fit(self.training))

    def prefixed(self, length, name=None, **options):
        name = name or f"okt, prefix {length}"
        return self.get(name, lambda: next(sweep(self.training, [length])), **options)


def estimate(values, student, sign=""):
    """The mean, and its 95% interval over students."""
    student = renumbered(student)
    sums, counts = np.bincount(student, values), np.bincount(student)
    draws = [sums @ block / (counts @ block) for block in resamples(len(counts), 0)]
    low, high = np.quantile(np.concatenate(draws), [0.025, 0.975])
    return f"{values.mean():{sign}.3f} ({low:{sign}.3f} to {high:{sign}.3f})"


def report(rows, chosen, queries, real):
    first = first_attempts(queries)
    for title, kept in {"First attempts": first, "Later": ~first, "All": first | ~first}.items():
        student, table = queries.student[kept], []
        for row in rows:
            scores = np.array(row["codebleu"])[kept]
            gap = scores - np.array(chosen["codebleu"])[kept]
            variety = np.array([dist_1(code) for code in row["programs"]])[kept]
            cells = estimate(scores, student), estimate(gap, student, "+")
            table.append([row["name"], *cells, estimate(variety, student)])
        variety = np.array([dist_1(code) for code in real])[kept]
        table.append(["the real programs", "", "", estimate(variety, student)])
        print(f"\n{title}: {kept.sum()} programs by {len(set(student))} students\n")
        headers = ["Model", "CodeBLEU", f"Less {chosen['name']}", "Dist-1"]
        print(tabulate(table, headers, "github"))
    for row in rows:
        print(row["name"], {key: row[key] for key in ("seconds", "losses", "stopped")})


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("log")
    parser.add_argument("folder", type=Path)
    parser.add_argument("--prefixes", default="5,20,100")
    options = parser.parse_args()
    log = read_log(options.log)
    held_out = student_folds(log, 5, seed=0) == 0
    rows = Rows(options.folder, log.of_students(~held_out), log.of_students(held_out))
    swept = {length: rows.prefixed(length) for length in map(int, options.prefixes.split(","))}
    best = min(swept, key=lambda length: swept[length]["losses"]["steering"][-1])  # on validation
    control = rows.prefixed(
        best, f"shuffled state, prefix {best}", states_of=shuffled(rows.queries)
    )
    others = [rows.named(name) for name in ("okt-lstm", "previous", "nearest", "likeliest")]
    report([*swept.values(), control, *others], swept[best], rows.queries, rows.real)


if __name__ == "__main__":
    main()
