"""`annotate`, with a scripted LLM. That tests the plumbing, and nothing here is a result."""

import json
import re
from dataclasses import replace
from pathlib import Path

import pandas as pd
import pytest
from mock_server import MockServer, completion

from whykt import annotate, read_log
from whykt.llm import Chat, LLMOptions, Reply
from whykt.records import Exercise, InputError
from whykt.records.read import read_exercises
from whykt.teaching.annotation import tag_checks, topics
from whykt.teaching.annotation.trust import TrackRecord, agrees

pytestmark = pytest.mark.usefixtures("workdir")


def bank(count=24):
    texts = [f"What is {n} + 2? (A) {n + 2} (B) {2 * n + 100} (C) {n - 2}" for n in range(count)]
    return pd.DataFrame({"exercise": [f"q{n}" for n in range(count)], "text": texts, "answer": "A"})


def reply_to(prompt, schema, knows=lambda n: True):
    if "groups" in schema["properties"]:
        numbers = re.findall(r'(\d+) "(?:multiplies|times it)"', prompt)
        return {"groups": [list(map(int, numbers)), [999]]}
    if "answer" not in schema["properties"]:
        listed = [("Counting", ["Adding"]), ("adding", ["Counting", "Nothing"])]
        return {"topics": [{"name": n, "builds_on": on, "errors": []} for n, on in listed[::-1]]}
    n = int(re.search(r"What is (\d+)", prompt)[1])
    names = schema["properties"].get("topics", {}).get("items", {}).get("enum", [])
    wrong = [("C", "subtracts."), ("B", "multiplies" if n % 3 else "times it"), ("A", "none")]
    return {
        "working": "Add.",
        "answer": "A" if knows(n) else "B",
        "percent_right": 90 - n,
        "wrong_answers": [{"answer": option, "error": error} for option, error in wrong],
        "topics": names[n % 2 :][:1],
    }


class Reader(Chat):
    name, context_tokens, concurrency, remote = "reader", 8192, 4, False

    def __init__(self, knows=lambda n: True):
        self.knows, self.prompts = knows, []

    def ask(self, prompt):
        self.prompts.append(prompt.user)
        return Reply(json.dumps(reply_to(prompt.user, prompt.schema, self.knows)), self.name)


@pytest.fixture(autouse=True)
def _no_embedder(monkeypatch):
    """test_topics.py tests these two."""

    def suggest(log, _):
        return {each.id: ["Suggested"] for each in log.bank if not each.concepts}

    monkeypatch.setattr(topics, "suggest_topics", suggest)
    monkeypatch.setattr(tag_checks, "_misfits", lambda _: [])
    monkeypatch.setattr(tag_checks.ExerciseVectors, "of", lambda *_: None)


def run(source, llm=None, out="sheet.csv", **options):
    chosen = LLMOptions(cache=False, max_calls=options.pop("max_calls", None))
    return annotate(source, out, llm=llm, llm_options=chosen, **options)


def sheet(path="sheet.csv"):
    return pd.read_csv(path, dtype=str, keep_default_na=False).set_index("exercise")


def test_one_call_an_exercise_fills_the_sheet_and_says_who_did():
    llm = Reader(lambda n: n != 5)
    result = run(bank(), llm, audience="year 2")
    assert len(llm.prompts) == 24 + 2
    assert sum('"year 2"' in each for each in llm.prompts) == 25
    row = sheet().loc["q3"]
    assert (row.concepts, row.facility, row.likeliest_wrong) == ("Counting", "0.87", "C")
    assert row.misconceptions == "B: multiplies; C: subtracts"  # "times it" has been merged
    assert {row.concepts_by, row.facility_by, row.misconceptions_by} == {"reader"}
    assert result["disagreements"] == [{"exercise": "q5", "key": "A", "llm_answer": "B"}]
    assert sheet().misconceptions["q5"] == ""
    assert result["filled"] == {"concepts": 24, "facility": 24, "misconceptions": 23}
    assert pd.read_csv("sheet-links.csv").values.tolist() == [["Counting", "adding", "reader"]]
    exercise = read_exercises("sheet.csv")[3]
    assert (exercise.facility, exercise.facility_trust) == (0.87, result["track_record"]["trust"])


def test_no_prompt_holds_a_key_or_a_students_record():
    llm, exercises = (
        Reader(),
        bank().assign(text=lambda f: f.text.str.partition("?")[0], answer="k3y"),
    )
    log = pd.DataFrame({"student": "Zelda", "exercise": ["q1", "q2"], "correct": [1, 0]})
    assert run(log, llm, exercises=exercises)["read"] == 24
    assert not re.search("k3y|Zelda", " ".join(llm.prompts))


