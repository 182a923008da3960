"""Runs the checker on a corpus of model-written, model-labelled explanations of invented cases.

python tests/corpus.py tests/nodes/explanations.json
"""

import json
import sys
from collections import Counter
from dataclasses import replace
from pathlib import Path

import pandas as pd

from whykt.nodes import Claim, ConceptState, Observation, Prediction
from whykt.nodes.checker.facts import Facts
from whykt.nodes.checker.faults import judge
from whykt.nodes.types import outcome
from whykt.records import read_log


def facts_of(case):
    log = read_log(
        pd.DataFrame(case["records"]).assign(student="s"), exercises=pd.DataFrame(case["exercises"])
    )
    answers, target = log.answers(), log.bank[log.exercise_code(case["target"])]

    def numbers(concept, correct):
        on_it = (a for a in answers if concept in a.exercise.concepts)
        return tuple(a.number for a in on_it if a.correct == correct)

    knowledge = [
        ConceptState(name, level, right=numbers(name, True), wrong=numbers(name, False))
        for name, level in case["levels"].items()
    ]
    observation = Observation(answers, [], None, [], log.bank.concepts_of(target), answers, log)
    return Facts(observation, knowledge, target, Prediction(case["probability"], "the case"))


def checked(fields, facts):
    """A claim whose fields are true, as a schema makes them: any fault is in its sentence."""
    claim = Claim(**fields, status="pending")
    if claim.record:
        claim = replace(claim, outcome=outcome(facts.records[claim.record].correct))
    elif claim.concept:
        claim = replace(claim, level=facts.states[claim.concept].level)
    elif claim.topic == "verdict":
        claim = replace(claim, outcome=facts.prediction.verdict)
    return judge(claim, facts, claim)


def outcomes(path):
    """For each claim: the fault planted in it, if any, and the checker's finding."""
    for case in json.loads(Path(path).read_text(encoding="utf-8")):
        facts = facts_of(case)
        for explanation in case["explanations"]:
            yield explanation["fault"], [checked(fields, facts) for fields in explanation["claims"]]


def error_counts(path):
    counts = Counter()
    for fault, claims in outcomes(path):
        if fault:
            missed = not claims[fault["claim"]].faults
            counts.update({"faulty": 1, "missed": missed, f"missed {fault['kind']}": missed})
        else:
            alarms = sum(bool(claim.faults) for claim in claims)
            counts.update(
                good=1, rejected=alarms > 0, good_claims=len(claims), rejected_claims=alarms
            )
    return counts


if __name__ == "__main__":
    for fault, claims in outcomes(sys.argv[1]):
        for number, claim in enumerate(claims):
            planted = fault is not None and fault["claim"] == number
            if planted != bool(claim.faults):
                label = f"MISSED ({fault['what']})" if planted else f"ALARM {claim.faults}"
                print(label, claim.topic, claim.record or claim.concept or "")
                print("   ", claim.sentence)
    print(dict(error_counts(sys.argv[1])))
