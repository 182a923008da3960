"""The files that `class_report` writes."""

import json
import re
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from browser import embedded
from classes import simulated, wrong_key
from mock_server import MockServer
from scripted import EXERCISES, finder, finding, small_class, truthful

from whykt import eval, graph
from whykt.graph.held_out import Folds
from whykt.models.mastery.ratings import Rating
from whykt.nodes.wording import percent
from whykt.records import InputError, read_log
from whykt.records.simulate import simulate
from whykt.retrieval import ExerciseIndex
from whykt.teaching.advice import recommend
from whykt.teaching.classwork import classwork
from whykt.teaching.mastery import mastery_table
from whykt.teaching.report import class_report, demo_report, render_report
from whykt.teaching.report.names import hidden, labels

SURNAMES = ["Abara", "Brandt", "Castell", "Dufour", "Eskola", "Farrow", "Gallo", "Haddad"]

# Most of a report's time goes into fitting the default model, which these tests don't look at.
QUICK = "exercise-mean"
quick_report = partial(class_report, model=QUICK)

pytestmark = pytest.mark.usefixtures("workdir")


def gradebooks(folder, arrange=list):
    """Two quizzes with partial credit and no tags, with their columns put in order by `arrange`."""
    frame = simulated(0, students=8, quizzes=2, questions=8, spread=2.5, ease=0, marks=4)
    Path(folder).mkdir()
    for name, quiz in frame.groupby("quiz"):
        marks = 4 * quiz.pivot_table("score", "student", "exercise", sort=False)
        marks.columns = [f"Q{n} /4" for n in range(1, 9)]
        people = {"Name": SURNAMES, "Email": [f"pupil{n}@school.example" for n in range(8)]}
        sheet = pd.DataFrame(people).join(marks[arrange(marks.columns)].reset_index(drop=True))
        sheet.to_csv(f"{folder}/{name}.csv", index=False)
    return folder


@pytest.fixture(scope="module")
def reversed_columns(tmp_path_factory):
    """The folder of two gradebooks with their columns reversed, and the findings of its report."""
    folder = tmp_path_factory.mktemp("reversed")
    source = gradebooks(folder / "in", lambda names: list(names[::-1]))
    return source, class_report(source, folder / "report.html", handouts=folder / "handouts")


def everything_in(path):
    return Path(path).read_text(encoding="utf-8") + json.dumps(embedded(path))


def test_the_order_of_a_quizs_columns_changes_nothing(reversed_columns):
    first, (_, second) = class_report(gradebooks("a"), "a.html"), reversed_columns
    assert first["tells_apart"]
    assert first["stuck"] or first["groups"]
    apart = {"out": None, "sheet": None, "title": None, "trust": None, "handouts": None}
    assert first | apart == second | apart
    assert embedded("a.html") == embedded(second["out"])


def test_recommend_gives_the_reports_advice_on_gradebooks(reversed_columns):
    source, findings = reversed_columns
    assert_same_advice(read_log(source), findings["out"])


@pytest.mark.parametrize(
    "frame",
    [
        simulated(0, 8, 1, spread=1).drop(columns=["quiz", "sitting", "time"]),
        simulated(0, 60, spread=2, ease=2, plant=wrong_key),
    ],
    ids=["one untimed test", "a wrong key"],
)
def test_recommend_gives_the_reports_advice(frame):
    assert_same_advice(read_log(frame), class_report(frame, "report.html")["out"])


def assert_same_advice(log, report):
    data, names = embedded(report), labels(log)
    for student in log.students[:8]:
        page = data["pages"][data["names"].index(names[student])]
        shown = [(data["exercises"][code][0], reason) for code, reason in page["practice"]]
        found = recommend(log, student).recommendations
        assert shown == [(each.exercise.id, each.reason) for each in found[: len(shown)]]
        assert len(shown) == 3 or found[len(shown)].full_marks
        assert page["chance"] == percent(found[0].probability)


@pytest.mark.parametrize("students", [4, 51])
def test_a_prediction_is_that_of_trace_with_or_without_names(students):
    frame = simulated(0, students, spread=1)
    key = pd.read_csv(class_report(frame, "report.html", hide_names=True)["key"])
    data, tracer = embedded("report.html"), graph.Tracer(frame, store=False)
    for student, page in zip(key["id"][:10], data["pages"], strict=False):
        exercise = data["exercises"][page["practice"][0][0]][0]
        assert page["chance"] == percent(tracer.trace(student, exercise).probability)


