from dataclasses import replace

import numpy as np
import pytest

from whykt.models import create
from whykt.records import read_log
from whykt.records.simulate import simulate


@pytest.fixture(scope="session")
def school():
    """Simulated students with every optional column, and a pattern that only trees can find."""
    log = read_log(simulate(students=160, answers=50, exercises=40, concepts=6, seed=1))
    random, size = np.random.default_rng(1), len(log)
    duration = random.exponential(30, size)
    tired = np.append(False, duration[:-1] > 60) & (log.position > 0)
    correct = np.where(tired, 0, log.correct).astype(np.int8)
    return replace(
        log,
        correct=correct,
        time=1.7e9 + 40_000.0 * log.position + random.uniform(0, 30_000, size),
        score=np.where(correct, 1, random.uniform(0, 0.5, size)),
        duration=duration,
        response=random.integers(2, size=size),
        responses=("A", "B"),
        clock="answered",
    )


@pytest.fixture(scope="session")
def cohort(school):
    return school.of_students(np.arange(120))


@pytest.fixture(scope="session")
def held_out(school):
    return school.of_students(np.arange(120, 160))


@pytest.fixture(scope="session")
def evidence(cohort):
    return create("evidence").fit(cohort)
