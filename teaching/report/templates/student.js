// One student's page, drawn when it is opened.
let packedPages;

function pageOf(student) {
  packedPages ??= JSON.parse(byId("pages").textContent);
  return unzip(packedPages[student]).json();
}

// Text in which each #12 leads to that answer. A quotation cites nothing.
function cited(text, student, page) {
  return text.split(/("[^"]*"|#\d+)/).map((part) => {
    const number = /^#\d+$/.test(part) && Number(part.slice(1));
    if (!number || number > page.exercise.length) return part;
    return el("a", { href: `#student-${student}-answer-${number}` }, part);
  });
}

// A sentence by an LLM comes with its producer.
function sentence(claim, student, page) {
  const [text, producer] = [claim].flat();
  const mark = producer && el("abbr", { title: `Written by ${producer}` }, "* ");
  return [mark, cited(text[0].toUpperCase() + text.slice(1), student, page)];
}

function exerciseName(code) {
  const [id] = data.exercises[code];
  return /^\d+$/.test(id) ? `Exercise ${id}` : id;
}

// An exercise's name and text. A long text is folded.
function about(code) {
  const [, whole, start] = data.exercises[code];
  const text = start
    ? withHtml(el("details", { class: "text" }), `<summary>${start}</summary>${whole}`)
    : whole && withHtml(el("div", { class: "text" }), whole);
  return [el("b", {}, exerciseName(code)), text];
}

function practiceCard(student, page) {
  const items = page.practice.map(([code, reason]) =>
    el("li", {}, about(code), el("div", {}, cited(reason, student, page))));
  return el("article", {}, el("h3", {}, "Practise next"), el("ol", {}, items));
}

function predictionCard(student, page) {
  const writer = page.explanation.find(Array.isArray)?.[1];
  const by = [
    `Predicted by the ${page.producer}.`,
    page.llmChance && `The LLM alone says ${page.llmChance}.`,
    data.partialCredit && data.passMark && `An answer passes with ${data.passMark}% of its marks or more.`,
    writer && `* Written by ${writer}. Only what is in brackets was checked.`,
    page.failures.length && `The LLM failed: ${page.failures.join("; ")}.`,
  ];
  const target = exerciseName(page.practice[0][0]);
  const passing = data.passMark ? `scoring ${data.passMark}% or more on ${target}` : `passing ${target}`;
  const outcome = data.partialCredit ? passing : `getting ${target} right`;
  return el("article", {},
    el("h3", {}, `${page.chance} chance of ${outcome}`),
    el("ul", { id: "explanation" }, page.explanation.map((claim) => el("li", {}, sentence(claim, student, page)))),
    el("p", { class: "quiet" }, by.filter(Boolean).join(" ")));
}

function levelChip(state) {
  return state.thin ? chip("thin", "Too early") : chip(`level${state.level}`, data.levels[state.level]);
}

// The topics from the weakest, and a function that draws their chart.
function masterySection(student, page) {
  const states = statesOf(student).sort((a, b) => a.thin - b.thin || a.mastery - b.mastery);
  const chart = el("div", { id: "chart", role: "img" });
  const caption = el("p", { class: "quiet" }, "Mastery of each topic in turn, with its 90% range.");
  const overTime = page.points[0].length > states.length;
  const buttons = states.map((state, n) => el("button", { onclick: () => choose(n) }, data.topics[state.topic]));
  function choose(chosen) {
    buttons.forEach((button, n) => (button.ariaPressed = n === chosen));
    caption.replaceChildren(el("b", {}, data.topics[states[chosen].topic]), " over time, with its 90% range.");
    return drawCourse(chart, page, states[chosen]);
  }
  const rows = states.map((state, n) =>
    el("tr", {},
      el("th", { scope: "row" }, overTime ? buttons[n] : data.topics[state.topic]),
      el("td", {}, `${state.score}% `, el("span", { class: "quiet" }, `on\u00a0${state.exercises}`)),
      el("td", {}, `${state.mastery}% `, el("span", { class: "quiet measure" }, `${state.low}–${state.high}`)),
      el("td", {}, data.levels && levelChip(state))));
  const table = el("table", { class: "list" }, headings("Topic", "Score", "Mastery", data.levels && "Level"), el("tbody", {}, rows));
  const all = el("button", {}, `Show all ${states.length} topics`);
  fold(table, all);
  const section = el("section", {}, el("h2", {}, "Mastery"),
    el("div", { class: "halves" },
      el("div", { class: "topics" }, table, el("p", {}, all)), el("div", { class: "course" }, caption, chart)));
  return [section, () => (overTime ? choose(0) : drawTopics(chart, page, states))];
}

function answersSection(student, page) {
  const latest = new Map(page.exercise.map((code, row) => [code, row]));
  const rows = page.exercise.map((code, row) => {
    const score = page.score[row];
    const zero = page.skipped.includes(row) ? "– Skipped" : "✗ Wrong";
    const result = { 0: chip("level2", zero), 100: chip("level1", "✓ Right") }[score] ?? chip("unknown", `Scored ${score}%`);
    return el("tr", { id: `student-${student}-answer-${row + 1}`, tabindex: -1 },
      el("td", {}, `#${row + 1} `, el("span", { class: "quiet" }, dayOf(page, row))),
      el("td", {}, result,
        latest.get(code) > row && el("div", { class: "quiet" }, cited(`Replaced by #${latest.get(code) + 1}`, student, page))),
      el("td", {}, about(code)),
      el("td", {}, page.reading[row] && sentence(page.reading[row], student, page)));
  });
  return el("section", {}, el("h2", {}, "Every answer"),
    el("table", { class: "list answers" }, headings("Answer", "Result", "Exercise", "What it suggests"), el("tbody", {}, rows)));
}

// Returns the function that draws the chart, for when the page is on show.
async function buildStudent(student) {
  const page = await pageOf(student);
  const [mastery, draw] = masterySection(student, page);
  const exercises = new Set(page.exercise).size;
  const neighbour = (other, text) => other in data.names && el("a", { href: `#student-${other}` }, text);
  byId("student").replaceChildren(
    el("header", {},
      el("h1", {}, data.names[student]),
      el("p", { class: "quiet" }, `${counted(page.exercise.length, "answer")} · average score ${data.overall[student]}%`,
        exercises < page.exercise.length && ` on the latest attempts at ${counted(exercises, "exercise")}. `
          + "Mastery, the prediction and the reasons for practice draw on every attempt."),
      page.blanks > 0 && el("p", { class: "notice" }, `Left ${counted(page.blanks, "question")} blank, which the scores leave out.`),
      el("nav", {},
        el("a", { href: "#map" }, "← Class"), neighbour(student - 1, "Previous"), neighbour(student + 1, "Next"),
        el("a", { href: `#handouts-${student}` }, "Handout"),
        data.app && el("a", { href: `${data.app}student?id=${encodeURIComponent(data.ids[student])}` }, "What if, and correct a level"),
        printButton())),
    el("h2", {}, "What next"),
    el("div", { class: "cards" }, practiceCard(student, page), predictionCard(student, page)),
    mastery,
    answersSection(student, page));
  return draw;
}

async function buildHandouts(students, back) {
  const pages = await Promise.all(students.map(pageOf));
  const sheets = withHtml(el("div"), pages.map((page) => page.handout).join(""));
  const bar = el("nav", {}, el("a", { href: back }, "← Back"), printButton());
  byId("printouts").replaceChildren(bar, sheets);
}
