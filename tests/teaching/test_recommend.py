"""With an unfitted model all exercises are alike, so gains can be worked out by hand."""

import math

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from whykt.models import KnowledgeFilter, create
from whykt.records import InputError, read_log
from whykt.records.simulate import simulate
from whykt.teaching.curriculum import Curriculum
from whykt.teaching.gain import aim_for
from whykt.teaching.plan import Planner
from whykt.teaching.progress import Progress
from whykt.teaching.recommender import Recommender

BANK = pd.DataFrame(
    [(f"{c}{n}", c.upper()) for c in "abcx" for n in range(1, 7)], columns=["exercise", "concepts"]
)
CHAIN = [("A", "B"), ("B", "C")]


def history(marks, student="ann", day="2026-03-01"):
    """`a1+ b2-` is a right answer to a1 and then a wrong one to b2."""
    rows = [(student, mark[:-1], int(mark[-1] == "+")) for mark in marks.split()]
    frame = pd.DataFrame(rows, columns=["student", "exercise", "correct"])
    return frame.assign(time=pd.Timestamp(day) + pd.to_timedelta(frame.index, "s"))


def logged(*histories, links=(), bank=BANK):
    links = pd.DataFrame(links, columns=["from", "to"]) if links else None
    return read_log(pd.concat(histories), exercises=bank, links=links)


def alone(marks, now=None, **options):
    return Recommender(logged(history(marks), **options), create("evidence"), now)


def ids(found):
    return [each.exercise.id for each in found]


def gains(found):
    return {each.exercise.id: each.gain for each in found}


def test_a_newcomers_gains_are_those_of_the_formula():
    bank = pd.concat([BANK, pd.DataFrame({"exercise": ["ab"], "concepts": ["A;B"]})])
    recommender = alone("x1+", links=[("A", "B")], bank=bank)

    def gain(exercise):
        return Planner(recommender, concepts="B", candidates=exercise).plan(1)[0].gain

    mastery, chance = KnowledgeFilter().whole_bank(recommender.log.of_students(np.arange(0)))
    one, both = chance[[0, -1]]
    assert mastery[:2].tolist() == pytest.approx([one, one])
    need, readiness = (1 - one + 0.4) ** 2, ((one - 0.2) / (2 / 3)) ** 4
    suits_one, suits_both = (math.exp(-(((p - 0.95) / 0.4) ** 2) / 2) for p in (one, both))
    a, b = need * (1 + 0.25 * need), need * readiness
    expected = [a * suits_one, b * suits_one, (a + b) / 2 * suits_both]
    assert [gain("a1"), gain("b1"), gain("ab")] == pytest.approx(expected, rel=1e-3)


def test_the_gain_of_a_revisit_after_a_gap_is_that_of_the_formula():
    recommender = alone("a1+ a2- a3+", now="2026-07-05T00:00:02")
    mastery = KnowledgeFilter().state(recommender.log)["mastery"].item()
    forgotten = 0.3 * (1 - 1 / 2)  # 126 days are three times 14 for each of 1 + 2 right answers
    need = (1 - mastery * (1 - forgotten) + 0.4 / 4) ** 2
    new = need * math.exp(-(((mastery - 0.55 - 0.4 / 2**3) / 0.4) ** 2) / 2)
    found = [recommender.recommend("ann", candidates=e)[0].gain for e in ("a4", "a2", "a1")]
    again = [0.5 * (1 - 0.7**2), 0.5 * forgotten * (1 - 0.7**3)]
    assert found == pytest.approx([new, new * again[0], new * again[1]])


def test_the_weak_concept_comes_first_and_its_reason_cites_the_answers():
    first = alone("a1+ b1- a2+ b2+ b3- b4-").recommend("ann", concepts="A,B")[0]
    assert (first.exercise.id, first.concept, first.purpose) == ("b5", "B", "strengthen")
    assert first.reason.startswith("To strengthen B: 1 of 4 right (wrong at #2, #5 and #6).")


