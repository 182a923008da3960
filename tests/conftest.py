import gc
import os
import signal
import sys
from pathlib import Path

import pytest
from hypothesis import settings

from whykt.cli import main

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=40, database=None)
settings.load_profile("seeded")

# A shell makes its background jobs ignore Ctrl-C, and the processes that tests start inherit that.
signal.signal(signal.SIGINT, signal.default_int_handler)

# Inputs are small and the workers share the cores, so a library's other threads would only spin.
# The libraries read this as they load. A test about threads asks for its own number.
os.environ.update(OMP_NUM_THREADS="1", OPENBLAS_NUM_THREADS="1", TOKENIZERS_PARALLELISM="false")
gc.set_threshold(200_000)  # as the command line does

SHARED = Path(__file__).resolve().parents[2] / "shared" / "data"


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    """One worker runs a whole folder, so that its servers and fitted models are made once."""
    for item in items:
        item.add_marker(pytest.mark.xdist_group(item.path.parent.name))


@pytest.fixture(scope="session", autouse=True)
def _session_home(tmp_path_factory):
    """No test touches the user's own folders."""
    os.environ["WHYKT_HOME"] = str(tmp_path_factory.mktemp("home"))


@pytest.fixture
def home(tmp_path, monkeypatch):
    """An empty WHYKT_HOME for one test."""
    monkeypatch.setenv("WHYKT_HOME", str(tmp_path / "home"))
    return tmp_path / "home"


@pytest.fixture
def workdir(tmp_path, home, monkeypatch):
    """An empty working folder, with an empty WHYKT_HOME."""
    monkeypatch.chdir(tmp_path)
    return tmp_path


@pytest.fixture(scope="module")
def browser():
    """Chromium, for `browser.opened`."""
    from browser import chromium

    with chromium() as launched:
        yield launched


@pytest.fixture(scope="session")
def data():
    """The folder of public data sets, which is not part of the project."""
    if not SHARED.is_dir():
        pytest.skip("the public data sets are not in ../shared/data")
    return SHARED


@pytest.fixture
def whykt(capsys, monkeypatch):
    """Runs the command line, and gives its output, or its message if it exits 2.

    It takes one string to split, or the words apart. `whykt.errors` is the standard error.
    """

    def run(command, *words, code=0):
        monkeypatch.setattr(sys, "argv", ["whykt", *command.split(), *map(str, words)])
        with pytest.raises(SystemExit) as stop:
            main()
        out, run.errors = capsys.readouterr()
        assert stop.value.code == code, run.errors
        assert code != 2 or not out
        return run.errors if code == 2 else out

    return run
