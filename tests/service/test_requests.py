"""What each request does, and how a bad one is refused."""

import numpy as np
import pytest
from pydantic import ValidationError
from served import explained, get, ok, post, row

from whykt import models
from whykt.models.evidence.text_difficulty import TextDifficulty
from whykt.records import Exercise
from whykt.retrieval.embedder import Embedder
from whykt.service import explaining
from whykt.service.request_schemas import MOST_ROWS, AnswerChanges, AnswerRow, ExerciseRow


def test_cells_are_read_as_in_a_log(api):
    rows = [
        row(7, 12.0, True, concepts=["a;b", 3], time="2026-01-01T01:00+01:00"),
        row(" ７ ", "12", "no", concepts="x; y", time=1_767_225_601_000, duration="2.5"),
        row("7", 12, None, score=0.5, time="", response=4),
        row("7", 12, 0.25),
    ]
    post(api, rows)
    columns = ("student", "exercise", "correct", "time", "score", "duration", "response")
    assert [tuple(map(each.get, columns)) for each in get(api, "/answers")] == [
        ("7", "12", 1, 1_767_225_600, None, None, ""),
        ("7", "12", 0, 1_767_225_601, None, 2.5, ""),
        ("7", "12", 1, None, 0.5, None, "4"),
        ("7", "12", 0, None, 0.25, None, ""),
    ]
    assert get(api, "/exercises")[0]["concepts"] == ["3", "a;b", "x", "y"]


def test_ids_hold_any_character_and_belong_to_their_course(api):
    name = "a/../b?c=d&e#%2F '\"; 张三 🙂"
    post(api, [row(name, name, 1)], course=name)
    [answer] = post(api, [row(name, name, 0)])["ids"]
    mastery = [get(api, "/mastery", student=name, **where) for where in ({"course": name}, {})]
    assert [each["knowledge_state"][0]["concept"] for each in mastery] == [name, name]
    after_right, after_wrong = (each["knowledge_state"][0]["mastery"] for each in mastery)
    assert after_right > 0.6 > after_wrong
    run = explained(api, student=name)[-1][1]["run"]
    elsewhere = {"params": {"course": name}}
    assert api.get(f"/runs/{run}", **elsewhere).status_code == 404
    assert api.delete(f"/answers/{answer}", **elsewhere).status_code == 404
    assert api.get("/mastery", params={"student": name, "course": "third"}).status_code == 404


def test_a_key_counts_once_and_only_for_its_body(api):
    first = post(api, [row(), row("bob")], key="k")
    assert post(api, [row(correct=True), row("bob")], key="k") == first | {"repeated": True}
    other = api.post("/answers", json=[row("cy", "e9")], headers={"Idempotency-Key": "k"})
    assert (other.status_code, "different body" in other.text) == (409, True)
    assert [each["student"] for each in get(api, "/answers")] == ["ann", "bob"]
    assert [each["exercise"] for each in get(api, "/exercises")] == ["e1"]
    assert not post(api, [row()], key="k", course="another")["repeated"]
    for _ in range(2):
        assert post(api, [row()], key="k2", next="e1")["prediction"]["answers"] == 2


def test_a_newcomer_is_served_and_a_retired_exercise_is_not_offered(api):
    listed = [{"exercise": name, "concepts": "c1", "text": name * 2} for name in "abc"]
    ok(api.post("/exercises", json=listed))
    assert get(api, "/prediction", student="ann", exercise="a")["answers"] == 0

    def offered():
        found = get(api, "/recommendations", student="ann")["recommendations"]
        return [(each["exercise"], each["text"]) for each in found]

    assert offered() == [("a", "aa"), ("b", "bb"), ("c", "cc")]
    post(api, [row(exercise="a")])
    ok(api.post("/exercises", json=[{"exercise": name, "retired": True} for name in "ab"]))
    assert offered() == [("c", "cc")]
    assert explained(api, student="ann")[-1][1]["exercise"] == "c"
    assert get(api, "/mastery", student="ann")["answers"] == 1
    ok(api.post("/exercises", json=[{"exercise": "b", "retired": False}]))
    assert offered() == [("b", "bb"), ("c", "cc")]


def test_a_student_whose_answers_are_all_void_has_no_mastery(api):
    [answer] = post(api, [row()], next="e1")["ids"]
    ok(api.delete(f"/answers/{answer}"))
    assert get(api, "/mastery", student="ann")["knowledge_state"] == []
    assert explained(api, student="ann")[-1][1]["shots"] == []
    assert api.post("/fit").status_code == api.get("/report").status_code == 409


