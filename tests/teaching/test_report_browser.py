"""The report in Chromium. `opened` fails a test on any request or script error."""

import re

import pandas as pd
import pytest
from browser import opened
from classes import simulated
from playwright.sync_api import expect

from whykt.records import read_log
from whykt.teaching.calibration import HeldOutAccuracy
from whykt.teaching.report import class_report
from whykt.teaching.report.commands import render_report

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
        assert headings == (start + exercises[:15] + start + exercises[15:]) * 2  # of 30 rows each
        names = page.locator("#map tbody tr:not(.average) th:visible").all_text_contents()
        assert sorted(names) == sorted([f"s{n}" for n in range(60)] * 2)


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


def scrolled(page, top):
    page.wait_for_function("top => Math.abs(scrollY - top) < 1", arg=top)


def test_back_and_reload_keep_the_place_and_the_sort(browser, report):
    with opened(browser, report, width=700) as page:
        page.get_by_label("Show").select_option("scores by exercise")
        page.get_by_role("button", name="Show more").click()
        page.get_by_role("button", name="Overall score").dblclick()
        page.get_by_role("button", name="Show all 30").click()
        page.locator("#question-table").get_by_role("button", name="Discrimination").click()
        page.get_by_label("Find").fill("s")
        link, frame = page.locator("#heatmap a").nth(55), page.locator("#map-frame")
        link.scroll_into_view_if_needed()
        frame.evaluate("frame => frame.scrollLeft = 200")

        def shown():
            tables = page.locator("#heatmap, #question-table").all_inner_texts()
            inside = frame.evaluate("frame => [frame.scrollLeft, frame.scrollTop]")
            return tables, inside, page.get_by_label("Find").input_value()

        def open_student():
            link.click()
            page.wait_for_selector("#chart svg")

        top, before = page.evaluate("scrollY"), shown()
        assert min(top, *before[1]) > 0
        back_link = page.get_by_role("link", name="← Class")
        for steps in (
            [open_student, page.go_back],
            [page.reload],
            [open_student, page.reload, page.go_back],
            [open_student, back_link.click],
        ):
            for step in steps:
                step()
            expect(link).to_be_visible()
            scrolled(page, top)
            assert shown() == before

        open_student()
        page.evaluate("scrollTo(0, 900)")
        page.wait_for_function("() => history.state.place.top === 900")
        page.reload()
        scrolled(page, 900)


@pytest.mark.parametrize("width", [700, 1800], ids=["wider than the page", "narrower"])
def test_the_maps_headings_stay_in_view(browser, report, width):
    with opened(browser, report, width=width, height=600) as page:
        page.get_by_label("Show").select_option(index=int(width < 1000))
        page.locator("#heatmap a").last.evaluate("link => link.scrollIntoView({block: 'end'})")
        expect(page.locator("#heatmap a").first).not_to_be_in_viewport()
        expect(page.get_by_role("button", name="Overall score")).to_be_in_viewport(ratio=0.9)


def test_paper_has_every_exercise_and_the_screen_is_as_it_was(browser, report):
    with opened(browser, report) as page:
        rows = page.locator("#question-table tbody tr:visible")
        page.wait_for_selector("#heatmap td")
        before = page.inner_text("#class")
        page.pdf()
        assert page.inner_text("#class") == before
        expect(rows).to_have_count(15)
        page.emulate_media(media="print")
        expect(rows).to_have_count(30)


LONG_NAME = "Maria Fernanda Guadalupe de los Santos Oyelaran-Whitcombe"
NAMES = ["José Álvarez", "Søren O'Neill", LONG_NAME, "王小明", "Ann Lee", "Bo Ek"]
QUIZ = "Year 9 Mathematics autumn term assessment on fractions, decimals and percentages"
QUESTION = r"Tickets cost $5 and $6. " * 10 + r"What is $\frac{1}{2}$ of it? (A) $x^2$ (B) none"


@pytest.fixture(scope="module")
def retaken():
    """Ten questions. Everyone scored a third, but José then retook them all for full marks."""
    emails = [f"u{n}+x@school.example" for n in range(len(NAMES))]
    questions = [f"{QUIZ}: Q{n}" for n in range(1, 11)]
    attempts = [(email, name, 1 / 3, 1.7e9) for email, name in zip(emails, NAMES, strict=True)]
    attempts.append((emails[0], NAMES[0], 1, 1.8e9))
    frame = pd.DataFrame(attempts, columns=["student", "name", "score", "time"])
    frame = frame.merge(pd.Series(questions, name="exercise"), how="cross")
    texts = pd.DataFrame({"exercise": questions, "text": QUESTION})
    return read_log(frame.assign(quiz=QUIZ, sitting=1), exercises=texts)


@pytest.fixture(scope="module")
def retaken_report(retaken, tmp_path_factory):
    path = tmp_path_factory.mktemp("retaken") / "r.html"
    class_report(retaken, path, model="exercise-mean")
    return path