def test_a_strong_student_gets_the_harder_exercise_and_a_weak_one_the_easier():
    cohort = [history(f"a1{'+-'[n < 4]} a2{'+-'[n < 26]}", f"s{n}") for n in range(40)]
    strong, weak = history("a3+ a4+ a5+", "strong"), history("a3- a4- a5-", "weak")
    recommender = Recommender(logged(*cohort, strong, weak))
    assert ids(recommender.recommend("strong", 1, candidates="a1,a2")) == ["a2"]
    assert ids(recommender.recommend("weak", 1, candidates="a1,a2")) == ["a1"]


def test_a_weak_prerequisite_goes_before_a_weaker_concept():
    marks = "a1- a2+ a3- a4+ b1+ b2- b3-"
    assert alone(marks).recommend("ann", concepts="A,B")[0].concept == "B"
    linked = alone(marks, links=CHAIN)
    first = linked.recommend("ann", concepts="B")[0]
    assert first.concept == "A"
    assert "A is a prerequisite of B." in first.reason
    (held,) = linked.recommend("ann", candidates="b5")
    assert "A is a prerequisite of B, and may need work too." in held.reason


def test_forgetting_runs_to_the_logs_latest_time_and_needs_real_times():
    old, late = history("b1+ b2+ b3+ b4+", day="2025-01-01"), history("a1+ a2+ a3+ a4+")
    log = logged(old, late, history("x1+", "bob", "2026-03-02"))
    first = Recommender(log, create("evidence")).recommend("ann", concepts="A,B")[0]
    assert first.reason.startswith("To refresh B, after 424 days without practice: 4 of 4 right")
    untimed = logged(old.drop(columns="time"), late.drop(columns="time"))
    assert "days" not in Recommender(untimed).recommend("ann", concepts="B")[0].reason
    with pytest.raises(InputError, match="no real times"):
        Recommender(untimed, now="2026-03-01")


def test_new_exercises_precede_revisits_unless_asked():
    recommender = alone("a1+ a2+ a3+ a4+ a5+ b1- b2- b3- b4- b5- b6-")
    found = recommender.recommend("ann", 2, concepts="A,B")
    assert [(each.exercise.id, each.revisit) for each in found] == [("a6", False), ("b1", True)]
    assert "the last attempt (#6) was wrong" in found[1].reason
    assert ids(recommender.recommend("ann", 1, concepts="A,B", revisit=True)) == ["b1"]


def test_a_concept_that_the_class_meets_much_later_waits():
    cohort = [history("x1+ c1+ b1+ a1+", f"s{n}") for n in range(5)]
    recommender = Recommender(logged(*cohort, history("x1+")), create("evidence"))
    found = recommender.recommend("ann", candidates="a1,b1,c1")
    assert ids(found) == ["c1", "b1", "a1"]
    assert found[0].gain / found[2].gain == pytest.approx(1 + 2 / 10)
    assert ["due at this point" in each.reason for each in found] == [True, False, False]


def quiz(scores, concept=""):
    answers = pd.DataFrame({"student": "ann", "exercise": [*scores], "score": [*scores.values()]})
    bank = pd.DataFrame({"exercise": [*scores], "concepts": concept, "quiz": "q", "sitting": "yes"})
    return Recommender(read_log(answers, exercises=bank, max_score=1), create("evidence"))


def test_with_no_concepts_revisits_go_by_score():
    found = quiz({"q1": 0.9, "q2": 1, "q3": 0.55, "q4": 0.998, "q5": 0.7}).recommend("ann", 9)
    assert ids(found)[:3] == ["q3", "q5", "q1"]
    reasons = {each.exercise.id: each.reason for each in found}
    assert reasons["q3"].startswith("To try again: the last attempt (#3) scored 55%.")
    assert reasons["q2"] == "Only for revision: the last attempt (#2) scored 100%."
    assert "scored 99%" in reasons["q4"]


COLUMNS = [("q1", 0), ("q2", 0.3), ("q3", 0.8), ("q4", 1), ("q5", 0.6)]


@pytest.fixture(scope="module")
def in_order():
    return gains(quiz(dict(COLUMNS), "A").recommend("ann", 5))


@settings(max_examples=20)
@given(st.permutations(COLUMNS))
def test_the_order_of_a_sittings_columns_changes_no_gain(in_order, columns):
    found = quiz(dict(columns), "A").recommend("ann", 5)
    assert gains(found) == pytest.approx(in_order)
    assert "an average score of 54%" in found[0].reason


