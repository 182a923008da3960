"""The grid, its verdicts and its files."""

import numpy as np
import pandas as pd
import pytest

from whykt.eval import compare, evaluate
from whykt.records import InputError, read_log
from whykt.records.export import write_csv

MEAN = {"model": "mean-of-shots"}


def column(result, *names):
    return [tuple(row[name] for name in names) for row in result.rows]


def test_a_grid_has_its_cells_then_the_baselines_and_each_scores_as_in_evaluate(halves):
    result = compare(*halves, select=["first", "recent"], shots=[2, 4])
    views = [("first", 2), ("first", 4), ("recent", 2), ("recent", 4)]
    assert column(result, "model", "select", "shots") == [
        *(("evidence", *view) for view in views),
        ("majority", None, None),
        ("exercise-mean", None, None),
        *(("mean-of-shots", *view) for view in views),
    ]
    alone = evaluate(*halves, select="recent", shots=4)
    assert result.rows[3]["intervals"] == alone["intervals"]
    assert result.rows[-1]["auc"] == alone["baselines"]["mean-of-shots"]["auc"]
    assert result.rows[3]["difference"] == pytest.approx(alone["auc"] - result.rows[0]["auc"])
    assert "too few" in result.sheet().text()


def test_selectors_get_eight_shots_and_idle_axes_fold_away(answers):
    result = compare(answers, select=["first", "random"], mode=["scant", "sparse"], **MEAN)
    assert column(result, "select", "shots", "mode")[:3] == [
        ("first", 8, None),
        ("random", 8, None),
        (None, None, None),
    ]
    assert "8 shots are used" in " ".join(result.notes)
    assert "--mode changes nothing" in " ".join(result.notes)


def test_identical_shots_are_flagged(answers):
    result = compare(answers, protocol="paper", shots=[7, 8], select=["first", "random"], **MEAN)
    assert [row["same_shots_as"] for row in result.rows[:4]] == [None, None, None, 3]


def test_seeds_share_their_targets_and_get_a_mean(answers):
    result = compare(answers, select=["first", "random"], shots=2, seed=[0, 1], sample=25, **MEAN)
    assert column(result, "select", "seed")[:4] == [
        ("first", 0),
        ("random", 0),
        ("random", 1),
        ("random", "mean"),
    ]
    _, one, other, mean, *_ = (row["auc"] for row in result.rows)
    assert one != other
    assert mean == pytest.approx((one + other) / 2)
    assert result.predictions(2)["student"].equals(result.predictions(3)["student"])


def test_rows_are_paired_only_on_the_same_targets(answers):
    result = compare(answers, protocol=["next", "paper"], cohort=[0, None], against=2, **MEAN)
    assert set(column(result, "protocol", "answers", "against")) == {
        ("next", 300, 2),
        ("paper", 60, 3),
    }


@pytest.mark.parametrize("metric", ["auc", "log_loss"])
def test_verdicts_follow_the_corrected_p_and_the_metrics_direction(answers, metric):
    same = evaluate(answers, **MEAN).predictions
    sure = 0.1 + 0.8 * same["correct"]
    tools = {"oracle": same.assign(p=sure), "liar": same.assign(p=1 - sure), "copy": same}
    tools["twin"] = tools["oracle"]  # the same hypothesis again
    result = compare(answers, external=tools, metric=metric, **MEAN)
    verdicts = [row["verdict"].partition(",")[0] for row in result.sheet().cells[:4]]
    assert verdicts == ["worse", "best", "worse", "worse"]
    assert [row["significant"] for row in result.rows[:4]] == [None, True, True, False]
    least = min(result.rows[1:], key=lambda row: row["p"])
    assert least["p_holm"] == 5 * least["p"] > 0


