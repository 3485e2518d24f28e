// The figures of a review: one decision's options, and the totals.

import { button, h, percent } from "./dom.js";

export function formatter(episode) {
  const plain = (value) => (episode === "match" ? percent(value, 1) : value.toFixed(2));
  const signed = (value) => (value < 0 ? "−" : "+") + plain(Math.abs(value));
  return { plain, signed, value: episode === "match" ? plain : signed };
}

export function options(decision, judge, format) {
  if (!decision) return h("p.faint", {}, "No decision is judged here.");
  const best = decision.options[0].value;
  const rows = decision.options.map(({ move, value, interval, probability, played }) => {
    const error = interval && h("small", {}, ` ±${format.plain((interval[1] - interval[0]) / 2)}`);
    const cells = [
      [format.value(value), error],
      value < best ? format.signed(value - best) : "best",
      percent(probability),
    ];
    const name = h("th", { scope: "row" }, played ? `${decision.played} (played)` : move);
    return h(
      `tr.${played ? "played" : ""}`,
      {},
      name,
      cells.map((cell) => h("td", {}, cell)),
    );
  });
  const titles = ["Move", "Value", "Gap", judge].map((text) => h("th", { scope: "col" }, text));
  const verdict = decision.mistake
    ? h("p.mistake", {}, `That is ${decision.mistake}. It loses ${format.plain(decision.loss)}.`)
    : h("p.sound", {}, `No mistake. Its loss is ${format.plain(Math.max(decision.loss, 0))}.`);
  return [
    h("table.options", {}, h("tr", {}, titles), rows),
    verdict,
    decision.reply && h("blockquote", {}, decision.reply),
  ];
}

export function totals(hands, format) {
  const sum = (name) => hands.reduce((total, hand) => total + hand[name], 0);
  const figures = {
    Result: format.signed(sum("skill") + sum("luck")),
    Skill: format.signed(sum("skill")),
    Luck: format.signed(sum("luck")),
    "Own loss": format.plain(Math.max(sum("loss"), 0)),
  };
  const listed = Object.entries(figures).map(([name, figure]) =>
    h("div", {}, h("dt", {}, name), h("dd", {}, figure)),
  );
  return h("dl.totals", {}, listed);
}

export function mistakes(steps, format, onpick) {
  const listed = [...steps.entries()]
    .filter(([, step]) => step.mistake)
    .sort(([, one], [, other]) => other.decision.loss - one.decision.loss)
    .map(([index, { hand, decision }]) => {
      const text = `Hand ${hand + 1}: ${decision.mistake}, ${format.signed(-decision.loss)}`;
      return h(
        "li",
        {},
        button("link", text, () => onpick(index)),
      );
    });
  return listed.length ? h("ul.mistakes", {}, listed) : h("p.faint", {}, "None was found.");
}
