// The dialog with the rules, and the order of the cards, of the game that is shown.

import { card } from "./cards.js";
import { button, h, put } from "./dom.js";

const dialog = document.querySelector("#rules");
document.querySelector("#show-rules").addEventListener("click", () => dialog.showModal());

export function order(game) {
  const cards = game.order.map((each) => h("li", {}, card(each.card, game), each.label));
  return h("ol.order", { "aria-label": "The cards, from strong to weak" }, cards);
}

export function setRules(game) {
  const close = button("quiet", "Close", () => dialog.close());
  put(
    dialog,
    h("div.row.spread", {}, h("h2", {}, game.name), close),
    h("h3", {}, "From strong to weak", game.turns && ", below the trumps"),
    order(game),
    game.manual.map((paragraph) => h("p", {}, paragraph)),
    h("h3", {}, "Keys"),
    h("p", {}, "1, 2 and 3 play a card. R raises, A accepts, F folds and E calls the envit."),
  );
}
