import io
import sys
from threading import Event

import pytest

from whykt.utils import progress as module
from whykt.utils.progress import progress, working


class Terminal(io.StringIO):
    def __init__(self):
        super().__init__()
        self.drawn = Event()

    def isatty(self):
        return True

    def write(self, text):
        count = super().write(text)
        if "Fitting" in text:
            self.drawn.set()
        return count


def test_quick_work_prints_nothing_and_loses_no_item(capsys, monkeypatch):
    monkeypatch.setattr(module, "DELAY", 600)
    with working("Fitting"):
        assert list(progress(iter("abc"), "Fitting")) == ["a", "b", "c"]
    assert capsys.readouterr().err == ""


@pytest.mark.parametrize("counted", [False, True])
def test_work_shows_before_its_first_step_ends(counted, monkeypatch):
    monkeypatch.setattr(module, "DELAY", 0.01)
    monkeypatch.setattr(sys, "stderr", terminal := Terminal())
    if counted:
        assert [terminal.drawn.wait(60) for _ in progress([1], "Fitting")] == [True]
    else:
        with working("Fitting"):
            assert terminal.drawn.wait(60)
