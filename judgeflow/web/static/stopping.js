// Whether labelling can stop. That is slow to work out, so it is asked for apart from the page, and not too often.
import { $ } from "./page.js";

const REST_PER_SECOND_OF_WORK = 4;
let known = {};
let isAsking = false;
let isOutdated = false;

function show() {
  const line = $("#stopping");
  if (line?.dataset.from !== known.url || !line) return;
  line.textContent = known.text ?? "";
  line.hidden = !known.text || ("onlyIfEnough" in line.dataset && !known.can_stop);
  line.classList.toggle("can-stop", Boolean(known.can_stop));
}

export async function watchStopping() {
  show();
  isOutdated = true;
  if (isAsking) return;
  isAsking = true;
  while (isOutdated && $("#stopping")) {
    isOutdated = false;
    const [url, started] = [$("#stopping").dataset.from, performance.now()];
    known = { url, ...(await fetch(url).then((response) => response.json()).catch(() => ({}))) };
    show();
    await new Promise((resolve) => setTimeout(resolve, REST_PER_SECOND_OF_WORK * (performance.now() - started)));
  }
  isAsking = false;
}
