// The address's fragment says what is on show, so that Back and bookmarks work.
const reportTitle = document.title;
let studentOnShow = null;

function showOnly(id, title = reportTitle) {
  for (const main of document.querySelectorAll("main")) main.hidden = main.id !== id;
  document.title = title;
}

function goTo(node) {
  node.tabIndex = -1;
  node.focus({ preventScroll: true });
  node.scrollIntoView({ block: node.tagName === "TR" ? "center" : "start" });
}

async function route() {
  const place = history.state?.place;
  const fromStudent = !byId("student").hidden;
  const [, view, number] = location.hash.match(/^#(student|handouts)(?:-(\d+))?/) ?? [];
  const student = number in data.names ? Number(number) : null;
  if (view === "student" && student !== null) {
    const draw = student !== studentOnShow && (await buildStudent(student));
    studentOnShow = student;
    showOnly("student", data.names[student]);
    goTo(byId(location.hash.slice(1)) ?? byId("student"));
    if (draw) draw();
  } else if (view === "handouts") {
    const one = student !== null;
    await buildHandouts(one ? [student] : [...data.names.keys()], one ? `#student-${student}` : "#class");
    showOnly("printouts", one ? data.names[student] : "Handouts");
    goTo(byId("printouts"));
  } else {
    showOnly("class");
    fitMap();
    const target = location.hash && byId(location.hash.slice(1));
    if (target?.tagName === "TR") byId("all-questions").click();
    if (target) goTo(target);
    if (fromStudent && location.hash === "#map" && classPlace) returnTo(classPlace);
  }
  if (place) returnTo(place);
}

function startQuestions() {
  const table = byId("question-table");
  const body = table.tBodies[0];
  sortable(table.tHead.rows[0], (column, direction) => {
    const value = (row) => Number(row.cells[column].dataset.value);
    body.append(...[...body.rows].sort((a, b) => direction * (value(a) - value(b))));
  });
  fold(table, byId("all-questions"));
}

function navigate() {
  pendingRoutes++;
  routing = routing.then(route).catch(reportError).then(() => {
    pendingRoutes--;
    remember();
  });
}

document.querySelector("nav").append(printButton());
startMap();
startQuestions();
startHistory();
let routing = Promise.resolve();
navigate();
addEventListener("hashchange", navigate);
addEventListener("beforeprint", preparePaper);
addEventListener("afterprint", clearPaper);
