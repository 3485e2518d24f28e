// Choosing what to review: one of this browser's matches, or a file.

import { get, post, query } from "./api.js";
import { button, h, put, sentence } from "./dom.js";
import { matchList } from "./saved.js";

export async function chooseReview({ main, signal }) {
  const { limits } = await get("games", {}, signal);
  const most = `${limits.hands} hands and ${limits.bytes / 1e6} MB`;
  const trouble = h("div", { role: "alert" });

  async function send(file, episode) {
    try {
      if (file.size > limits.bytes) throw new Error(`A file may have at most ${most}.`);
      const { id } = await post(`uploads?${query({ episode })}`, file, signal);
      location.hash = `#/review/upload/${id}`;
    } catch (error) {
      const ways = [
        button("", "Review hands of matches", () => send(file, "match")),
        button("", "Review single hands, played for points", () => send(file, "hand")),
      ];
      const next = error.status === 409 ? ways : "Choose a file again.";
      put(trouble, h("p.error", {}, sentence(error.message)), h("div.row", {}, next));
    }
  }

  function onchange({ target }) {
    send(target.files[0]);
    target.value = ""; // so that the same file can be chosen once it is mended
  }

  const form = h(
    "section.panel.hero",
    {},
    h("h1", {}, "What was each move worth?"),
    h("p", {}, `Review one of your matches, or a file of records of up to ${most}. `),
    h(
      "label.field",
      {},
      h("span", {}, "A file of records"),
      h("input", { type: "file", onchange }),
    ),
    trouble,
    h(
      "p.faint",
      {},
      "A finished match offers its records as a download, and truc eval can write some.",
    ),
  );
  const reviewable = ({ hands }) => hands !== 0;
  put(main, h("div.narrow", {}, form, matchList("#/review/table", reviewable)));
}
