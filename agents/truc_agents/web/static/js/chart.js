// The course of a match as a line, with a dot at each mistake.

import { svg } from "./dom.js";

const [WIDTH, HEIGHT, MARGIN] = [600, 130, 8];

// Each of `points` has a `value`, and may be a `mistake` or begin a hand, as `first`.
export function chart(points, [low, even, high], at, onpick, label) {
  const x = (index) => MARGIN + ((WIDTH - 2 * MARGIN) * index) / Math.max(points.length - 1, 1);
  const y = (value) => MARGIN + ((HEIGHT - 2 * MARGIN) * (high - value)) / (high - low);
  const line = points.map(({ value }, index) => `${x(index)},${y(value)}`).join(" ");
  const area = `${x(0)},${y(even)} ${line} ${x(points.length - 1)},${y(even)}`;
  const upright = (index, name) =>
    svg("line", { class: name, x1: x(index), x2: x(index), y1: 0, y2: HEIGHT });
  const picked = (event) => {
    const box = event.currentTarget.getBoundingClientRect();
    const across = ((event.clientX - box.left) / box.width) * WIDTH - MARGIN;
    onpick(Math.round((across / (WIDTH - 2 * MARGIN)) * (points.length - 1)));
  };
  return svg(
    "svg",
    {
      class: "chart",
      viewBox: `0 0 ${WIDTH} ${HEIGHT}`,
      role: "img",
      "aria-label": label,
      onclick: picked,
    },
    points.map(({ first }, index) => first && upright(index, "rule")),
    svg("line", { class: "rule", x1: 0, x2: WIDTH, y1: y(even), y2: y(even) }),
    svg("polygon", { class: "area", points: area }),
    svg("polyline", { class: "course", points: line }),
    upright(at, "now"),
    points.map(
      ({ mistake, value }, index) => mistake && svg("circle", { cx: x(index), cy: y(value), r: 5 }),
    ),
  );
}
