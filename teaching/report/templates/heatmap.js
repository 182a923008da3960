// The class at a glance: students by topics, or by exercises.
const PAGE = 50;
const ON_PAPER = 24; // columns
const NO_ANSWER = { value: null, text: "–", attributes: { class: "unknown", title: "No answer" } };

function scoreCell(score, title = "") {
  const lost = (100 - score) / 100;
  const style = `background:rgba(242,160,76,${lost});box-shadow:inset 0 0 0 1px #eceef1`;
  return { value: score, text: score, attributes: { style, title } };
}

function topicCell(state) {
  if (!state) return NO_ANSWER;
  const record = `scored ${state.score}% on ${counted(state.answers, "answer")}`;
  const value = data.levels ? state.mastery : state.score;
  if (state.thin) {
    return { value, text: `${value}?`, attributes: { class: "thin", title: `Too early to say: ${record}` } };
  }
  if (!data.levels) return scoreCell(value, record);
  const title = `${data.levels[state.level]}: likely ${state.low}% to ${state.high}%; ${record}`;
  return { value, text: value, attributes: { class: `level${state.level}`, title } };
}

const scoreLegend = () => [100, 50, 0].map((score) => el("span", { ...scoreCell(score).attributes, class: "chip" }, `${score}%`));

const topicView = {
  name: data.levels ? "mastery by topic" : "scores by topic",
  columns: data.mapTopics.map(([topic, score]) => ({ name: data.topics[topic], score })),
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
  columns: data.scores.exercises.map((code, n) => {
    const scores = data.scores.rows.map((row) => row[n]).filter((score) => score >= 0);
    const mean = scores.reduce((sum, each) => sum + each) / scores.length;
    const score = mean > 99 ? Math.floor(mean) : Math.round(mean);
    return { name: data.exercises[code][0], score };
  }),
  cells: (student) => data.scores.rows[student].map((score) => (score < 0 ? NO_ANSWER : scoreCell(score))),
  legend: () => [scoreLegend(), chip("unknown", "– No answer")],
};

const map = { view: topicView, order: [], limit: PAGE };

function showView(view) {
  const table = byId("heatmap");
  const names = ["Student", "Overall score", ...view.columns.map((column) => column.name)];
  const head = el("tr", {}, names.map((name) => el("th", { scope: "col", title: name }, name)));
  sortable(head, sortMap);
  table.classList.toggle("crowded", names.length > 10);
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
  const wanted = byId("find").value.trim().toLowerCase();
  const found = map.order.filter((student) => data.names[student].toLowerCase().includes(wanted));
  const average = el("tr", { class: "average" }, el("th", { scope: "row" }, "Class score"), el("td"),
    map.view.columns.map((column) => el("td", {}, column.score)));
  const rows = found.slice(0, map.limit).map((student) =>
    el("tr", {},
      el("th", { scope: "row" }, el("a", { href: `#student-${student}` }, data.names[student])),
      el("td", {}, data.overall[student]),
      map.view.cells(student).map((cell) => el("td", cell.attributes, cell.text))));
  byId("heatmap").tBodies[0].replaceChildren(average, ...rows);
  const left = data.topics.length - data.mapTopics.length;
  byId("shown").textContent = [
    rows.length < data.names.length && `${rows.length} of ${counted(data.names.length, "student")}.`,
    map.view === topicView && left > 0 && `Not shown: ${counted(left, "topic")} with few or no answers.`,
  ].filter(Boolean).join(" ");
  byId("more").hidden = rows.length === found.length;
}

// Paper doesn't scroll, so a wide map is cut into tables that each repeat the names.
function drawPaperMap() {
  map.limit = Infinity;
  drawRows();
  const count = map.view.columns.length;
  const width = Math.ceil(count / Math.ceil(count / ON_PAPER));
  byId("paper").replaceChildren();
  for (let first = 2; first < count + 2; first += width) {
    const table = byId("heatmap").cloneNode(true);
    const elsewhere = `tr > :nth-child(n + 3):is(:nth-child(-n + ${first}), :nth-child(n + ${first + width + 1}))`;
    for (const cell of table.querySelectorAll(elsewhere)) cell.remove();
    table.removeAttribute("id");
    table.style.zoom = Math.min(1, 18 / (width + 2));
    byId("paper").append(table);
  }
}

function startMap() {
  const views = [topicView, exerciseView].filter(Boolean);
  if (!data.levels || data.mapTopics.length < 2) views.reverse();
  byId("view").append(...views.map((view) => el("option", {}, view.name)));
  byId("view").onchange = (event) => showView(views[event.target.selectedIndex]);
  byId("find").oninput = drawRows;
  byId("more").onclick = () => {
    map.limit *= 2;
    drawRows();
  };
  showView(views[0]);
  const frame = byId("heatmap").parentElement;
  const overflow = new ResizeObserver(() => (byId("sideways").hidden = frame.scrollWidth <= frame.clientWidth));
  for (const node of [frame, byId("heatmap")]) overflow.observe(node);
}
