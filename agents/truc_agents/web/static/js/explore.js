// Any line of play, for one agent or two. The address holds the whole position.

import { clearNotice, get, query } from "./api.js";
import { costs } from "./costs.js";
import { button, choice, h, put, redraw, sentence, sleep, toggle } from "./dom.js";
import { difference, grid, legend, ranges } from "./grid.js";
import { line } from "./line.js";
import { setRules } from "./rules.js";

const DRAG = 150; // milliseconds that a slider rests before its checkpoint is asked for

// The checkpoint that is nearest to the one chosen, or else a run's latest.
function checkpointOf(side, at, game) {
  const counts = game.checkpoints[at[side]] ?? [];
  const wanted = at[`${side}-at`] ?? counts.at(-1);
  return counts.toSorted((one, other) => Math.abs(one - wanted) - Math.abs(other - wanted))[0];
}

const decisions = (count) => `after ${count.toLocaleString("en")} decisions`;

function slider(side, at, game, onslide) {
  const counts = game.checkpoints[at[side]] ?? [];
  if (counts.length < 2) return null;
  const words = (count) => `${at[side]}, ${decisions(count)}`;
  const chosen = checkpointOf(side, at, game);
  const text = h("span", {}, words(chosen));
  const oninput = ({ target }) => {
    put(text, words(counts[target.value]));
    onslide({ [`${side}-at`]: counts[target.value] });
  };
  const range = { type: "range", max: counts.length - 1, value: counts.indexOf(chosen) };
  return h("label.field.slider", {}, text, h("input", { ...range, "data-focus": side, oninput }));
}

function setUp(at, games, game, change, onslide) {
  const scores = Array.from({ length: game.target }, (_, points) => points);
  const names = games.map(({ key, name }) => [key, name]);
  const { counts } = games.find(({ key }) => key === at.game);
  const set = (name) => (value) => change({ [name]: value, [`${name}-at`]: null });
  const restart = (values) => {
    location.hash = `#/explore?${query(values)}`;
  };
  const named = (name) =>
    name === "equilibrium" && game.solved_for === "hand" ? `${name} of one hand` : name;
  const policies = game.policies.map((name) => [name, named(name)]);
  return [
    choice("Game", names, at.game, (key) => restart({ game: key })),
    choice("Players", counts, game.players, (players) => restart({ game: at.game, players })),
    choice("Leader's score", scores, at.leader, set("leader")),
    choice("Dealer's score", scores, at.dealer, set("dealer")),
    game.turns && choice("Turned card", game.ranks, at.turned, set("turned")),
    choice("Agent", policies, at.a, set("a")),
    choice("Compare with", [["", "nobody"], ...policies], at.b ?? "", set("b")),
    ["a", "b"].map((side) => slider(side, at, game, onslide)),
  ];
}

export async function explore({ main, signal, values }) {
  const { games } = await get("games", {}, signal);
  const at = { game: games[0].key, ...Object.fromEntries(values) };
  const describe = (until) => get("game", { game: at.game, players: at.players }, until);
  let game = await describe(signal);
  at.a ??= game.policies[0];
  if (game.turns) at.turned ??= game.ranks.at(-1);
  const [controls, shown, listed] = [h("div.row.panel"), h("div.explored"), h("div")];
  let loading = new AbortController();

  // Each choice goes into `at` at once, and drops whatever an earlier one was still loading.
  async function go(changes, dragged) {
    Object.assign(at, changes);
    history[dragged || !changes ? "replaceState" : "pushState"](null, "", `#/explore?${query(at)}`);
    loading.abort();
    loading = new AbortController();
    const until = AbortSignal.any([signal, loading.signal]);
    clearNotice();
    shown.ariaBusy = true;
    try {
      if (dragged) await sleep(DRAG);
      else await catchUp(until);
      await show(until);
    } catch (error) {
      if (until.aborted) return;
      const back = button("", "Back to the deal", () => go({ moves: null, said: null }));
      put(shown, h("section.panel", {}, h("p.error", {}, sentence(error.message)), back));
    }
    shown.ariaBusy = false;
  }

  // A run that is training gains and loses checkpoints.
  async function catchUp(until) {
    const before = JSON.stringify(game.checkpoints);
    game = await describe(until);
    if (JSON.stringify(game.checkpoints) !== before) drawControls();
  }

  function drawControls() {
    const change = (changes) => {
      go({ ...changes, costs: null });
      drawControls();
    };
    const onslide = (changes) => go({ ...changes, costs: null }, true);
    redraw(controls, setUp(at, games, game, change, onslide));
  }

  async function show(until) {
    const { leader, dealer, turned, moves, said, players } = at;
    const start = { game: at.game, players, leader, dealer, turned };
    const agent = (side) => ({ agent: at[side], checkpoint: checkpointOf(side, at, game) });
    const sides = at.b ? ["a", "b"] : ["a"];
    const found = await Promise.all(
      sides.map((side) => get("explore", { ...start, ...agent(side), moves, said }, until)),
    );
    const [a, b] = sides.map((side) => {
      const { agent: name, checkpoint } = agent(side);
      return checkpoint === undefined ? name : `${name} ${decisions(checkpoint)}`;
    });
    // What is shown belongs to the position before, so it takes no choice while another loads.
    const step = (changes) => shown.ariaBusy !== "true" && go(changes);
    const differs = b && at.difference && found[0].cells;
    const columns = (differs ? [difference(...found)] : found).map((each, place) =>
      h(
        "section.panel.strategy",
        {},
        h("h2", {}, differs ? `What ${a} does more often than ${b}` : [a, b][place]),
        each.cells && grid(each, game),
        !differs && ranges(each, game),
      ),
    );
    const comparing = h(
      "section.panel",
      {},
      h(
        "div.row",
        {},
        toggle("Show their difference", at.difference, (on) => go({ difference: on && 1 })),
        toggle("List where it costs most", at.costs, (on) => go({ costs: on && 1 })),
      ),
      listed,
    );
    if (!at.costs) put(listed);
    redraw(
      shown,
      h("div", {}, line(found[0], a, game, step), b && comparing),
      h("div.columns", {}, legend(found, game, differs), columns),
    );
    if (!b || !at.costs) return;
    shown.ariaBusy = false;
    const other = { other: at.b, other_checkpoint: agent("b").checkpoint };
    const costly = await get("costs", { ...start, ...agent("a"), ...other }, until);
    const open = (changes) => go(changes).then(() => shown.scrollIntoView());
    put(listed, costs(costly, { a, b }, game, open));
  }

  setRules(game);
  drawControls();
  put(main, controls, shown);
  await go();
}