def test_early_and_late_mistakes_in_a_sitting_count_alike():
    early, late = ({f"q{n}": int((n < 3) == flip) for n in range(6)} for flip in (False, True))
    (one,), (other,) = (quiz(scores, "A").recommend("ann", 1) for scores in (early, late))
    assert one.gain == pytest.approx(other.gain)


def test_links_in_circles_follow_the_class_or_are_dropped():
    orders = ["b1+ a1+ c1+ x1+", "b1+ a1+ x1+ c1+"] * 3
    cohort = [history(marks, f"s{n}") for n, marks in enumerate(orders)]
    links = [("A", "B"), ("B", "A"), ("C", "X"), ("X", "C"), ("C", "B"), ("A", "A")]
    order = Curriculum(logged(*cohort, links=links))
    kept = zip(order.before, order.after, order.inferred, strict=True)
    assert {("ABCX"[a], "ABCX"[b], mark) for a, b, mark in kept} == {
        ("B", "A", True),
        ("C", "B", False),
    }
    assert order.dropped == 4
    assert order.leading_to(np.array([0])).tolist() == [True, True, True, False]


def test_a_plan_climbs_the_prerequisites_to_its_goal():
    plan = Planner(alone("x1-", links=CHAIN), "ann", concepts="C").plan(30)
    concepts = [step.concept for step in plan]
    assert list(dict.fromkeys(concepts)) == ["A", "B", "C"]
    assert concepts.index("C") < 6
    assert len(set(ids(plan))) == len(plan) == 18
    assert all("no answer on it yet" in step.reason for step in plan)  # it cites no hoped-for one


def test_a_plan_stays_after_a_wrong_answer_and_moves_on_after_right_ones():
    recommender = alone("x1+", links=CHAIN)
    planner = Planner(recommender, "ann", concepts="C")
    planner.answer("a1", False)
    assert planner.plan(1)[0].reason.startswith("To strengthen A: 0 of 1 right (wrong at #2).")
    for exercise in ("a2", "a3", "a4"):
        planner.answer(exercise, True)
    assert planner.plan(1)[0].concept == "B"
    assert recommender.recommend("ann", concepts="C")[0].purpose == "start"


@pytest.fixture(scope="module")
def after_one_answer():
    return alone("x1+", links=CHAIN)


@settings(max_examples=20)
@given(st.lists(st.tuples(st.sampled_from(BANK["exercise"].tolist()), st.booleans()), max_size=8))
def test_answers_given_to_a_planner_act_as_they_do_in_the_log(after_one_answer, answers):
    marks = " ".join(["x1+", *(exercise + "-+"[right] for exercise, right in answers)])
    planner = Planner(after_one_answer, "ann", concepts="C")
    for row in list(history(marks).itertuples())[1:]:
        planner.answer(row.exercise, row.correct, time=row.time)
    expected = Planner(alone(marks, links=CHAIN), "ann", concepts="C").plan(1)
    assert planner.plan(1)[0].reason == expected[0].reason


@pytest.mark.parametrize("answer", [("a9", True), ("a1", 2), ("a1", True, 70)])
def test_a_planner_refuses_a_bad_answer(answer):
    with pytest.raises(InputError):
        Planner(alone("x1+"), "ann").answer(*answer)


@given(st.integers(0, 99), st.sets(st.integers(1, 12), max_size=11), st.booleans())
def test_a_ranking_holds_each_allowed_exercise_once_by_falling_gain(seed, out, tagged):
    answers = simulate(3, 6, 12, 3, seed)
    bank = pd.DataFrame({"exercise": [f"e{n}" for n in range(1, 13)]})
    log = read_log(answers if tagged else answers.drop(columns="concepts"), exercises=bank)
    excluded = [f"e{n}" for n in out]
    found = Recommender(log).recommend("s1", 20, exclude=excluded, revisit=True)
    assert sorted(ids(found) + excluded) == sorted(bank["exercise"])
    assert [each.gain for each in found] == sorted((each.gain for each in found), reverse=True)
    assert all(each.gain > 0 and 0 < each.probability < 1 and each.reason for each in found)


