import pytest

from whykt.records import Exercise, InputError, read_log
from whykt.records.simulate import simulate


def test_the_shape_asked_for():
    log = read_log(simulate(students=50, answers=33, exercises=20, concepts=4))
    assert log.lengths.tolist() == [33] * 50
    assert (len(log.bank), len(log.bank.concepts)) == (20, 4)
    assert max(len(exercise.concepts) for exercise in log.bank) == 2


def test_the_seed_decides():
    assert simulate(seed=1).equals(simulate(seed=1))
    assert not simulate(seed=1).equals(simulate(seed=2))


def test_learners_differ_and_improve():
    frame = simulate(students=300, answers=100, exercises=30, concepts=3)
    late = frame.groupby("student").cumcount() >= 50
    halves = frame.groupby(["student", late]).correct.mean().unstack()
    assert halves[True].mean() > halves[False].mean() + 0.04
    assert halves[True].corr(halves[False]) > 0.6


def test_the_callers_own_exercises():
    own = (Exercise("a", ("add; carry", "count")), Exercise("b"))
    assert set(read_log(simulate(exercises=own)).bank) == set(own)


def test_nothing_to_simulate():
    with pytest.raises(InputError, match="at least one"):
        simulate(exercises=[])
