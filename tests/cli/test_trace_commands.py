import json
import os
import re
import subprocess
import sys

import pytest
import typer
from mock_server import DROP, MockServer
from scripted import EXERCISES, small_class, truthful

from whykt.cli.budget import BudgetOptions
from whykt.graph.estimate import Estimate
from whykt.records import read_log

HEAVY = {"torch", "transformers", "sentence_transformers", "langchain_openai"}
LIBRARIES = HEAVY | {"pandas", "numpy", "numba", "lightgbm", "langgraph", "chromadb"}


@pytest.fixture
def files(workdir):
    small_class().to_csv("log.csv", index=False)
    EXERCISES.to_csv("exercises.csv", index=False)
    return "log.csv --exercises exercises.csv"


def imported_by(arguments):
    command = [sys.executable, "-X", "importtime", "-m", "whykt.cli", *arguments.split()]
    done = subprocess.run(command, capture_output=True, text=True, check=True)
    return {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}


def test_help_imports_no_heavy_library():
    assert imported_by("--help") & (LIBRARIES | {"typer"}) == {"typer"}


def test_a_warm_index_needs_no_torch(files, whykt):
    arguments = f"trace {files} --student pupil-a --next 7 --shots 2"
    whykt(arguments)
    assert imported_by(arguments) & (HEAVY | {"chromadb"}) == {"chromadb"}


def test_the_demo_says_that_it_is_simulated(files, whykt, monkeypatch):
    two_answers = read_log(small_class()[:2])  # the whole report is built in the README's test
    monkeypatch.setattr("whykt.teaching.report.commands.demo_class", lambda: two_answers)
    printed = whykt("demo")
    assert "simulated" in printed.splitlines()[0]
    traced = whykt("trace demo --student s1 --select similar --no-store")
    assert set(traced.splitlines()) <= set(printed.splitlines())


def test_json_is_one_value_with_the_promised_keys(files, whykt):
    result = json.loads(whykt(f"trace {files} --student pupil-a --next 3 --json"))
    assert (result["student"], result["exercise"]) == ("pupil-a", "3")
    assert f"{round(100 * result['probability'])}%" in result["explanation"]
    assert [shot["correct"] for shot in result["shots"]] == [True, True, False, False, True, False]
    assert {"concept", "level", "mastery"} <= result["knowledge_state"][0].keys()


def test_all_writes_a_line_a_student_and_never_over_an_input(files, whykt, tmp_path):
    whykt(f"trace {files} --all --out all.jsonl")
    lines = (tmp_path / "all.jsonl").read_text().splitlines()
    assert [json.loads(line)["student"][-1] for line in lines] == list("abcd")
    assert "input file" in whykt(f"trace {files} --all --out log.csv", code=2)


def test_inspect_lists_opens_compares_and_cleans(files, whykt):
    with MockServer(truthful) as server:
        llm = f"--llm openai:mock --base-url {server.url} --llm-probability"
        printed = whykt(f"trace {files} --student pupil-a --at 6 {llm}")
        assert "until fitted: Probably right, with a 75%" in printed
    whykt(f"trace {files} --student pupil-a --at 6 --shots 1 --select first")
    plain, with_llm = (run["id"] for run in json.loads(whykt("inspect --json")))
    assert plain in whykt("inspect")
    assert "4 predict  by evidence model and openai:mock" in whykt(f"inspect {with_llm}")
    node = whykt(f"inspect {with_llm} --node predict")
    assert "Reply with one word" in node
    assert "raw reply  by mock-v1\nright" in node
    assert "!=" in whykt(f"inspect {plain} {with_llm}")
    assert "no node 'think'" in whykt("inspect last --node think", code=2)
    assert re.findall(r"\d+", whykt("clean")) == ["2"]
    assert json.loads(whykt("inspect --json")) == []


def test_a_prediction_that_failed_exits_1(files, whykt):
    with MockServer(lambda body: "no idea") as server:
        llm = f"--llm openai:mock@{server.url} --recipe direct"
        assert "unusable twice" in whykt(f"trace {files} --student pupil-a {llm}", code=1)


def test_a_dry_run_makes_no_call(files, whykt):
    with MockServer(truthful) as server:
        printed = whykt(f"trace {files} --all --out o.jsonl --llm openai:m@{server.url} --dry-run")
    assert " 4 calls" in printed
    assert server.requests == []


