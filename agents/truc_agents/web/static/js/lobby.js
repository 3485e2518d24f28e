// Choosing a game and the agents.

import { get, post } from "./api.js";
import { button, choice, h, once, redraw, toggle } from "./dom.js";
import { order, setRules } from "./rules.js";
import { matchList } from "./saved.js";

export async function lobby({ main, signal }) {
  const { games } = await get("games", {}, signal);

  let wanted, loading, seating;

  function choose(chosen) {
    wanted = chosen;
    loading = show(chosen);
    return loading;
  }

  async function show(chosen) {
    const listed = games.find(({ key }) => key === chosen.game);
    const players = Number(chosen.players ?? listed.players);
    const rules = { game: listed.key, players, gestures: players > 2 && Boolean(chosen.gestures) };
    const game = await get("game", rules, signal);
    if (chosen !== wanted) return; // a later choice has overtaken this one
    const seated = (name) => (game.agents.includes(name) ? name : game.agents[0]);
    const agents = { opponent: seated(chosen.opponent) };
    if (players > 2) agents.partner = seated(chosen.partner);
    seating = { ...rules, ...agents };
    const change = (name) => (value) => choose({ ...wanted, [name]: value });
    const deal = async () => {
      await loading; // of a later choice, which is the one that counts
      const { id } = await post("tables", seating, signal);
      location.hash = `#/play/${id}`;
    };
    setRules(game);
    const names = games.map(({ key, name }) => [key, name]);
    const form = h(
      "section.panel.hero",
      {},
      h("h1", {}, "Three cards, and a straight face"),
      h("p", {}, "Win two tricks of three, or raise until the other side gives up."),
      h(
        "div.row",
        {},
        choice("Game", names, listed.key, (key) => choose({ game: key })),
        choice("Players", listed.counts, players, change("players")),
        choice("Opponent", game.agents, agents.opponent, change("opponent")),
        players > 2 && choice("Partner", game.agents, agents.partner, change("partner")),
        players > 2 && toggle("Gestures", rules.gestures, change("gestures")),
      ),
      button("primary.large", "Deal", once(deal)),
      order(game),
    );
    redraw(main, h("div.narrow", {}, form, matchList("#/play")));
  }

  await choose({ game: games[0].key });
}
