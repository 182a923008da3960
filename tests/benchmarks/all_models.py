"""Measures models on the public data sets, and rewrites their table in docs/results.md.

    python tests/benchmarks/all_models.py                        every model on every data set
    python tests/benchmarks/all_models.py bkt pfa --on assist09  only these cells
    python tests/benchmarks/all_models.py akt:published=true     a model with settings
    python tests/benchmarks/all_models.py --table                the table, measuring nothing

The splits and scores are those of `whykt evaluate` with its defaults. Fits run on one thread.
Each cell is kept in all_models.json as soon as it is measured, so several runs may share the work.
"""

import argparse
import json
import os
import re
import tempfile
import time
from pathlib import Path

os.environ.update(OMP_NUM_THREADS="1", OPENBLAS_NUM_THREADS="1", MKL_NUM_THREADS="1")

import numpy as np
from filelock import FileLock
from tabulate import tabulate

from whykt.eval import Design
from whykt.eval.split import Split, Targets
from whykt.models import BASELINES, create, names
from whykt.models.base import unmet_needs
from whykt.nodes.tasks.metrics import metrics
from whykt.records import read_log

ROOT = Path(__file__).resolve().parents[2]
PAGE, CELLS = ROOT / "docs" / "results.md", Path(__file__).with_suffix(".json")
LOCK = FileLock(Path(tempfile.gettempdir(), "whykt-all-models.lock"))
TABLE = re.compile(r"(?<=<!-- models -->).*(?=<!-- /models -->)", re.DOTALL)
MINUTES = 20  # of CPU time for one fit, where a model has the attribute `time_limit`
TITLES = {"frcsub": "FrcSub", "dbe-kt22": "DBE-KT22", "assist09": "ASSIST09", "statics": "Statics"}


def split_of(folder):
    if folder.name == "frcsub":
        return Split.read(folder, None, None, seed=0)
    if folder.name in ("assist09", "statics"):
        return Split.read(folder / "train.tsv", folder / "test.tsv", None, seed=0)
    beside = {"exercises": folder / "exercises.csv", "links": folder / "concept_links.csv"}
    train, test = (read_log(folder / f"{part}.csv", **beside) for part in ("train", "test"))
    return Split(train, test, seed=0)


def timed_fit(name, cohort):
    model = create(name)
    if hasattr(model, "time_limit"):
        model.time_limit = 60 * MINUTES
    started = time.process_time()
    return model.fit(cohort), time.process_time() - started


def measure(name, split):
    """`seconds` is the mean over the folds' fits, once imports and compiled code are loaded."""
    if absent := unmet_needs(create(name).needs, split.train):
        return {"lacks": absent}
    timed_fit(name, split.train.of_students(np.argsort(split.train.lengths)[:3]))
    design = Design()
    targets = Targets.draw(split.test, design, split.seed)
    p, seconds, stopped = np.empty(len(targets)), [], False
    for fold in split.batches(design, targets, len(targets)):
        model, spent = timed_fit(name, split.folds(design).cohort(fold.fold))
        p[fold.index] = model.predict(targets.queries(fold.index))
        seconds.append(spent)
        stopped |= model.stopped is not None
    scores = metrics(targets.correct, p)
    found = {"auc": scores["auc"], "accuracy": scores["accuracy"], "seconds": np.mean(seconds)}
    return {key: round(float(value), 4) for key, value in found.items()} | {"stopped": stopped}


def columns(name, data, cells):
    """A model's three columns on a data set."""
    cell = cells.get(name, {}).get(data)
    if cell is None:
        return ["not measured", "", ""]
    if "lacks" in cell:
        return [f"– needs {' and '.join(cell['lacks'])}", "", ""]
    bar = cells.get("exercise-mean", {}).get(data, {"auc": 0})["auc"]
    flag = " †" if cell["auc"] < bar and name not in BASELINES else ""
    digits = 2 if cell["seconds"] < 1 else 1 if cell["seconds"] < 10 else 0
    stop = f" (stopped at {MINUTES} min)" if cell["stopped"] else ""
    return [
        f"{cell['auc']:.3f}{flag}",
        f"{cell['accuracy']:.3f}",
        f"{cell['seconds']:,.{digits}f}{stop}",
    ]


def rank(name):
    """The default, each family by itself, then the baselines."""
    family = type(create(name)).__module__.rpartition(".")[0]
    return name != "evidence", name in BASELINES, family, name.split(":")


def table(cells):
    headers = [each for title in TITLES.values() for each in (f"{title} AUC", "Acc.", "Fit, s")]
    rows = [
        [f"`{name}`", *(text for data in TITLES for text in columns(name, data, cells))]
        for name in sorted({*names(), *cells}, key=rank)
    ]
    grid = tabulate(rows, ["Model", *headers], "github", disable_numparse=True)
    legend = (
        "Protocol `next`. FrcSub is pooled over 5 folds of students. Fit is the CPU time of one "
        "fit on one thread. † Below the AUC of `exercise-mean`."
    )
    return f"{grid}\n\n{legend}"


def stored():
    return json.loads(CELLS.read_text(encoding="utf-8")) if CELLS.exists() else {}


def keep(name, data, cell):
    with LOCK:
        cells = stored()
        cells.setdefault(name, {})[data] = cell
        CELLS.write_text(json.dumps(cells, indent=1, sort_keys=True) + "\n", encoding="utf-8")


def publish():
    with LOCK:
        text = table(stored())
        page = PAGE.read_text(encoding="utf-8") if PAGE.exists() else ""
        if TABLE.search(page):
            PAGE.write_text(TABLE.sub(lambda _: f"\n{text}\n", page), encoding="utf-8")
        else:
            text += f"\n\n{PAGE.name} has no markers for the table, so it is unchanged."
    print(text)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("models", nargs="*", help="by default, all")
    parser.add_argument("--on", nargs="+", choices=TITLES, default=list(TITLES))
    parser.add_argument("--data", type=Path, default=ROOT.parent / "shared" / "data")
    parser.add_argument("--table", action="store_true", help="measure nothing")
    options = parser.parse_args()
    for data in [] if options.table else options.on:
        split = split_of(options.data / data)
        for name in options.models or names():
            cell = measure(name, split)
            keep(name, data, cell)
            print(name, data, cell, flush=True)
    publish()
