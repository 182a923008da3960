"""The time of `read_log` against `pandas.read_csv`, on simulated logs of several shapes.

Run: python tests/benchmarks/read_speed.py [ROWS]
"""

import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.csv

from whykt.records import read_log


def shapes(rows: int) -> Iterator[tuple[str, dict]]:
    random = np.random.default_rng(0)
    student = np.sort(random.integers(rows // 100, size=rows))
    exercise = random.integers(10_000, size=rows)
    turn = np.arange(rows) - np.searchsorted(student, student)
    seconds = 1_700_000_000 + student * 311 + turn * 60 + random.integers(60, size=rows)
    ids = {"student": student, "exercise": exercise, "correct": random.integers(2, size=rows)}
    yield "whole numbers, no time", ids
    timed = ids | {"concepts": exercise % 200, "time": seconds}
    yield "epoch times, by student", timed
    others = {f"other {n}": random.integers(10 ** (n + 1), size=rows) for n in range(6)}
    yield "the same, six other columns", timed | others
    shuffle = random.permutation(rows)
    yield "epoch times, shuffled", {name: column[shuffle] for name, column in timed.items()}
    worded = {
        "student": np.array([f"u{n}@example.com" for n in range(rows // 100)], object)[student],
        "exercise": np.array([f"ex-{n}" for n in range(10_000)], object)[exercise],
        "correct": ids["correct"],
        "concepts": np.array([f"skill {n};topic {n % 9}" for n in range(200)], object)[
            exercise % 200
        ],
        "time": seconds.astype("datetime64[s]"),
        "duration": random.integers(300, size=rows),
        "response": np.array(list("ABCD"), object)[random.integers(4, size=rows)],
    }
    by_time = np.argsort(seconds, kind="stable")
    yield "text ids and dates, by time", {name: column[by_time] for name, column in worded.items()}


def seconds_for(read, path: Path) -> np.ndarray:
    """Elapsed and CPU seconds, each the best of five runs. Both readers use every core."""
    spent = []
    for _ in range(5):
        start = np.array([time.perf_counter(), time.process_time()])
        read(path)
        spent.append([time.perf_counter(), time.process_time()] - start)
    return np.min(spent, axis=0)


def main(rows: int) -> None:
    print(f"{rows:,} rows{'MB':>21}  read_csv  read_log  ratio  CPU ratio")
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "log.csv")
        for name, columns in shapes(rows):
            pyarrow.csv.write_csv(
                pa.table(columns),
                path,
                pyarrow.csv.WriteOptions(quoting_style="none", quoting_header="none"),
            )
            theirs, ours = seconds_for(pd.read_csv, path), seconds_for(read_log, path)
            size = path.stat().st_size / 1e6
            elapsed, cpu = ours / theirs
            print(f"{name:30}{size:5.0f}{theirs[0]:9.2f}s{ours[0]:9.2f}s{elapsed:7.2f}{cpu:11.2f}")


if __name__ == "__main__":
    main(int(sys.argv[1]) if sys.argv[1:] else 5_000_000)
