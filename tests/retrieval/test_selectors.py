import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scripted import EXERCISES, small_class

from whykt.records import InputError, Queries, read_log
from whykt.records.simulate import simulate
from whykt.retrieval import Cohort, Peer, selector
from whykt.retrieval.selectors import Retrieval

LOG = read_log(small_class(), exercises=EXERCISES)


def picks(spec, row, k, log=LOG, seed=0):
    shots = selector(spec, log.bank, seed).pick(Queries.at_rows(log, np.array([row])), k)[0]
    return [position + 1 for position in shots if position >= 0]


class Axes:
    """Stands in for the index: an exercise points along the axis of its first concept."""

    def vectors(self, exercises):
        return np.eye(8)[[sum(each.concepts[0].encode()) % 8 for each in exercises]]


@pytest.mark.parametrize(
    ("name", "row", "expected"),
    [("first", 5, [1, 2]), ("recent", 5, [4, 5]), ("similar", 5, [3, 5]), ("similar", 3, [2, 3])],
)
def test_picks_worked_by_hand(name, row, expected):
    assert picks(name, row, 2) == expected


def test_retrieval_blends_similarity_with_recency():
    def last_of(concepts):
        frame = pd.DataFrame({"student": "s", "concepts": list(concepts), "correct": 1})
        return read_log(frame.assign(exercise=frame.index))

    assert picks(Retrieval(Axes()), 5, 1, last_of("aabbba")) == [2]
    assert picks(Retrieval(Axes()), 5, 3, last_of("aabbba")) == [1, 2, 5]
    assert picks(Retrieval(Axes(), recency=9, half_life=1), 5, 1, last_of("aabbba")) == [5]


def test_random_is_seeded_and_even():
    draws = [picks("random", 5, 1, seed=seed)[0] for seed in range(500)]
    assert draws[:20] == [picks("random", 5, 1, seed=seed)[0] for seed in range(20)]
    assert np.bincount(draws)[1:] == pytest.approx([100] * 5, abs=30)


@given(
    spec=st.sampled_from(["first", "random", "recent", "similar", Retrieval(Axes())]),
    k=st.integers(0, 9),
    seed=st.integers(0, 99),
)
def test_shots_are_distinct_past_answers_whatever_is_asked_beside_them(spec, k, seed):
    log = read_log(simulate(students=2, answers=8, exercises=9, concepts=3, seed=seed))
    together = selector(spec, log.bank).pick(Queries.at_rows(log, np.arange(len(log))), k)
    for row, seen in enumerate(log.position):
        alone = picks(spec, row, k, log)
        assert alone == [position + 1 for position in together[row] if position >= 0]
        assert alone == sorted(set(alone) & set(range(1, seen + 1)))
        assert len(alone) == min(k, seen)


def test_a_users_selector_loads_from_a_file(tmp_path):
    code = "def errors(past, target, k):\n    return [a for a in past if not a.correct][-k:]\n"
    (tmp_path / "mine.py").write_text(code)
    assert picks(f"{tmp_path / 'mine.py'}:errors", 5, 8) == [3, 4]
    with pytest.raises(InputError, match="defines no 'other'"):
        picks(f"{tmp_path / 'mine.py'}:other", 5, 8)


@pytest.mark.parametrize(
    ("function", "message"),
    [
        (lambda past, target, k: past, "5 shots, not 2"),
        (lambda past, target, k: None, "no past answer"),
        (lambda past, target, k: [0], "no past answer"),
        (lambda past, target, k: LOG.answers()[5:], "no past answer"),
    ],
)
def test_a_users_selector_is_held_to_the_rules(function, message):
    with pytest.raises(InputError, match=message):
        picks(function, 5, 2)


def test_peers_are_the_other_students_who_agree_most():
    others, target = Cohort(LOG).without(0), LOG.bank[LOG.exercise_code("6")]
    assert others.tally(target) == (2, 3)
    assert others.peers(LOG.answers()[:5], target, 2) == [Peer(5, 5, True), Peer(3, 5, True)]
    assert others.tally(LOG.bank[LOG.exercise_code("7")]) == (0, 0)


def test_only_first_attempts_are_tallied():
    log = read_log(small_class({"s": "0000001"}))
    assert Cohort(log).tally(log.bank[log.exercise_code("1")]) == (0, 1)