def test_exported_splits_let_another_tool_match_our_score(answers, tmp_path):
    design = {"protocol": "paper", "sample": 20, "repeats": 2, "model": "exercise-mean"}
    ours = evaluate(answers, export_splits=tmp_path, **design)
    targets, frames = pd.read_csv(tmp_path / "targets.csv"), []
    assert set(zip(targets["number"], targets["seen"], strict=True)) == {(9, 8), (10, 8)}
    for fold in targets["fold"].unique():
        logs = [read_log(tmp_path / f"fold-{fold}" / name) for name in ("train.csv", "test.csv")]
        assert not set(logs[0].students) & set(logs[1].students)
        theirs = evaluate(*logs, model="exercise-mean").predictions
        frames.append(theirs.assign(number=theirs.groupby("student").cumcount() + 1))
    write_csv(pd.concat(frames).sample(frac=1, random_state=0), tmp_path / "theirs.csv")
    row = compare(answers, external=[tmp_path / "theirs.csv"], **design).rows[1]
    assert (row["kind"], row["log_loss"]) == ("external", ours["log_loss"])


def test_a_cohort_of_none_exports_an_empty_training_file(answers, tmp_path):
    evaluate(answers, export_splits=tmp_path, cohort=0, folds=2, **MEAN)
    sizes = [len(pd.read_csv(tmp_path / "fold-2" / name)) for name in ("train.csv", "test.csv")]
    assert sizes == [0, 150]


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda frame: frame.iloc[:-1], "no prediction for 1 of 300 targets.*#10 of student 's30'"),
        (lambda frame: pd.concat([frame, frame.iloc[:1]]), "row 301.*no target"),
        (lambda frame: frame.assign(p=1.5), "row 1: p .*not from 0 to 1"),
        (lambda frame: frame.assign(correct=1 - frame["correct"]), "not that answer's outcome"),
        (lambda frame: frame.drop(columns="p"), "no column 'p'"),
    ],
)
def test_predictions_that_do_not_fit_the_targets_are_refused(answers, spoil, message):
    with pytest.raises(InputError, match=message):
        compare(answers, external={"tool": spoil(answers.assign(p=0.5))}, **MEAN)


def test_another_tools_blank_is_a_failure(answers):
    theirs = answers.assign(p=np.where(answers.index < 3, np.nan, answers["correct"]))
    row = compare(answers, external={"tool": theirs}, **MEAN).rows[1]
    assert (row["failed"], row["accuracy"]) == (3, 297 / 300)


def test_users_text_stays_text_in_every_file(answers, tmp_path):
    log = answers.assign(
        student="=" + answers["student"], exercise="-" + answers["exercise"].str[1:]
    )
    evaluate(log, predictions=tmp_path / "p.csv", **MEAN)
    first = pd.read_csv(tmp_path / "p.csv", dtype=str).iloc[0]
    assert (first["student"], first["exercise"]) == ("'=s1", log["exercise"][0])
    result = compare(log, external={"@a|b_$\\x$ <i>5%知": tmp_path / "p.csv"}, out=tmp_path, **MEAN)
    assert result.rows[1]["difference"] == 0
    written = {
        kind: (tmp_path / f"table.{kind}").read_text("utf-8") for kind in ("csv", "md", "tex")
    }
    assert ",'@a|b" in written["csv"]
    assert r"@a\|b\_\$\\x\$ \<i\>5%" in written["md"]
    assert (
        r"@a\textbar{}b\_\$\textbackslash{}x\$ \ensuremath{<}i\ensuremath{>}5\%" in written["tex"]
    )
    assert (tmp_path / "intervals.png").read_bytes().startswith(b"\x89PNG")


def test_on_frcsub_all_selectors_show_the_same_16_shots(data):
    selectors = ["first", "random", "recent", "similar"]
    result = compare(data / "frcsub", protocol="paper", shots=[16, 4], select=selectors, **MEAN)
    assert [row["same_shots_as"] for row in result.rows[:8]] == [None, 1, 1, 1, *[None] * 4]
    assert result.rows[7]["accuracy"] == pytest.approx(0.85, abs=0.005)
