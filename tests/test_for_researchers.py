"""The researcher's guide, run as it is written."""

import re
from pathlib import Path

import pandas as pd

from whykt.graph import load_run

GUIDE = (Path(__file__).parents[1] / "docs" / "for-researchers.md").read_text(encoding="utf-8")


def test_the_guides_commands_work(whykt, workdir):
    for name, code in re.findall(r"as `(\w+\.py)`.*?```python\n(.*?)```", GUIDE, re.DOTALL):
        Path(name).write_text(code, encoding="utf-8")
    printed, runs = [], []
    for line in re.findall(r"^whykt (.*)", GUIDE, re.MULTILINE):
        printed.append(whykt(line))
        if line.startswith("replay results"):
            runs.append(load_run("last"))
    compared, _, tree, node, _, _, evaluated, missed, _ = printed
    assert all(name in compared for name in ("first", "random", "retrieval", "exercise-mean"))
    assert "select=retrieval shots=4" in tree
    assert '"shots"' in node
    assert "observe" in Path("run.html").read_text(encoding="utf-8")

    scored = pd.read_csv("results/predictions.csv", dtype={"exercise": str})
    scored = scored.assign(miss=(scored.p - scored.correct).abs()).sort_values("miss")
    worst = scored[scored.row == 3].iloc[-1]
    named = scored.query("row == 1 and student == 's18' and exercise == '15'").iloc[-1]
    for run, line in zip(runs, (worst, named), strict=True):
        assert (run["student"], run["exercise"]) == (line.student, line.exercise)
        assert abs(run["probability"] - line.p) < 1e-12
    letters = pd.read_csv("letters.csv", dtype=str)
    hits = letters.response == letters.prediction
    assert re.search(rf"same letter +{hits.mean():.3f}", evaluated)
    assert f"Student {letters[~hits].student.iloc[0]}," in missed
    assert f"probably choose {letters[~hits].prediction.iloc[0]}." in missed
    assert Path("letter.whykt").exists()
