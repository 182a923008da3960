"""The `informative` selector, selectors' settings, and what a user's selector may consult."""

from itertools import combinations
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scripted import Scripted

from whykt import Tracer, compare, evaluate
from whykt.models import create
from whykt.records import InputError, Queries, read_log
from whykt.records.simulate import simulate
from whykt.retrieval import SelectorContext, selector

pytestmark = pytest.mark.usefixtures("workdir")

CLASS = simulate(students=40, answers=30, exercises=20, concepts=3)


def picks_for_a_mean(outcomes, k):
    log = read_log(pd.DataFrame({"student": "s", "exercise": "e", "correct": [*outcomes, 0]}))
    model = create("mean-of-shots")
    chosen = selector("informative", log.bank)
    chosen = chosen.with_context(SelectorContext(model, None, None, model.predict))
    return chosen.pick(Queries.at_rows(log, np.array([len(outcomes)])), k)[0]


@pytest.mark.parametrize("wrong", [(), (0,), (0, 1, 2), (0, 2, 4, 5, 6, 7), tuple(range(12))])
def test_for_a_mean_it_finds_the_best_of_all_sets(wrong):
    outcomes = np.array([int(n not in wrong) for n in range(12)])
    errors = [
        abs(outcomes[[*each]].mean() - outcomes.mean()) for each in combinations(range(12), 4)
    ]
    shots = picks_for_a_mean(outcomes, 4)
    assert len(set(shots)) == 4
    assert abs(outcomes[shots].mean() - outcomes.mean()) == pytest.approx(min(errors))


def test_its_shots_come_much_nearer_to_the_whole_history_than_similar_ones():
    whole, similar, informative = (
        evaluate(CLASS, model="irt", **options).predictions["p"]
        for options in (
            {},
            {"select": "similar", "shots": 4},
            {"select": "informative", "shots": 4},
        )
    )
    assert (informative - whole).abs().mean() < (similar - whole).abs().mean() / 3


@pytest.mark.parametrize("recipe", ["grounded", "direct"])
def test_a_run_of_the_graph_gets_the_shots_of_bulk_work(recipe):
    options = {"select": "informative", "shots": 3, "max_targets": 12, "store": False}
    bulk = evaluate(CLASS, **options).predictions["shots"]
    graph = evaluate(CLASS, llm=Scripted(), recipe=recipe, **options).predictions["shots"]
    assert graph.tolist() == bulk.tolist()


def test_a_users_selector_gets_the_model_the_cohort_and_the_index():
    def most_hopeful(past, target, k, context):
        assert context.cohort.tally(target.exercise)[1] < 30
        assert (context.model.name, bool(context.index)) == ("mean-of-shots", True)
        return sorted(past, key=lambda each: -context.chance([each]))[:k]

    options = {"select": most_hopeful, "shots": 1, "model": "mean-of-shots", "store": False}
    assert Tracer("demo", **options).trace("s1", "5").shots[0].correct
    scored = evaluate("demo", max_targets=30, **options).predictions
    assert scored[scored["number"] > 10]["p"].min() == pytest.approx(0.99)


def test_settings_reach_a_users_function_and_are_axes(whykt):
    Path("mine.py").write_text("def pick(past, target, k, skip=0):\n    return past[skip:][:k]\n")
    whykt("compare demo --model irt --select mine.py:pick:skip=0,2 --shots 1 --predictions p.csv")
    last = pd.read_csv("p.csv").query("number > 3").groupby("row")["shots"].unique()
    assert (list(last[1]), list(last[2])) == (["#1"], ["#3"])


def test_a_models_settings_are_axes_and_change_the_fit():
    specs = ["dkt:width=8:epochs=1", "dkt:width=16,epochs=1"]
    first, second, *_ = compare(CLASS, model=specs, folds=2).rows
    assert [first["model"], second["model"]] == specs
    assert first["log_loss"] != second["log_loss"]
    model = create("akt:published=true:epochs=3")
    assert (model.epochs, model.settings.published, model.settings.window) == (3, True, 200)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"select": "retrieval:recncy=0"}, "no setting 'recncy'. Choose from: recency, half_life"),
        ({"select": "retrieval:recency=much"}, "takes a number, not 'much'"),
        ({"select": "retrieval:recency=-1"}, "from 0"),
        ({"select": "recent:recency=0"}, "recent has no settings"),
        ({"select": "informative:among=informative"}, "another selector"),
        ({"model": "irt:width=2"}, "irt has no settings"),
        ({"model": "dkt:width=1.5"}, "a whole number"),
        ({"model": "dkt:width=0"}, "width"),
        ({"model": "sakt:width=6"}, "4 heads must divide"),
    ],
)
def test_a_bad_setting_is_refused(options, message):
    with pytest.raises(InputError, match=message):
        evaluate("demo", shots=2, **options)


@pytest.mark.parametrize("name", ["similar", "random"])
def test_a_long_history_gets_the_picks_that_each_query_would_alone(name):
    log = read_log(simulate(students=2, answers=900, exercises=30, concepts=5))
    chosen, queries = selector(name, log.bank), Queries.at_rows(log, np.arange(len(log)))
    together = chosen.pick(queries, 5)
    for row in (7, 300, 520, 899, 1700):
        assert together[row].tolist() == chosen.pick(queries.take(np.array([row])), 5)[0].tolist()
        assert len(set(together[row])) == 5
        assert together[row].max() < log.position[row]
    concepts = [log.bank[code].concepts for code in log.exercise[:900]]
    shared = [len({*each} & {*concepts[899]}) for each in concepts[:899]]
    by_hand = sorted(sorted(range(899), key=lambda n: (shared[n], n))[-5:])
    assert (together[899].tolist() == by_hand) == (name == "similar")
