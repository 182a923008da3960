"""A simulated class's quizzes, in the files that Moodle's "Download table data as" gives."""

import csv
import zipfile
from xml.sax.saxutils import escape

import pandas as pd
from classes import simulated

NAMES = ["Åberg", "Brandt", "Castell", "Dufour", "Eskola", "Farrow", "Gallo", "Haddad"]
# The headers up to the grade; a question; a date; finished, unfinished, the average and ungraded.
LANGUAGES = {
    "en": (
        "Last name|First name|Email address|Status|Started|Completed|Duration|Grade",
        "Q. {}|{} March 2026  9:{} AM|Finished|In progress|Overall average|Requires grading",
    ),
    "de": (
        "Nachname|Vorname|E-Mail-Adresse|Status|Begonnen am|Beendet|Verbrauchte Zeit|Bewertung",
        "F {}|{}. März 2026  09:{}|Beendet|In Bearbeitung|Gesamtdurchschnitt|Bewertung notwendig",
    ),
    "es": (
        "Apellido(s)|Nombre|Dirección de correo|Estado|Comenzado el|Finalizado|Tiempo|Calificación",
        "P. {}|{} de marzo de 2026  09:{}|Finalizado|En curso|Promedio general|Sin calificar",
    ),
    "fr": (
        "Nom de famille|Prénom|Adresse de courriel|État|Commencé le|Terminé|Temps utilisé|Note",
        "Q. {}|{} mars 2026  09:{}|Terminée|En cours|Moyenne globale|Nécessite évaluation",
    ),
    "pl": (
        "Nazwisko|Imię|E-mail|Stan|Rozpoczęto|Zakończono|Wykorzystany czas|Ocena",
        "Pyt. {}|{} marca 2026  09:{}|Zakończone|W toku|Średnia ogólna|Wymaga oceny",
    ),
    "zh": (
        "姓|名|電子郵件信箱|作答狀態|開始於|完成於|花費時間|成績",
        "Q:{}|2026年 03月 {}日 09:{}|已經完成|進行中|總平均|需要評分",
    ),
}


def scores(week, students=8, questions=8):
    """Students by questions, out of 2."""
    frame = simulated(0, students, 4, questions, spread=1.5, ease=0.5, marks=4)
    own = frame[frame["quiz"] == f"Quiz {week}"]
    return 2 * own["score"].to_numpy().reshape(students, questions)


def grades(week, language="en", **size):
    """The grades report. It ends with an unfinished attempt and the average, and the first
    student's last answer is still to be graded."""
    headers, words = (each.split("|") for each in LANGUAGES[language])
    question, date, finished, unfinished, average, ungraded = words
    marks, day = scores(week, **size), 7 * week - 5

    def figure(value):
        return f"{value:.2f}".replace(".", "." if language in ("en", "zh") else ",")

    asked = [f"{question.format(n + 1)} /{figure(2)}" for n in range(marks.shape[1])]
    rows = [[*headers[:-1], f"{headers[-1]}/{figure(2 * len(asked))}", *asked]]
    for n, own in enumerate(marks):
        who = [NAMES[n % 8], f"Sam{'x' * (n // 8)}", f"pupil{n}@school.example"]
        when = [date.format(day, 10), date.format(day, 20 + n), f"{10 + n} mins"]
        rows.append([*who, finished, *when, figure(own.sum()), *map(figure, own)])
    rows[1][-1] = ungraded
    rows.append(
        [*rows[2][:3], unfinished, date.format(day, 55), *"---", figure(2), *"-" * len(asked[1:])]
    )
    rows.append([average, *[""] * 6, figure(marks.sum(1).mean()), *map(figure, marks.mean(0))])
    return rows


def responses(week):
    header, *rows = (row[:8] for row in grades(week)[:-2])
    return [[*header, "Question 1", "Response 1", "Response 2"]] + [
        [*row, "What is 6 x 7?", "42", "1"] for row in rows
    ]


def course_totals():
    header = ["First name", "Last name", "Email address", "Quiz: Fractions (Real)"]
    rows = [["Sam", name, f"pupil{n}@school.example", "7.5", "7.5"] for n, name in enumerate(NAMES)]
    return [[*header, "Course total (Real)"], *rows]


def download(path, rows):
    path.parent.mkdir(exist_ok=True)
    if path.suffix == ".xlsx":
        pd.DataFrame(rows).to_excel(path, header=False, index=False, engine="xlsxwriter")
    elif path.suffix == ".ods":
        _write_ods(path, rows)
    else:
        with path.open("w", encoding="utf-8-sig", newline="") as file:
            csv.writer(file).writerows(rows)
    return path


def _write_ods(path, rows):
    cell = '<table:table-cell office:value-type="string"><text:p>{}</text:p></table:table-cell>'
    lines = ("".join(cell.format(escape(text)) for text in row) for row in rows)
    table = "".join(f"<table:table-row>{line}</table:table-row>" for line in lines)
    sheet = f'<office:spreadsheet><table:table table:name="Sheet1">{table}</table:table>'
    with zipfile.ZipFile(path, "w") as file:
        file.writestr("mimetype", "application/vnd.oasis.opendocument.spreadsheet")
        file.writestr("META-INF/manifest.xml", "<manifest:manifest/>")
        file.writestr("content.xml", f"<office:body>{sheet}</office:spreadsheet></office:body>")
