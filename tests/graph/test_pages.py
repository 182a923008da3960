"""The pages of a run and of a comparison, in a real browser."""

from browser import opened
from scripted import EXERCISES, finder, finding, small_class

from whykt.eval import compare
from whykt.graph import load_run, trace
from whykt.graph.run_page import write_run_page
from whykt.records.simulate import simulate

MARKUP = "</pre><img src=x><script>document.title = 'run'</script>"


def test_a_runs_page_draws_the_path_and_opens_each_step(browser, tmp_path):
    chat = finder([finding(99, hypothesis=MARKUP)], [finding()])
    exercises = EXERCISES.assign(text=MARKUP)
    options = {"select": "first", "llm": chat, "llm_probability": True}
    result = trace(small_class(), "pupil-a", "3", exercises=exercises, **options)
    write_run_page(load_run(result.run), tmp_path / "run.html")
    with opened(browser, tmp_path / "run.html", width=390) as page:
        assert page.title() == "Student pupil-a, exercise 3"
        assert sorted(page.locator(".taken title").all_text_contents()) == [
            "analyse to interpret",
            "check to explain",
            "explain to check",
            "interpret to predict",
            "observe to analyse",
            "predict to explain",
        ]
        page.locator("svg a", has_text="predict").click()
        page.locator("section:target summary", has_text="Prompt 1: 10 tokens").press("Enter")
        assert MARKUP in page.locator("section:target pre:visible").inner_text()
        assert "#99 is not among the records" in page.locator("#step-6").inner_text()
        assert page.evaluate("document.documentElement.scrollWidth") <= 390


def test_a_comparisons_page_holds_its_table_and_plots(browser, tmp_path):
    result = compare(simulate(), select=["first", "recent"], shots=[2, 4], folds=2, out=tmp_path)
    with opened(browser, tmp_path / "comparison.html") as page:
        rows = page.locator("table").first.locator("tr:has(td)")
        assert rows.count() == len(result.rows)
        assert f"{result.rows[0]['auc']:.3f}" in rows.first.inner_text()
        assert page.evaluate("[...document.images].map(i => i.naturalWidth > 0)") == [True, True]
