// Keys. Someone who starts a note without pressing N must not label traces that they have not read.
import { goBackTo, hasChangedSince, leaveNote, markNow, noteToWrite } from "./answers.js";
import { $, $$, attempt, here, idle, say, sinceShown } from "./page.js";

const READING_MS = 300; // nobody reads a trace in less
const SAME_WORD_MS = 700; // keys that are closer than this may be letters of one word
const SLOW_WORD_MS = 1500; // the same after keys that are not all answers, which is no rhythm of labelling
const LONGEST_WORD = 8; // of shortcuts alone
const UNDO_WAIT_MS = 350; // for a second letter, since many notes begin with "user"

// The keys of what may turn out to be a word, with a mark of how things stood before the first.
let word = null;
let heldAt = -Infinity;
let waitingUndo = null;

export const isTooSoon = () => sinceShown() < READING_MS;

// A letter is as it is printed on the key, or else where it sits: so in Cyrillic too. A digit needs no Shift.
function shortcutOf({ key, code, shiftKey }) {
  if (/^[a-z\d/]$/i.test(key)) return key.toLowerCase();
  if (code.startsWith("Digit") && !shiftKey) return code.at(-1);
  return code.startsWith("Key") && !/^\p{Script=Latin}$|^[ -~]$/u.test(key) ? code.at(-1).toLowerCase() : null;
}

function controlFor(shortcut) {
  const isInReach = (control) => !control.hidden && !control.closest(".question:not(.active)");
  return $$("[data-key]").find((control) => control.dataset.key === shortcut && isInReach(control));
}

function focusOn(field) {
  if (!field.checkVisibility()) $("[data-more]").click();
  field.focus();
  field.setSelectionRange(field.matches("textarea") ? field.value.length : 0, field.value.length);
}

function cancelUndo() {
  clearTimeout(waitingUndo);
  waitingUndo = null;
}

// The word goes into the note of the trace on which it began, and what its letters did is taken back.
async function becomeNote() {
  const typed = Object.assign(word, { isNote: true });
  cancelUndo();
  await idle();
  const hadActed = hasChangedSince(typed.mark);
  if (hadActed) await attempt(() => goBackTo(typed.mark));
  word = null;
  const note = $(".question.active [name=note]");
  if (!note) return;
  focusOn(note);
  note.value += (note.value && " ") + typed.text;
  note.dispatchEvent(new Event("input", { bubbles: true }));
  say(hadActed ? "That looked like a note, so nothing was answered" : "Writing a note. Esc leaves it");
}

function act(control) {
  if (control.matches("input, textarea")) return focusOn(control);
  if (!("undo" in control.dataset)) return control.click();
  waitingUndo = setTimeout(() => {
    waitingUndo = null;
    control.click();
  }, UNDO_WAIT_MS);
}

function goesOn(now) {
  if (!word || word.isNote) return Boolean(word);
  return word.text.length < LONGEST_WORD && now - word.at < (word.hasOnlyAnswers ? SAME_WORD_MS : SLOW_WORD_MS);
}

// It scrolls, as ever. After answers or a single key it ends the word too.
function onSpace(event) {
  const now = performance.now();
  if (word?.isNote) event.preventDefault();
  const isWithinWords = goesOn(now) && (word.isNote || (word.text.length > 1 && !word.hasOnlyAnswers));
  word = isWithinWords ? Object.assign(word, { text: `${word.text} `, at: now }) : null;
}

function onLetter(event, control) {
  const now = performance.now();
  const isField = Boolean(control?.matches("input, textarea"));
  const isHeld = isTooSoon() || now - heldAt < READING_MS || waitingUndo !== null;
  const isNextAnswer = control && !isHeld && word?.hasOnlyAnswers && !word.isNote && here() !== word.mark.page;
  if (!goesOn(now) || isNextAnswer) word = { text: "", mark: markNow(), hasOnlyAnswers: true, canBeNote: Boolean($("[name=note]")) };
  if (!control && !word.canBeNote) return;
  event.preventDefault();
  const isRepeat = word.text.endsWith(event.key);
  const isQuick = now - word.at < SAME_WORD_MS;
  Object.assign(word, { text: word.text + event.key, at: now });
  if (word.isNote) return;
  if (!control) return isRepeat && isHeld ? null : becomeNote();
  const beginsASentence = isField && event.shiftKey && event.key !== "/";
  const endsInN = control.matches("textarea") && isQuick && !idle() && !hasChangedSince(word.mark);
  if (word.canBeNote && (beginsASentence || endsInN)) return becomeNote();
  const stores = "outcome" in control.dataset || "choice" in control.dataset;
  word.hasOnlyAnswers &&= stores;
  if (isHeld && (stores || waitingUndo !== null || (isQuick && !isRepeat && !isField))) {
    heldAt = now;
    if (!isRepeat) cancelUndo();
    return idle() || say("Too quick, so that key did nothing");
  }
  act(control.matches("textarea") ? noteToWrite() : control);
}

function inField(event) {
  const { key, target } = event;
  const isInForm = target.closest("#answer");
  if (key === "Enter" && (event.ctrlKey || event.metaKey) && isInForm) return $("[data-save]")?.click();
  // W leads to the step, and begins "wrong".
  if (target.name === "step" && /^[^\d ]$/u.test(key) && word && !event.ctrlKey && !event.metaKey) return onLetter(event);
  word = null;
  if (key === "Escape" || (key === "Enter" && isInForm && target.matches("input"))) {
    event.preventDefault();
    $("main").focus({ preventScroll: true });
    leaveNote();
  }
}

document.addEventListener("keydown", (event) => {
  if (event.isComposing || $("dialog[open]")) return;
  if (event.target.matches("input, textarea, select")) return inField(event);
  const isOnControl = event.target.closest("a, button, summary");
  if (event.key === "Escape") $(".outline[open] summary")?.click();
  if (event.key === "Enter" && event.repeat) return event.preventDefault();
  if (event.key === "Enter") word = null;
  if (event.key === "Enter" && !isOnControl && !isTooSoon()) return controlFor("enter")?.click();
  if (event.ctrlKey || event.metaKey || event.altKey || [...event.key].length > 1) return;
  if (event.key === " ") return isOnControl || onSpace(event);
  const control = controlFor(shortcutOf(event));
  if (!event.repeat) onLetter(event, control);
  else if (control) event.preventDefault();
});
