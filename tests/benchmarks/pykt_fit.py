"""Trains one of pyKT's networks on one thread, and prints its AUC and CPU seconds as JSON.

Run it with the Python of an environment that has torch and pykt-toolkit:

    python pykt_fit.py TRAIN.tsv TEST.tsv MODEL [--width N] [--batch N] [--patience N]

A fifth of the training students choose the epoch. The clock starts after imports and reading,
and stops before the epochs that early stopping wastes, both in the peer's favour.
"""

import argparse
import json
import sys
import time
from copy import deepcopy
from importlib import import_module
from importlib.metadata import distribution
from types import ModuleType

import numpy as np
import pandas as pd
import torch
from sklearn.metrics import roc_auc_score

WINDOW, HEADS, SLOTS, DROPOUT, EPOCHS = 200, 4, 16, 0.2, 200
MODELS = ("dkt", "kqn", "dkvmn", "sakt", "saint", "akt")


def peer(name):
    """The package's own __init__ imports every model, and libraries that it doesn't declare."""
    package = sys.modules["peers"] = ModuleType("peers")
    package.__path__ = [str(distribution("pykt-toolkit").locate_file("pykt/models"))]
    return getattr(import_module(f"peers.{name}"), name.upper())


def build(name, skills, items, width):
    """The model with one block of each kind, and a function from a batch to its predictions."""
    kind = peer(name)
    if name == "dkt":
        model = kind(skills, width, DROPOUT)
        return model, lambda _, k, r: model(k[:, :-1], r[:, :-1]).gather(-1, k[:, 1:, None])[..., 0]
    if name == "dkvmn":
        model = kind(skills, width, SLOTS, DROPOUT)
        return model, lambda _, k, r: model(k, r)[:, 1:]
    if name == "saint":
        model = kind(items, skills, WINDOW, width, HEADS, DROPOUT, n_blocks=1)
        return model, lambda item, k, r: model(item, k, r[:, :-1])[:, 1:]
    if name == "akt":
        model = kind(skills, items, width, 1, DROPOUT, width, 1, width, HEADS)
        return model, lambda item, k, r: model(k, r, item)[0][:, 1:]
    if name == "kqn":
        model = kind(skills, width, width, width, DROPOUT)
    else:
        model = kind(skills, WINDOW, width, HEADS, DROPOUT, num_en=1)
    return model, lambda _, k, r: model(k[:, :-1], r[:, :-1], k[:, 1:])


def windows(frame):
    """Items, skills, outcomes and a mask, in padded pieces of each student's answers."""
    columns = frame.assign(real=1).groupby("user_id")[["item_id", "skill_id", "correct", "real"]]
    pieces = [torch.tensor(answers.to_numpy()) for _, answers in columns]
    cut = [window for piece in pieces for window in piece.split(WINDOW) if len(window) > 1]
    return torch.nn.utils.rnn.pad_sequence(cut, batch_first=True)


def scored(forward, batch):
    item, skill, correct, real = batch.unbind(-1)
    kept = real[:, 1:].bool()
    return forward(item, skill, correct)[kept], correct[:, 1:][kept].float()


@torch.no_grad()
def auc(model, forward, data):
    model.eval()
    p, correct = zip(*(scored(forward, batch) for batch in data.split(64)), strict=True)
    return roc_auc_score(torch.cat(correct), torch.cat(p))


def train(model, forward, training, validation, options):
    optimiser, best = torch.optim.Adam(model.parameters(), 1e-3), {"validation_auc": 0}
    started = time.process_time()
    for epoch in range(1, EPOCHS + 1):
        model.train()
        for batch in training[torch.randperm(len(training))].split(options.batch):
            loss = torch.nn.functional.binary_cross_entropy(*scored(forward, batch))
            if options.model == "akt":  # the penalty that its forward pass returns
                loss = loss + model.l2 * model.difficult_param(batch[..., 0]).square().sum()
            optimiser.zero_grad()
            loss.backward()
            optimiser.step()
        score = auc(model, forward, validation)
        print(options.model, epoch, round(score, 4), file=sys.stderr, flush=True)
        if score > best["validation_auc"] + 1e-3:  # pyKT's own rule for "better"
            seconds, weights = time.process_time() - started, deepcopy(model.state_dict())
            best = {"validation_auc": score, "best_epoch": epoch, "cpu_seconds": seconds}
        elif epoch - best["best_epoch"] >= options.patience:
            break
    model.load_state_dict(weights)
    return best


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("train")
    parser.add_argument("test")
    parser.add_argument("model", choices=MODELS)
    for option, default in {"width": 200, "batch": 256, "patience": 10}.items():
        parser.add_argument(f"--{option}", type=int, default=default)
    options = parser.parse_args()
    torch.set_num_threads(1)
    torch.manual_seed(0)
    known, test = (pd.read_csv(path, sep="\t") for path in (options.train, options.test))
    students = np.random.default_rng(0).permutation(known.user_id.unique())
    held_out = known.user_id.isin(students[::5])
    counts = pd.concat([known, test])[["skill_id", "item_id"]].max() + 1
    network = build(options.model, *counts, options.width)
    result = train(*network, windows(known[~held_out]), windows(known[held_out]), options)
    version = distribution("pykt-toolkit").version
    print(json.dumps(result | {"test_auc": auc(*network, windows(test)), "pykt": version}))
