"""Times training batches of one of pyKT's models on one thread, and prints the result as JSON.

Run it with the Python of an environment that has torch and pykt-toolkit:

    python pykt_epochs.py TRAIN.tsv MODEL SETTINGS_AS_JSON

The windows are padded, as pyKT pads them, so every batch costs the same.
"""

import json
import sys
import time
from importlib import import_module
from importlib.metadata import distribution
from types import ModuleType

import pandas as pd
import torch

BATCH, TIMED = 32, 2  # windows a batch; batches after the first


def peer(name):
    """The package's own __init__ imports every model, and libraries that it doesn't declare."""
    package = sys.modules["peers"] = ModuleType("peers")
    package.__path__ = [str(distribution("pykt-toolkit").locate_file("pykt/models"))]
    return getattr(import_module(f"peers.{name}"), name.upper())


def build(name, skills, items, width, heads, slots, window, dropout, **_):
    """The model with one block of each kind, and a function from a batch to its predictions."""
    kind = peer(name)
    if name == "dkvmn":
        model = kind(skills, width, slots, dropout)
        return model, lambda item, skill, correct: model(skill, correct)[:, 1:]
    if name == "gkt":
        model = kind(skills, width, width, graph=torch.full((skills, skills), 1 / skills))
        return model, lambda item, skill, correct: model(skill, correct)
    if name == "sakt":
        model = kind(skills, window, width, heads, dropout, num_en=1)
        return model, lambda _, skill, correct: model(skill[:, :-1], correct[:, :-1], skill[:, 1:])
    if name == "saint":
        model = kind(items, skills, window, width, heads, dropout, n_blocks=1)
        return model, lambda item, skill, correct: model(item, skill, correct[:, :-1])[:, 1:]
    model = kind(skills, items, width, 1, dropout, width, final_fc_dim=width, num_attn_heads=heads)
    return model, lambda item, skill, correct: model(skill, correct, item)[0][:, 1:]


def seconds_a_batch(model, forward, batches):
    optimiser, seconds = torch.optim.Adam(model.parameters(), 1e-3), []
    for batch in batches:
        started, (item, skill, correct, real) = time.process_time(), batch.unbind(-1)
        scored = real[:, 1:].bool()
        p, outcomes = forward(item, skill, correct)[scored], correct[:, 1:][scored].float()
        optimiser.zero_grad()
        torch.nn.functional.binary_cross_entropy(p, outcomes).backward()
        optimiser.step()
        seconds.append(time.process_time() - started)
    return min(seconds[1:])


if __name__ == "__main__":
    torch.set_num_threads(1)
    torch.manual_seed(0)
    frame, name = pd.read_csv(sys.argv[1], sep="\t").assign(real=1), sys.argv[2]
    settings, columns = json.loads(sys.argv[3]), ["item_id", "skill_id", "correct", "real"]
    pieces = [torch.tensor(each[columns].to_numpy()) for _, each in frame.groupby("user_id")]
    cut = [part for piece in pieces for part in piece.split(settings["window"]) if len(part) > 1]
    windows = torch.nn.utils.rnn.pad_sequence(cut, batch_first=True)
    batches = windows[torch.randperm(len(windows))].split(BATCH)[: 1 + TIMED]
    model, forward = build(name, frame.skill_id.max() + 1, frame.item_id.max() + 1, **settings)
    seconds = seconds_a_batch(model, forward, batches) * len(windows) / BATCH
    print(json.dumps({"epoch_seconds": seconds}))
