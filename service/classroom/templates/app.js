// Conveniences only: every page works without them.
const busy = document.getElementById("busy");
addEventListener("submit", () => (busy.hidden = false));
addEventListener("pageshow", () => (busy.hidden = true));

// A browser may show no message from a server that refuses a form part way.
function send(form) {
  const size = [...form.elements.files.files].reduce((sum, file) => sum + file.size, 0);
  const limit = Number(form.dataset.limit);
  form.elements.files.setCustomValidity(size < limit ? "" : `Add at most ${limit / 2 ** 20} MB at a time.`);
  form.requestSubmit();
}

for (const form of document.querySelectorAll("form[data-limit]")) form.onchange = () => send(form);

const drop = document.getElementById("drop");
if (drop) {
  addEventListener("dragover", (event) => {
    event.preventDefault();
    document.body.classList.add("dragging");
  });
  addEventListener("dragleave", () => document.body.classList.remove("dragging"));
  addEventListener("drop", (event) => {
    if (event.target.type === "file") return;
    event.preventDefault();
    drop.elements.files.files = event.dataTransfer.files;
    send(drop);
  });
}

const grid = document.getElementById("grid");
if (grid) {
  let unsaved = false;
  grid.addEventListener("input", () => (unsaved = true));
  grid.addEventListener("submit", () => (unsaved = false));
  addEventListener("beforeunload", (event) => {
    if (!unsaved) return;
    busy.hidden = true;
    event.preventDefault();
  });
}

document.getElementById("print")?.addEventListener("click", () => print());
if (document.getElementById("progress")) setTimeout(() => location.reload(), 300);
