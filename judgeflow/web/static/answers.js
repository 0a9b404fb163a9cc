// The form beside a trace: its questions, saving them, and undoing.
import { addToDraft, draftOf, dropDraft, setDraft } from "./drafts.js";
import { $, $$, attempt, go, here, post, say } from "./page.js";
import { markStep } from "./transcript.js";

const TYPED = ["note", "category", "step"];
const MOST_UNDONE = 100;

// A question that has just been failed with no note, and the one to return to once that is written.
let unexplained = null;
let waiting = null;

const questions = () => $$("#answer .question");
const active = () => $("#answer .question.active");
const field = (question, name) => $(`[name="${name}"]`, question);
const outcomeOf = (question) => question.dataset.outcome ?? question.dataset.was;

// Each person has their own for each queue, and it lasts as long as the tab.
const undoKey = () => `undo ${JSON.stringify([$("main").dataset.person, $("main").dataset.queue])}`;
const undoable = () => JSON.parse(sessionStorage.getItem(undoKey()) ?? "[]");
const keepUndoable = (stack) => sessionStorage.setItem(undoKey(), JSON.stringify(stack.slice(-MOST_UNDONE)));

export function prepareAnswer() {
  for (const question of questions()) {
    const draft = draftOf(question);
    for (const name of TYPED.filter((one) => one in draft && field(question, one))) field(question, name).value = draft[name];
    if (draft.outcome && draft.rule === question.dataset.rule) press(question, draft.outcome, draft.chosen);
    question.classList.toggle("drafted", Boolean(draft.note));
  }
  if (active()) activate(questions().find((one) => !outcomeOf(one)) ?? active());
}

function activate(question) {
  unexplained = null;
  for (const one of questions()) one.classList.toggle("active", one === question);
  if (questions().length > 1) question.scrollIntoView({ block: "nearest" });
  markStep(Number(field(question, "step")?.value));
  if (field(question, "category") && $("[data-typed-category]")) $("[data-typed-category]").textContent = field(question, "category").value;
}

export function turnQuestion(by) {
  activate(questions()[questions().indexOf(active()) + by] ?? active());
}

function press(question, outcome, category) {
  if (outcome !== outcomeOf(question)) delete question.dataset.category;
  question.dataset.outcome = outcome;
  if (category) question.dataset.category = category;
  for (const button of $$("[aria-pressed]", question)) {
    const staysPressed = button.dataset.category && !category ? button.ariaPressed === "true" : true;
    const isOther = category && button.dataset.category && button.dataset.category !== category;
    button.ariaPressed = button.dataset.outcome === outcome && staysPressed && !isOther;
  }
}

// With several questions, the answer that completes them saves them all.
export function choose(button) {
  const question = button.closest(".question");
  const { outcome, category } = button.dataset;
  if (questions().length === 1) return attempt(() => saveAnswers([answerOf(question, { outcome, category })]));
  const wasOpen = !outcomeOf(question);
  press(question, outcome, category);
  addToDraft(question, { outcome, chosen: question.dataset.category, rule: question.dataset.rule });
  const later = questions().slice(questions().indexOf(question) + 1);
  const next = [...later, ...questions()].find((one) => !outcomeOf(one)) ?? (wasOpen ? null : later[0]);
  if (!next) return attempt(save);
  activate(next);
  if (outcome === "fail" && !field(question, "note").value) unexplained = question;
  say(unexplained ? `N says why ${question.dataset.criterion} failed` : "");
}

export function noteToWrite() {
  if (unexplained) {
    waiting = active();
    activate(unexplained);
  }
  return field(active(), "note");
}

export function leaveNote() {
  if (waiting?.isConnected) activate(waiting);
  waiting = null;
}

function answerOf(question, { outcome, category }) {
  const step = field(question, "step")?.value.trim();
  if (step && !/^\d{1,9}$/.test(step)) throw new Error("Not saved. The first wrong step must be one line number.");
  const { criterion, rule, replaces } = question.dataset;
  const typed = { category: category ?? field(question, "category")?.value, note: field(question, "note").value };
  return { criterion, rule, replaces, outcome, ...typed, first_wrong_step: step ? Number(step) : null };
}