def test_keys_and_tracing_variables_send_nothing_by_themselves(files):
    with MockServer(truthful) as listener:
        names = ("OPENAI_BASE_URL", "LANGSMITH_ENDPOINT", "LANGCHAIN_ENDPOINT", "LANGSMITH_GATEWAY")
        environment = dict.fromkeys(names, listener.url)
        environment |= dict.fromkeys(("LANGSMITH_TRACING", "LANGCHAIN_TRACING_V2"), "true")
        environment |= dict.fromkeys(("LANGSMITH_API_KEY", "OPENAI_API_KEY"), "a-key")
        code = (
            "import asyncio; from whykt.graph import Tracer\n"
            "t = Tracer('log.csv'); t.trace('pupil-a', 1); list(t.stream('pupil-a', 1))\n"
            "asyncio.run(t.atrace('pupil-a', 1))\n"
        )
        subprocess.run([sys.executable, "-c", code], env=os.environ | environment, check=True)
    assert listener.paths == []


def test_markup_and_control_characters_print_as_text(files, whykt):
    EXERCISES.assign(text="[bold]x[/oops] \x1b[2J").to_csv("exercises.csv", index=False)
    printed = whykt(f"trace {files} --student pupil-a") + whykt("inspect last --node observe")
    assert "[bold]x[/oops]" in printed
    assert "\x1b" not in printed


@pytest.mark.parametrize(
    ("content", "arguments", "message"),
    [
        (None, "--student nobody", "no student 'nobody'"),
        (None, "--student pupil-a --next 99", "no exercise '99'"),
        ("", "--student a", "empty"),
        ("student,exercise\na,1\n", "--student a", "correct"),
    ],
)
def test_bad_input_exits_2_with_one_message(files, whykt, tmp_path, content, arguments, message):
    if content is not None:
        (tmp_path / "log.csv").write_text(content)
    [line] = whykt(f"trace log.csv {arguments}", code=2).splitlines()
    assert line.startswith("whykt: log.csv")
    assert message in line


def test_frcsub_student_7_is_read_back_rightly(data, home, whykt):
    arguments = f"trace {data}/frcsub --student 7 --next 20 --select retrieval --shots 8 --json"
    result = json.loads(whykt(arguments))
    rows = map(json.loads, (data / "frcsub" / "recordings.jsonl").read_text().splitlines())
    marks = next(row for row in rows if row["student_id"] == "7")["is_corrects"]
    assert len(result["shots"]) == 8
    assert all(
        shot["correct"] == (marks[int(shot["exercise"]) - 1] == "1") for shot in result["shots"]
    )
    assert "new attempt" in result["note"]


def test_a_killed_run_resumes_without_paying_again(files, whykt, tmp_path):
    def respond(body):
        if len(server.requests) == 6:
            killed.kill()
            return DROP
        return truthful(body)

    with MockServer(respond) as server:
        run = f"trace {files} --all --select recent --concurrency 1 --llm openai:m@{server.url}"
        run += " --llm-probability"
        killed = subprocess.Popen([sys.executable, "-m", "whykt.cli", *run.split(), "--out=a"])
        assert killed.wait() != 0
        assert not (tmp_path / "a").exists()
        whykt(f"{run} --out a")
        resumed = len(server.requests) - 6
        whykt(f"{run} --out b --no-cache")
        whole = len(server.requests) - 6 - resumed
    assert resumed == whole - 5
    assert (tmp_path / "a").read_text() == (tmp_path / "b").read_text()


def test_a_large_remote_run_needs_a_yes(monkeypatch, capsys):
    monkeypatch.setattr(sys.stdin, "isatty", lambda: False)
    large = Estimate(calls=3000)
    with pytest.raises(typer.BadParameter, match="--yes"):
        BudgetOptions().approval(as_json=False)(large, True)
    BudgetOptions(yes=True).approval(as_json=False)(large, True)
    BudgetOptions().approval(as_json=False)(large, False)
    assert capsys.readouterr().err.count("3,000 calls") == 2


@pytest.mark.parametrize(
    ("arguments", "name"), [("", "run-*.html"), ("a.html", "a.html"), ("last --out b.htm", "b.htm")]
)
def test_inspect_writes_a_page(files, whykt, tmp_path, arguments, name):
    whykt(f"trace {files} --student pupil-a --select recent")
    whykt(f"inspect --html {arguments}")
    assert "Student pupil-a" in next(tmp_path.glob(name)).read_text()
