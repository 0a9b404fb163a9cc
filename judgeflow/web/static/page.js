// Showing pages and posting to the server. A page changes only after the server has stored the answer.
export const $ = (selector, within = document) => within.querySelector(selector);
export const $$ = (selector, within = document) => [...within.querySelectorAll(selector)];

const NO_ANSWER = "judgeflow review does not answer. Start it, then try again.";
const SAID_FOR_MS = 4000;
const listeners = [];
let fading;
let ahead = {};
let running = null;
let shownAt = -Infinity;

export const onShown = (listener) => listeners.push(listener);
export const here = () => location.pathname + location.search;
export const sinceShown = () => (running ? 0 : performance.now() - shownAt);
export const idle = () => running;

export function say(text) {
  $("#saved").textContent = text;
  clearTimeout(fading);
  fading = setTimeout(() => running || ($("#saved").textContent = ""), SAID_FOR_MS);
}

async function load(url) {
  const response = await fetch(url).catch(() => null);
  if (!response) throw new Error(NO_ANSWER);
  const text = await response.text();
  const page = new DOMParser().parseFromString(text, "text/html");
  if (!$("main", page)) throw new Error(response.status === 403 ? text : NO_ANSWER);
  return page;
}

function shown() {
  listeners.forEach((listener) => listener());
  const url = $("#answer[data-read-ahead]")?.dataset.next;
  ahead = url ? { url, page: load(url).catch(() => null) } : {};
}

export function showFirstPage() {
  if ($("main").dataset.here) history.replaceState(null, "", $("main").dataset.here + location.hash);
  shown();
}

// `done` is the count after an answer, which a page that was read ahead lacks.
export async function go(url, { done, inPlace } = {}) {
  const early = ahead.url === url && (await ahead.page);
  const page = early && $("#answer", early) ? early : await load(url);
  const main = $("main", page);
  if (done !== undefined && $("progress", main)) $("#done", main).textContent = $("progress", main).value = done;
  const address = main.dataset.here ?? url;
  history[inPlace || address === here() ? "replaceState" : "pushState"](null, "", address);
  document.title = page.title;
  $("#who").replaceWith($("#who", page));
  $("main").replaceWith(main);
  shownAt = performance.now();
  if (!inPlace) scrollTo(0, 0);
  main.focus({ preventScroll: true });
  shown();
}

export async function post(url, fields) {
  const whole = (_, value) => (typeof value === "string" ? value.toWellFormed() : value);
  const body = JSON.stringify({ ...fields, annotator: $("main").dataset.annotator }, whole);
  const response = await fetch(url, { method: "POST", body }).catch(() => null);
  const isJson = response?.headers.get("content-type") === "application/json";
  const result = isJson ? await response.json().catch(() => null) : null;
  if (response?.ok && result) return result;
  const why = result?.error ?? (response?.status === 403 ? await response.text() : NO_ANSWER);
  const error = new Error(`Not saved. ${why}${$("#answer") ? " What you typed is kept." : ""}`);
  throw Object.assign(error, { isRefusal: Boolean(result?.error) });
}

// One thing at a time, so that a second press cannot act on a page that nobody has seen.
export function attempt(action) {
  if (running) return running;
  $("#failure").hidden = true;
  say("");
  running = Promise.resolve()
    .then(action)
    .catch((error) => {
      say("");
      $("#failure").textContent = error.message;
      $("#failure").hidden = false;
    })
    .finally(() => (running = null));
  return running;
}

addEventListener("popstate", async () => {
  await idle();
  if (here() !== $("main").dataset.here) attempt(() => go(here(), { inPlace: true }));
});
