"""The report in Chromium. `opened` fails a test on any request or script error."""

import re

import pytest
from browser import opened
from classes import simulated
from playwright.sync_api import expect

from whykt.teaching.report import class_report

MARKUP = "</script><img src=x onerror=alert(1)><b>{{7*7}}&amp;"


@pytest.fixture(scope="module")
def report(browser, tmp_path_factory):
    """Sixty students. s1 has one answer on topic A and none on B."""
    frame, path = simulated(0, students=60, spread=1.2), tmp_path_factory.mktemp("in") / "r.html"
    missed = (frame.student == "s1") & (frame.concepts != "C") & (frame.exercise != "q0")
    class_report(frame[~missed], path)
    return path


def column(page, number):
    return page.locator(f"#heatmap tbody tr:not(.average) > :nth-child({number})").all_inner_texts()


def test_the_map_sorts_filters_and_pages_by_keyboard(browser, report):
    with opened(browser, report) as page:
        page.get_by_role("button", name="Show more").press("Enter")
        heading = page.get_by_role("button", name="Overall score")
        for descending in (False, True):
            heading.press("Enter")
            scores = list(map(int, column(page, 2)))
            assert scores == sorted(scores, reverse=descending)
            assert len(scores) == 60
        page.get_by_label("Find").fill("S59")
        assert column(page, 1) == ["s59"]
        page.get_by_role("link", name="s59").last.press("Enter")
        expect(page.locator("#student h1")).to_have_text("s59")


def test_thin_evidence_and_none_look_different_from_a_level(browser, report):
    with opened(browser, report) as page:
        row = page.locator("#heatmap tr", has=page.get_by_role("link", name="s1", exact=True))
        expect(row.locator(".thin")).to_have_text(re.compile(r"\d+\?"))
        expect(row.locator(".unknown")).to_have_text("–")
        expect(row.locator("[class^=level]")).to_have_count(1)


def test_a_student_has_a_chart_and_citations_that_lead_to_the_answer(browser, report):
    with opened(browser, report) as page:
        page.locator("#heatmap a").first.click()
        page.wait_for_selector("#chart svg")
        expect(page.locator("#chart .point")).to_have_count(4)  # three quizzes, and now
        citation = page.locator("#explanation a").first
        cited = citation.inner_text()
        citation.click()
        expect(page.locator("tr:focus td").first).to_contain_text(f"{cited} ")
        expect(page.locator("tr:focus")).to_be_in_viewport()
        page.get_by_role("link", name="← Class").click()
        expect(page.locator("#heatmap")).to_be_visible()


def test_a_question_named_in_the_advice_leads_to_its_row(browser, report):
    with opened(browser, report) as page:
        page.locator("#question-table").get_by_role("button", name="Score").dblclick()
        link = page.locator("#todo a[href^='#question']").first
        link.click()
        expect(page.locator("tr:focus b")).to_have_text(link.inner_text())


def test_many_topics_say_that_there_are_more_and_an_exercise_has_one_name(browser, tmp_path):
    frame = simulated(0, students=4, quizzes=4)
    frame = frame.assign(exercise=frame["exercise"].str[1:], concepts="On " + frame["exercise"])
    class_report(frame, tmp_path / "r.html", model="exercise-mean")
    with opened(browser, tmp_path / "r.html") as page:
        expect(page.get_by_text("Scroll sideways")).to_be_visible()
        assert "question" not in page.inner_text("#class").lower()
        page.locator("#heatmap a").first.click()
        rows = page.locator(".topics tbody tr:visible")
        expect(rows).to_have_count(15)
        page.get_by_role("button", name="Show all 40 topics").press("Enter")
        expect(rows).to_have_count(40)
        name = page.locator("#student ol b").first.inner_text()
        expect(page.get_by_role("heading", name=f"getting {name} right")).to_be_visible()


def test_nothing_spills_off_a_phone(browser, report):
    with opened(browser, report, width=360) as page:
        page.wait_for_selector("#heatmap td")
        assert page.evaluate("document.documentElement.scrollWidth") == 360
        page.locator("#heatmap a").first.click()
        page.wait_for_selector("#chart svg")
        assert page.evaluate("document.documentElement.scrollWidth") == 360


def test_handouts_print_a_page_each_and_nothing_else(browser, report):
    with opened(browser, report) as page:
        page.get_by_role("link", name="Handouts").click()
        expect(page.locator(".handout")).to_have_count(60)
        assert len(re.findall(rb"/Type /Page\b", page.pdf(format="A4"))) == 60


def test_the_print_button_puts_every_student_and_column_on_paper(browser, report):
    with opened(browser, report) as page:
        page.get_by_label("Show").select_option("scores by exercise")
        page.evaluate("window.print = () => dispatchEvent(new Event('beforeprint')); 0")
        page.get_by_role("button", name="Print").click()
        page.emulate_media(media="print")
        headings = page.locator("#map thead th:visible").all_text_contents()
        exercises = [f"q{n}" for n in range(30)]
        start = ["Student", "Overall score"]
        assert headings == start + exercises[:15] + start + exercises[15:]
        expect(page.locator("#map tbody a:visible")).to_have_count(2 * 60)


def test_markup_in_any_text_stays_text(browser, tmp_path):
    frame = simulated(0, students=12, quizzes=1, spread=2, ease=-0.5)
    marked = {name: MARKUP + frame[name] for name in ("student", "exercise", "quiz")}
    frame = frame.assign(**marked, concepts="<b>" + frame["concepts"], response=MARKUP)
    texts = frame[["exercise"]].drop_duplicates().assign(text=MARKUP)
    class_report(frame, tmp_path / "r.html", exercises=texts, title=MARKUP, handouts=tmp_path)
    with opened(browser, tmp_path / "r.html") as page:
        assert page.title() == MARKUP
        page.locator("#heatmap a").first.click()
        expect(page.locator("#student h1")).to_have_text(f"{MARKUP}s0")
        expect(page.locator("#chart .ytick").first).to_contain_text("<b>")
        page.get_by_role("link", name="Handout", exact=True).click()
        expect(page.locator(".handout h1")).to_have_text(f"{MARKUP}s0")
        expect(page.locator("img")).to_have_count(0)
    with opened(browser, tmp_path / "print-all.html") as page:
        expect(page.locator(".handout")).to_have_count(12)
        expect(page.locator("img")).to_have_count(0)
