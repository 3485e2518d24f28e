// The address decides which part is shown: #/play/ID, #/review/table/ID, #/explore?...

import { clearNotice, showError } from "./api.js";
import { button, h, link, put, sentence } from "./dom.js";
import { explore } from "./explore.js";
import { lobby } from "./lobby.js";
import { play } from "./play.js";
import { review } from "./review.js";
import { chooseReview } from "./upload.js";

const main = document.querySelector("main");
let leaving = new AbortController();

function open() {
  leaving.abort();
  leaving = new AbortController();
  const [path, search] = location.hash.slice(2).split("?");
  const [part, ...rest] = (path || "play").split("/").map(encodeURIComponent);
  const page = { main, signal: leaving.signal, values: new URLSearchParams(search) };
  for (const link of document.querySelectorAll("nav a")) {
    link.ariaCurrent = link.hash === `#/${part}` ? "page" : null;
  }
  clearNotice();
  put(main);
  if (part === "explore") return explore(page);
  if (part === "review") return rest.length ? review(page, ...rest) : chooseReview(page);
  return rest.length ? play(page, rest[0]) : lobby(page);
}

// A part that cannot be shown says why, and leaves a way on.
function route() {
  open().catch((error) => {
    if (error.name === "AbortError") return;
    const start = location.hash.match(/^#\/\w+/)?.[0] ?? "#/play";
    const retry = button("", "Try again", route);
    const ways = h("div.row", {}, link("button.primary", "Start afresh", start), retry);
    clearNotice();
    put(main, h("section.panel.narrow", {}, h("p.error", {}, sentence(error.message)), ways));
  });
}

addEventListener("hashchange", route);
addEventListener("unhandledrejection", (event) => {
  event.preventDefault();
  showError(event.reason);
});
route();