def test_one_mistyped_date_changes_no_other_students_advice():
    frame = simulate(students=8, answers=20)
    frame["time"] = 1.7e9 + 86_400 * (frame.index % 20)
    typo = frame.assign(time=frame["time"].mask(frame.index == len(frame) - 1, 2.9e9))
    idle = [Recommender(read_log(each)).state("s1").idle_days for each in (frame, typo)]
    assert np.nanmax(idle[1]) == np.nanmax(idle[0]) < 20


@pytest.mark.parametrize(
    ("marks", "aim"),
    [
        ("a1-", 0.75 + 0.1 * 0.75),
        ("a1+", 0.75 - 0.1 * 0.25),
        ("a1- a2+", 0.75 + 0.1 * (0.9 * 0.75 - 0.25)),
        ("a1- a2- a3- a4- a5-", 1),
    ],
)
def test_the_aim_makes_up_for_recent_answers(marks, aim):
    assert aim_for(0.75, alone(marks).state("ann")) == pytest.approx(aim)


def test_the_order_within_a_sitting_does_not_move_the_aim():
    bank = BANK.assign(quiz="test", sitting=True)
    for marks in ("a1- a2+", "a2+ a1-"):
        log = logged(history(marks).drop(columns="time"), bank=bank)
        aim = aim_for(0.75, Recommender(log, create("evidence")).state("ann"))
        assert aim == pytest.approx(0.75 + 0.1 * 0.95 * (0.75 - 0.25))


def test_a_target_chooses_the_difficulty_and_a_run_of_errors_eases_it():
    bank = pd.concat([BANK, pd.DataFrame({"exercise": ["hard", "middling", "easy"]})])
    bank = bank.assign(concepts=bank["concepts"].fillna("New"))
    bank["facility"] = bank["exercise"].map({"hard": 0.15, "middling": 0.6, "easy": 0.95})
    scope = {"concepts": "New"}

    def first(marks, success):
        recommender = Recommender(logged(history(marks), bank=bank), create("evidence"))
        [found] = ids(recommender.recommend("ann", 1, success=success, **scope))
        assert ids(Planner(recommender, "ann", success=success, **scope).plan(1)) == [found]
        return found

    assert [first("x1+ x2-", rate) for rate in (0.2, 0.5, 0.9)] == ["hard", "middling", "easy"]
    assert first("x1- x2- x3- x4- x5- x6-", 0.5) == "easy"


@pytest.mark.parametrize(
    ("marks", "goal", "expected"),
    [
        ("a1+ a2+ a3+ a4+", "A", Progress([], ["A"], False)),
        ("a1+ a2+ a3+ a4+ a5+", "A", Progress(["A"], [], True)),
        ("a1+ a2+ a3+ a4+ a5+", "C", Progress(["A"], ["B"], False)),
        ("a1+ a2+ a3+ a4+ a5+", None, Progress(["A"], ["B", "X"], False)),
        ("b1+ b2+ b3+ b4+ b5+", "B", Progress(["B"], ["A"], True)),
        ("a1+ a1+ a1+ a1+ a1+", "A", Progress([], ["A"], False)),
        ("a1+ a2+ a3+ a4+ a5+ a6- a1- a2- a3- a4-", "A", Progress([], ["A"], False)),
    ],
)
def test_a_concept_is_mastered_when_it_is_good_after_five_right_answers(marks, goal, expected):
    assert alone(marks, links=CHAIN).progress("ann", concepts=goal) == expected


def test_a_planners_progress_follows_its_answers_and_ignores_untagged_exercises():
    bank = pd.concat([BANK[BANK["concepts"] == "A"], pd.DataFrame({"exercise": ["x1"]})])
    planner = Planner(alone("x1+", bank=bank))
    for number in range(1, 6):
        assert planner.progress() == Progress([], ["A"], False)
        planner.answer(f"a{number}", correct=True)
    assert planner.progress() == Progress(["A"], [], True)
    untagged = alone("x1+", bank=bank[["exercise"]])
    assert untagged.progress("ann") == Progress([], [], False)
