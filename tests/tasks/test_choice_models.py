"""The predictors of options, and the search for a misconception."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from choosers import EXERCISES, LETTERS, LURES, choosers
from hypothesis import given, settings
from hypothesis import strategies as st

from whykt import models
from whykt.models.choice.options import OTHER, check_choices
from whykt.records import InputError, Queries, read_log
from whykt.records.listed_options import listed_options

NAMES = ["evidence", "option-frequency"]


def fitted(frame, exercises=EXERCISES, name="evidence"):
    return models.create(name, "choice").fit(read_log(frame, exercises=exercises))


def predicted(model, frame, exercises=EXERCISES):
    log = read_log(frame, exercises=exercises)
    return model.predict(Queries.at_rows(log, np.arange(len(log))))


def one_exercise(responses, key="A", exercise="x"):
    students = [f"s{n}" for n in range(len(responses))]
    frame = pd.DataFrame({"student": students, "exercise": exercise, "response": list(responses)})
    return frame.assign(correct=(frame.response == key).astype(int))


@pytest.fixture(scope="module")
def planted():
    return fitted(choosers(200, 0.3))


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("Pick. (A) one (B) two\n (C) f(B) 3", {"A": "one", "B": "two", "C": "f(B) 3"}),
        ("Is (A) or (B) true? (A) only A (B) only B", {"A": "only A", "B": "only B"}),
        ("Pick.\na) yes\nb) no", {"a": "yes", "b": "no"}),
        ("(1) p holds (2) q holds. A. both B. neither", {"A": "both", "B": "neither"}),
        ("Pick (1) red (2) blue", {"1": "red", "2": "blue"}),
        ("Take vitamin A. What is (B) for?", {}),
    ],
)
def test_options_are_read_from_a_text(text, expected):
    assert listed_options(text) == expected


def test_the_baseline_adds_half_a_choice_to_each_option():
    frame = one_exercise("AAAB", exercise="e0")
    first = predicted(fitted(frame, name="option-frequency"), frame)[0]
    assert first == pytest.approx({"A": 3.5 / 6, "B": 1.5 / 6, "C": 0.5 / 6, "D": 0.5 / 6})


@pytest.mark.parametrize("name", NAMES)
@pytest.mark.parametrize("options", [["Paris", "Rome", "Oslo"], [10, 2, 3]])
def test_options_and_key_are_learnt_where_nothing_gives_them(name, options):
    key, lure, rare = options
    frame = one_exercise([key] * 5 + [lure] * 12 + [rare], key)
    first = predicted(fitted(frame, None, name), frame, None)[0]
    assert first.key == str(key)
    assert sorted(first, key=first.get) == [OTHER, str(rare), str(key), str(lure)]


def test_responses_may_be_the_words_of_the_listed_options():
    exercises = EXERCISES.assign(answer="apple0")
    frame = one_exercise(["apple0", "berry0"], "apple0", "e0")
    first = predicted(fitted(frame, exercises), frame, exercises)[0]
    assert list(first) == ["apple0", "berry0", "cherry0", "date0"]


def test_a_key_in_words_is_matched_to_its_label():
    exercises, frame = EXERCISES.assign(answer="cherry0"), one_exercise("AB", "C", "e0")
    assert predicted(fitted(frame, exercises), frame, exercises)[0].key == "C"


def test_an_unseen_exercise_has_the_letters_that_the_others_have():
    model = fitted(choosers(20), None)
    [new] = predicted(model, one_exercise("A"), None)
    assert (list(new), new.key) == (list(LETTERS), None)


def test_the_option_is_the_label_where_the_mark_disagrees():
    frame = choosers(30)
    miskeyed = frame.assign(correct=frame.correct.where(frame.exercise != "e3", 0))
    assert predicted(fitted(miskeyed), miskeyed) == predicted(fitted(frame), frame)


@pytest.mark.parametrize("text", [EXERCISES, None])
def test_a_choice_marked_wrong_is_less_likely_again_with_no_cohort(text):
    rows = [("e1", 1, "B"), ("e2", 1, "C"), ("e0", 0, "B"), ("e0", 0, "C")]
    frame = pd.DataFrame(rows, columns=["exercise", "correct", "response"]).assign(student="s")
    last = predicted(models.create("evidence", "choice"), frame, text)[-1]
    assert last["B"] < last["C"]


def test_a_letter_habit_is_learnt():
    def habitual(seed):
        frame = choosers(100, seed=seed)
        favourite = frame.student.map(lambda name: LETTERS[int(name[3:]) % 4])
        key = frame.exercise.map(EXERCISES.set_index("exercise").answer)
        lapse = (frame.correct == 0) & (favourite != key)
        return frame.assign(response=frame.response.mask(lapse, favourite)), lapse

    frame, lapse = habitual(1)
    values = predicted(fitted(habitual(0)[0]), frame)
    late = frame.index[lapse & frame.exercise.isin(["e9", "e10", "e11"])]
    shares = [values[n][frame.response[n]] / (1 - values[n][values[n].key]) for n in late]
    assert np.mean(shares) > 0.7  # a third by chance


def test_a_planted_misconception_improves_the_choice_among_wrong_options(planted):
    frame = choosers(100, 0.3, seed=1)
    rows = frame.index[(frame.correct == 0) & frame.exercise.isin(["e3", "e4", "e5"])]

    def loss(model):
        v = predicted(model, frame)
        return -np.mean([np.log(v[n][frame.response[n]] / (1 - v[n][v[n].key])) for n in rows])

    assert loss(planted) < 0.95 * loss(fitted(choosers(200, 0.3), name="option-frequency"))


def found_for(model, frame, position=5):
    log = read_log(frame, exercises=EXERCISES)
    histories = [log.answers(student) for student in range(len(log.students))]
    return [model.misconception(each[:position], each[position].exercise) for each in histories]


def test_a_planted_misconception_is_found(planted):
    found = found_for(planted, choosers(50, 1, seed=1))
    assert np.mean([each is not None and each.option == LURES["e5"] for each in found]) > 0.7


def test_a_class_of_thirty_can_be_enough():
    holders = choosers(20, 1, seed=99)
    found = [e for n in range(4) for e in found_for(fitted(choosers(30, 0.3, n)), holders)]
    assert np.mean([each is not None and each.option == LURES["e5"] for each in found]) > 0.35


def test_a_classmate_who_hits_on_a_lure_by_chance_is_seldom_named(planted):
    found = found_for(planted, choosers(200, seed=1))
    assert np.mean([each is not None for each in found]) < 0.1  # half of them take one


def test_random_wrong_choices_seldom_point_to_one():
    found = [
        each
        for model in (fitted(choosers(size, seed=size)) for size in (15, 30, 60, 120))
        for position in (3, 5, 11)
        for each in found_for(model, choosers(50, seed=position), position)
    ]
    assert np.mean([each is not None for each in found]) < 0.01


def test_the_support_is_what_a_spreadsheet_counts(planted):
    found = next(filter(None, found_for(planted, choosers(5, 1, seed=1))))
    sheet = choosers(200, 0.3).pivot(index="student", columns="exercise", values="response")
    missed = sheet[sheet.e5 != "B"]
    for link in found.links:
        alike = missed[link.answer.exercise.id] == link.answer.response
        for counts, group in ((link.alike, missed[alike]), (link.rest, missed[~alike])):
            assert counts == ((group.e5 == found.option).sum(), len(group))


def test_a_mistake_that_was_put_right_or_is_on_another_concept_is_no_evidence(planted):
    past = read_log(choosers(1, 1, seed=1), exercises=EXERCISES).answers()
    target = past[5].exercise
    assert planted.misconception(past[:5], target)
    mended = [replace(each, correct=True, response=each.exercise.answer) for each in past[:5]]
    assert planted.misconception(past[:5] + mended, target) is None
    assert planted.misconception(past[:5], replace(target, concepts=("Angles",))) is None


@pytest.mark.parametrize("name", NAMES)
def test_a_saved_model_predicts_the_same(name, tmp_path):
    model, frame = fitted(choosers(40, 0.5), name=name), choosers(3, 1, seed=1)
    models.save(model, tmp_path / "model")
    assert predicted(models.load(tmp_path / "model"), frame) == predicted(model, frame)


ANSWERS = st.tuples(
    st.sampled_from(["e0", "e1", "x", "y"]),
    st.integers(0, 1),
    st.sampled_from(["A", "B", "Z", "7", "in words", OTHER, None]),
)


@pytest.mark.parametrize("name", NAMES)
@settings(max_examples=20)
@given(
    cohort=st.lists(st.lists(ANSWERS, min_size=1, max_size=4), max_size=3),
    past=st.lists(ANSWERS, max_size=5),
    futures=st.tuples(ANSWERS, ANSWERS, ANSWERS),
)
def test_any_log_gives_a_distribution_that_the_future_does_not_touch(name, cohort, past, futures):
    def at_target(future):
        histories = enumerate([[*past, *future], *cohort])
        rows = [(f"s{n}", *answer) for n, history in histories for answer in history]
        log = read_log(
            pd.DataFrame(rows, columns=["student", "exercise", "correct", "response"]),
            exercises=EXERCISES,
        )
        model = models.create(name, "choice").fit(log.of_students(np.arange(1, len(cohort) + 1)))
        return model.predict(Queries.at_rows(log, np.arange(log.lengths[0])))[len(past)]

    target, *later = futures
    value = at_target([target])
    assert sum(value.values()) == pytest.approx(1)
    assert min(value.values()) > 0
    assert list(at_target([(target[0], 1 - target[1], "new"), *later]).items()) == list(
        value.items()
    )


@pytest.mark.parametrize(
    ("responses", "message"),
    [
        ([None] * 3, "no answer has a response"),
        ([f"essay {n}" for n in range(12)], "exercise 'x' has 12 different responses in 12"),
        ([f"word {n % 33}" for n in range(99)], "up to 32 options"),
    ],
)
def test_responses_that_are_not_options_are_refused(responses, message):
    with pytest.raises(InputError, match=message):
        check_choices(read_log(one_exercise(responses)))
