"""Runs the check of findings on a corpus of model-written, model-labelled ones for invented cases.

python tests/findings_corpus.py tests/nodes/findings.json
"""

import json
import sys
from collections import Counter
from pathlib import Path

import pandas as pd

from whykt.nodes import Claim, Observation, Prediction
from whykt.nodes.checker.facts import Facts
from whykt.nodes.checker.findings import judge_finding
from whykt.nodes.findings import Findings
from whykt.nodes.types import CitedAnswer, Finding
from whykt.records import read_log


def facts_of(case):
    records = pd.DataFrame(case["records"]).assign(student="s")
    log = read_log(records, exercises=pd.DataFrame(case["exercises"]))
    answers, target = log.answers(), log.bank[log.exercise_code(case["target"])]
    observation = Observation(answers, [], None, [], log.bank.concepts_of(target), answers, log)
    return Facts(observation, [], target, Prediction(0.5, "the case"))


def judged(fields, facts, responses_shown=True):
    [fields] = Findings(findings=[fields]).model_dump()["findings"]
    records = tuple(CitedAnswer(**each) for each in fields.pop("records"))
    claim = Claim("finding", "", status="pending", finding=Finding(records, **fields))
    return judge_finding(claim, facts, responses_shown)


def outcomes(path):
    """For each finding: the fault planted in it, if any, the judged claim, and the case's facts."""
    for case in json.loads(Path(path).read_text(encoding="utf-8")):
        facts = facts_of(case)
        for each in case["findings"]:
            yield each["fault"], judged(each["finding"], facts), facts


if __name__ == "__main__":
    counts = Counter()
    for fault, claim, _ in outcomes(sys.argv[1]):
        counts[fault["kind"] if fault else "true", "rejected" if claim.faults else "shown"] += 1
        if bool(fault) != bool(claim.faults):
            print(
                f"SHOWN ({fault['kind']})" if fault else "REJECTED",
                claim.text,
                claim.finding.working,
            )
    print(pd.Series(counts).unstack(fill_value=0))
