// Any line of play, for one agent or two. The address holds the whole position.

import { get, query, showError } from "./api.js";
import { button, choice, h, percent, redraw } from "./dom.js";
import { grid, legend, ranges } from "./grid.js";
import { setRules } from "./rules.js";

const seatName = (seat) => (seat ? `Seat ${seat}` : "Leader");

function setUp(at, games, game, go) {
  const scores = Array.from({ length: game.target }, (_, points) => points);
  const restart = (name) => (value) => go({ [name]: value, moves: null });
  const listed = games.find(({ key }) => key === at.game);
  const choose = (changes) => {
    location.hash = `#/explore?${query({ game: at.game, ...changes })}`;
  };
  const said = h("input", {
    value: at.said ?? "27",
    size: 10,
    onchange: ({ target }) => go({ said: target.value }),
  });
  return h(
    "div.row",
    {},
    choice(
      "Game",
      games.map(({ key, name }) => [key, name]),
      at.game,
      (key) => choose({ game: key }),
    ),
    choice("Players", listed.counts, game.players, (players) => choose({ players })),
    choice("Leader's score", scores, at.leader, restart("leader")),
    choice("Dealer's score", scores, at.dealer, restart("dealer")),
    game.turns && choice("Turned", game.ranks, at.turned, restart("turned")),
    game.declares && h("label.field", {}, h("span", {}, "Counts said, as in 27 good"), said),
    choice("Agent", game.policies, at.a, (a) => go({ a, "a-at": null })),
    choice("Beside", [["", "nobody"], ...game.policies], at.b ?? "", (b) =>
      go({ b, "b-at": null }),
    ),
  );
}

function line(found, made, go) {
  const upTo = (count) => () => go({ moves: made.slice(0, count).join(",") });
  const trail = found.trail.map(({ seat, label }, step) =>
    button(`step.side-${seat % 2}`, `${seatName(seat)}: ${label}`, upTo(step + 1)),
  );
  const next = (found.moves ?? []).map(({ move, label, share }, place) =>
    button(
      "next",
      [label, h("small", {}, percent(share))],
      () => go({ moves: [...made, move].join(",") }),
      {
        "data-focus": `next ${place}`,
      },
    ),
  );
  const title = found.seat === null ? "The hand is over" : `${seatName(found.seat)} to move`;
  return [
    h("nav.row.tight", { "aria-label": "The line so far" }, button("step", "Deal", upTo(0)), trail),
    h("h1", {}, `${title}, at a stake of ${found.stake}`),
    h("div.row.tight", {}, next),
  ];
}

function slider(counts, chosen, label, onpick) {
  const place = chosen ? counts.indexOf(Number(chosen)) : counts.length - 1;
  const text = h("span", {}, `After ${counts[place]?.toLocaleString("en")} decisions`);
  const input = h("input", {
    type: "range",
    max: counts.length - 1,
    value: place,
    "data-focus": label,
    onchange: ({ target }) => onpick(String(counts[target.value])),
  });
  return h("label.field", {}, text, input);
}

export async function explore({ main, signal, values }) {
  const { games } = await get("games", {}, signal);
  const given = { game: games[0].key, ...Object.fromEntries(values) };
  const game = await get("game", { game: given.game, players: given.players }, signal);
  const at = { a: game.policies[0], turned: game.turns ? game.ranks.at(-1) : null, ...given };
  const go = (changes) => {
    location.hash = `#/explore?${query({ ...at, ...changes })}`;
  };
  const { a, b, "a-at": _a, "b-at": _b, ...position } = at;
  const sides = b ? ["a", "b"] : ["a"];
  const ask = (side) =>
    get("explore", { ...position, agent: at[side], checkpoint: at[`${side}-at`] }, signal);
  const controls = setUp(at, games, game, go);
  setRules(game);
  if (!main.children.length) redraw(main, h("section.panel", {}, controls));
  const found = await Promise.all(sides.map(ask)).catch(showError);
  if (signal.aborted) return;
  if (!found)
    return redraw(
      main,
      h(
        "section.panel",
        {},
        controls,
        button("", "Back to the deal", () => go({ moves: null })),
      ),
    );

  const columns = sides.map((side, index) => {
    const counts = game.checkpoints[at[side]];
    const key = `${side}-at`;
    return h(
      "section.panel.strategy",
      {},
      h("h2", {}, index ? b : a),
      counts.length > 1 && slider(counts, at[key], key, (count) => go({ [key]: count })),
      found[index].cells && grid(found[index]),
      h("div.ranges", {}, ranges(found[index], seatName)),
    );
  });
  const made = at.moves?.split(",").filter(Boolean) ?? [];
  const top = h("section.panel", {}, controls, line(found[0], made, go), legend(found));
  redraw(main, top, h("div.columns", {}, columns));
}