@pytest.mark.parametrize("now", [None, "2030-01-01"])
def test_explanations_made_in_bulk_are_those_of_trace_and_practice_follows_a_correction(now):
    frame = simulate(students=120, answers=40, exercises=50, concepts=5)
    days = pd.to_timedelta(frame.groupby("student").cumcount(), "D")
    log = classwork(read_log(frame.assign(time=pd.Timestamp("2026-01-05") + days)))
    state = mastery_table(log)
    student, concept = state.loc[state["mastery"].idxmax(), ["student", "concept"]]
    ratings = {student: [Rating(concept, "fail")]}
    page = render_report(log, ratings=ratings, now=now).document
    steps = dict(zip(page.log.students, page.next_steps, strict=True))
    assert steps[student].practice[0].concept == concept
    assert "The teacher rated it fail." in steps[student].practice[0].reason
    tracer = graph.Tracer(log, select="similar", store=False)
    for each in (student, *log.students[::9]):
        first, rate = steps[each].practice[0], list(map(str, ratings.get(each, ())))
        traced = tracer.trace(each, first.exercise.id, rate=rate, now=now)
        assert steps[each].explanation == traced.claims
        assert first.probability == pytest.approx(traced.probability)


@pytest.mark.parametrize(
    ("students", "exercises", "folds"),
    [(3, 10, 3), (40, 10, 10), (3999, 10, 5), (4000, 10, 2), (4000, 1001, 5)],
)
def test_the_folds_of_a_class_follow_its_size(students, exercises, folds):
    rows = np.arange(100 * students)
    frame = pd.DataFrame(
        {"student": rows // 100, "exercise": rows % exercises, "correct": rows % 7 > 2}
    )
    assert Folds.of_class(read_log(frame)).count == folds


def test_the_sheet_of_questions_reads_back_and_is_never_replaced():
    sheet = Path(quick_report(gradebooks("in"), "report.html")["sheet"])
    pd.read_csv(sheet).assign(concepts=["Sums", "Sums;Shapes"] * 8).to_csv(sheet, index=False)
    filled = sheet.read_bytes()
    tagged = quick_report("in", "report.html", exercises=sheet)
    assert {each["topic"] for each in tagged["topics"]} == {"Sums", "Shapes"}
    assert tagged["sheet"] is None
    assert quick_report("in", "report.html")["sheet"] == str(sheet)
    assert sheet.read_bytes() == filled


def test_another_file_with_the_sheets_name_is_left_alone():
    Path("report-questions.csv").write_text("notes\n")
    assert quick_report(gradebooks("in"), "report.html")["sheet"] == "report-questions-2.csv"
    assert Path("report-questions.csv").read_text() == "notes\n"


def test_hidden_names_are_only_in_the_key():
    frame = simulated(0, students=8, spread=1.5)
    name = frame["student"].str[1:].astype(int).map(SURNAMES.__getitem__)
    frame = frame.assign(student=name.str.lower() + "@school.example", name=name)
    frame = frame.assign(response="Signed, " + name)
    quick_report(frame, "open.html")
    result = quick_report(frame, "report.html", hide_names=True, handouts="handouts")
    private = re.compile("|".join([*SURNAMES, "school.example"]), re.IGNORECASE)
    handouts = [path.name + path.read_text("utf-8") for path in Path("handouts").iterdir()]
    shown = re.sub(r"[\w+/]{200,}", "", everything_in("report.html"))
    assert private.search(everything_in("open.html"))
    assert not private.search(" ".join([shown, json.dumps(result), *handouts]))
    key, data = pd.read_csv(result["key"]), embedded("report.html")
    scores = frame.groupby("student")["correct"].mean()[key["id"]]
    assert (data["names"], data["overall"]) == (list(key["shown_as"]), list(np.rint(100 * scores)))
    assert key["name"].tolist() != SURNAMES


@pytest.mark.parametrize(
    ("response", "shown"),
    [
        ("我是王小明。", "我是[name]。"),
        ("李雷 and Lund的答案", "[name] and [name]的答案"),
        ("LI NA, or Na Li", "[name], or [name]"),
        ("ola_lund.py by ola.l@school.example", "[name].py by [name]"),
        ("Na + 12, Lundy, 小", "Na + 12, Lundy, 小"),
    ],
)
def test_names_are_masked_in_responses_in_any_script(response, shown):
    ids, names = ["1", "2", "12", "ola.l@school.example"], ["王小明", "李 雷", "Li Na", "Ola Lund"]
    answers = {"student": ids, "name": names, "exercise": "q", "correct": 0, "response": response}
    assert hidden(
        read_log(pd.DataFrame(answers)), dict(zip(ids, "abcd", strict=True))
    ).responses == (shown,)


def test_the_key_replaces_only_an_earlier_key():
    Path("quiz-key.csv").write_text("question,answer\n1,B\n")
    keys = [quick_report(small_class(), "quiz.html", hide_names=True)["key"] for _ in range(2)]
    assert keys == ["quiz-key-2.csv"] * 2
    assert Path("quiz-key.csv").read_text() == "question,answer\n1,B\n"


@pytest.mark.parametrize(
    ("source", "title"),
    [(".", "Class report: 7.B"), ("Quiz 1.csv", "Class report: Quiz 1"), ("*.csv", "Class report")],
)
def test_the_title_names_the_input(source, title, monkeypatch):
    monkeypatch.chdir(gradebooks("7.B"))
    assert quick_report(source, "report.html")["title"] == title


def test_a_handout_tells_no_marks_from_an_exercise_not_yet_tried():
    answers = pd.DataFrame({"student": [*"abb"], "exercise": [*"qqr"], "correct": [0, 1, 1]})
    quick_report(answers, "report.html")
    items = embedded("report.html")["pages"][0]["handout"].split("<li>")[1:]
    assert {item[3]: "you scored 0%" in item for item in items} == {"q": True, "r": False}


def test_an_answer_with_partial_credit_is_called_neither_right_nor_wrong():
    frame = simulated(0, students=8, spread=1, marks=3)
    class_report(frame.assign(score=frame["score"].clip(1 / 3, 2 / 3)), "report.html")
    pages = embedded("report.html")["pages"]
    said = str([[page[part] for part in ("reading", "explanation", "practice")] for page in pages])
    assert "marks lost" in said
    assert re.search(r"\(exercise q\d+, scored 67%", said)
    assert re.findall(r".{20}\b(?:right|wrong)\b", said) == []


def test_the_advised_option_can_be_pasted(whykt):
    printed = whykt(f"report {gradebooks('in')} --out a&b.html --model {QUICK}")
    assert "--exercises 'a&b-questions.csv'" in printed


def test_guessing_the_commoner_outcome_scores_its_share():
    answers = {"student": [*"aaaabbbb"], "exercise": [*"12341234"], "correct": [0] * 3 + [1] * 5}
    assert quick_report(pd.DataFrame(answers), "r.html")["trust"]["usual_accuracy"] == 5 / 8


def test_a_handout_says_nothing_of_classmates(reversed_columns):
    for name in SURNAMES:
        [file] = Path(reversed_columns[1]["handouts"]).glob(f"handout-{name}-*.html")
        page = file.read_text("utf-8")
        assert [each for each in SURNAMES if each in page] == [name]
        assert "Practise next" in page
        assert not re.search(r"(?i)other students|classmate|\bclass\b(?!=)|<script", page)


def test_namesakes_and_awkward_names_get_a_handout_each():
    names = {"s0": "Sam", "s1": "Sam", "s2": "../a", "s3": "../A", "s4": "?"}
    frame = simulated(0, students=5, quizzes=1)
    quick_report(frame.assign(name=frame["student"].map(names)), "report.html", handouts="out")
    assert len({path.name.casefold() for path in Path("out").iterdir()}) == 6


def test_identical_students_get_no_level_anywhere():
    assert not quick_report(simulated(0), "report.html")["tells_apart"]
    assert "can't tell students apart" in Path("report.html").read_text("utf-8")
    assert not re.search("rated|Secure|Getting there|Needs work", str(embedded("report.html")))
    assert embedded("report.html")["levels"] is None


def test_accuracy_is_that_of_evaluate_and_nothing_is_embedded_or_stored(monkeypatch):
    frame = simulated(0, students=6, quizzes=6, spread=1)
    ids = [f"q{n}" for n in range(62)]  # two that nobody answered
    exercises = pd.DataFrame({"exercise": ids, "text": [f"What is {each}?" for each in ids]})
    monkeypatch.setattr(ExerciseIndex, "vectors", lambda *_: pytest.fail("it embedded a text"))
    trust, scored = (
        class_report(frame, "report.html", exercises=exercises)["trust"],
        eval.evaluate(frame),
    )
    assert (trust["accuracy"], trust["auc"]) == (scored["accuracy"], scored["auc"])
    assert graph.list_runs() == []


def test_a_reading_counts_the_same_answers_as_a_trace():
    class_report(small_class(), "report.html", exercises=EXERCISES)
    trace = graph.trace(small_class(), "pupil-a", "7", exercises=EXERCISES, select="recent")
    readings = filter(None, embedded("report.html")["pages"][0]["reading"])
    counted = [each.partition("; ")[2] for each in readings]
    assert counted == [f"{claim.basis}." for claim in trace.interpretations]


@pytest.mark.parametrize(
    "frame",
    [
        pd.DataFrame({"student": ["a"], "exercise": ["q"], "correct": [1]}),
        simulated(0, students=1),
        simulated(0, students=10, quizzes=1, questions=1),
        simulated(0, students=10, quizzes=2, questions=6).assign(correct=1),
        simulated(0, students=10, quizzes=2, questions=6)[["student", "exercise"]].assign(
            correct=0
        ),
    ],
    ids=["one answer", "one student", "one question", "all right", "all wrong and untagged"],
)
def test_too_little_to_go_on_gives_facts_alone(frame):
    result = json.loads(json.dumps(class_report(frame, "report.html"), allow_nan=False))
    assert (result["tells_apart"], result["stuck"], result["groups"]) == (False, [], [])
    assert len(embedded("report.html")["pages"]) == frame["student"].nunique()


def test_an_llms_finding_is_shown_and_a_false_one_is_left_out():
    chat = finder([finding(), finding(99, hypothesis="They round every sum down")])
    class_report(small_class(), "r.html", exercises=EXERCISES, llm=chat)
    pages = embedded("r.html")["pages"]
    assert ["forgets to carry" in str(page) for page in pages] == [True, False, True, True]
    assert "round every sum" not in str(pages)


def test_the_command_estimates_an_llm_and_survives_its_budget(whykt):
    small_class().to_csv("log.csv", index=False)
    with MockServer(truthful) as server:
        command = f"report log.csv --out r.html --llm openai:m --base-url {server.url} --json"
        command += f" --model {QUICK} --llm-probability"
        assert json.loads(whykt(f"{command} --dry-run"))["calls"] == 8
        assert not Path("r.html").exists()
        assert json.loads(whykt(f"{command} --max-calls 3 --concurrency 1"))["stopped"]
    written = [bool(page["llmChance"]) for page in embedded("r.html")["pages"]]
    assert written == [True, False, False, False]


def test_the_commands_write_their_files(whykt, monkeypatch):
    opened = []
    monkeypatch.setattr("webbrowser.open", lambda address: opened.append(address) or True)
    printed = whykt(f"report {gradebooks('in')} --out r.html --open --model {QUICK}")
    assert "--exercises r-questions.csv" in printed
    assert opened == [Path("r.html").resolve().as_uri()]
    rows = json.loads(whykt("mastery in --out m.csv --json"))
    assert len(rows) == len(pd.read_csv("m.csv")) == 16
    assert "end its name in .html" in whykt("report in --out r.pdf", code=2)


def test_an_option_that_would_cut_the_history_is_refused():
    with pytest.raises(InputError, match="no report option 'shots'"):
        class_report(small_class(), "report.html", shots=2)


def test_the_demo_replaces_only_its_own_report(monkeypatch):
    monkeypatch.setattr(
        "whykt.teaching.report.commands.demo_class", lambda: read_log(small_class()[:2])
    )
    Path("whykt-demo.html").write_text("mine")
    assert [demo_report()["out"] for _ in range(2)] == ["whykt-demo-2.html"] * 2
    assert Path("whykt-demo.html").read_text() == "mine"
