// The user's cards and calls as buttons. The frame says which are legal, and what they are called.

import { card, cardName } from "./cards.js";
import { button, h, percent } from "./dom.js";

const KEYS = { raise: "r", accept: "a", fold: "f", envit: "e" };

function hinted(hint, move) {
  return hint?.[move] >= 0.005 && h("span.hint", {}, percent(hint[move]));
}

// With no `onmove` they are all disabled.
export function cardButtons(frame, game, hint, onmove) {
  return frame.hands[0].map((name, place) => {
    const may = (move) => onmove && frame.legal_moves.includes(move);
    const face = [card(name, game, { trump: frame.trumps.includes(name) }), hinted(hint, name)];
    const down = `down:${name}`;
    return h(
      "div.own",
      {},
      button("play", face, () => onmove(name), {
        disabled: !may(name),
        "aria-keyshortcuts": place + 1,
      }),
      may(down) &&
        button("hide", ["face down", hinted(hint, down)], () => onmove(down), {
          "aria-label": `${cardName(name, game)}, face down`,
        }),
    );
  });
}

export function callButtons(frame, hint, onmove) {
  const calls = frame.moves.filter(({ kind }) => kind !== "card" && kind !== "down");
  return [...calls.slice(1), ...calls.slice(0, 1)].map(({ move, kind, label }) => {
    const plain = label !== move && h("small", {}, move.replace(":", " "));
    return button(`call.${kind}`, [label, plain, hinted(hint, move)], () => onmove(move), {
      "aria-keyshortcuts": KEYS[kind],
    });
  });
}

export function listenForKeys(within, signal) {
  const pressed = (event) => {
    if (event.ctrlKey || event.metaKey || event.altKey || event.repeat) return;
    if (event.target.closest("select, dialog")) return;
    within.querySelector(`[aria-keyshortcuts="${CSS.escape(event.key.toLowerCase())}"]`)?.click();
  };
  addEventListener("keydown", pressed, { signal });
}
