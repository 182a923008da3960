"""The checker on one case worked by hand, and on the evidence model's own wording."""

from dataclasses import replace
from pathlib import Path

import pytest
from corpus import checked, error_counts, facts_of
from hypothesis import given, settings
from hypothesis import strategies as st

from whykt.graph import Tracer
from whykt.graph.request import sample_requests
from whykt.nodes import Claim, ConceptState
from whykt.nodes.checker.facts import Facts
from whykt.nodes.checker.faults import judge, level_faults
from whykt.nodes.observe import observe
from whykt.nodes.paper_plans import planned_claims
from whykt.nodes.tasks import Grounds
from whykt.records.demo import demo_class

FACTS = facts_of(
    {
        "exercises": [
            {
                "exercise": "11",
                "concepts": ["Right angles"],
                "text": "Is 90 square?",
                "answer": "A",
            },
            {"exercise": "12", "concepts": ["Right angles", "C++"], "text": "", "answer": "B"},
            {"exercise": "13", "concepts": ["Area"], "text": "", "answer": "A"},
            {"exercise": "14", "concepts": ["Right angles", "Volume"], "text": "", "answer": "A"},
            {"exercise": "15", "concepts": ["Prime numbers"], "text": "", "answer": "A"},
        ],
        "records": [
            {"exercise": "11", "correct": 0, "response": "C"},
            {"exercise": "12", "correct": 0, "response": "A"},
            {"exercise": "13", "correct": 1, "response": "A"},
            {"exercise": "11", "correct": 1, "response": "A"},
        ],
        "target": "14",
        "levels": {"Right angles": "fail", "C++": "fail", "Area": "good", "Volume": "unknown"},
        "probability": 0.31,
    }
)
CONCEPTS, VERDICT = {"topic": "concepts"}, {"topic": "verdict"}
RECORD = {"topic": "record", "record": 2}
STATE, NEW = ({"topic": "state", "concept": name} for name in ("Right angles", "Volume"))
CAUSE = {"topic": "cause", "record": 2, "cause": "gap"}


@pytest.mark.parametrize(
    ("claim", "sentence"),
    [
        (CONCEPTS, 'Exercise 14 needs right angles and "Volume".'),
        (RECORD, "The student didn't get #2 right, on Right angles and C++."),
        (RECORD, "Record 2 (exercise 12) was missed: they chose A, but the correct answer was B."),
        (RECORD, "They were wrong in #1 and #2 and right in #3."),
        (STATE, "Right angles is weak: one of three right (33%), with #1 and #2 incorrect."),
        (STATE, "Right angles is not mastered, as 2 of 3 were wrong."),
        (NEW, "There is no evidence on Volume yet."),
        (VERDICT, "The student is unlikely to succeed: a 69% chance of a wrong answer."),
        (VERDICT, "Although #4 was right, the student will probably get it wrong (31%)."),
        (VERDICT, "Success is unlikely."),
        (CAUSE, "This was no slip; after an earlier error it points to a gap."),
    ],
)
def test_a_true_sentence_passes(claim, sentence):
    result = checked(claim | {"sentence": sentence}, FACTS)
    assert (result.status, result.faults) == ("checked", ())


