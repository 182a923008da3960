"""Fits pyBKT's plain BKT in one process, and prints its CPU seconds and test AUC as JSON.

Run it with the Python of an environment that has pyBKT, "scikit-learn<1.6" and "numpy<2.3":

    python pybkt_fit.py TRAIN.tsv TEST.tsv

It makes one start of EM instead of pyBKT's default five, and the clock leaves out imports and
reading, both in the peer's favour. `all_models.py bkt --on assist09` times whykt's fit alike.
"""

import json
import os
import sys
from importlib.metadata import distribution

os.environ.update(OMP_NUM_THREADS="1", OPENBLAS_NUM_THREADS="1")

import pandas as pd
from pyBKT.models import Model
from sklearn.metrics import roc_auc_score


def answers(path):
    frame = pd.read_csv(path, sep="\t")
    return frame.assign(order_id=frame.index, skill_name=frame.skill_id.astype(str).astype(object))


def cpu_seconds():
    """Of this process and of its finished workers."""
    return sum(os.times()[:4])


if __name__ == "__main__":
    train, test = map(answers, sys.argv[1:3])
    model, started = Model(seed=1, num_fits=1, parallel=False), cpu_seconds()
    model.fit(data=train)
    seconds = cpu_seconds() - started
    scored = model.predict(data=test)
    package = distribution("pyBKT")
    result = {
        "cpu_seconds": seconds,
        "test_auc": roc_auc_score(scored.correct, scored.correct_predictions.fillna(0.5)),
        "pybkt": package.version,
        "compiled": any(file.suffix in (".so", ".pyd") for file in package.files),
    }
    print(json.dumps(result))
