"""A teacher's week in `whykt app`, in Chromium, as docs/for-teachers.md tells it."""

import re
from contextlib import contextmanager
from pathlib import Path

import pytest
from browser import embedded
from moodle import download, grades
from playwright.sync_api import expect
from served import Server

DROP = """([name, text]) => {
  const dataTransfer = new DataTransfer();
  dataTransfer.items.add(new File([text], name));
  document.body.dispatchEvent(new DragEvent("drop", { dataTransfer, bubbles: true }));
}"""


@pytest.fixture(scope="module")
def address(tmp_path_factory):
    database = tmp_path_factory.mktemp("app") / "classes.sqlite"
    command = ("-m", "whykt.cli", "app", "--port", "0", "--no-open")
    with Server("--database", database, command=command) as server:
        yield str(server.client.base_url).rstrip("/")


@contextmanager
def visiting(browser, address, width=1280):
    """It must log no error, and request nothing from elsewhere."""
    page, faults = browser.new_page(), []
    page.set_viewport_size({"width": width, "height": 900})
    page.set_default_timeout(120_000)  # the first fit may have to compile
    page.on("request", lambda sent: sent.url.startswith(address) or faults.append(sent.url))
    page.on("console", lambda message: message.type == "error" and faults.append(message.text))
    page.on("pageerror", lambda error: faults.append(str(error)))
    try:
        page.goto(address)
        yield page
    finally:
        page.close()
        assert faults == []


def follow(page, name, heading):
    """By keyboard, and through any page of progress."""
    page.get_by_role("link", name=name, exact=True).first.press("Enter")
    page.get_by_text(heading).first.wait_for()


def press(page, name, then):
    page.get_by_role("button", name=name, exact=True).press("Enter")
    page.get_by_text(then).first.wait_for()


def test_the_demo_class_is_there_and_its_pages_fit_a_tablet(browser, address):
    assert address.startswith("http://127.0.0.1:")
    with visiting(browser, address, width=768) as page:
        page.goto(f"{address}/classes/demo/")
        for name, heading in [
            ("Topics", "Rename or merge"),
            ("Next quiz", "5 questions for 30 students"),
            ("Print, share, erase", "Export everything"),
            ("Students", "Choose a student"),
            ("s1", "Every answer"),
            ("Files", "These students are simulated"),
        ]:
            follow(page, name, heading)
            assert page.evaluate("document.documentElement.scrollWidth <= innerWidth"), name
            fields = page.locator("input:not([type=hidden]), select")
            assert fields.evaluate_all("all => all.every(e => e.labels.length || e.ariaLabel)")


def test_a_week(browser, address, tmp_path):
    download(first := tmp_path / "MA7-Ratios-grades.xlsx", grades(1))
    download(second := tmp_path / "MA7-Angles-grades.csv", grades(2))
    with visiting(browser, address) as page:
        follow(page, "All classes", "Make a class")
        page.get_by_label("Name").fill("Year 7")
        press(page, "Make the class", "Drop quiz files")
        page.wait_for_load_state()
        page.get_by_label("Drop quiz files").set_input_files(first)
        page.get_by_text("8 students, 8 exercises").wait_for()
        page.wait_for_load_state()
        page.evaluate(DROP, [second.name, second.read_text("utf-8")])
        page.get_by_text("8 students, 16 exercises").wait_for()
        expect(page.get_by_text("marks add up")).to_have_count(2)

        follow(page, "Topics", "Put ; between")
        for number in range(1, 5):
            page.get_by_label(f"Ratios: Q. {number}: topics").fill("Sharing")
        page.keyboard.press("Enter")
        page.get_by_text("Saved.").wait_for()

        follow(page, "Report", "What to do")
        expect(page.locator("#questions")).to_contain_text("Sharing")
        page.locator("#heatmap").get_by_role("link", name="Sam Gallo").press("Enter")
        follow(page, "What if, and correct a level", "Where you know better")
        press(page, "rightly", "nothing is saved")
        press(page, "Sharing: fail", "Undo")
        expect(page.get_by_role("row", name=re.compile("^Sharing Fail"))).to_be_visible()
        follow(page, "Report", "Levels that you corrected")

        follow(page, "← Class home", "Drop quiz files")
        follow(page, "Print, share, erase", "Export everything")
        follow(page, "Make the copy", "It is ready")
        with page.expect_download() as saved:
            page.get_by_role("link", name="Save class-report.html").press("Enter")
        names = embedded(Path(saved.value.path()))["names"]
        assert names == [f"Student {number}" for number in range(1, 9)]

        follow(page, "Print, share, erase", "Export everything")
        page.get_by_label("Student").first.select_option(label="Sam Gallo")
        page.get_by_label("can't be undone").first.check()
        press(page, "Erase the student", "Choose a student")
        expect(page.locator(".links li")).to_have_count(7)
        expect(page.locator("main")).not_to_contain_text("Gallo")
