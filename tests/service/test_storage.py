"""Migrations, and a database or a home folder that fails."""

import threading
from concurrent.futures import ThreadPoolExecutor

import pytest
from alembic.autogenerate import compare_metadata
from alembic.command import upgrade
from alembic.config import Config
from alembic.migration import MigrationContext
from served import explained, get, ok, post, row, wait_until
from sqlalchemy import MetaData, create_engine, event, text

from whykt.records import InputError
from whykt.service import create_app
from whykt.service.database import Database, database_url
from whykt.service.tables import metadata

KEY = "0123456789abcdef"
ANSWER = {"key": KEY, "exercise": "e1", "concepts": "c1", "correct": 1, "void": False}
ANSWER |= {"response": "", "attempt": ""}
EXERCISE = {"course": "default", "exercise": "e1", "revision": 1, "logged": "c1"}
EXERCISE |= dict.fromkeys(("concepts", "text", "answer", "quiz"), "")
FIRST_REVISION = {
    "courses": [{"course": "default", "revision": 1, "erasures": 0, "earliest": 0, "later": 1.7e9}],
    "exercises": [EXERCISE | {"sitting": False, "retired": False}],
    "students": [{"key": KEY, "course": "default", "student": "ann", "posted": 2, "edits": 0}],
    "answers": [ANSWER | {"arrival": 1, "time": 1.7e9}, ANSWER | {"arrival": 2, "time": 0}],
}


def test_the_migrations_give_the_tables_and_a_newer_database_is_left_alone(location):
    opened = Database(location)
    with opened.writing() as connection:
        connection.execute(text("UPDATE whykt_version SET version_num = '99'"))
        context = MigrationContext.configure(connection, opts={"version_table": "whykt_version"})
        assert compare_metadata(context, metadata) == []
    opened.close()
    with pytest.raises(InputError, match="written by a newer whykt"):
        create_app(location)


def test_a_database_of_the_first_revision_is_migrated_whole(start, location):
    engine, config, tables = create_engine(database_url(location)), Config(), MetaData()
    config.set_main_option("script_location", "whykt.service:migrations")
    with engine.begin() as connection:
        config.attributes["connection"] = connection
        upgrade(config, "1")
        tables.reflect(connection)
        for name, rows in FIRST_REVISION.items():
            connection.execute(tables.tables[f"whykt_{name}"].insert(), rows)
    engine.dispose()
    api = start()
    assert post(api, [row(concepts="c1")], next="e1")["prediction"]["answers"] == 3
    exported = get(api, "/student", student="ann")["answers"]
    assert [(each["id"], each["time"]) for each in exported] == [
        (f"{KEY}-1", 1.7e9),
        (f"{KEY}-2", 0),
        (f"{KEY}-3", None),
    ]
    assert get(api, "/exercises")[0]["concepts"] == ["c1"]


@pytest.mark.parametrize("kind", ["postgres"], indirect=True)
def test_lost_connections_cost_one_503_and_no_answer(api, location):
    import psycopg

    others = "FROM pg_stat_activity WHERE datname = current_database() AND pid <> pg_backend_pid()"
    post(api, [row(), row("bob")])
    post(api, [row()], next="e1")
    with psycopg.connect(location) as connection:
        connection.execute(f"SELECT pg_terminate_backend(pid, 60000) {others}")
    reads = [api.get("/mastery?student=ann").status_code for _ in range(2)]
    writes = [api.post("/answers", json=[row()]).status_code for _ in range(2)]
    assert reads == writes == [503, 200]
    assert get(api, "/mastery", student="ann")["answers"] == 3


@pytest.mark.parametrize("kind", ["postgres"], indirect=True)
def test_a_post_that_waited_for_another_sees_the_exercise_which_that_one_created(api):
    database, holding = api.app.state.service.database, threading.Event()
    waiting = text(
        "SELECT 1 FROM pg_stat_activity "
        "WHERE datname = current_database() AND wait_event_type = 'Lock'"
    )

    def hold_the_student(_):
        holding.set()
        wait_until(lambda: database.read(waiting))

    post(api, [row()], next="e1")
    event.listen(database._writer, "commit", hold_the_student, once=True)
    with ThreadPoolExecutor() as pool:
        first = pool.submit(post, api, [row(exercise="new")])
        assert holding.wait(60)
        assert post(api, [row()], next="e1")["prediction"]["answers"] == 3
        first.result()


@pytest.mark.parametrize(
    ("kind", "setting", "cause"),
    [
        ("sqlite", "PRAGMA max_page_count = 1", "full"),
        ("sqlite", "PRAGMA query_only = ON", "readonly"),
        ("postgres", "SET TRANSACTION READ ONLY", "read-only"),
    ],
    indirect=["kind"],
)
def test_a_full_or_read_only_database_says_so_and_withholds_no_trace(api, setting, cause, caplog):
    post(api, [row()])
    writer = api.app.state.service.database._writer
    event.listen(
        writer, "begin", lambda connection: connection.connection.cursor().execute(setting)
    )
    reply = api.post("/answers", json=[row(response="x" * 20_000)])
    assert (reply.status_code, cause in reply.json()["detail"]) == (503, True)
    name, trace = explained(api, student="ann")[-1]
    assert (name, trace["run"], len(trace["shots"])) == ("trace", None, 1)
    assert [(cause in each.message, each.exc_info) for each in caplog.records] == [(True, None)] * 2


@pytest.mark.parametrize("kind", ["sqlite"], indirect=True)
def test_a_damaged_database_says_so(start, location):
    def damage(table):
        opened = Database(location)
        opened.scrub()  # moves all of it from the write-ahead log into the file
        where = "SELECT rootpage, page_size FROM sqlite_master, pragma_page_size"
        pages = opened.read(text(f"{where} WHERE tbl_name = 'whykt_{table}'"))
        opened.close()
        with open(location, "r+b") as file:  # noqa: PTH123
            for page, size in pages:
                file.seek((page - 1) * size)
                file.write(b"\xff" * size)

    post(start(), [row()])
    damage("answers")
    api = start()
    for path in ("/mastery?student=ann", "/trace?student=ann", "/answers", "/report"):
        reply = api.get(path)
        assert (reply.status_code, "malformed" in reply.text) == (503, True)


def test_a_damaged_refit_can_be_replaced_or_dropped(start):
    api = start()
    post(api, [row(), row("bob")])
    for repair in (api.post, api.delete):
        api.app.state.service.use_model("default", b"no model")
        reply = api.get("/prediction?student=ann&exercise=e1")
        assert (reply.status_code, "DELETE /fit" in reply.text) == (503, True)
        ok(repair("/fit"))
        assert get(api, "/prediction", student="ann", exercise="e1")["answers"] == 1


def test_a_server_that_cannot_use_its_home_or_its_database_says_why(whykt, home, tmp_path):
    home.write_text("a file where the folder should be")
    assert whykt("serve", code=1) == ""
    assert "WHYKT_HOME" in whykt.errors
    assert "can't be opened" in whykt(f"serve --database {home}/db", code=2)
    opened = Database(tmp_path / "db")
    with opened.writing() as connection:
        connection.execute(text("DROP TABLE whykt_courses"))
    opened.close()
    assert "no such table" in whykt(f"serve --database {tmp_path}/db", code=2)