export async function save() {
  if (!active().dataset.criterion) {
    return send({ note: field(active(), "note").value, replaces: active().dataset.replaces }, questions(), "note");
  }
  const isChanged = (question) => !question.dataset.was || Object.keys(draftOf(question)).length;
  const answered = questions().filter((question) => outcomeOf(question) && isChanged(question));
  if (!questions().some(outcomeOf)) throw new Error("Answer a question first, or skip this trace.");
  if (!answered.length) return go($("#answer").dataset.next);
  await saveAnswers(answered.map((one) => answerOf(one, { outcome: outcomeOf(one), category: one.dataset.category })));
}

function saveAnswers(answers) {
  const saved = questions().filter((one) => answers.some((answer) => answer.criterion === one.dataset.criterion));
  const [{ outcome, category }] = answers;
  const word = $(`.answers [data-outcome="${outcome}"]`, saved[0]).lastChild.textContent.trim();
  const listed = !field(saved[0], "category") && category;
  return send({ answers }, saved, answers.length > 1 ? `${answers.length} answers` : listed || word);
}

export function settle(button) {
  const { choice } = button.dataset;
  return send({ choice, answers: [answerOf(active(), button.dataset)] }, questions(), choice.replace("_", " "));
}

async function send(fields, saved, what) {
  const form = $("#answer");
  const trace = { trace_id: JSON.parse(form.dataset.trace), content_hash: form.dataset.content };
  const drafts = Object.fromEntries(saved.map((question) => [question.dataset.criterion, draftOf(question)]));
  const result = await post(form.getAttribute("action"), { ...trace, ...fields });
  if (result.undo) keepUndoable([...undoable(), { ...result.undo, page: here(), drafts }]);
  const typedSince = saved.filter((one) => draftOf(one).note !== drafts[one.dataset.criterion].note);
  saved.filter((one) => !typedSince.includes(one)).forEach(dropDraft);
  say(`✓ Saved: ${what}${typedSince.length ? ". Go back to save the rest of your note" : ""}`);
  await go(form.dataset.next, { done: result.done });
}

// What was typed for the answer comes back with its trace.
export async function undo() {
  const stack = undoable();
  const last = stack.pop();
  if (!last) return say("Nothing to undo");
  try {
    await post(last.url, last.body);
  } catch (error) {
    if (error.isRefusal) keepUndoable(stack);
    throw error;
  }
  keepUndoable(stack);
  await go(last.page);
  for (const question of questions()) {
    const { note, category, step } = last.drafts[question.dataset.criterion] ?? {};
    if (note || category || step) addToDraft(question, { note, category, step });
  }
  prepareAnswer();
  say("↶ Undone");
}

export function markNow() {
  const drafts = JSON.stringify(questions().map(draftOf));
  return { page: here(), answers: JSON.stringify(undoable().at(-1)), drafts, place: questions().indexOf(active()) };
}

export const hasChangedSince = (mark) => JSON.stringify(markNow()) !== JSON.stringify(mark);

export async function goBackTo(mark) {
  while (undoable().length && markNow().answers !== mark.answers) await undo();
  if (here() !== mark.page) await go(mark.page);
  const drafts = JSON.parse(mark.drafts);
  questions().forEach((question, place) => setDraft(question, drafts[place] ?? {}));
  if (questions().length > 1) await go(mark.page, { inPlace: true });
  if (questions()[mark.place]) activate(questions()[mark.place]);
}

function setStep(line) {
  const input = active() && field(active(), "step");
  if (!input) return;
  input.value = input.value === String(line) ? "" : line;
  input.dispatchEvent(new Event("input", { bubbles: true }));
}

document.addEventListener("input", ({ target }) => {
  const question = target.closest("#answer .question");
  if (!question) return;
  addToDraft(question, { [target.name]: target.value });
  question.classList.add("drafted");
  activate(question);
});

document.addEventListener("focusin", ({ target }) => {
  const question = target.closest("#answer .question");
  // Not on a pointer's press, since opening the question would move the button from under it.
  if (question && question !== active() && target.matches(":focus-visible")) activate(question);
});

document.addEventListener("click", ({ target }) => {
  if (target.matches(".lines .n")) setStep(target.dataset.n);
  const question = target.closest("#answer .question");
  if (question && !target.closest("button")) activate(question);
});
