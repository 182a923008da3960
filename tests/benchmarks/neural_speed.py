"""The published networks beside pyKT's own, on ASSISTments 2009, in CPU seconds on one thread.

    python tests/benchmarks/neural_speed.py --peer-python PYTHON [MODEL ...]

Both have the same size and learn from the same four fifths of the training students. whykt's time
is its whole fit, and pyKT's ends at its best epoch. The bounds are .01 AUC and half the time.
The peer runs in an environment of its own, with torch and pykt-toolkit.
"""

import argparse
import json
import subprocess
import time
from pathlib import Path

import numpy as np
import pandas as pd
import torch  # noqa: F401, so that its import isn't timed
from pykt_fit import HEADS, MODELS, SLOTS

from whykt.models import create
from whykt.nodes.tasks.metrics import metrics
from whykt.records import Queries, read_log

HERE, WIDTH = Path(__file__).resolve().parent, 64


def peer_run(python, folder, name):
    files = folder / "train.tsv", folder / "test.tsv"
    options = f"--width {WIDTH} --batch 32 --patience 4".split()
    command = [python, HERE / "pykt_fit.py", *files, name, *options]
    return json.loads(subprocess.check_output(command).splitlines()[-1])


def own_run(folder, name):
    """The test AUC, and the seconds of the fit."""
    log, test = read_log(folder / "train.tsv"), read_log(folder / "test.tsv")
    students = pd.read_csv(folder / "train.tsv", sep="\t").user_id.unique()
    held_out = np.random.default_rng(0).permutation(students)[::5].astype(str)
    model = create(f"{name}:published=true:width={WIDTH}:heads={HEADS}:slots={SLOTS}")
    started = time.process_time()
    model.fit(log.of_students(~np.isin(log.students, held_out)))
    seconds, later = time.process_time() - started, test.position > 0  # pyKT scores no first answer
    p = model.predict(Queries.at_rows(test, np.arange(len(test))))
    return metrics(test.correct[later], p[later])["auc"], seconds


if __name__ == "__main__":
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("models", nargs="*", default=MODELS)
    parser.add_argument("--peer-python", required=True, help="the Python of pyKT's environment")
    parser.add_argument("--data", type=Path, default=HERE.parents[2] / "shared" / "data")
    options, passed = parser.parse_args(), []
    for name in options.models:
        peer = peer_run(options.peer_python, options.data / "assist09", name)
        auc, seconds = own_run(options.data / "assist09", name)
        share = seconds / peer["cpu_seconds"]
        print(f"{name}: AUC {auc:.3f}, pyKT's {peer['test_auc']:.3f}; {share:.2f} of its time")
        passed.append(auc > peer["test_auc"] - 0.01 and share <= 0.5)
    raise SystemExit(not all(passed))
