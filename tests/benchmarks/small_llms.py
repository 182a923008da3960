"""What an LLM scores alone and blended, and what becomes of its findings.

python tests/benchmarks/small_llms.py FRCSUB_FOLDER DBE_KT22_FOLDER LLM_SPEC
"""

import sys
from pathlib import Path

from whykt.eval import evaluate, fit
from whykt.eval.explanations import measure_explanations
from whykt.records import read_log
from whykt.records.folds import student_folds

frcsub, dbe, llm = read_log(sys.argv[1]), Path(sys.argv[2]), sys.argv[3]
dbe_train, dbe_test = (
    read_log(dbe / f"{n}.csv", exercises=dbe / "exercises.csv") for n in ("train", "test")
)
held_out = student_folds(frcsub, 5) == 0
COMMON = {"shots": 4, "mode": "sparse", "store": False}


def show(label, scores):
    print(
        label, *(f"{key} {scores[key]:.3f}" for key in ("auc", "accuracy", "log_loss")), flush=True
    )


def alone(name, *logs, **options):
    report = evaluate(*logs, llm=llm, recipe="paper", protocol="paper", **COMMON, **options).report
    show(f"{name}, paper recipe, {report['answers']} answers, {report['failed']} failed:", report)
    show("  mean of the same shots:", report["baselines"]["mean-of-shots"])


def blended(name, train, test):
    options = COMMON | {"select": "similar", "max_targets": 200}
    fitted = fit(train, llm=llm, **options)
    report = evaluate(train, test, llm=llm, model=fitted.model, **options).report
    weight = fitted.report["blend"]["weight"]
    show(f"{name}, blended with weight {weight:.2f}, {report['failed']} failed:", report)
    for part, scores in report["alone"].items():
        show(f"  {part} alone:", scores)


def explained(name, log):
    options = COMMON | {"select": "similar", "mode": "moderate", "faithfulness": False}
    report = measure_explanations(log, 10, llm=llm, **options)
    print(f"{name}, explanations meeting every measure:", report["measures"]["all"])
    print("  findings:", report["sentences"]["explanation"], flush=True)


alone("FrcSub", frcsub, select="first")
alone("dbe-kt22", dbe_train, dbe_test, select="recent", sample=20, max_targets=200)
blended("FrcSub", frcsub.of_students(~held_out), frcsub.of_students(held_out))
blended("dbe-kt22", dbe_train, dbe_test)
explained("FrcSub", frcsub)
explained("dbe-kt22", dbe_test)
