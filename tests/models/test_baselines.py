import pytest

from whykt.models import create

from .helpers import every_answer, log_of

COHORT = log_of(*[(s, e, int(e == "x" or s < 2), "") for s in range(4) for e in "xy"])
STUDENT = log_of(("a", "x", 0, ""), ("a", "y", 1, ""), ("a", "z", 1, ""))


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("majority", [0.7, 0.7, 0.7]),
        ("exercise-mean", [5.4 / 6, 3.4 / 6, 0.7]),
        ("mean-of-shots", [0.696, 0.01, 0.5]),
    ],
)
def test_by_hand(name, expected):
    model = create(name).fit(COHORT)
    assert model.predict(every_answer(STUDENT)) == pytest.approx(expected)
    assert model.factors(every_answer(STUDENT)) is None
