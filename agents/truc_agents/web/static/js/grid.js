// Every hand as a cell, coloured by what an agent does with it, and the seats' ranges.

import { card } from "./cards.js";
import { h, percent, put } from "./dom.js";
import { seatName } from "./line.js";

const DOINGS = {
  raise: "raise",
  envit: "envit",
  accept: "accept",
  high: "best card",
  middle: "middle card",
  low: "weakest card",
  down: "face down",
  fold: "fold",
};

const swatch = (name) => h("i.swatch", { style: { background: `var(--${name})` } });
const mixOf = (mix) => Object.keys(DOINGS).filter((name) => mix[name]);
const often = (share) => (share < 0.005 ? "under 1%" : percent(share));

export function legend(found, game, differs) {
  const cells = found.flatMap((each) => each.cells ?? []);
  const used = Object.keys(DOINGS).filter((name) => cells.some(({ mix }) => mix[name]));
  const listed = used.map((name) => h("li", {}, swatch(name), DOINGS[name]));
  const bluff = "a bluff: it bets on a weak hand or a low count, at least 5% of the time";
  const sentences = [
    "Each cell is a hand that the seat to move may hold.",
    game.counts && "It is the mean over the suits, and two letters are a trump, as in the Rules.",
    differs
      ? "Its colours are as wide as the moves that the first agent makes more often. " +
        "It is grey where they agree, and dark if either never gets here with it."
      : "Its colours are as wide as its moves are frequent, and rise with how often that hand " +
        "gets here. A dark one never does.",
  ];
  const marks = h("ul", {}, listed, !differs && h("li", {}, h("i.swatch.bluff"), bluff));
  const how = h("p", {}, sentences.filter(Boolean).join(" "));
  return used.length > 0 && h("section.panel.legend", {}, how, marks);
}

// Cells whose mix is what the first agent does more often than the second.
export function difference(first, second) {
  const subtract = (cells, others) =>
    cells.map((cell, place) => {
      const other = others[place];
      const gap = (name) => (cell.mix[name] ?? 0) - (other.mix[name] ?? 0);
      const gaps = Object.keys(DOINGS).map((name) => [name, gap(name)]);
      const large = gaps.filter(([, share]) => Math.abs(share) >= 0.005);
      const reach = cell.reach && other.reach && 1;
      return { key: cell.key, reach, mix: reach ? Object.fromEntries(large) : {}, signed: true };
    });
  const [cells, counts] = ["cells", "counts"].map((part) => subtract(first[part], second[part]));
  return { ...first, cells, counts };
}

function cellWords({ mix, reach, bluff, signed }) {
  if (!reach) return signed ? "one of them never gets here" : "never gets here";
  const share = (name) => (signed && mix[name] > 0 ? "+" : "") + percent(mix[name]);
  const shares = mixOf(mix).map((name) => `${DOINGS[name]} ${share(name)}`);
  const arrives = reach < 0.995 ? `. It gets here ${often(reach)} of the time` : "";
  return `${shares.join(", ") || "no difference"}${bluff ? ". A bluff" : ""}${arrives}`;
}

function cellOf(cell, name, labels, detail, place) {
  let end = 0;
  const stops = mixOf(cell.mix).map((doing) => {
    const start = end;
    end += 100 * Math.max(cell.mix[doing], 0);
    return `var(--${doing}) ${start}% ${end}%, `;
  });
  const words = `${name}: ${cellWords(cell)}.`;
  const tell = () => put(detail, words);
  const style = {
    ...place,
    "background-image": `linear-gradient(90deg, ${stops.join("")} transparent ${end}% 100%)`,
    "background-size": `100% ${20 + 80 * cell.reach}%`,
  };
  return h(
    `button.cell.${cell.bluff ? "bluff" : ""}.${cell.reach ? "" : "never"}`,
    {
      type: "button",
      tabindex: -1,
      "aria-label": words,
      onfocus: tell,
      onpointerenter: tell,
      style,
    },
    labels.join(labels.join("").length > 2 ? "\n" : ""),
  );
}

// The weakest card goes across and the next one down. With three, each best card has a panel.
function panel(cells, powers, game, detail) {
  const size = cells[0].key.length;
  const drawn = cells.map((cell) => {
    const held = cell.key.map((power) => powers[power]).reverse();
    const name = held.map(({ words }) => words).join(", ") || "No card left";
    const labels = held.slice(-2).map(({ label }) => label);
    const place = size > 1 && { "grid-area": `${cell.key[1] + 1} / ${cell.key[0] + 1}` };
    return cellOf(cell, name, labels, detail, place);
  });
  const best = size === 3 && powers[cells[0].key[2]];
  const title = best && h("figcaption", {}, card(best.card, game), `${best.words} with`);
  return h(`figure.holding-${size}`, {}, title, h("div.cells", {}, drawn));
}

function moveAmongCells(event) {
  const cells = [...event.currentTarget.querySelectorAll(".cell")];
  const step = { ArrowLeft: -1, ArrowUp: -1, ArrowRight: 1, ArrowDown: 1 }[event.key];
  if (!step) return;
  event.preventDefault();
  cells[cells.indexOf(event.target) + step]?.focus();
}

export function grid({ cells, counts, powers }, game) {
  const detail = h("p.detail", {}, "Point at a hand or tap it, to read what is done with it.");
  const byBest = Map.groupBy(cells, ({ key }) => key[2]);
  const panels = [...byBest].sort(([one], [other]) => other - one);
  const byCount = counts.map((cell) => cellOf(cell, `A count of ${cell.key}`, cell.key, detail));
  const title = h("figcaption", {}, "The same hands, by their count for the envit");
  const all = h(
    "div.grid",
    { onkeydown: moveAmongCells, style: { "--powers": powers.length } },
    panels.map(([, some]) => panel(some, powers, game, detail)),
    counts.length > 0 && h("figure.holding-1", {}, title, h("div.cells", {}, byCount)),
  );
  all.querySelector(".cell").tabIndex = 0;
  return [detail, all];
}

export function ranges(found, game) {
  const sections = found.ranges.map(({ holds, reach }, seat) => {
    const bars = holds.map((share, power) => {
      const { label, words } = found.powers[power];
      const bar = h("i", { style: { height: percent(share) } });
      const title = `${words}: ${percent(share)}`;
      return h("li", { "aria-label": title, title }, h("div", {}, bar), label);
    });
    const arrives = reach < 0.995 ? ` gets here with ${often(reach)} of its hands` : "";
    const title = reach ? `${arrives}. Its chance of holding each card:` : " never gets here.";
    const heading = h("h3", {}, seatName(seat, game) + title);
    return h(`section.range.side-${seat % 2}`, {}, heading, reach > 0 && h("ul", {}, bars));
  });
  return h("div.ranges", {}, sections);
}
