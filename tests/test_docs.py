"""The docs' Python examples that need no file run as written, and their links lead somewhere."""

import re
from pathlib import Path

import pytest
import reference

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
EXAMPLES = [
    pytest.param(code, id=page.name)
    for page in PAGES
    for code in re.findall(r"```python\n(.*?)```", page.read_text(encoding="utf-8"), re.DOTALL)
    if re.search(r"demo_\w*class", code)
]


@pytest.mark.parametrize("code", EXAMPLES)
def test_an_example_runs(code, capsys, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    exec(code, {"__name__": "example"})
    assert capsys.readouterr().out


def test_the_readmes_commands_run_and_its_output_is_real(whykt, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    blocks = dict(re.findall(r"```(sh|text)\n(.*?)```", PAGES[0].read_text("utf-8"), re.DOTALL))
    assert set(blocks["text"].splitlines()) <= set(whykt("demo").splitlines())
    for line in blocks["sh"].splitlines():
        assert whykt(line.removeprefix("whykt "))


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_to_files(page):
    links = re.findall(r"\]\((?!https?:|#)([^)#]+)", page.read_text(encoding="utf-8"))
    assert [link for link in links if not (page.parent / link).exists()] == []


def test_the_api_reference_is_that_of_the_docstrings():
    written = reference.PAGE.read_text(encoding="utf-8")
    assert written == reference.page(), "Run `python tests/reference.py`."
