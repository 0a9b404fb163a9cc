// Recordings: jumping to a time that evidence cites, and playing from the keyboard.
import { $, $$ } from "./page.js";

let last = null;

const players = () => $$("audio[data-recording], video[data-recording]");

export function playFrom(button) {
  const player = players().find((one) => one.dataset.recording === button.dataset.of);
  const fold = player.closest("details");
  if (fold) fold.open = true;
  player.scrollIntoView({ block: "nearest" });
  player.currentTime = Number(button.dataset.moment);
  last = player;
  // A video stays on the cited frame, which may show for only a moment.
  if (player.videoWidth) player.pause();
  else player.play().catch(() => {});
}

export function playOrPause() {
  const player = last?.isConnected ? last : players()[0];
  if (player.paused) player.play().catch(() => {});
  else player.pause();
}

// Neither event bubbles.
document.addEventListener("play", ({ target }) => {
  last = target;
  for (const other of players()) if (other !== target) other.pause();
}, true);
document.addEventListener("error", ({ target }) => target.dataset?.recording && showUnplayable(target), true);

function showUnplayable(player) {
  $(".unplayable", player.parentElement).hidden = false;
}

export function preparePlayers() {
  for (const player of players()) if (player.error) showUnplayable(player);
}
