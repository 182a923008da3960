// The embedded data, and elements made so that text is only ever text.
const byId = (id) => document.getElementById(id);
const data = JSON.parse(byId("data").textContent);

function el(tag, attributes = {}, ...children) {
  const node = document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) {
    if (name.startsWith("on")) node[name] = value;
    else node.setAttribute(name, value);
  }
  for (const child of children.flat(Infinity)) if (child || child === 0) node.append(child);
  return node;
}

// An element that holds HTML from the report's writer, which has escaped all users' text in it.
const withHtml = (node, html) => Object.assign(node, { innerHTML: html });

function unzip(base64) {
  const text = atob(base64);
  const bytes = new Uint8Array(text.length);
  for (let i = 0; i < text.length; i++) bytes[i] = text.charCodeAt(i);
  return new Response(new Blob([bytes]).stream().pipeThrough(new DecompressionStream("gzip")));
}

const packedStates = await unzip(data.states).json();

// A student's state on each topic that they have met.
function statesOf(student) {
  const [topics, ...columns] = packedStates[student];
  return topics.map((topic, n) => {
    const [exercises, score, mastery, low, high, thin, level] = columns.map((column) => column[n]);
    return { topic, exercises, score, mastery, low, high, thin, level };
  });
}

const counted = (number, noun) => `${number.toLocaleString("en")} ${noun}${number === 1 ? "" : "s"}`;
const chip = (kind, text) => el("span", { class: `chip ${kind}` }, text);
const printButton = () => el("button", { onclick: () => print() }, "Print");
const headings = (...names) => el("thead", {}, el("tr", {}, names.map((name) => el("th", {}, name))));

// Turns headings into buttons that call `sort(column, direction)`.
function sortable(row, sort) {
  [...row.cells].forEach((heading, column) => {
    const onclick = () => {
      const down = heading.getAttribute("aria-sort") === "ascending";
      for (const cell of row.cells) cell.removeAttribute("aria-sort");
      heading.setAttribute("aria-sort", down ? "descending" : "ascending");
      sort(column, down ? -1 : 1);
    };
    heading.dataset.label = heading.textContent;
    heading.append(el("button", { onclick }, [...heading.childNodes]));
  });
}

// A table's sort, by its heading's text, since the columns may have changed when it is restored.
function sortOf(table) {
  const heading = table.querySelector("[aria-sort]");
  return heading && { label: heading.dataset.label, direction: heading.getAttribute("aria-sort") };
}

function restoreSort(table, sort) {
  const heading = [...table.tHead.rows[0].cells].find((cell) => cell.dataset.label === sort?.label);
  heading?.firstChild.click();
  if (sort?.direction === "descending") heading?.firstChild.click();
}

// A long table shows its first 15 rows until the button is pressed.
function fold(table, button) {
  const set = (folded) => (button.hidden = !table.classList.toggle("folded", folded));
  set(table.tBodies[0].rows.length > 15);
  button.classList.add("unfold");
  button.onclick = () => set(false);
}
