// Every hand as a cell, coloured by what an agent does with it, and the seats' ranges.

import { h, percent, put } from "./dom.js";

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
const mixOf = (cell) => Object.keys(DOINGS).filter((name) => cell.mix[name]);

export function legend(found) {
  const cells = found.flatMap((each) => each.cells ?? []);
  const used = Object.keys(DOINGS).filter((name) => cells.some(({ mix }) => mix[name]));
  const listed = used.map((name) => h("li", {}, swatch(name), DOINGS[name]));
  const marks = [h("li", {}, h("i.swatch.bluff"), "bluff"), h("li", {}, "faint: seldom gets here")];
  return used.length > 0 && h("ul.legend", {}, listed, marks);
}

function cellOf(cell, name, style, detail) {
  let end = 0;
  const stops = mixOf(cell).map((doing) => {
    const start = end;
    end += 100 * cell.mix[doing];
    return `var(--${doing}) ${start}% ${end}%`;
  });
  const shares = mixOf(cell).map((doing) => `${DOINGS[doing]} ${percent(cell.mix[doing])}`);
  const words = `${name}: ${shares.join(", ")}${cell.bluff ? ". A bluff" : ""}`;
  const tell = () => put(detail, words);
  return h(
    `button.cell.${cell.bluff ? "bluff" : ""}`,
    {
      type: "button",
      tabindex: -1,
      "aria-label": words,
      onfocus: tell,
      onpointerenter: tell,
      style: {
        ...style,
        background: `linear-gradient(90deg, ${stops})`,
        opacity: 0.16 + 0.84 * cell.reach,
      },
    },
    h("span", {}, name.replaceAll(" ", "")),
  );
}

// The weakest card goes across and the next one down. With three, each best card has a panel.
function panel(cells, powers, detail) {
  const size = cells[0].key.length;
  const drawn = cells.map((cell) => {
    const name = cell.key
      .map((power) => powers[power])
      .reverse()
      .join(" ");
    const place = size > 1 ? { "grid-area": `${cell.key[1] + 1} / ${cell.key[0] + 1}` } : {};
    return cellOf(cell, name || "no card", place, detail);
  });
  const title = size === 3 && h("figcaption", {}, powers[cells[0].key[2]]);
  return h(`figure.holding-${size}`, {}, title, h("div.cells", {}, drawn));
}

function moveAmongCells(event) {
  const cells = [...event.currentTarget.querySelectorAll(".cell")];
  const step = { ArrowLeft: -1, ArrowUp: -1, ArrowRight: 1, ArrowDown: 1 }[event.key];
  if (!step) return;
  event.preventDefault();
  cells[cells.indexOf(event.target) + step]?.focus();
}

export function grid({ cells, counts, powers }) {
  const detail = h("p.detail", {}, "Point at a hand, or walk through them with the arrow keys.");
  const byBest = Map.groupBy(cells, ({ key }) => key[2]);
  const panels = [...byBest].sort(([one], [other]) => other - one);
  const byCount = counts.map((cell) => cellOf(cell, String(cell.key[0]), {}, detail));
  const all = h(
    "div.grid",
    { onkeydown: moveAmongCells, style: { "--powers": powers.length } },
    panels.map(([, some]) => panel(some, powers, detail)),
    counts.length > 0 &&
      h("figure.holding-1", {}, h("figcaption", {}, "By count"), h("div.cells", {}, byCount)),
  );
  all.querySelector(".cell").tabIndex = 0;
  return [detail, all];
}

export function ranges(found, seatName) {
  return found.ranges.map(({ holds, left }, seat) => {
    const bars = holds.map((share, power) => {
      const name = found.powers[power];
      const bar = h("i", { style: { height: percent(share) } });
      const label = `${name}: ${percent(share)}`;
      return h("li", { "aria-label": label, title: label }, h("div", {}, bar), name);
    });
    const narrowed = left < 0.9995 ? ` gets here with ${percent(left, 1)} of hands. It` : "";
    const title = seatName(seat) + (left ? `${narrowed} may hold:` : " never gets here.");
    return h(`section.range.side-${seat % 2}`, {}, h("h3", {}, title), h("ul", {}, bars));
  });
}
