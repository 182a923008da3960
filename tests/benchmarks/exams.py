"""How well levels find known skills, on simulated exams with a log's Q-matrix and random ones.

python tests/benchmarks/exams.py LOG
"""

import sys
from pathlib import Path

import numpy as np
import pandas as pd

from whykt.records import read_log

sys.path.insert(0, str(Path(__file__).parents[1]))
from classes import diagnosis_errors, exam, random_q_matrix

SEEDS = range(100, 120)
CASES = [("all", 400), ("all", 30), ("share", 400)]

if __name__ == "__main__":
    bank = read_log(sys.argv[1]).bank
    given = np.array([[c.name in each.concepts for c in bank.concepts] for each in bank])
    rows = {
        (name, needs, students): np.mean(
            [diagnosis_errors(*exam(q_matrix(seed), students, seed, needs)) for seed in SEEDS], 0
        )
        for name, q_matrix in (("the log's", lambda _: given), ("random", random_q_matrix))
        for needs, students in CASES
    }
    print(pd.DataFrame(rows, ["fail though mastered", "good though not", "right"]).T.round(3))
