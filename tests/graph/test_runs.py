import sqlite3
from contextlib import closing

import pytest
from scripted import EXERCISES, Scripted, small_class

from whykt.graph import clean_runs, list_runs, load_run, trace
from whykt.records import InputError, WhyktError


def stored(student="pupil-a", **settings):
    return trace(small_class(), student, "7", exercises=EXERCISES, select="recent", **settings)


def test_a_run_keeps_what_each_node_read_said_and_gave(home):
    chat = Scripted()
    result = stored(llm=chat, llm_probability=True)
    run = load_run(result.run[:6])
    assert run["result"] == result.to_dict()
    predict = run["steps"][3]
    assert (predict["node"], predict["producer"]) == ("predict", "evidence model and scripted")
    assert set(predict["input"]) == {
        "observation",
        "target",
        "knowledge",
        "interpretations",
        "extras",
    }
    assert predict["output"]["prediction"]["probability"] == result.probability
    [call] = predict["calls"]
    assert (call["prompt"], call["reply"]) == (chat.prompts[0].user, "right")
    assert (call["model"], call["prompt_tokens"], call["reply_tokens"]) == ("scripted-1", 10, 1)
    assert predict["seconds"] >= call["seconds"] > 0


def test_runs_are_listed_newest_first_and_can_be_switched_off(home):
    first, second = stored(), stored("pupil-b")
    assert stored(store=False).run is None
    assert [run["id"] for run in list_runs()] == [second.run, first.run]
    assert [run["id"] for run in list_runs(student="pupil-a")] == [first.run]
    assert load_run("last")["id"] == second.run
    with pytest.raises(InputError, match="No stored run 'zz'"):
        load_run("zz")


def test_cleaning_erases_just_what_was_asked(home):
    stored(), stored("pupil-b")
    assert clean_runs(older_than=1) == 0
    assert clean_runs(student="pupil-a") == 1
    content = (home / "runs" / "runs.sqlite").read_bytes()
    assert (b"pupil-a" in content, b"pupil-b" in content) == (False, True)
    assert (clean_runs(), list_runs()) == (1, [])


def test_a_newer_or_damaged_store_is_left_alone_and_named(home):
    stored()
    path = home / "runs" / "runs.sqlite"
    with closing(sqlite3.connect(path)) as database:
        database.execute("PRAGMA user_version = 2")
    with pytest.raises(WhyktError, match="newer whykt"):
        list_runs()
    path.write_bytes(b"not a database, but somebody's file")
    with pytest.raises(WhyktError, match=r"runs\.sqlite"):
        list_runs()
    assert path.read_bytes() == b"not a database, but somebody's file"


def test_erasing_a_student_takes_the_training_checkpoints(home):
    (home / "okt").mkdir(parents=True)
    (path := home / "okt" / "any.pt").write_bytes(b"learnt from their programs")
    clean_runs(student="pupil-a")
    assert not path.exists()
