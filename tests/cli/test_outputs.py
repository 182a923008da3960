"""No command replaces a file that whykt didn't write for the same purpose."""

import errno
import os
import sqlite3
import stat
import sys
from pathlib import Path

import pandas as pd
import pytest
from mock_server import MockServer
from scripted import EXERCISES, small_class

from whykt import models
from whykt.eval import compare
from whykt.graph import list_runs, trace
from whykt.records import InputError, WhyktError, read_log
from whykt.utils import extras
from whykt.utils.output import replacing

QUICK = "--model irt --folds 2"
# Each command with the file that it writes, which in some is not the path that it is given.
WRITERS = {
    "convert log.csv --out": ("out.csv", "out.csv"),
    "convert log.csv --exercises-out": ("out.csv", "out.csv"),
    "mastery log.csv --out": ("out.csv", "out.csv"),
    "mastery log.csv --latest --out": ("out.xlsx", "out.xlsx"),
    "fit log.csv --model irt --out": ("out.csv", "out.csv"),
    "trace log.csv --all --model irt --out": ("out.csv", "out.csv"),
    "inspect --html --out": ("out.csv", "out.csv"),
    "report log.csv --out": ("out.html", "out.html"),
    "report log.csv --out r.html --handouts": ("out", "out/print-all.html"),
    f"evaluate log.csv {QUICK} --predictions": ("out.csv", "out.csv"),
    f"compare log.csv {QUICK} --predictions": ("p.csv", "p.config.json"),
    f"evaluate log.csv {QUICK} --export-splits": ("out", "out/fold-1/train.csv"),
    f"compare log.csv {QUICK} --out": ("out", "out/config.json"),
    "prompts": ("out", "out/system.txt"),
}
THEIRS = "student,exercise,correct\nann,1,1\n"


@pytest.fixture(autouse=True)
def _folder(tmp_path, monkeypatch, home):
    (tmp_path / "work").mkdir()
    monkeypatch.chdir(tmp_path / "work")
    small_class().to_csv("log.csv", index=False)


def contents():
    return {path: path.read_bytes() for path in Path().rglob("*") if path.is_file()}


@pytest.mark.parametrize("command", WRITERS)
def test_a_users_file_is_replaced_only_by_force_and_whykts_own_always(command, whykt):
    trace("log.csv", "pupil-a", model="irt")
    given, written = WRITERS[command][0], Path(WRITERS[command][1])
    written.parent.mkdir(parents=True, exist_ok=True)
    written.write_text(THEIRS)
    written.chmod(0o640)
    before, runs = contents(), list_runs()
    assert "--force" in whykt(command, given, code=2)
    assert (contents(), list_runs()) == (before, runs)
    whykt(command, given, "--force")
    assert written.read_bytes() != THEIRS.encode()
    whykt(command, given)
    assert stat.S_IMODE(written.stat().st_mode) == 0o640


def test_an_output_of_one_purpose_is_safe_from_every_other(whykt):
    trace("log.csv", "pupil-a", model="irt")
    commands = [command for command, (_, file) in WRITERS.items() if file == "out.csv"]
    for first in commands:
        whykt(first, "out.csv", "--force")
        for second in set(commands) - {first}:
            assert "--force" in whykt(second, "out.csv", code=2), (first, second)


def test_not_even_force_replaces_an_input(whykt):
    whykt("fit log.csv --model irt --out m")
    Path("link.csv").symlink_to("log.csv")
    before = contents()
    for command in ("trace log.csv --all --model m --out m", "convert log.csv --out link.csv"):
        assert "input" in whykt(command, "--force", code=2)
    assert contents() == before


def test_an_edited_output_is_the_users(whykt):
    whykt("mastery log.csv --out m.csv")
    whykt("convert log.csv --out c.csv")
    whykt("prompts mine")
    pd.read_csv("m.csv").assign(remark="see me").to_csv("m.csv", index=False)
    for path in (Path("c.csv"), Path("mine/retry.txt")):
        path.write_text(path.read_text() + "more\n")
    for command in ("mastery log.csv --out m.csv", "convert log.csv --out c.csv", "prompts mine"):
        assert "--force" in whykt(command, code=2)


def test_another_tools_predictions_and_a_real_report_are_kept(whykt):
    Path("theirs.csv").write_text("student,exercise,correct,p\nann,1,1,0.5\n")
    assert "--force" in whykt(f"evaluate log.csv {QUICK} --predictions theirs.csv", code=2)
    whykt("report log.csv --out report.html")
    assert "--force" in whykt("demo --out report.html", code=2)


def test_a_pipe_is_never_replaced_and_an_empty_file_is(whykt):
    os.mkfifo("pipe")
    assert "pipe" in whykt("fit log.csv --model irt --out pipe --force", code=2)
    Path("empty").touch()
    whykt("fit log.csv --model irt --out empty")
    assert models.load("empty").name == "irt"


def test_a_private_file_is_private_while_it_is_written():
    Path("secret").touch(0o600)
    with replacing("secret") as scratch:
        assert stat.S_IMODE(scratch.stat().st_mode) == 0o600


def test_a_file_that_was_read_earlier_can_be_written_again():
    for _ in range(2):  # as in a notebook
        compare("log.csv", model="irt", predictions="both.csv")
        assert len(read_log("both.csv"))


