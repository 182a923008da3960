"""A small run of the practice benchmark, on seeds that it neither tunes nor reports on."""

import numpy as np
import pytest
from benchmarks.practice import measure, summary
from learners import KINDS


@pytest.mark.parametrize("kind", KINDS)
def test_planned_practice_reaches_mastery_sooner_than_random(kind):
    found = measure(kind, range(5000, 5004), ["whykt", "random"])
    assert found["whykt"][:, 0].mean() < found["random"][:, 0].mean()


def test_the_summary_pairs_the_learners():
    counts = np.array([[10, 5], [100, 50], [40, 20]])
    rows = summary({"whykt": counts, "random": counts * [4, 2]}).iloc[1].tolist()
    assert rows[2:] == [160, 0, "0.25 (0.25 to 0.25)", "0.50 (0.50 to 0.50)"]
