// Reading a trace: citations, search, the raw text, folds and images.
import { $, $$ } from "./page.js";

let isRaw = false;
let matches = [];
let current = -1;

const view = () => (isRaw ? ".raw" : ".shown");

function linesBetween(from, to, within = "") {
  return $$(`.lines ${within} .line`).filter((line) => Number(line.dataset.from) <= to && from <= Number(line.dataset.to));
}

function bringIntoView(element) {
  const fold = element?.closest("details");
  if (fold) fold.open = true;
  element?.scrollIntoView({ block: element.offsetHeight > innerHeight / 2 ? "start" : "center" });
}

// `spans` is as "3-7,11-11".
function lightUp(spans) {
  for (const line of $$(".lit")) line.classList.remove("lit");
  for (const span of spans.split(",").filter(Boolean)) {
    for (const line of linesBetween(...span.split("-").map(Number))) {
      line.classList.add("lit");
      line.closest("details").open = true;
    }
  }
}

// A blank line has no place in rendered text, so the one after it stands in.
const goToLine = (number) => bringIntoView(linesBetween(number, Infinity, view())[0]);

export function followCitation(link, event) {
  const number = Number(/^#L(\d+)$/.exec(link.hash)?.[1]);
  if (!number) return;
  event.preventDefault();
  history.replaceState(null, "", link.hash);
  if (link.dataset.lines) lightUp(link.dataset.lines);
  if (link.closest(".outline")) {
    link.closest(".outline").open = false;
    linesBetween(number, Infinity, view())[0]?.closest("details").firstElementChild.focus({ preventScroll: true });
  }
  goToLine(number);
}

export function markStep(number) {
  for (const line of $$(".first-wrong")) line.classList.remove("first-wrong");
  if (number) for (const line of linesBetween(number, number)) line.classList.add("first-wrong");
}

export function prepareTranscript() {
  if (!$("article")) return;
  showRaw();
  lightUp($$("[data-light] [data-lines]").map((link) => link.dataset.lines).join(","));
  const number = Number(/^#L(\d+)$/.exec(location.hash)?.[1]);
  if (number) goToLine(number);
}

function showRaw() {
  $("article").classList.toggle("as-raw", isRaw);
  $("[data-raw]").ariaPressed = isRaw;
  search();
}

export function toggleRaw() {
  isRaw = !isRaw;
  showRaw();
}

export function toggleFolds() {
  const open = Boolean($("[data-long]:not([open])"));
  for (const turn of $$("[data-long]")) turn.open = open;
}

export function enlarge(button) {
  $("#enlarged img").src = $("img", button).src;
  $("#enlarged").showModal();
}

// The ranges within an element that hold the text, even where it runs across bold or code.
function rangesIn(element, pattern) {
  const nodes = [];
  const walker = document.createTreeWalker(element, NodeFilter.SHOW_TEXT);
  for (let start = 0; walker.nextNode(); start += walker.currentNode.length) nodes.push([walker.currentNode, start]);
  const place = (offset) => {
    const [node, start] = nodes.findLast(([, from]) => from <= offset);
    return [node, offset - start];
  };
  return [...element.textContent.matchAll(pattern)].map((found) => {
    const range = new Range();
    range.setStart(...place(found.index));
    range.setEnd(...place(found.index + found[0].length));
    return range;
  });
}

function search() {
  const text = $("#search").value;
  const pattern = new RegExp(text.replace(/[\\^$.*+?()[\]{}|]/g, "\\$&"), "giu");
  const searched = text ? $$(`article :is(${view()} .line, .turn > summary strong, .extra p)`) : [];
  matches = searched.flatMap((element) => rangesIn(element, pattern));
  current = -1;
  CSS.highlights?.set("found", matches.reduce((all, range) => all.add(range), new Highlight()));
  nextMatch(1);
}

function nextMatch(by) {
  current = matches.length ? (current + by + matches.length) % matches.length : -1;
  $("#found").textContent = $("#search").value && (matches.length ? `${current + 1} of ${matches.length}` : "none");
  CSS.highlights?.set("current", new Highlight(...matches.slice(current, current + 1)));
  bringIntoView(matches[current]?.startContainer.parentElement);
}

document.addEventListener("input", ({ target }) => target.id === "search" && search());
document.addEventListener("keydown", (event) => {
  if (event.target.id === "search" && event.key === "Enter") nextMatch(event.shiftKey ? -1 : 1);
});
document.addEventListener("toggle", ({ target }) => target.matches(".outline[open]") && $("a", target).focus(), true);
document.addEventListener("click", ({ target }) => target.matches("#enlarged, #enlarged img") && $("#enlarged").close());
