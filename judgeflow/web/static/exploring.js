// A list of traces is remembered for the tab, so that a trace can lead to its neighbours.
import { $, $$, attempt, go, here } from "./page.js";

export function prepareList() {
  const links = $$("[data-result]").map((link) => link.getAttribute("href"));
  if (links.length) sessionStorage.setItem("list", JSON.stringify({ page: here(), links }));
  const rest = $("[data-follow]")?.dataset.follow;
  if (rest) setTimeout(() => attempt(() => go(rest, { inPlace: true })));

  const list = JSON.parse(sessionStorage.getItem("list") ?? "null");
  const place = list?.links.indexOf(here()) ?? -1;
  if (place < 0 || !$("[data-list]")) return;
  $("[data-list]").href = list.page;
  for (const link of $$("[data-neighbour]")) {
    const neighbour = list.links[place + Number(link.dataset.neighbour)];
    if (neighbour) Object.assign(link, { href: neighbour, hidden: false });
  }
}
