"""Trains pyKT's DKT on one thread, and prints the CPU seconds to its best epoch as JSON.

Run it with the Python of an environment that has torch and pykt-toolkit:

    python pykt_dkt.py TRAIN.tsv TEST.tsv

A fifth of the training students choose the epoch. The clock starts after imports and reading,
and stops before the epochs that early stopping wastes, both in the peer's favour.
"""

import json
import runpy
import sys
import time
from copy import deepcopy
from importlib.metadata import distribution

import numpy as np
import pandas as pd
import torch
from sklearn.metrics import roc_auc_score

WINDOW, BATCH, WIDTH, DROPOUT, PATIENCE, EPOCHS = 200, 256, 200, 0.2, 10, 200


def windows(frame):
    """Skills, outcomes and a mask, in padded pieces of each student's answers."""
    pieces = [
        torch.tensor(np.c_[answers.skill_id, answers.correct, np.ones(len(answers), int)])
        for _, answers in frame.groupby("user_id")
    ]
    cut = [window for piece in pieces for window in piece.split(WINDOW) if len(window) > 1]
    return torch.nn.utils.rnn.pad_sequence(cut, batch_first=True)


def forward(model, batch):
    skill, correct, real = batch.unbind(-1)
    p = model(skill[:, :-1], correct[:, :-1]).gather(-1, skill[:, 1:, None])[..., 0]
    scored = real[:, 1:].bool()
    return p[scored], correct[:, 1:][scored].float()


@torch.no_grad()
def auc(model, data):
    model.eval()
    p, correct = zip(*(forward(model, batch) for batch in data.split(BATCH)), strict=True)
    return roc_auc_score(torch.cat(correct), torch.cat(p))


def train(model, training, validation):
    optimiser, best = torch.optim.Adam(model.parameters(), 1e-3), {"validation_auc": 0}
    started = time.process_time()
    for epoch in range(1, EPOCHS + 1):
        model.train()
        for batch in training[torch.randperm(len(training))].split(BATCH):
            optimiser.zero_grad()
            torch.nn.functional.binary_cross_entropy(*forward(model, batch)).backward()
            optimiser.step()
        score = auc(model, validation)
        if score > best["validation_auc"] + 1e-3:  # pyKT's own rule for "better"
            seconds, weights = time.process_time() - started, deepcopy(model.state_dict())
            best = {"validation_auc": score, "best_epoch": epoch, "cpu_seconds": seconds}
        elif epoch - best["best_epoch"] >= PATIENCE:
            break
    model.load_state_dict(weights)
    return best


if __name__ == "__main__":
    torch.set_num_threads(1)
    torch.manual_seed(0)
    # The package's own __init__ imports every model, and libraries that it doesn't declare.
    pykt = distribution("pykt-toolkit")
    DKT = runpy.run_path(str(pykt.locate_file("pykt/models/dkt.py")))["DKT"]
    known, test = (pd.read_csv(path, sep="\t") for path in sys.argv[1:3])
    students = np.random.default_rng(0).permutation(known.user_id.unique())
    held_out = known.user_id.isin(students[::5])
    dkt = DKT(max(known.skill_id.max(), test.skill_id.max()) + 1, WIDTH, DROPOUT)
    result = train(dkt, windows(known[~held_out]), windows(known[held_out]))
    print(json.dumps(result | {"test_auc": auc(dkt, windows(test)), "pykt": pykt.version}))
