"""What stated facilities add, by the number of students learnt from.

python tests/benchmarks/facility.py TRAIN TEST EXERCISES ESTIMATES

ESTIMATES has `exercise`, `facility` and `likeliest_wrong`. If `annotate` wrote it, the trust that
its LLM earned counts too.
"""

import sys

import numpy as np
import pandas as pd

from whykt import evaluate, read_log

COHORTS = (0, 5, 30)

if __name__ == "__main__":
    train, test, exercises, estimates = sys.argv[1:]
    plain, stated = (pd.read_csv(path, dtype=str) for path in (exercises, estimates))
    stated = stated.filter(["exercise", "facility", "facility_trust", "likeliest_wrong"])
    shuffled = stated.assign(facility=np.random.default_rng(0).permutation(stated["facility"]))
    rows = {}
    for name, table in {
        "none": stated[["exercise"]],
        "stated": stated,
        "shuffled": shuffled,
    }.items():
        logs = [read_log(each, plain.merge(table, how="left")) for each in (train, test)]
        rows[name] = {f"AUC, cohort {n}": evaluate(*logs, cohort=n)["auc"] for n in COHORTS}
        choice = evaluate(*logs, cohort=0, task="choice")
        rows[name]["wrong option, cohort 0"] = choice["wrong_option_accuracy"]
    print(pd.DataFrame(rows).round(4))
    log = read_log(train)
    first = pd.Series(log.correct[~log.again]).groupby(log.exercise[~log.again]).mean()
    real = first.rename(lambda code: log.bank[code].id)
    facility = stated.set_index("exercise")["facility"].astype(float)
    print(f"Correlation with the shares right at a first try: {real.corr(facility):.2f}")
