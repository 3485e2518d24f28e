// The dialog with the rules, and the order of the cards, of the game that is shown.

import { get } from "./api.js";
import { card } from "./cards.js";
import { button, h, percent, put } from "./dom.js";

const dialog = document.querySelector("#rules");
let shown;

export function setRules(game) {
  shown = game;
}

function strip(title, cards, game) {
  const listed = cards.map(({ card: name, label, trump }) =>
    h("li", {}, card(name, game, { trump }), label),
  );
  return cards.length > 0 && h("div", {}, h("h3", {}, title), h("ol.order", {}, listed));
}

export function order(game) {
  const trumps = game.order.filter(({ trump }) => trump);
  const plain = game.order.filter(({ trump }) => !trump);
  const below = trumps.length || game.turns ? "Below the trumps" : "The ranks";
  const suits = [...game.suits].reverse().map((suit) => ({
    card: game.ranks[0] + suit,
    label: `${game.suit_names[suit]} (${suit})`,
  }));
  return h(
    "div.row.strips",
    {},
    strip("The trumps, from strong to weak", trumps, game),
    strip(`${below}, from strong to weak`, plain, game),
    strip(game.turns ? "The suits of trumps, from strong to weak" : "The suits", suits, game),
  );
}

const gestures = (caught) =>
  "First each player makes a gesture, which by custom shows its best card, and may be false. " +
  `Its side sees it. The other side sees it ${percent(caught)} of the time.`;

document.querySelector("#show-rules").addEventListener("click", async () => {
  const game = shown ?? (await get("game", { game: (await get("games", {})).games[0].key }));
  const close = button("quiet", "Close", () => dialog.close());
  put(
    dialog,
    h("div.row.spread", {}, h("h2", {}, `The rules of ${game.name}`), close),
    order(game),
    game.manual.map((paragraph) => h("p", {}, paragraph)),
    game.catch !== null && h("p", {}, gestures(game.catch)),
    h("h3", {}, "Keys"),
    h(
      "p",
      {},
      "1, 2 and 3 play a card. R raises, A accepts, F refuses a call, and N goes to the next hand.",
    ),
    game.counts && h("p", {}, "E calls the plain envit, and never a larger bet."),
  );
  dialog.showModal();
});