def test_only_blanks_are_filled_and_the_users_names_are_reused():
    given = bank().assign(concepts="", facility="", misconceptions="")
    given.loc[0, ["concepts", "facility", "misconceptions"]] = "ADDING", "40%", "B=times it"
    run(given, Reader())
    first = sheet().loc["q0"]
    assert (first.concepts, first.facility, first.misconceptions) == (
        "ADDING",
        "0.4",
        "B: times it",
    )
    assert {first.concepts_by, first.facility_by, first.misconceptions_by} == {"author"}
    assert (first.facility_trust, set(sheet().concepts)) == ("", {"ADDING", "Counting"})
    assert sheet().misconceptions["q1"] == "B: times it; C: subtracts"


def test_a_rerun_asks_only_about_new_and_changed_exercises():
    run(bank(), Reader())
    before, llm = Path("sheet.csv").read_bytes(), Reader()
    for source in (bank(), "sheet.csv"):
        assert run(source, llm)["asked"] == len(llm.prompts) == 0
        assert Path("sheet.csv").read_bytes() == before
    changed = bank(25).drop(index=7)
    changed.loc[2, "text"] = "What is 50 + 2? (A) 52 (B) 100 (C) 48"
    assert run(changed, llm)["asked"] == 2
    assert sheet().facility[["q2", "q24", "q7"]].tolist() == ["0.4", "0.66", "0.83"]


@pytest.mark.parametrize("source", [bank(), "sheet.csv"])
def test_a_teachers_edits_and_columns_outlast_every_rerun(source):
    run(bank(), Reader(lambda n: n % 4))
    edited = sheet().assign(remark="=keep")
    edited.loc["q1", ["facility", "concepts"]] = "0.1", "Mine"
    edited.loc["q2", "facility"] = ""
    edited.loc["q4", "answer"] = "B"
    edited.to_csv("sheet.csv")
    assert [each.facility_trust for each in read_exercises("sheet.csv")[:2]] == [0, 1]
    for _ in range(2):
        result, now = run(source, Reader(lambda n: n % 4)), sheet()
        assert now.loc["q1", ["facility", "concepts", "facility_trust"]].tolist() == [
            "0.1",
            "Mine",
            "",
        ]
        assert (now.facility_by["q1"], now.facility["q2"], now.answer["q4"]) == ("teacher", "", "B")
        assert set(now.remark) == {"'=keep"}
        assert "q4" not in [each["exercise"] for each in result["disagreements"]]


def test_a_weak_llm_gets_no_trust_and_its_topics_and_errors_are_not_taken():
    result = run(bank(), Reader(lambda n: n % 2))
    assert (result["track_record"]["trust"], result["links"]) == (0, [])
    assert set(map(tuple, sheet()[["concepts", "misconceptions", "facility_trust"]].values)) == {
        ("Suggested", "", "0")
    }


def test_trust_is_the_lower_bound_of_the_share_right_beyond_guessing():
    # Wilson's bound for 45 of 50 is .8085, which is .7446 beyond guessing one in four.
    assert TrackRecord(45, 50, 0.25).trust == round((0.7446 - 0.5) / 0.3, 2)
    assert (TrackRecord(3, 3, 0.25).trust, TrackRecord(0, 0, 0).trust) == (0, 0)
    in_words = Exercise("q", text="Which? (A) one (B) two", answer="two")
    assert (agrees(in_words, "B"), agrees(in_words, "A")) == (True, False)
    assert agrees(replace(in_words, answer="(B)"), "B") is True
    assert agrees(Exercise("q"), "A") is None


def test_a_spent_budget_keeps_what_is_done_and_a_rerun_goes_on():
    first = run(bank(), Reader(), max_calls=11)
    assert first["stopped"]
    assert (
        0 < first["read"] == (sheet().facility != "").sum() == (sheet().concepts != "").sum() <= 10
    )
    assert run(bank(), Reader())["asked"] == 24 - first["read"]
    assert set(sheet().concepts_by) == {"reader"}


@pytest.mark.parametrize("suffix", ["csv", "xlsx", "jsonl", "parquet"])
def test_with_no_llm_topics_are_suggested_and_any_format_reads_back(suffix):
    given = bank(4).assign(concepts=["Adding", "adding", "", ""], facility=[0.5, None, None, 1])
    first, again = (run(given, out=f"sheet.{suffix}") for _ in range(2))
    assert first.exercises.concepts_by.tolist() == ["author", "author", "whykt", "whykt"]
    assert first.exercises.equals(again.exercises)
    assert first["near_duplicates"] == [["Adding", "adding"]]
    log = read_log(
        pd.DataFrame([("a", "q2", 1)], columns=["student", "exercise", "correct"]), first.exercises
    )
    assert log.bank[2].concepts == ("Suggested",)


