"""Formulas, headings and partial credit, as the report words them."""

import re
from xml.etree.ElementTree import fromstring

import pytest
from markupsafe import escape

from whykt.records import Exercise
from whykt.teaching.report.formulas import typeset
from whykt.teaching.report.headings import abbreviations, exercise_headings
from whykt.teaching.report.partial_credit import with_passes, with_scores

QUIZ = "Year 9 Mathematics autumn term assessment {} on fractions, decimals and percentages"


def tree(text):
    return fromstring(f"<p>{typeset(text)}</p>")


@pytest.mark.parametrize("around", ["${}$", "$ {} $", "$${}$$", r"\({}\)", r"\[ {} \]"])
def test_a_formula_is_typeset_in_any_delimiters(around):
    formula = around.format(r"\frac{1}{x}")
    [math] = found = tree(f"Is {formula} < 2?")
    assert (found.text, math.tag, math.tail) == ("Is ", "math", " < 2?")
    assert ["".join(part.itertext()) for part in math.find(".//mfrac")] == ["1", "x"]


@pytest.mark.parametrize(
    ("text", "formulas"),
    [
        ("Pay $5 for $x$ pens, or $6.", ["x"]),
        ("The $n$th is $2n+1$.", ["n", "2n+1"]),
        (r"$ T_{1}$, $12+1=$ and $5 for \(y\) $", ["T1", "12+1=", "y"]),
        ("共$$1320$$页，每页$x$字", ["1320", "x"]),
        (r"$a<b$ and $\alpha \le 3$", ["a<b", "α≤3"]),
        (r"$$20%+5\%$$", ["20%+5%"]),
    ],
)
def test_formulas_are_found_among_other_text(text, formulas):
    assert ["".join(each.itertext()) for each in tree(text)] == formulas


@pytest.mark.parametrize(
    "text",
    [
        "$5 and $6",
        "$5-$6, or $5/$6",
        "5$ and 6$",
        "It costs $5, or in US$ a bit more",
        "$5和$6",
        "=$A$1+$B$2",
        "echo $a+$b; $first.$last",
        "$x^2^3$ can't be read",
        r"$\newcommand{\a}{\a\a}\a$",
        "$" + "{" * 900 + "x" + "}" * 900 + "$",
        "<b>&amp;</b>",
    ],
    ids=lambda text: text[:20],
)
def test_prices_code_and_broken_formulas_stay_as_written(text):
    assert typeset(text) == escape(text)


@pytest.mark.parametrize(
    "latex",
    [
        r"\text{<img src=x onerror=alert(1)>}",
        r"\text{&#x3C;img src=x&#x3E;}",
        r"\href{javascript:alert(1)}{x}",
        r"\style{background:url(x)}{x}",
        r"\class{unfold}{x}",
        r'\color{red" onclick="alert(1)}{x}',
        r"\hspace{9999em}x",
    ],
)
def test_a_formula_brings_no_markup_link_or_style(latex):
    for node in list(tree(f"$${latex}$$").iter())[1:]:
        assert re.fullmatch("m[a-z]+", node.tag)
        assert node.attrib == {}


def test_a_text_is_shortened_between_formulas():
    assert typeset("abcdefgh", 4) == "abcd…"
    assert typeset("abcd", 4) == "abcd"
    assert typeset(r"ab $\sqrt{x+1}$ and $y$", 4).striptags() == "ab x+1…"


def test_headings_keep_the_quizs_and_the_questions_numbers():
    quizzes = [QUIZ.format(n) for n in (1, 2, 12)]
    exercises = [Exercise(f"{quiz}: Q{n}", quiz=quiz) for quiz in quizzes for n in (1, 10)]
    lines = [each.split("\n") for each in exercise_headings(exercises)]
    assert [question for _, question in lines] == ["Q1", "Q10"] * 3
    assert [re.findall(r"\d+", quiz)[1] for quiz, _ in lines[::2]] == ["1", "2", "12"]
    assert max(len(quiz) for quiz, _ in lines) <= 25


def test_different_names_never_share_a_heading():
    names = ["Sums", *(f"{'a' * 40}{x}{'b' * 40}{y}{'c' * 40}" for x in "12" for y in "12")]
    short = abbreviations(names, 24)
    assert (short["Sums"], len(set(short.values()))) == ("Sums", 5)


def test_partial_credit_is_never_called_right():
    cited = "#1 (exercise a (i), right, +4), #2 (exercise b, right, +1) "
    cited += "and #3 (exercise c, wrong, -0.2)"
    assert with_scores(cited, [100, 67, 33]) == (
        "#1 (exercise a (i), right, +4), #2 (exercise b, scored 67%, +1) "
        "and #3 (exercise c, scored 33%, -0.2)"
    )
    assert with_passes('2 of 3 right on "1 of 2 right"') == '2 of 3 passed on "1 of 2 right"'
