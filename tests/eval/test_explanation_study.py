import json

import numpy as np
import pandas as pd
import pytest
from scripted import EXERCISES, Scripted, finder, finding, small_class, true_sentence

from whykt.eval import evaluate
from whykt.eval.explanations import measure_explanations
from whykt.eval.ratings import fleiss_kappa, rate, tally
from whykt.eval.study import export_pairs
from whykt.records import InputError

SETTINGS = {"exercises": EXERCISES, "select": "recent", "store": False}


def wrong_verdict(key, entry):
    if key.startswith("verdict"):
        entry = {"outcome": {"right": "wrong", "wrong": "right"}[entry["outcome"]]}
    return true_sentence(key, entry)


def test_measures_before_and_after_checking():
    chat = Scripted(wrong_verdict)
    report = measure_explanations(small_class(), 6, llm=chat, recipe="paper", **SETTINGS)
    assert report["explanations"] == 6
    assert report["measures"]["verdict"] == {"first_draft": 0, "after_retry": 0, "as_shown": 0}
    assert report["measures"]["responses"] == {"first_draft": 1, "after_retry": 1, "as_shown": 1}
    statuses = report["sentences"]["explanation"]
    assert statuses["faulty"] * statuses["count"] == pytest.approx(6)


def test_a_false_finding_counts_against_the_drafts_and_is_not_shown():
    report = measure_explanations(small_class(), 6, llm=finder([finding(99)]), **SETTINGS)
    assert report["measures"]["records"] == {"first_draft": 0, "after_retry": 0, "as_shown": 1}
    assert report["sentences"]["explanation"]["none_usable"] == 1


def test_a_model_that_gives_nothing_meets_no_measure():
    chat = Scripted(reply=lambda prompt: "")
    report = measure_explanations(small_class(), 3, llm=chat, recipe="paper", **SETTINGS)
    assert (report["llm_failures"], report["sentences"]["explanation"]["none_usable"]) == (3, 1)
    assert {stages["first_draft"] for stages in report["measures"].values()} == {0}


def test_fleiss_kappa_worked_by_hand():
    # Agreement is (1 + 1/3 + 1 + 1/3) / 4 = 2/3, and chance is 1/2.
    assert fleiss_kappa(np.array([[3, 0], [2, 1], [0, 3], [1, 2]])) == pytest.approx(1 / 3)
    assert fleiss_kappa(np.array([[1, 1], [1, 1]])) == -1
    assert fleiss_kappa(np.array([[2, 0], [2, 0]])) is None
    assert fleiss_kappa(np.array([[1, 0], [0, 1]])) is None


@pytest.fixture
def study(tmp_path):
    summary = export_pairs(small_class(), tmp_path / "pairs.csv", 8, llm=Scripted(), **SETTINGS)
    sheet = pd.read_csv(summary["sheet"], dtype=str, keep_default_na=False)
    return sheet, summary["key"]


def filled(sheet, path, knowledge, analysis="both", **options):
    answers = dict(zip(sheet.columns[-2:], (knowledge, analysis), strict=True))
    sheet.assign(**answers).to_csv(path, index=False, **options)
    return path


def guided_sides(sheet):
    return np.where(sheet["a"].str.contains("chance"), "A", "B")


def test_pairs_are_blind_and_balanced(study, tmp_path):
    sheet, _ = study
    assert sorted(guided_sides(sheet)) == ["A"] * 4 + ["B"] * 4
    for giveaway in ("grounded", "direct", "pupil", "[", "scripted"):
        assert giveaway not in sheet.to_csv()
    with pytest.raises(InputError, match="exists already"):
        export_pairs(small_class(), tmp_path / "pairs.csv", llm=Scripted(), **SETTINGS)


def test_sheets_are_read_back_into_preferences(study, tmp_path):
    sheet, key = study
    one = filled(sheet, tmp_path / "one.csv", guided_sides(sheet))
    sheet = sheet[::-1]
    answers = [*map(str.lower, guided_sides(sheet)[:6]), " Neither", ""]
    two = filled(sheet, tmp_path / "two.csv", answers, sep=";", encoding="utf-8-sig")
    found = tally(key, [one, two])["raters"]["people"]["questions"]["knowledge"]
    assert found["preferences"] == {"grounded": 14 / 15, "direct": 0, "both": 0, "neither": 1 / 15}
    # Agreement is 6/7, and chance is (13/14)^2 + (1/14)^2.
    assert (found["blank"], found["kappa_pairs"], found["kappa"]) == (1, 7, pytest.approx(-1 / 13))


def test_an_llm_rater_is_labelled_and_kept_apart(study, tmp_path):
    sheet, key = study
    chat = Scripted(reply=lambda prompt: json.dumps({"knowledge": "A", "analysis": "neither"}))
    assert rate(tmp_path / "pairs.csv", tmp_path / "llm.csv", chat)["rated"] == 8
    raters = tally(key, [tmp_path / "llm.csv", filled(sheet, tmp_path / "p.csv", "B")])["raters"]
    assert raters["llm"]["raters"] == ["scripted"]
    assert raters["llm"]["questions"]["knowledge"]["preferences"]["direct"] == 0.5
    assert raters["people"]["questions"]["analysis"]["preferences"]["both"] == 1


def test_a_bad_sheet_is_named(study, tmp_path):
    sheet, key = study
    with pytest.raises(InputError, match=r"bad.csv, line \d+: knowledge 'C' is none of"):
        tally(key, [filled(sheet, tmp_path / "bad.csv", "C")])
    with pytest.raises(InputError, match="not in this study's key"):
        tally(key, [filled(sheet.assign(pair="p1-other"), tmp_path / "bad.csv", "A")])
    with pytest.raises(InputError, match="not a study's key"):
        tally(tmp_path / "bad.csv", [key])


def test_wording_that_could_not_be_read_meets_no_measure_of_wording():
    chat = Scripted(lambda key, entry: "这个学生全部答对了。")
    report = measure_explanations(small_class(), 3, llm=chat, recipe="paper", **SETTINGS)
    measures = report["measures"]
    assert (measures["responses"]["as_shown"], measures["records"]["as_shown"]) == (None, 1)


def test_a_failed_analysis_is_counted_in_the_paper_recipe():
    chat = Scripted(reply=lambda prompt: None if prompt.labels else "sorry")
    report = evaluate(small_class(), llm=chat, recipe="paper", shots=2, **SETTINGS).report
    assert (report["answers"], report["failed"]) == (24, 20)  # a first answer has no shots
    assert any("an earlier call failed" in note for note in report["notes"])
