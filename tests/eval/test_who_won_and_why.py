"""A comparison's winner, its breakdowns and disagreements, and the replay of each kind of row."""

import os
import sys
from pathlib import Path

import nbformat
import numpy as np
import pandas as pd
import pytest
from mock_server import MockServer, completion
from nbclient import NotebookClient
from scripted import truthful

from whykt import compare, replay
from whykt.records import InputError
from whykt.records.simulate import simulate

pytestmark = pytest.mark.usefixtures("workdir")

CLASS = simulate(students=60, answers=25, exercises=12, concepts=3)
GROUPINGS = ["exercise", "student", "history", "attempt"]


@pytest.fixture(scope="module")
def result():
    shots = {"select": "recent", "shots": [1, 23, 24]}
    return compare(CLASS, model="irt", by=[*GROUPINGS, "concept"], **shots)


def test_the_first_sentence_names_the_best_and_those_level_with_it(result):
    one, *close = result.rows[:3]
    best, level = sorted(close, key=lambda row: -row["auc"])
    assert [row["verdict"] for row in (one, best, level)] == ["worse", "best", "undecided"]
    assert one["from_best"] == pytest.approx(one["auc"] - best["auc"])
    assert (one["against"], one["difference"]) == (1, None)
    lead = " ".join(repr(result).partition("\n\n")[0].split())
    assert lead.startswith(f"Row {best['row']} (shots {best['shots']}) is best, with AUC 0.")
    assert lead.endswith(f"; row {level['row']} can't be told from it.")


def test_a_baseline_never_wins_but_is_named_if_it_does_better():
    lead = compare(CLASS, model=["irt", "pfa"], shots=0, cohort=[0, 1]).sheet().lead
    assert "the baseline" not in lead.partition(" is best")[0]
    assert "(the baseline exercise-mean)" in compare(CLASS, model="majority").sheet().lead


def test_a_mean_over_seeds_competes_for_them():
    rows = compare(CLASS, model="irt", select=["random", "first"], shots=2, seed=[0, 1, 2]).rows
    assert [row["kind"] for row in rows if row["verdict"] == "best"] == ["mean"]


@pytest.mark.parametrize("metric", ["auc", "log_loss", "accuracy"])
def test_the_parts_add_up_to_the_difference(metric):
    options = {"select": ["first", "recent"], "shots": 2, "against": 1, "metric": metric}
    found = compare(CLASS, model="irt", by=GROUPINGS, **options)
    for parts in found.breakdowns.values():
        assert parts["part"].sum() == pytest.approx(found.rows[1]["difference"])
        assert parts["answers"].sum() == len(CLASS)
    history = found.breakdowns["history"].set_index("group")
    assert history.loc["0", "difference"] == 0  # with no past, the rows predict alike


def test_a_groups_interval_is_the_t_interval_of_its_students_means():
    from scipy import stats

    found = compare(CLASS, model=["majority", "irt"], metric="mae", against=1, by="history")
    first, second = (found.predictions(row).query("6 <= number <= 10") for row in (1, 2))
    errors = [(each["p"] - each["correct"]).abs() for each in (first, second)]
    means = (errors[1] - errors[0]).groupby(first["student"]).mean()
    line = found.breakdowns["history"].set_index("group").loc["5 to 9"]
    assert [line["low"], line["high"]] == pytest.approx(
        stats.ttest_1samp(means, 0).confidence_interval()
    )


def test_an_unknown_breakdown_is_refused():
    with pytest.raises(InputError, match="no breakdown 'topic'"):
        compare(CLASS, by="topic")


def test_predictions_carry_the_number_the_fold_and_the_shots(result):
    own = result.predictions(1).query("student == @CLASS.student[0]")
    assert own["number"].tolist() == list(range(1, 26))
    assert own["shots"].tolist() == ["", *(f"#{n}" for n in range(1, 25))]
    assert sorted(
        result.predictions(1).groupby("student")["fold"].unique().map(tuple).unique()
    ) == [(fold,) for fold in range(1, 6)]


def test_the_page_has_the_command_and_the_traces_of_the_largest_disagreement(whykt):
    CLASS.to_csv("log.csv", index=False)
    whykt("compare log.csv --model irt --select first,recent --shots 2 --by student --out r")
    page, scored = Path("r/comparison.html").read_text("utf-8"), pd.read_csv("r/predictions.csv")
    first, second = (scored[scored["row"] == row].reset_index() for row in (1, 2))
    at = (first["p"] - second["p"]).abs().idxmax()
    opened = page.split("<details>")[1]
    assert f"Student {first['student'][at]}, answer #{first['number'][at]}," in opened
    for row in (first, second):
        assert f"a {row['p'][at]:.0%} chance" in opened
        assert all(f"<td>{shot}</td>" in opened for shot in row["shots"][at].split())
    assert "whykt compare log.csv --by student" in page
    table = pd.read_csv("r/table.csv")
    assert all(f">{p:.3f}<" in page for p in table["p_best"].dropna() if p >= 0.001)
    whykt("compare log.csv --model irt --out r")
    assert not list(Path("r").glob("by-*"))


def replay_every_row(llm, **options):
    CLASS.head(150).to_csv("log.csv", index=False)
    options |= {"select": "recent", "shots": 2, "max_targets": 3, "model": "irt", "out": "r"}
    rows = compare("log.csv", llm=llm, recipe=["grounded", "direct"], **options).rows
    scored = pd.read_csv("r/predictions.csv")
    assert {row["kind"] for row in rows} == {"cell", "llm-alone", "baseline"}
    for row in rows:
        own = scored[scored["row"] == row["row"]]
        worst = own.loc[(own["p"] - own["correct"]).abs().idxmax()]
        found = replay("r", row=row["row"])
        assert found.probability == pytest.approx(worst["p"], abs=1e-5)
        assert f"answer #{worst['number']}," in found.note
        if row["kind"] == "llm-alone":
            assert found.explanation.startswith(found.prediction.summary)
            assert found.prediction.producer == row["llm"]


def test_every_kind_of_row_replays_what_it_scored():
    def respond(body):
        sure = completion("right", {"right": 0.99, "wrong": 0.01})
        return truthful(body) if "response_format" in body else sure

    with MockServer(respond) as server:
        replay_every_row(f"openai:a@{server.url}")


def test_so_it_does_behind_llama_cpp():
    if not (url := os.environ.get("WHYKT_TEST_LLAMA_URL")):
        pytest.skip("no llama-server: `source .ci/llama-server` starts one")
    replay_every_row(f"openai:smollm2-135m@{url}")


def test_the_notebook_runs_and_shows_its_results_as_html(monkeypatch):
    monkeypatch.setenv("PATH", f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}")
    notebook = nbformat.read(Path(__file__).parents[2] / "docs" / "compare.ipynb", 4)
    NotebookClient(notebook, timeout=300).execute()
    shown = [cell.outputs[-1].data["text/html"] for cell in notebook.cells if "outputs" in cell]
    wanted = ["exercise-mean", "is best", "#", "scored prediction"]
    assert np.all([part in html for part, html in zip(wanted, shown, strict=True)])
