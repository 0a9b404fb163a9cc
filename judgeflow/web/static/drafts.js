// What has been typed and not yet saved. It stays in this browser, whatever happens to the page or the server.
import { $ } from "./page.js";

function keyOf(question) {
  const { action, dataset } = $("#answer");
  const whose = [document.body.dataset.project, $("main").dataset.person];
  return `draft ${JSON.stringify([...whose, new URL(action).pathname, dataset.trace, question.dataset.criterion])}`;
}

export const draftOf = (question) => JSON.parse(localStorage.getItem(keyOf(question)) ?? "{}");
export const dropDraft = (question) => localStorage.removeItem(keyOf(question));
export const addToDraft = (question, fields) => setDraft(question, { ...draftOf(question), ...fields });

export function setDraft(question, draft) {
  if (Object.keys(draft).length) localStorage.setItem(keyOf(question), JSON.stringify(draft));
  else dropDraft(question);
}
