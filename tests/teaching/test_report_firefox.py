"""The report in Firefox. `firefox` fails the test on any script error."""

from classes import simulated
from firefox import firefox

from whykt.teaching.report import class_report

SCORES = (
    "[...document.querySelectorAll('#heatmap td:nth-child(2)')].slice(1).map(c => +c.innerText)"
)
HEIGHT = "document.querySelector('#student mfrac > :{}-child').getBoundingClientRect().top"


def test_the_map_a_student_and_the_history_work_in_firefox(tmp_path):
    frame, path = simulated(0, students=20, spread=1.5), tmp_path / "r.html"
    texts = frame[["exercise"]].drop_duplicates().assign(text=r"What is $\frac{1}{2}$ of $6?")
    class_report(frame, path, exercises=texts, model="exercise-mean")
    scores = sorted(round(100 * each) for each in frame.groupby("student")["correct"].mean())
    with firefox(tmp_path / "profile") as tab:
        tab.open(path)
        tab.click("#heatmap th:nth-child(2) button")
        assert tab.evaluate(SCORES) == scores
        tab.evaluate("scrollTo(0, 700)")
        tab.until("history.state?.place.top === 700")

        tab.click("#heatmap a")
        tab.until("!!document.querySelector('#chart svg')")
        assert tab.evaluate(HEIGHT.format("first")) < tab.evaluate(HEIGHT.format("last"))

        tab.reload()
        tab.until("!!document.querySelector('#chart svg')")
        tab.evaluate("history.back()")
        tab.until("!document.getElementById('class').hidden && scrollY === 700")
        assert tab.evaluate(SCORES) == scores
