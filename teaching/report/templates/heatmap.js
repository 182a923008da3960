// The class at a glance: students by topics, or by exercises.
const PAGE = 50;
const NO_ANSWER = { value: null, text: "–", attributes: { class: "unknown", title: "No answer" } };

function scoreCell(score, title = "") {
  const lost = (100 - score) / 100;
  const colour = [242, 160, 76].map((channel) => Math.round(255 - lost * (255 - channel)));
  return { value: score, text: score, attributes: { class: "score", style: `background:rgb(${colour})`, title } };
}

function topicCell(state) {
  if (!state) return NO_ANSWER;
  const record = `scored ${state.score}% on ${counted(state.exercises, "exercise")}`;
  const value = data.levels ? state.mastery : state.score;
  if (state.thin) {
    return { value, text: `${value}?`, attributes: { class: "thin", title: `Too early to say: ${record}` } };
  }
  if (!data.levels) return scoreCell(value, record);
  const title = `${data.levels[state.level]}: likely ${state.low}% to ${state.high}%; ${record}`;
  return { value, text: value, attributes: { class: `level${state.level}`, title } };
}

const scoreLegend = () => [100, 50, 0].map((score) => el("span", { ...scoreCell(score).attributes, class: "chip score" }, `${score}%`));

const topicView = {
  name: data.levels ? "mastery by topic" : "scores by topic",
  columns: data.mapTopics.map(([topic, score]) => ({ name: data.topics[topic], heading: data.topicHeadings[topic], score })),
  cells(student) {
    const states = new Map(statesOf(student).map((state) => [state.topic, state]));
    return data.mapTopics.map(([topic]) => topicCell(states.get(topic)));
  },
  legend: () => [
    data.levels ? data.levels.map((name, n) => chip(`level${n}`, name)) : scoreLegend(),
    chip("thin", "? Too early to say"),
    chip("unknown", "– No answer"),
    data.levels && el("span", { class: "quiet" }, "Mastery is the chance on a typical exercise that needs this topic alone."),
  ],
};

const exerciseView = data.scores && {
  name: "scores by exercise",
  columns: data.scores.exercises.map((code, n) => ({
    name: data.exercises[code][0], heading: data.scores.headings[n], score: data.scores.means[n],
  })),
  cells: (student) => data.scores.rows[student].map((score) => (score < 0 ? NO_ANSWER : scoreCell(score))),
  legend: () => [scoreLegend(), chip("unknown", "– No answer")],
};

const views = [topicView, exerciseView].filter(Boolean);
if (!data.levels || data.mapTopics.length < 2) views.reverse();
const map = { view: topicView, order: [], limit: PAGE };

const headingRow = (columns) => el("tr", {},
  [{ heading: "Student" }, { heading: "Overall score" }, ...columns].map(({ name, heading }) =>
    el("th", { scope: "col", title: name ?? heading }, heading)));

const classRow = (columns) => el("tr", { class: "average" },
  el("th", { scope: "row" }, "Class score"), el("td"), columns.map((column) => el("td", {}, column.score)));

const studentRow = (student, name, cells) => el("tr", {},
  el("th", { scope: "row" }, name),
  el("td", {}, data.overall[student]),
  cells.map((cell) => el("td", cell.attributes, cell.text)));

const isCrowded = (columns) => columns.length > 8;
const studentsFound = () => map.order.filter(matcher(byId("find").value));

function showView(view) {
  const table = byId("heatmap");
  const head = headingRow(view.columns);
  byId("view").value = view.name;
  sortable(head, sortMap);
  table.classList.toggle("crowded", isCrowded(view.columns));
  table.replaceChildren(el("thead", {}, head), el("tbody"));
  byId("legend").replaceChildren(...el("p", {}, view.legend()).childNodes);
  Object.assign(map, { view, order: [...data.names.keys()] });
  drawRows();
}

// Students with no answer in the column come last, either way.
function sortMap(column, direction) {
  const key = (student) => [student, data.overall[student]][column] ?? map.view.cells(student)[column - 2].value;
  const keys = data.names.map((_, student) => key(student));
  map.order.sort((a, b) => (keys[a] === null) - (keys[b] === null) || direction * (keys[a] - keys[b]));
  drawRows();
}

function drawRows() {
  const found = studentsFound();
  const rows = found.slice(0, map.limit).map((student) =>
    studentRow(student, el("a", { href: `#student-${student}` }, data.names[student]), map.view.cells(student)));
  byId("heatmap").tBodies[0].replaceChildren(classRow(map.view.columns), ...rows);
  const left = data.topics.length - data.mapTopics.length;
  byId("shown").textContent = [
    rows.length < data.names.length && `${rows.length} of ${counted(data.names.length, "student")}.`,
    map.view === topicView && left > 0 && `Not shown: ${counted(left, "topic")} with few or no answers.`,
  ].filter(Boolean).join(" ");
  byId("more").hidden = rows.length === found.length;
}

// A map that fits the page scrolls with it. A wider one scrolls in its frame, both ways, because
// headings can stay in view only within what scrolls.
function fitMap() {
  const wide = byId("heatmap").offsetWidth > byId("map-frame").offsetWidth;
  byId("map-frame").classList.toggle("wide", wide);
  byId("sideways").hidden = !wide;
}

function startMap() {
  byId("view").append(...views.map((view) => el("option", {}, view.name)));
  byId("view").onchange = (event) => showView(views[event.target.selectedIndex]);
  byId("find").oninput = drawRows;
  byId("more").onclick = () => {
    map.limit *= 2;
    drawRows();
  };
  showView(views[0]);
  const overflow = new ResizeObserver(() => requestAnimationFrame(fitMap));
  for (const id of ["map", "heatmap"]) overflow.observe(byId(id));
}
