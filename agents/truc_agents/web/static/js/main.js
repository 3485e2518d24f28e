// The address decides which part is shown: #/play/ID, #/review/table/ID, #/explore?...

import { clearNotice, showError } from "./api.js";
import { put } from "./dom.js";
import { explore } from "./explore.js";
import { lobby } from "./lobby.js";
import { play } from "./play.js";
import { chooseReview, review } from "./review.js";

const main = document.querySelector("main");
let leaving = new AbortController();
let shown;

function route() {
  leaving.abort();
  leaving = new AbortController();
  const [path, search] = location.hash.slice(2).split("?");
  const [part, ...rest] = (path || "play").split("/").map(encodeURIComponent);
  const page = { main, signal: leaving.signal, values: new URLSearchParams(search) };
  for (const link of document.querySelectorAll("nav a")) {
    link.ariaCurrent = link.hash === `#/${part}` ? "page" : null;
  }
  clearNotice();
  if (path !== shown) put(main);
  shown = path;
  if (part === "explore") return explore(page);
  if (part === "review") return rest.length ? review(page, ...rest) : chooseReview(page);
  return rest.length ? play(page, rest[0]) : lobby(page);
}

addEventListener("hashchange", route);
addEventListener("unhandledrejection", (event) => {
  event.preventDefault();
  showError(event.reason);
});
route();
