"""Simulated multiple-choice classes, with or without a planted misconception."""

import numpy as np
import pandas as pd

LETTERS = "ABCD"
EXERCISES = pd.DataFrame(
    {
        "exercise": [f"e{n}" for n in range(12)],
        "concepts": ["Fractions"] * 6 + ["Angles"] * 6,
        "text": [f"Which? (A) apple{n} (B) berry{n} (C) cherry{n} (D) date{n}" for n in range(12)],
        "answer": [LETTERS[n % 4] for n in range(12)],
    }
)
# Where the misconception leads on each exercise of Fractions: no one letter, so no mere habit.
LURES = {f"e{n}": LETTERS[(n + 1 + n % 3) % 4] for n in range(6)}


def choosers(students, holders=0.0, seed=0):
    """Students named h... take the lure 70% of the time. All other wrong choices are random."""
    random, rows = np.random.default_rng(seed), []
    for n in range(students):
        holds, skill = n < holders * students, random.beta(4, 3)
        for exercise, key in zip(EXERCISES["exercise"], EXERCISES["answer"], strict=True):
            miss = random.choice([letter for letter in LETTERS if letter != key])
            response = key if random.random() < skill else str(miss)
            if holds and exercise in LURES and random.random() < 0.7:
                response = LURES[exercise]
            rows.append((f"{'h' if holds else 's'}{seed}-{n}", exercise, response == key, response))
    frame = pd.DataFrame(rows, columns=["student", "exercise", "correct", "response"])
    return frame.astype({"correct": int})
