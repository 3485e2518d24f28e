// A frame, which is one seat's view, drawn as a card table.

import { card } from "./cards.js";
import { h } from "./dom.js";

const TRICKS = [0, 1, 2];

function lastWords(frame, seat) {
  const called = (event) => event.seat === seat && !["card", "signal"].includes(event.move);
  const at = frame.events.findLastIndex(called);
  if (at < 0) return null;
  const event = frame.events[at];
  const old = frame.events.slice(at).some((later) => later.move === "card");
  const tone = old ? "old" : event.raised_to ? "loud" : "";
  return h(`span.bubble.${tone}`, {}, event.word, event.raised_to && `, for ${event.raised_to}`);
}

function seatOf(frame, seat, { game, names }, cards) {
  const shown = (name) => card(name, game, { trump: frame.trumps.includes(name) });
  const dealer = seat === frame.dealer && h("span.dealer", {}, "dealer");
  return h(
    `section.seat.side-${seat % 2}.${seat === frame.to_move ? "moving" : ""}`,
    { "aria-label": names[seat] },
    h("div.speech", {}, lastWords(frame, seat)),
    h(
      `div.held.${!cards && frame.hands[seat][0] ? "open" : ""}`,
      {},
      cards ?? frame.hands[seat].map(shown),
    ),
    h("div.name", {}, names[seat], dealer),
    h("div.notes", {}, frame.notes[seat].join(" · ")),
  );
}

function trickOf(frame, number, { game, names }) {
  const trick = frame.tricks[number];
  const last = frame.events.at(-1);
  const latest = trick && trick === frame.tricks.at(-1);
  const laid = (trick?.cards ?? []).map((event) => {
    const fresh = latest && last.move === "card" && last.seat === event.seat;
    const how = { trump: frame.trumps.includes(event.card), down: event.face_down, fresh };
    return h(
      `figure.side-${event.seat % 2}.${trick.taker === event.seat ? "taker" : ""}`,
      {},
      card(event.card, game, how),
      h("figcaption", {}, names[event.seat]),
    );
  });
  const won = trick?.finished && trick.taker !== null;
  const title = won
    ? `${names[trick.taker]} won`
    : trick?.finished
      ? "Tied"
      : `Trick ${number + 1}`;
  return h(
    `section.trick.${won ? `side-${trick.taker % 2}` : ""}.${latest ? "latest" : ""}`,
    { "aria-label": `Trick ${number + 1}` },
    h("div.laid", {}, laid),
    h("div.title", {}, title),
  );
}

function board(frame, { game, names }) {
  const teams = names[0] === "You" ? ["We", "They"] : ["Even", "Odd"];
  const team = (side) => (names.length === 2 ? names : teams)[side].replace(/\d$/, "$&:");
  const sides = [0, 1].map((side) =>
    h(`div.side-${side}`, {}, h("span", {}, team(side)), h("strong", {}, frame.standing[side])),
  );
  const trumps = frame.trumps.toReversed().map((name) => card(name, game, { trump: true }));
  const turned = frame.turned && ["Turned", card(frame.turned, game)];
  return h(
    "div.board",
    {},
    h("div.score", {}, sides, h("small", {}, `to ${game.target}`)),
    trumps.length > 0 && h("div.trumps", {}, turned, "Trumps, best first", trumps),
    h("div.stake", {}, "Stake", h("strong", {}, frame.stake), frame.offer && `→ ${frame.offer}?`),
  );
}

// `setting` has the game and the seats' names. `ownCards` replace those of the nearest seat.
export function table(frame, setting, ownCards) {
  const count = frame.hands.length;
  const others = Array.from({ length: count - 1 }, (_, step) => count - 1 - step);
  return h(
    `div.felt.seats-${count}`,
    {},
    board(frame, setting),
    h(
      "div.others",
      {},
      others.map((seat) => seatOf(frame, seat, setting)),
    ),
    h(
      "div.tricks",
      {},
      TRICKS.map((number) => trickOf(frame, number, setting)),
    ),
    frame.outcome
      ? h(
          "div.result",
          {},
          frame.result.map((reason) => h("div", {}, reason)),
        )
      : h("p.news", {}, frame.news),
    h("div.near", {}, seatOf(frame, 0, setting, ownCards)),
  );
}