def test_a_reused_folder_keeps_nothing_stale_and_all_that_is_the_users(whykt):
    whykt(f"compare log.csv {QUICK} --paper --out out")
    assert {"figure7.png", "shots.png", "table1.tex"} <= {p.name for p in Path("out").iterdir()}
    Path("out/figure4.png").write_text("mine")
    whykt("compare log.csv --model irt --out out --export-splits folds")
    whykt(f"compare log.csv {QUICK} --export-splits folds")
    names = {path.stem for path in Path("out").iterdir()}
    assert names == {"comparison", "config", "intervals", "predictions", "table", "figure4"}
    assert Path("out/figure4.png").read_text() == "mine"
    assert {path.name for path in Path("folds").iterdir()} == {"targets.csv", "fold-1", "fold-2"}


def test_a_rated_sheet_is_checked_before_any_call(whykt):
    released = Path(__file__).parents[1] / "released"
    with MockServer(lambda body: '{"knowledge": "A", "analysis": "B"}') as server:
        command = f"explanations rate {released / 'rated.csv'} --llm openai:m@{server.url} --out"
        assert "--force" in whykt(command, "log.csv", code=2)
        assert not server.requests
        for _ in range(2):
            whykt(command, "rated.csv")


def test_inspect_gives_the_named_students_run(whykt):
    first, last = (trace("log.csv", name, model="irt") for name in ("pupil-a", "pupil-b"))
    whykt("inspect --student pupil-a --html --out run.html")
    assert first.run in Path("run.html").read_text(encoding="utf-8")
    assert first.run in whykt("inspect last --student pupil-a")
    assert "pupil-a" in whykt("inspect --student pupil-a", last.run, code=2)
    assert "pupil-c" in whykt("inspect --student pupil-c --node observe", code=2)


def damage(home, how):
    if how == "home is a file":
        home.write_text("a file")
    elif how == "folders are files":
        home.mkdir()
        for name in ("runs", "index", "fits", "replies"):
            (home / name).write_text("a file")
    else:
        (home / "runs").mkdir(parents=True)
        (home / "runs" / "runs.sqlite").write_text("no database" * 100)


@pytest.mark.parametrize("how", ["home is a file", "folders are files", "database is damaged"])
def test_an_unusable_home_withholds_no_trace(how, home, whykt, caplog):
    damage(home, how)
    EXERCISES.to_csv("exercises.csv", index=False)
    command = "trace log.csv --exercises exercises.csv --student pupil-a --shots 2 --embedder"
    assert "chance of a right answer" in whykt(command, "all-MiniLM-L6-v2")
    assert "not being stored" in caplog.text
    for command in ("inspect", "clean"):
        whykt(command, code=1)
        assert str(home) in whykt.errors


def test_a_damaged_run_is_named(home, whykt):
    run = trace("log.csv", "pupil-a", model="irt").run
    database = sqlite3.connect(home / "runs" / "runs.sqlite", isolation_level=None)
    database.execute("UPDATE runs SET body = x'00'")
    database.close()
    whykt("inspect last", code=1)
    assert run in whykt.errors


def test_a_full_disk_leaves_the_old_file(monkeypatch):
    model = models.create("irt").fit(read_log("log.csv"))
    models.save(model, "m")
    before = contents()

    def full(*_, **__):
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr("zipfile.ZipFile.writestr", full)
    with pytest.raises(InputError, match="No space left"):
        models.save(model, "m")
    assert contents() == before


@pytest.mark.parametrize(
    ("python", "start"),
    [
        (r"C:\whykt\.venv\Scripts\python.exe", r"C:\whykt\.venv\Scripts\python.exe -m pip"),
        (r"C:\Users\Jo O'Neil\python.exe", r"& 'C:\Users\Jo O''Neil\python.exe' -m pip"),
    ],
)
def test_install_hints_run_in_powershell(python, start, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr("sys.platform", "win32")
        patch.setattr("sys.executable", python)
        hint = extras.missing_extra("serve", "This")
    assert hint.partition("with: ")[2] == f'{start} install "whykt[serve]"'


def test_lightgbm_without_openmp_says_what_to_install(monkeypatch, tmp_path):
    (tmp_path / "lightgbm.py").write_text("raise OSError('Library not loaded: libomp.dylib')")
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.delitem(sys.modules, "lightgbm", raising=False)
    model = models.load(Path(__file__).parents[1] / "released" / "models" / "evidence.whykt")
    with pytest.raises(WhyktError, match="brew install libomp"):
        trace("log.csv", "pupil-a", model=model)


def test_predictions_are_csv_and_never_take_another_files_config(whykt):
    command = f"evaluate log.csv {QUICK} --predictions"
    whykt(command, "run.1")
    before = contents()
    for name, cause in {"run.2": "run.1", "p.xlsx": ".csv", ".": ".csv"}.items():
        assert cause in whykt(command, name, code=2)
    assert contents() == before


def test_a_name_as_long_as_the_file_system_allows_is_written():
    with replacing(name := "a" * 255) as scratch:
        scratch.write_text("whole")
    assert Path(name).read_text() == "whole"
