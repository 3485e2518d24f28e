// The positions where one agent's way of playing costs most, against another's.

import { button, h, percent } from "./dom.js";
import { movesOf, seatName, stepName } from "./line.js";

const figure = ({ value, margin }) => `${percent(value, 2)} ±${percent(margin, 2)}`;

export function costs({ positions, total, hands }, { a, b }, game, go) {
  const rows = positions.map((position) => {
    const { trail, said, seat } = position;
    const steps = trail.map((step) => h("span", {}, stepName(step, game), " →"));
    const label = [
      h("strong", {}, figure(position.cost)),
      steps,
      said.length > 0 && h("span", {}, `counts ${said.join(", ")} →`),
      h("span", {}, `${seatName(seat, game)} to move`),
    ];
    const open = () => go({ moves: movesOf(trail), said: said.join(",") });
    return h("li", {}, button("cost", label, open));
  });
  return [
    h(
      "p.faint",
      {},
      `In a hand at this score, against ${b}, ${a} gives up ${figure(total)} of its chance of `,
      `winning the match by not playing as ${b} does. A negative cost is a gain. These positions have `,
      `the largest parts of it, counting how often each arises. The intervals are 95%, from `,
      `${hands.toLocaleString("en")} hands.`,
    ),
    rows.length ? h("ol.costs", {}, rows) : h("p", {}, "No position was found to cost anything."),
  ];
}
