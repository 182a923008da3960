// The page as it is printed: nothing folded, and the map cut into tables that each fit a sheet.
const PAPER_COLUMNS = 20;
const PAPER_ROWS = 40;
let openedForPaper = [];

// The fewest even parts of a list that have at most `most` items each, as [start, end].
function evenParts(length, most) {
  const size = Math.ceil(length / Math.ceil(length / most));
  return Array.from({ length: Math.ceil(length / size) || 0 }, (_, n) => [n * size, (n + 1) * size]);
}

// Small tables also print far faster than one that the browser has to break across sheets.
function paperTables() {
  const students = studentsFound();
  const tables = [];
  for (const rows of evenParts(students.length, PAPER_ROWS)) {
    const shown = students.slice(...rows).map((student) => [student, map.view.cells(student)]);
    for (const part of evenParts(map.view.columns.length, PAPER_COLUMNS)) {
      const columns = map.view.columns.slice(...part);
      const head = headingRow(columns);
      for (const heading of head.cells) heading.append(el("span", {}, heading.firstChild));
      const body = shown.map(([student, cells]) => studentRow(student, data.names[student], cells.slice(...part)));
      tables.push(el("table", { class: isCrowded(columns) ? "heatmap crowded" : "heatmap" },
        el("thead", {}, head), el("tbody", {}, classRow(columns), body)));
    }
  }
  return tables;
}

function preparePaper() {
  openedForPaper.push(...document.querySelectorAll("details:not([open])"));
  for (const details of openedForPaper) details.open = true;
  if (!byId("class").hidden) byId("paper").replaceChildren(...paperTables());
}

function clearPaper() {
  for (const details of openedForPaper) details.open = false;
  openedForPaper = [];
  byId("paper").replaceChildren();
}