def test_it_replaces_no_other_file():
    bank().to_csv("mine.csv", index=False)
    with pytest.raises(InputError, match="input file"):
        run("mine.csv", out="mine.csv", force=True)
    with pytest.raises(InputError, match="add --force"):
        run(bank(), out="mine.csv")


def test_the_command_estimates_runs_and_stores_its_calls(whykt):
    def script(body):
        schema = body["response_format"]["json_schema"]["schema"]
        return completion(json.dumps(reply_to(body["messages"][-1]["content"], schema)))

    bank().to_csv("bank.csv", index=False)
    with MockServer(script) as server:
        command = f"annotate bank.csv --out sheet.csv --llm openai:m@{server.url}"
        assert "About 25 calls" in whykt(command, "--dry-run")
        assert not server.requests
        assert not Path("sheet.csv").exists()
        assert "got 24 of 24 right" in whykt(command)
    assert "annotation of 24 exercises" in whykt("inspect last")
    assert "What is 23 + 2?" in whykt("inspect last --node read")
    whykt("inspect last --out run.html")
    assert "readings: 24" in Path("run.html").read_text(encoding="utf-8")


def test_a_run_that_stops_before_the_errors_are_merged_merges_them_next_time():
    assert run(bank(), Reader(), max_calls=25)["stopped"]
    assert sheet().misconceptions["q3"] == "B: times it; C: subtracts"
    llm = Reader()
    run(bank(), llm)
    assert (set(sheet().misconceptions), len(llm.prompts)) == ({"B: multiplies; C: subtracts"}, 1)


def test_an_llm_that_proves_weak_later_is_withdrawn_and_a_better_one_rates_anew():
    run(bank(8), Reader(lambda n: n % 3 == 0))
    assert len(pd.read_csv("sheet-links.csv")) == 1
    run(bank(), Reader(lambda n: n % 3 == 0))
    assert (set(sheet().concepts), set(sheet().misconceptions)) == ({"Suggested"}, {""})
    assert pd.read_csv("sheet-links.csv").empty
    better = Reader()
    better.name = "better"
    assert run(bank(), better)["filled"] == {"concepts": 0, "facility": 24, "misconceptions": 24}
    assert set(sheet().facility_by) == {"better"}


@pytest.mark.parametrize("column", ["text", "llm_answer", "facility_by"])
def test_a_deleted_column_loses_nothing_else(column):
    run(bank(), Reader())
    before = sheet()
    before.drop(columns=column).to_csv("sheet.csv")
    run(bank(), Reader())
    kept = ["concepts", "text", "facility", "misconceptions"]
    assert sheet()[kept].equals(before[kept])


def test_what_a_spreadsheet_changes_is_mended_or_reported():
    given = bank().assign(exercise=[f"{n:03}" for n in range(24)])
    run(given, Reader())
    saved = sheet().rename(int)
    saved.loc[7, "answer"] = "02-Jan"
    saved.to_csv("sheet.csv")
    result = run(given, Reader())
    assert (result["exercises"], result["edited_questions"]) == (24, ["007"])


@pytest.mark.parametrize("name", ["a.csv", "z.csv"])
def test_in_a_folder_edits_of_the_sheet_and_of_the_input_both_count(name):
    Path("f").mkdir()
    Path("f/log.csv").write_text("student,exercise,correct\nann,q1,1\nbo,q2,0\n")
    given = bank().assign(concepts="Old")
    given.to_csv("f/questions.csv", index=False)
    run("f", Reader(), out=f"f/{name}")
    edited = sheet(f"f/{name}")
    edited.loc["q1", "concepts"] = "Mine"
    edited.to_csv(f"f/{name}")
    given.loc[2, "text"] = "What is 50 + 2? (A) 52 (B) 100 (C) 48"
    given.to_csv("f/questions.csv", index=False)
    assert run("f", Reader(), out=f"f/{name}")["asked"] == 1
    exercises = read_log("f").bank
    assert (exercises[1].concepts, exercises[2].facility) == (("Mine",), 0.4)


@pytest.mark.parametrize(
    ("key", "answer", "expected"),
    [
        ("1/2", "0.5", True),
        ("12 cm", "12", True),
        ("3", "x = 3", True),
        ("1,000", "1000", True),
        ("No.", "no", True),
        ("1 1/2", "11/2", False),
        ("2x", "2", False),
        ("because it is heavier", "it has more mass", None),
    ],
)
def test_a_free_answer_is_marked_by_its_value(key, answer, expected):
    assert agrees(Exercise("q", answer=key), answer) is expected
