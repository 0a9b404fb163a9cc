// What has been typed and not yet saved. It stays in this browser, whatever happens to the page or the server.
import { $ } from "./page.js";

function keyOf(question) {
  const { action, dataset } = $("#answer");
  const whose = [document.body.dataset.project, $("main").dataset.person];
  return `draft ${JSON.stringify([...whose, new URL(action).pathname, dataset.trace, question.dataset.criterion])}`;
}

// Of a draft on a trace that has been replaced since, only the words still hold.
export function draftOf(question) {
  const { content, ...draft } = JSON.parse(localStorage.getItem(keyOf(question)) ?? "{}");
  if (content === $("#answer").dataset.content) return draft;
  return draft.note ? { note: draft.note } : {};
}

export const dropDraft = (question) => localStorage.removeItem(keyOf(question));
export const addToDraft = (question, fields) => setDraft(question, { ...draftOf(question), ...fields });

export function setDraft(question, draft) {
  const { content } = $("#answer").dataset;
  if (Object.keys(draft).length) localStorage.setItem(keyOf(question), JSON.stringify({ ...draft, content }));
  else dropDraft(question);
}
