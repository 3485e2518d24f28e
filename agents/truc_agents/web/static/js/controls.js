// The user's cards and calls as buttons. The server says which are legal, and what they do.

import { card } from "./cards.js";
import { button, h, once, percent } from "./dom.js";

const KEYS = { raise: "r", accept: "a", fold: "f", envit: "e" }; // no larger envit has a key

function hinted({ hint }) {
  return hint >= 0.005 && h("span.hint", {}, percent(hint));
}

export function cardButtons(frame, game, moves, onmove) {
  return frame.hands[0].map((name, place) => {
    const [up, down] = moves.filter((move) => move.card === name);
    const face = [card(name, game, { trump: frame.trumps.includes(name) }), up && hinted(up)];
    const play = (move) => once(() => onmove(move));
    return h(
      "div.own",
      {},
      button("play", face, play(up), { disabled: !up, "aria-keyshortcuts": place + 1 }),
      down &&
        button("hide", ["face down", hinted(down)], play(down), {
          "aria-label": `${down.label}, face down`,
        }),
    );
  });
}

export function callButtons(moves, onmove) {
  const last = ({ move }) => move === "fold";
  const calls = moves.filter((move) => !move.card).sort((one, other) => last(one) - last(other));
  return calls.map((call) =>
    button(
      `call.${call.kind}`,
      [call.label, " ", h("small", {}, call.effect), hinted(call)],
      once(() => onmove(call)),
      { "aria-keyshortcuts": call.kind !== "concede" && KEYS[call.move] },
    ),
  );
}

export function listenForKeys(within, signal) {
  const pressed = (event) => {
    if (event.ctrlKey || event.metaKey || event.altKey || event.repeat) return;
    if (event.target.closest("select, dialog")) return;
    within.querySelector(`[aria-keyshortcuts="${CSS.escape(event.key.toLowerCase())}"]`)?.click();
  };
  addEventListener("keydown", pressed, { signal });
}
