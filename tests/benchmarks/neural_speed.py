"""The neural models' speed beside pyKT's, on ASSISTments 2009, in CPU seconds on one thread.

    python tests/benchmarks/neural_speed.py epochs --peer-python PYTHON [MODEL ...]
    python tests/benchmarks/neural_speed.py dkt    --peer-python PYTHON

epochs: an epoch over every training student, both at the same size. Bound: half of pyKT's.
        The size is whykt's default, unless --width or --window changes it.
dkt:    the time to the best validation AUC of pyKT's DKT, on the same students. Bound: a third.

The peer runs in an environment of its own, with torch and pykt-toolkit.
"""

import argparse
import json
import subprocess
import time
from dataclasses import asdict, replace
from pathlib import Path

import numpy as np
import pandas as pd

from whykt.models import create
from whykt.models.neural.exercise_encoder import ExerciseEncoder
from whykt.models.neural.runtime import one_thread, seeded
from whykt.models.neural.training import NetworkTrainer
from whykt.nodes.tasks.metrics import metrics
from whykt.records import Queries, read_log

HERE = Path(__file__).resolve().parent


def run_peer(python, script, *arguments):
    command = [python, HERE / script, *arguments]
    printed = subprocess.run(command, stdout=subprocess.PIPE, check=True).stdout
    return json.loads(printed.splitlines()[-1])


def epoch_seconds(model, log):
    """With no student dropped as a copy, and scaled up for those held out."""
    encoder = ExerciseEncoder.fit(log, None)
    with one_thread(), seeded(0):
        network = model.architecture(model.settings, encoder.sizes)
        network.prepare(log, encoder)
        trainer = NetworkTrainer(network, log, encoder, model.settings, seed=0)
        started = time.process_time()
        trainer.epoch(deadline=np.inf)
        return (time.process_time() - started) * len(log) / len(trainer.training.correct)


def epochs(python, train, names, size):
    log, passed = read_log(train), []
    for name in names or ["dkvmn", "gkt", "sakt", "saint", "akt"]:
        model = create(name)
        model.settings = replace(model.settings, **size)
        settings = json.dumps(asdict(model.settings))
        peer = run_peer(python, "pykt_epochs.py", train, name, settings)["epoch_seconds"]
        own = min(epoch_seconds(model, log) for _ in range(2))  # the peer's is its best of two
        print(f"{name}: {own:.1f} s, {own / peer:.3f} of pyKT's {peer:.1f} s", flush=True)
        passed.append(own <= peer / 2)
    return all(passed)


def dkt(python, train):
    """Times the whole fit, with the epochs that early stopping wastes; pyKT's clock omits them."""
    peer = run_peer(python, "pykt_dkt.py", train, train.with_name("test.tsv"))
    print(f"pyKT's DKT: {peer}")
    log, students = read_log(train), pd.read_csv(train, sep="\t").user_id.unique()
    held_out = np.isin(
        log.students, np.random.default_rng(0).permutation(students)[::5].astype(str)
    )
    validation, passed = log.of_students(held_out), []
    for ids in (True, False):
        model = create("dkt")
        model.settings, started = replace(model.settings, exercise_ids=ids), time.process_time()
        model.fit(log.of_students(~held_out))
        seconds = time.process_time() - started
        p = model.predict(Queries.at_rows(validation, np.arange(len(validation))))
        later = validation.position > 0  # pyKT scores no first answer
        auc, share = (
            metrics(validation.correct[later], p[later])["auc"],
            seconds / peer["cpu_seconds"],
        )
        print(f"exercise_ids={ids}: AUC {auc:.4f} in {seconds:.1f} s, {share:.3f} of pyKT's")
        passed.append(auc >= peer["validation_auc"] and share <= 1 / 3)
    return passed[0]


if __name__ == "__main__":
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("measure", choices=["epochs", "dkt"])
    parser.add_argument("models", nargs="*")
    parser.add_argument("--peer-python", required=True, help="the Python of pyKT's environment")
    parser.add_argument("--width", type=int)
    parser.add_argument("--window", type=int)
    parser.add_argument("--data", type=Path, default=HERE.parents[2] / "shared" / "data")
    options = parser.parse_intermixed_args()
    python, train = options.peer_python, options.data / "assist09" / "train.tsv"
    if options.measure == "dkt":
        raise SystemExit(not dkt(python, train))
    size = {key: value for key in ("width", "window") if (value := getattr(options, key))}
    raise SystemExit(not epochs(python, train, options.models, size))