@pytest.mark.parametrize(
    ("claim", "sentence", "fault"),
    [
        (CONCEPTS, "It needs Right angles.", 'concepts: it leaves out "Volume"'),
        (CONCEPTS, "It needs Right angles, Volume and Prime numbers.", "concepts:"),
        (CONCEPTS, 'It needs Right angles, Volume and "trigonometry".', "concepts:"),
        (RECORD, "The student got #2 right.", "responses: #2 was wrong"),
        (RECORD, "The student got #2 right 很好很好.", "responses: #2 was wrong"),
        (RECORD, "#2 was not wrong.", "responses: #2 was wrong"),
        (RECORD, "#2 and #3 were both wrong.", "responses: #3 was right"),
        (RECORD, "In #2 the student chose C, which was wrong.", "responses: the response"),
        (RECORD, "#2 was wrong, like #9.", "records: there is no record #9"),
        (RECORD, "#2 (exercise 13) was wrong.", "records: #2 is exercise 12"),
        (RECORD, "#2 was wrong, on Area.", 'concepts: "Area"'),
        (RECORD, "#2 is on Right angles.", "complete:"),
        (RECORD, "#2 was wrong. Paris is lovely in May.", "relevant:"),
        (STATE, "Right angles is good.", 'state: "Right angles" is rated fail'),
        (STATE, "Right angles is weak, with 2 of 3 right.", "numbers: 2 of 3"),
        (STATE, "Right angles is weak, at 80%.", "numbers: 80%"),
        (STATE, "Right angles is weak: #3 was right.", "records: #3 is not on"),
        (NEW, "Volume is fair.", 'state: "Volume" is rated unknown'),
        (VERDICT, "The student will probably get it right.", "verdict:"),
        (VERDICT, "A wrong answer is unlikely.", "verdict:"),
        (VERDICT, "Probably wrong: a 69% chance of a right answer.", "numbers: 69%"),
        (VERDICT, "The student will get it wrong, having been absent.", "relevant:"),
        (VERDICT, "They missed the last two, so they will get it wrong.", "responses: the last 2"),
        (CAUSE, "It was a lucky guess.", "responses: #2 was wrong"),
        (CAUSE, "It was just careless.", "responses: the sentence gives another cause"),
    ],
)
def test_a_planted_fault_is_named(claim, sentence, fault):
    result = checked(claim | {"sentence": sentence}, FACTS)
    assert result.status == "faulty"
    assert any(found.startswith(fault) for found in result.faults), result.faults


def test_a_misread_field_is_a_fault_whatever_the_language():
    plan = Claim("record", "", 2, "wrong")
    claim = replace(plan, sentence="学生答对了这道题。", status="pending")
    assert judge(claim, FACTS, plan).status == "unchecked"
    assert judge(replace(claim, outcome="right"), FACTS, plan).faults == (
        "responses: the outcome is wrong",
    )


def test_a_level_against_every_answer_is_a_fault():
    assert level_faults(ConceptState("Area", "good", wrong=(1, 2)))
    assert level_faults(ConceptState("Area", "fail", right=(1,)))
    assert not level_faults(ConceptState("Area", "good", right=(1,), wrong=(2,)))


@given(
    st.text("#0123456789%./ ,(\"'of-¤A\\", max_size=40),
    st.sampled_from([RECORD, STATE, VERDICT, CAUSE]),
)
@settings(max_examples=300)
def test_nonsense_neither_crashes_the_checker_nor_passes(sentence, claim):
    assert checked(claim | {"sentence": f"{sentence} #77"}, FACTS).status == "faulty"


def template_faults(tracer, count):
    for request in sample_requests(tracer.log, count, tracer.settings.seed):
        trace, context = tracer.run(request), tracer.context(tracer.first_state(request))
        observation = observe(context.state, context)["observation"]
        found = observation, trace.knowledge_state
        facts = Facts(*found, trace.exercise, trace.prediction)
        grounds = Grounds(
            trace.probability, trace.prediction, trace.exercise, *found, context.model
        )
        for claim in planned_claims(grounds, context.task):
            faults = judge(replace(claim, status="pending"), facts, claim).faults
            yield from ((claim.sentence, fault) for fault in faults)


def test_the_evidence_models_wording_passes():
    assert list(template_faults(Tracer(demo_class(), select="similar", store=False), 30)) == []


@pytest.mark.parametrize(
    ("files", "count"),
    [
        (["frcsub"], 50),
        (["dbe-kt22/test.csv", "dbe-kt22/exercises.csv"], 25),
        (["statics/test.tsv"], 15),
    ],
)
def test_it_passes_on_real_records_too(data, files, count):
    tracer = Tracer(
        *(data / name for name in files), select="similar", store=False, model="majority"
    )
    assert list(template_faults(tracer, count)) == []


def test_error_rates_on_the_corpus_are_no_worse_than_published():
    counts = error_counts(Path(__file__).with_name("explanations.json"))
    assert (counts["faulty"], counts["good"], counts["good_claims"]) == (64, 64, 377)
    assert counts["missed"] <= 7
    assert counts["rejected_claims"] <= 23
