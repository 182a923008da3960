import os
import sys
from pathlib import Path
from subprocess import PIPE, Popen
from unittest.mock import patch

import pytest
from ray_nodes import Nodes

# A model, a selector and a task with a node, which say on which node they ran.
OWN = """
import os, pathlib, time
from whykt.models import Stepwise
from whykt.nodes.tasks import RightOrWrong

MARKS = pathlib.Path({marks!r})

def mark(what):
    node = os.environ.get("NODE")
    if node and not (MARKS / f"{{what}}-{{node}}").exists():
        (MARKS / f"{{what}}-{{node}}").write_text(str(os.getpid()))
        for _ in range(600):  # until another node has work too
            if len(list(MARKS.glob(f"{{what}}-*"))) > 1:
                break
            time.sleep(0.1)
    while node and (MARKS / f"hold-{{what}}-{{node}}").exists():
        time.sleep(0.1)

class Streak(Stepwise):
    name = "streak"

    def learn(self, cohort, seed):
        mark("fit")
        self.learnt["rate"] = float(cohort.correct.mean())

    def guess(self, past, target):
        mark("guess")
        return (self.learnt["rate"] + sum(each.correct for each in past)) / (len(past) + 1)

def misses(past, target, k):
    mark("pick")
    return [each for each in past if not each.correct][-k:]

def temper(state, context):
    mark("node")
    value = 0.25 + state["prediction"].value / 2
    return {{"prediction": context.task.prediction(value, state["target"].exercise, "tempered")}}

class Cautious(RightOrWrong):
    name = "cautious"
    after = {{"predict": temper}}
"""


@pytest.fixture(scope="package")
def nodes():
    pytest.importorskip("ray")
    cluster = Nodes()
    try:
        with patch.dict(os.environ, cluster.env):
            yield cluster
    finally:
        cluster.close()


@pytest.fixture(scope="module")
def address(nodes):
    """A cluster that this process has joined, so that workers last for all of a module's tests."""
    with nodes.joined():
        yield nodes.address


@pytest.fixture
def own(tmp_path, monkeypatch):
    """Puts `own.py` in the working folder, which is not the workers'. Gives its marks' folder."""
    marks = tmp_path / "marks"
    marks.mkdir()
    (tmp_path / "own.py").write_text(OWN.format(marks=str(marks)))
    monkeypatch.chdir(tmp_path)
    return marks


@pytest.fixture
def command():
    """Starts whykt as a process, as a shell would."""
    started = []

    def start(arguments, **env):
        program = Path(sys.executable).with_name("whykt")
        options = {"stdout": PIPE, "stderr": PIPE, "text": True, "env": os.environ | env}
        started.append(Popen([program, *arguments.split()], **options))
        return started[-1]

    yield start
    for process in started:
        process.kill()
        process.communicate()