def test_every_score_is_on_latest_attempts(browser, retaken_report):
    """The class's score is (100 + 5 * 33.3) / 6 = 44."""
    with opened(browser, retaken_report) as page:
        expect(page.locator("#attempts")).to_contain_text("latest attempt")
        row = page.locator("#heatmap tr", has_text="José")
        page.get_by_label("Show").select_option("scores by exercise")
        expect(row.locator("td")).to_have_text(["100"] * 11)
        expect(page.locator("#heatmap .average td")).to_have_text(["", *["44"] * 10])
        page.get_by_label("Show").select_option("mastery by topic")
        expect(row.locator("td").last).to_have_attribute(
            "title", re.compile("100% on 10 exercises")
        )
        expect(page.locator("#heatmap .average td")).to_have_text(["", "44"])
        expect(page.locator("#question-table .measure")).to_have_text(["44%"] * 10)
        expect(page.locator("#todo")).to_contain_text("6 students averaged 44%")
        row.get_by_role("link").click()
        expect(page.locator("#student header")).to_contain_text("100% on the latest attempts")
        expect(page.locator(".topics td").first).to_have_text("100% on\xa010")
        expect(page.locator(".answers tbody tr").first).to_contain_text("Replaced by #11")
        page.get_by_role("link", name="Handout", exact=True).click()
        expect(page.locator(".handout")).to_contain_text(
            "10 exercises, with an average score of 100%"
        )
        expect(page.locator(".handout .measure")).to_have_text("100%")


def test_long_names_and_headings_are_not_cut_off(browser, retaken_report):
    with opened(browser, retaken_report, width=600) as page:
        page.get_by_label("Show").select_option("scores by exercise")
        headings = page.locator("#heatmap thead th").all_inner_texts()[2:]
        assert [each.split()[-1] for each in headings] == [f"Q{n}" for n in range(1, 11)]
        overflows = "n => n.scrollWidth > n.clientWidth + 1 || n.scrollHeight > n.clientHeight + 1"
        labels = page.locator("#heatmap :is(th, a, button)")
        assert labels.evaluate_all(f"all => all.filter({overflows}).map(n => n.innerText)") == []
        expect(page.get_by_role("link", name=LONG_NAME, exact=True)).to_be_visible()


def test_find_takes_a_name_as_it_may_be_typed_or_the_start_of_an_email(browser, retaken_report):
    wanted = {"jose alvarez": 0, "Álvarez, J": 0, "oneill soren": 1, "whitcombe maria": 2}
    wanted |= {"王 小明": 3, "U4+": 4, "u5+x@school.example": 5}
    with opened(browser, retaken_report) as page:
        page.wait_for_selector("#heatmap td")
        for typed, student in wanted.items():
            page.get_by_label("Find").fill(typed)
            assert column(page, 1) == [NAMES[student]], typed
        for typed in ("school", "@", "ann ek"):
            page.get_by_label("Find").fill(typed)
            assert column(page, 1) == []


def test_a_question_is_typeset_wherever_it_is_shown_and_whole_on_a_handout(browser, retaken_report):
    with opened(browser, retaken_report) as page:
        for part in ("#todo", "#question-table"):
            page.locator(f"{part} .text summary").first.click()
            expect(page.locator(f"{part} mfrac").first).to_be_visible()
        page.locator("#heatmap a").first.click()
        expect(page.locator(".answers mfrac")).to_have_count(10)
        expect(page.locator("#student ol mfrac")).to_have_count(3)
        page.get_by_role("link", name="Handout", exact=True).click()
        question = page.locator(".handout .text").first
        expect(question).to_have_text(re.compile(r"^Tickets cost \$5 and \$6\..*\(B\) none$"))
        expect(question.locator("msup")).to_be_visible()


@pytest.mark.parametrize("hidden", [False, True])
def test_a_report_in_the_app_links_to_it_unless_names_are_hidden(
    browser, retaken, tmp_path, hidden
):
    numbers = {student: n for n, student in enumerate(retaken.students)} if hidden else None
    made = render_report(retaken, numbers=numbers, model="exercise-mean")
    about = dict.fromkeys(["llm", "stopped", "now", "one_test", "sheet"])
    html = made.document.html(
        HeldOutAccuracy(**made.findings["trust"] | {"bands": []}),
        **about,
        title="9B",
        hidden=hidden,
        app="/classes/ab12/",
        corrections=[("Ann Lee", "<Sums>", "good"), ("Bo Ek", "Shapes", "fail")],
    )
    (tmp_path / "r.html").write_text(html, encoding="utf-8")
    if hidden:
        assert not re.search(r"Ann Lee|school\.example|/classes/", html)
        return
    with opened(browser, tmp_path / "r.html") as page:
        home = page.locator("nav a").first
        assert (home.inner_text(), home.get_attribute("href")) == ("← Class home", "/classes/ab12/")
        expect(page.locator("#corrections")).to_have_text(
            "Levels that you corrected: Ann Lee, <Sums>: good; Bo Ek, Shapes: fail."
        )
        page.locator("#heatmap").get_by_role("link", name="Ann Lee").click()
        expect(page.get_by_role("link", name="What if, and correct a level")).to_have_attribute(
            "href", "/classes/ab12/student?id=u4%2Bx%40school.example"
        )
