// Keys, saving and moving on. A page changes only after the server has stored the answer.
const $ = (selector) => document.querySelector(selector);
const undoKey = () => `undo ${location.search.replace(/&?at=\w+/, "")}`;
const undoable = () => JSON.parse(sessionStorage.getItem(undoKey()) ?? "[]");
let ahead = {};
let busy = false;

async function load(url) {
  const response = await fetch(url);
  const main = new DOMParser().parseFromString(await response.text(), "text/html").querySelector("main");
  if (!main) throw new Error("The page could not be loaded. Open the start-up link again.");
  return main;
}

function readAhead() {
  const url = $("#answer")?.dataset.next;
  ahead = url ? { url, page: load(url).catch(() => null) } : {};
}

async function go(url, done) {
  $("main").replaceWith((ahead.url === url && (await ahead.page)) || (await load(url)));
  history.replaceState(null, "", url);
  // A page that was read ahead has the count from before this answer.
  if (done !== undefined && $("#done")) $("#done").textContent = done;
  if (done !== undefined && $("progress")) $("progress").value = done;
  scrollTo(0, 0);
  $("main").focus({ preventScroll: true });
  readAhead();
}

async function post(url, body) {
  const response = await fetch(url, { method: "POST", body: JSON.stringify(body) }).catch(() => null);
  const result = await response?.json().catch(() => null);
  if (response?.ok && result) return result;
  const why = result?.error ?? "judgeflow review does not answer. Start it, then answer again.";
  throw new Error(`Not saved. ${why} What you typed is still here.`);
}

async function answer({ outcome, category, choice }) {
  const form = $("#answer");
  const url = form.getAttribute("action");
  const whose = { trace_id: JSON.parse(form.dataset.trace), rule: form.dataset.rule, annotator: form.dataset.annotator };
  const typed = { category: category ?? form.elements.category?.value, note: form.elements.note.value };
  const { done } = await post(url, { ...whose, ...typed, outcome, choice });
  if (form.dataset.was) {
    const before = { url, body: { ...whose, ...JSON.parse(form.dataset.was) } };
    sessionStorage.setItem(undoKey(), JSON.stringify([...undoable().slice(-99), before]));
  }
  $("#saved").textContent = `✓ Saved: ${category ?? outcome ?? choice.replace("_", " ")}`;
  await go(form.dataset.next ?? url, done);
}

async function undo() {
  const stack = undoable();
  const last = stack.pop();
  if (last) {
    await post(last.url, last.body);
    sessionStorage.setItem(undoKey(), JSON.stringify(stack));
    ahead = {};
    await go(last.url);
  }
  $("#saved").textContent = last ? "↶ Undone" : "Nothing to undo";
}

// One thing at a time, so that a second key press cannot label a trace that nobody has seen.
async function attempt(action) {
  if (busy) return;
  busy = true;
  $("#failure").hidden = true;
  $("#saved").textContent = "";
  try {
    await action();
  } catch (error) {
    $("#failure").textContent = error.message;
    $("#failure").hidden = false;
  } finally {
    busy = false;
  }
}

document.addEventListener("click", (event) => {
  const target = event.target.closest("a, button");
  const data = target?.dataset ?? {};
  if (data.outcome || data.choice) attempt(() => answer(data));
  else if ("undo" in data) attempt(undo);
  else if ("unfold" in data) {
    const open = Boolean($(".turn.aside:not([open])"));
    document.querySelectorAll(".turn.aside").forEach((turn) => (turn.open = open));
  } else if ("go" in data) {
    event.preventDefault();
    attempt(() => go(target.getAttribute("href")));
  } else if (target?.hash) $(target.hash).closest("details").open = true;
});

document.addEventListener("keydown", (event) => {
  if (event.target.matches("input, textarea, select")) {
    const leaves = event.key === "Escape" || (event.key === "Enter" && event.target.matches("#answer input"));
    if (!leaves) return;
    event.preventDefault();
    return $("main").focus({ preventScroll: true });
  }
  if (event.repeat || event.ctrlKey || event.metaKey || event.altKey) return;
  const target = $(`[data-key="${CSS.escape(event.key.toLowerCase())}"]`);
  if (!target) return;
  event.preventDefault();
  if (target.matches("input, textarea")) target.focus();
  else target.click();
});

readAhead();
