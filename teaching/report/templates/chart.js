// Mastery over time. The chart library is unpacked when the first chart is drawn.
let library;

function plotly() {
  library ??= unzip(byId("library").textContent).text().then((source) => {
    document.head.append(el("script", {}, source));
    return window.Plotly;
  });
  return library;
}

function dayOf(page, row) {
  if (!page.day || page.day[row] === -1) return "";
  const options = { day: "numeric", month: "short", year: "2-digit", timeZone: "UTC" };
  return new Date(page.day[row] * 864e5).toLocaleDateString("en-GB", options);
}

// Each occasion on the topic, and then where the student stands now.
function pointsOf(page, state) {
  const [topics, rows, mastery, low, high] = page.points;
  const points = [...topics.keys()].filter((n) => topics[n] === state.topic).map((n) => ({
    label: `#${rows[n] + 1}<br>${dayOf(page, rows[n])}`, mastery: mastery[n], low: low[n], high: high[n],
  }));
  return [...points, { ...state, label: "Now" }];
}

async function plot(node, traces, layout) {
  const font = { family: getComputedStyle(node).fontFamily, color: "#56606e" };
  const margin = { l: 45, r: 25, t: 10, b: 45 };
  const config = { displayModeBar: false, responsive: true };
  await (await plotly()).react(node, traces, { showlegend: false, font, margin, ...layout }, config);
}

// The library reads its labels as HTML.
const literal = (text) => el("span", {}, text).innerHTML;
const still = { zeroline: false, fixedrange: true };
const percentAxis = () => ({ ...still, range: [0, 102], ticksuffix: "%", dtick: 25 });
const estimate = (point) => `${point.mastery}% (likely ${point.low}% to ${point.high}%)`;

function drawCourse(node, page, state) {
  const points = pointsOf(page, state);
  const column = (name) => points.map((point) => point[name]);
  const x = [...points.keys()];
  const step = Math.ceil(x.length / (node.clientWidth / 85));
  const tickvals = x.filter((n) => (x.length - 1 - n) % step === 0);
  const edge = { x, mode: "lines", line: { width: 0 }, hoverinfo: "skip" };
  const text = points.map((point) => `${point.label} ${estimate(point)}`);
  const traces = [
    { ...edge, y: column("low") },
    { ...edge, y: column("high"), fill: "tonexty", fillcolor: "rgba(33,102,172,.16)" },
    { x, y: column("mastery"), text, mode: "lines+markers", line: { color: "#2166ac" }, hoverinfo: "text" },
  ];
  const xaxis = { ...still, tickvals, ticktext: tickvals.map((n) => points[n].label), showgrid: false };
  node.ariaLabel = `Mastery went from ${points[0].mastery}% to ${estimate(state)}.`;
  return plot(node, traces, { xaxis, yaxis: percentAxis() });
}

// If each topic came up only once, there is no line to draw, so this shows the latest topics in order.
function drawTopics(node, page, states) {
  const [topics, rows] = page.points;
  const when = (state) => rows[topics.indexOf(state.topic)];
  const shown = [...states].sort((a, b) => when(a) - when(b)).slice(-12);
  const y = [...shown.keys()];
  const error_x = {
    array: shown.map((state) => state.high - state.mastery),
    arrayminus: shown.map((state) => state.mastery - state.low),
    color: "rgba(33,102,172,.25)", thickness: 10, width: 0,
  };
  const x = shown.map((state) => state.mastery);
  const marker = { color: "#2166ac", size: 10 };
  const ticktext = shown.map((state) => literal(data.topicHeadings[state.topic]).replace(/(.{14,22}) (?=.{6})/, "$1<br>"));
  const yaxis = { ...still, tickvals: y, ticktext, range: [y.length - 0.5, -0.5], automargin: true, showgrid: false };
  node.ariaLabel = "The table's mastery figures, with their ranges.";
  const trace = { x, y, error_x, marker, mode: "markers", text: shown.map(estimate), hoverinfo: "text" };
  return plot(node, [trace], { xaxis: percentAxis(), yaxis });
}
