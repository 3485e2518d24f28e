// A line of play: the moves so far, what was declared, and the moves that may follow.

import { card, moveName } from "./cards.js";
import { button, choice, h, once, percent } from "./dom.js";

export const seatName = (seat, { players }) =>
  seat === 0 ? "Leader" : seat === players - 1 ? "Dealer" : `Seat ${seat + 1}`;

export const movesOf = (trail) => trail.map(({ move }) => move).join(",");

export const stepName = (step, game) => [`${seatName(step.seat, game)}: `, moveName(step, game)];

function declarations({ declared }, game, go) {
  const before = (turn) => declared.slice(0, turn).map(({ said }) => said);
  const fields = declared.map(({ seat, said, options }, turn) =>
    choice(`${seatName(seat, game)} says`, options, said, (word) =>
      go({ said: [...before(turn), word].join(",") }),
    ),
  );
  const why =
    "The envit's counts are declared. “Good” means that a seat cannot beat the best so far.";
  return fields.length > 0 && h("div.row.tight", {}, fields, h("small", {}, why));
}

export function line(found, agent, game, go) {
  const to = (trail) => once(() => go({ moves: movesOf(trail) }));
  const steps = found.trail.map((step, place) =>
    button(`step.side-${step.seat % 2}`, stepName(step, game), to(found.trail.slice(0, place + 1))),
  );
  const next = (found.moves ?? [])
    .toSorted((one, other) => !other.card - !one.card)
    .map((move, place) =>
      button(
        "next",
        [
          move.card ? card(move.card, game) : move.label,
          h("small", {}, move.effect),
          move.share !== null && h("small", {}, percent(move.share)),
        ],
        to([...found.trail, move]),
        { "data-focus": `next ${place}` },
      ),
    );
  const title = found.seat === null ? "The hand is over" : `${seatName(found.seat, game)} to move`;
  const shares = found.moves?.[0].share !== null && ` Under each is how often ${agent} makes it.`;
  return h(
    "section.panel",
    {},
    h("nav.row.trail", { "aria-label": "The line so far" }, button("step", "Deal", to([])), steps),
    found.cut && h("p.faint", {}, found.cut),
    declarations(found, game, go),
    h("h1", {}, `${title}, at a stake of ${found.stake}`),
    next.length > 0 && h("p.faint", {}, "Choose the next move.", shares),
    h("div.row.tight", {}, next),
  );
}
