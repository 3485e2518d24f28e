// Choosing a game and the agents.

import { get, post } from "./api.js";
import { button, choice, h, redraw, toggle } from "./dom.js";
import { order, setRules } from "./rules.js";
import { recall } from "./saved.js";

export function recentMatches(prefix) {
  const links = recall("matches", []).map(({ id, title }) =>
    h("li", {}, h("a", { href: `${prefix}/${id}` }, title)),
  );
  return (
    links.length > 0 && h("section.panel", {}, h("h2", {}, "Your matches"), h("ul", {}, links))
  );
}

export async function lobby({ main, signal }) {
  const { games } = await get("games", {}, signal);

  let wanted;

  async function show(chosen) {
    wanted = chosen;
    const listed = games.find(({ key }) => key === chosen.game);
    const players = Number(chosen.players ?? listed.players);
    const rules = { game: listed.key, players, gestures: players > 2 && Boolean(chosen.gestures) };
    const game = await get("game", rules, signal);
    if (chosen !== wanted) return; // a later choice has overtaken this one
    const seated = (name) => (game.agents.includes(name) ? name : game.agents[0]);
    const agents = { opponent: seated(chosen.opponent) };
    if (players > 2) agents.partner = seated(chosen.partner);
    const change = (name) => (value) => show({ ...wanted, [name]: value });
    const deal = async () => {
      const { id } = await post("tables", { ...rules, ...agents }, signal);
      location.hash = `#/play/${id}`;
    };
    setRules(game);
    const names = games.map(({ key, name }) => [key, name]);
    const form = h(
      "section.panel.hero",
      {},
      h("h1", {}, "Three cards, and a straight face"),
      h("p", {}, "Win two tricks of three, or raise until the other side gives up."),
      order(game),
      h(
        "div.row",
        {},
        choice("Game", names, listed.key, (key) => show({ game: key })),
        choice("Players", listed.counts, players, change("players")),
        choice("Opponent", game.agents, agents.opponent, change("opponent")),
        players > 2 && choice("Partner", game.agents, agents.partner, change("partner")),
        players > 2 && toggle("Gestures", rules.gestures, change("gestures")),
      ),
      button("primary.large", "Deal", deal),
    );
    redraw(main, h("div.narrow", {}, form, recentMatches("#/play")));
  }

  await show({ game: games[0].key });
}
