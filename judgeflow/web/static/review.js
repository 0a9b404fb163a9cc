// Joins the parts: what each click does, and what happens when a page is shown.
import { choose, prepareAnswer, save, settle, turnQuestion, undo } from "./answers.js";
import { prepareList } from "./exploring.js";
import { isTooSoon } from "./keys.js";
import { $, $$, attempt, go, here, onShown, post, say, showFirstPage } from "./page.js";
import { playFrom, playOrPause, preparePlayers } from "./playing.js";
import { watchStopping } from "./stopping.js";
import { enlarge, followCitation, prepareTranscript, toggleFolds, toggleRaw } from "./transcript.js";

const CLICKS = {
  choice: (button) => attempt(() => settle(button)),
  outcome: choose,
  save: () => attempt(save),
  undo: () => attempt(undo),
  go: (link) => attempt(() => go(link.getAttribute("href"))),
  turn: (button) => turnQuestion(Number(button.dataset.turn)),
  post: (button) => attempt(() => submit(button, {})),
  raw: toggleRaw,
  unfold: toggleFolds,
  enlarge,
  moment: playFrom,
  play: playOrPause,
  more: (button) => button.setAttribute("aria-expanded", $("#answer").classList.toggle("opened")),
  copy: () => attempt(() => navigator.clipboard.writeText(location.href).then(() => say("Link copied"))),
};
const STORE_SOMETHING = ["choice", "outcome", "save", "undo", "post"];

async function submit(element, fields) {
  say("Working…");
  const result = await post(element.dataset.post, { ...JSON.parse(element.dataset.body ?? "{}"), ...fields });
  await go(result.go ?? here());
  say("Done");
}

document.addEventListener("click", (event) => {
  const target = event.target.closest("a, button");
  const name = Object.keys(CLICKS).find((one) => one in (target?.dataset ?? {}));
  if (!name) return target?.hash && followCitation(target, event);
  event.preventDefault();
  // The second click of a double-click would land on a trace that nobody has read.
  const isUnread = event.detail > 1 || (event.isTrusted && isTooSoon());
  if (!(isUnread && STORE_SOMETHING.includes(name))) CLICKS[name](target);
});

document.addEventListener("submit", (event) => {
  const form = event.target;
  if (form.id === "answer" || form.dataset.post) event.preventDefault();
  if (!form.dataset.post) return;
  const names = Object.fromEntries($$("[data-theme]", form).map((input) => [input.dataset.theme, input.value]));
  attempt(() => submit(form, { ...Object.fromEntries(new FormData(form)), names }));
});

for (const prepare of [prepareTranscript, preparePlayers, prepareAnswer, prepareList, watchStopping]) onShown(prepare);
showFirstPage();
