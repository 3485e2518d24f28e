// Cards as pictures, with their names for screen readers.

import { h } from "./dom.js";

export function card(name, game, { trump, down, fresh } = {}) {
  const classes = [trump && "trump", down && name && "down", fresh && "fresh"].filter(Boolean);
  const how = down ? ", face down" : trump ? ", a trump" : "";
  const words = (game.cards[name] ?? "a hidden card") + how;
  return h(["img.card", ...classes].join("."), {
    src: `cards/${game.suits}/${name ?? "back"}.png`,
    alt: words,
    title: words,
    draggable: "false",
  });
}

// A move within a line of text: its card's picture, its name and what it does.
export function moveName(move, game, note) {
  const picture = move.card && h("span", { "aria-hidden": "true" }, card(move.card, game));
  return h(
    "span.move",
    {},
    picture,
    h("span", {}, move.label, " ", h("small", {}, move.effect, " ", note)),
  );
}