BAD_ROWS = [
    ({"student": "ann"}, "body: Input should be a valid list"),
    ([row(), {"student": "ann", "correct": 1}], "row 2, exercise: Field required"),
    ([row(correct=2)], "row 1, correct: must be 1 or 0"),
    ([row(correct=None)], "row 1: needs `correct` or `score`"),
    ([row(" ")], "student: is blank"),
    ([row(True)], "student: must be text or a number"),
    ([row("x" * 257)], "limit of 256 characters"),
    ([row(timestamp=1)], "row 1: there is no column 'timestamp'"),
    ([row(time="01/02/2026")], "time: must be an ISO 8601"),
    ([row(time="0001-01-01")], "time: must be an ISO 8601"),
    ([row(time=10**400)], "time: must be"),
    ([row(), row(time="2126-01-01")], "row 2, time: is in the future, on 2126-01-01"),
    ([row(time=4.9e12)], "time: is in the future"),
    ([row(time=1.7e9), row("bob", time=1), row(time=0)], "row 3, time: 0 is no date"),
    ([row(concepts=n) for n in range(4000)], "would have 4,000 concepts"),
    ([row(response=[1] * 20_001)], "response: is over the limit"),
    ([row(duration=-1)], "duration: must be seconds"),
    ([row(concepts=list(range(101)))], "limit of 100 concepts"),
    ([row(concepts=[["a"]])], "concepts: must be text"),
    ([row()] * (MOST_ROWS + 1), "at most 50000 items"),
]
BAD_JSON = [
    (b"[{", "not JSON"),
    (b'[{"student": "\\ud800", "exercise": 1, "correct": 1}]', "surrogate"),
    (b'[{"student": 1, "exercise": 1, "correct": 1, "\\ud800": 1}]', "row 1"),
    (b'[{"student": 1, "exercise": 1, "correct": NaN}]', "correct: must be"),
    (b'[{"student": 1e999, "exercise": 1, "correct": 1}]', "student: must be"),
    (b"[" * 100_000, "body"),
    (b"\xff\xfe\xfd", "body"),
]


def test_a_bad_post_names_its_cause_and_stores_nothing(api):
    as_json = {"headers": {"Content-Type": "application/json"}}
    replies = [(api.post("/answers", json=rows), cause) for rows, cause in BAD_ROWS]
    replies += [(api.post("/answers", content=body, **as_json), why) for body, why in BAD_JSON]
    replies += [
        (api.post("/answers?next=e2", json=[row()]), "No exercise 'e2'"),
        (api.post("/answers?next=e1", json=[row(), row("bob")]), "one student's"),
    ]
    for reply, cause in replies:
        assert reply.is_client_error
        assert cause in reply.json()["detail"]
    assert get(api, "/answers") == get(api, "/exercises") == []


def test_no_request_names_a_file_or_an_llm(api, tmp_path):
    post(api, [row(concepts="c1")])
    (path := tmp_path / "names.txt").write_text("e1\n")
    for option in ("concepts", "candidates", "exclude"):
        reply = api.get("/recommendations", params={"student": "ann", option: str(path)})
        assert (reply.status_code, "there is no" in reply.text) == (404, True)
    for option in ("llm", "model", "prompts", "select"):
        assert api.get("/trace", params={"student": "ann", option: str(path)}).status_code == 422
    assert get(api, "/student", student="ann")["traces"] == []


def test_every_route_refuses_an_unknown_parameter(api):
    [answer] = post(api, [row()])["ids"]
    for path, operations in get(api, "/openapi.json")["paths"].items():
        for method in operations:
            address = path.format(answer=answer, run="0" * 24, token_id="0" * 16)
            reply = api.request(method, f"{address}?cuorse=7b", json=[row()])
            assert (reply.status_code, "no parameter 'cuorse'" in reply.text) == (422, True)
    assert len(get(api, "/answers")) == 1


@pytest.mark.parametrize("model", [AnswerRow, AnswerChanges, ExerciseRow])
def test_only_the_first_unknown_column_is_described(model):
    with pytest.raises(ValidationError) as refusal:
        model.model_validate(dict.fromkeys(map(str, range(1000))))
    assert refusal.value.error_count() == 1


def test_explanations_with_an_llm_are_limited(start, monkeypatch):
    from scripted import Scripted

    monkeypatch.setattr(explaining, "MOST_A_MINUTE", 2)
    api = start(llm=Scripted())
    post(api, [row()])
    replies = [api.get("/trace?student=ann") for _ in range(3)]
    assert [reply.status_code for reply in replies] == [200, 200, 429]
    assert "2 explanations a minute" in replies[2].text


@pytest.mark.parametrize("kind", ["sqlite"], indirect=True)
def test_a_model_that_reads_texts_embeds_its_own_at_the_start(start, model_file, home, monkeypatch):
    embedded, model = [], models.load(model_file)
    model.text_difficulty = TextDifficulty([Exercise("old", text="An old question")], [1.0])
    monkeypatch.setattr(Embedder, "identity", "test")
    monkeypatch.setattr(Embedder, "embed", lambda _, new: embedded.extend(new) or np.eye(3)[:1])
    api = start(model=model)
    api.app.state.service.warm_up()
    assert "An old question" in embedded
    embedded.clear()
    ok(api.post("/exercises", json=[{"exercise": "new", "text": "A new question"}]))
    get(api, "/prediction", student="ann", exercise="new")
    assert embedded == ["A new question"]
