// Each entry of the browser's history keeps how the report was left, for Back and reload.
let pendingRoutes = 0; // while there are any, what is on show isn't yet the entry's page
let classPlace = null; // where the class's page was left
let rememberLater;

const onShow = (selector) => [...document.querySelectorAll(`main:not([hidden]) ${selector}`)];

// How far the page on show is scrolled, and what is unfolded on it.
function currentPlace() {
  return {
    top: scrollY,
    frames: onShow(".scroll").map((frame) => [frame.scrollLeft, frame.scrollTop]),
    open: onShow("details").map((details) => details.open),
    unfolded: onShow(".unfold").map((button) => button.hidden),
  };
}

function returnTo(place) {
  onShow("details").forEach((details, n) => (details.open = place.open[n]));
  onShow(".unfold").forEach((button, n) => place.unfolded[n] && button.click());
  onShow(".scroll").forEach((frame, n) => frame.scrollTo(...(place.frames[n] ?? [0, 0])));
  scrollTo(0, place.top);
}

function currentControls() {
  const sorts = { map: sortOf(byId("heatmap")), exercises: sortOf(byId("question-table")) };
  return { view: map.view.name, find: byId("find").value, limit: map.limit, sorts };
}

function restoreControls({ view, find, limit, sorts }) {
  byId("find").value = find;
  map.limit = limit;
  showView(views.find((each) => each.name === view) ?? views[0]);
  restoreSort(byId("heatmap"), sorts.map);
  restoreSort(byId("question-table"), sorts.exercises);
}

function remember() {
  clearTimeout(rememberLater);
  if (pendingRoutes > 0) return;
  const place = currentPlace();
  if (!byId("class").hidden) classPlace = place;
  history.replaceState({ place, classPlace, controls: currentControls() }, "");
}

// Browsers limit how often the history may be written.
function rememberSoon() {
  clearTimeout(rememberLater);
  rememberLater = setTimeout(remember, 100);
}

function startHistory() {
  history.scrollRestoration = "manual";
  if (history.state?.controls) {
    restoreControls(history.state.controls);
    classPlace = history.state.classPlace;
  }
  for (const name of ["scroll", "toggle", "input"]) addEventListener(name, rememberSoon, true);
  addEventListener("click", (event) => event.isTrusted && remember());
  addEventListener("beforeunload", remember);
  addEventListener("popstate", () => clearTimeout(rememberLater));
}
