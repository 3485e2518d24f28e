// Stepping through judged hands: those of a match, or of an uploaded file.

import { get, query } from "./api.js";
import { chart } from "./chart.js";
import { button, choice, h, link, put, redraw } from "./dom.js";
import { setRules } from "./rules.js";
import { table } from "./table.js";
import { formatter, mistakes, options, totals, verdict } from "./verdicts.js";

// Every step of every hand, with the reviewed player's prospects as last judged.
function flatten({ hands, before, after, episode }) {
  let banked = 0;
  return hands.flatMap((steps, hand) => {
    const base = episode === "match" ? 0 : banked;
    let { value } = before[hand];
    banked += after[hand].value;
    return steps.map((step, move) => {
      const played = steps[move - 1]?.decision?.options.find((option) => option.played);
      const known = step.frame.outcome ? after[hand] : (step.decision?.options[0] ?? played)?.worth;
      value = known?.value ?? value;
      const { mistake } = step.decision ?? {};
      return { ...step, hand, value: base + value, first: move === 0, mistake };
    });
  });
}

function basis({ exact, judge, game }) {
  if (exact && game.players > 2) return `Values are exact, if every seat goes on as ${judge}.`;
  if (exact) return `Values are exact, against ${judge}, with the best play from there on.`;
  const better = " The judge equilibrium is exact, and may first take minutes to solve each score.";
  return [
    `Values are estimates, from playing on with ${judge} in every seat. ± gives a 95% interval.`,
    game.policies.includes("equilibrium") && better,
  ];
}

export async function review({ main, signal, values }, source, id) {
  const asked = Object.fromEntries(values);
  const change = (name) => (value) => {
    location.hash = `#/review/${source}/${id}?${query({ ...asked, [name]: value })}`;
  };
  const back = button("link", "Go back", () => history.back());
  put(main, h("p.panel.narrow", {}, "The hands are being judged. ", back));
  const found = await get(`${source}s/${id}/review`, asked, signal);
  const steps = flatten(found);
  const format = formatter(found.episode);
  const reach = Math.max(1, ...steps.map(({ value }) => Math.abs(value)));
  const scale = found.episode === "match" ? [0, 0.5, 1] : [-reach, 0, reach];
  const course = found.episode === "match" ? "The chance of winning" : "Points won so far";
  const [felt, graph, stepper] = [h("div.shown"), h("div"), h("div.row.stepper")];
  const judged = h("div.panel.judged", { "aria-live": "polite" });
  let at = 0;

  function show(index) {
    at = Math.min(Math.max(index, 0), steps.length - 1);
    const { frame, decision, hand } = steps[at];
    const next = steps.findIndex((step, later) => later > at && step.mistake);
    const go = (label, to) =>
      button("", label, () => show(to), { disabled: !steps[to], "data-focus": label });
    put(felt, table(frame, found));
    put(graph, chart(steps, scale, at, show, course));
    put(
      judged,
      h("p", {}, h("strong", {}, `Hand ${hand + 1} of ${found.hands.length}. `), frame.lines[0]),
      decision && options(steps[at], found, format),
      frame.outcome && h("p", {}, `${format.unit} after it: `, format.figure(found.after[hand])),
    );
    redraw(stepper, go("← Back", at - 1), go("Next →", at + 1), go("Next mistake", next));
  }

  function open(index) {
    show(index);
    felt.scrollIntoView();
  }

  const pressed = ({ key, target }) => {
    const step = { ArrowLeft: -1, ArrowRight: 1 }[key];
    if (step && !target.closest("select, dialog")) show(at + step);
  };
  addEventListener("keydown", pressed, { signal });
  setRules(found.game);
  const [low, , high] = scale.map(format.value);
  const overview = h(
    "section.panel.overview",
    {},
    h("h2", {}, course),
    graph,
    h(
      "p.faint",
      {},
      `It runs from ${low} to ${high}. A line begins each hand, and a red dot is a mistake.`,
    ),
    totals(found, format),
  );
  const aside = h(
    "section.panel",
    {},
    h("h2", {}, "Mistakes, the costliest first"),
    mistakes(steps, found.game, format, open),
    h(
      "div.row",
      {},
      source === "upload" && choice("Whose moves", found.players, found.player, change("player")),
      choice("Judge", found.game.policies, found.judge, change("judge")),
    ),
    h("p.faint", {}, basis(found)),
    source === "table" && link("", "Back to the table", `#/play/${id}`),
  );
  put(
    main,
    h("h1.verdict", {}, verdict(found, steps, format)),
    h("div.split.reviewed", {}, h("div", {}, felt, overview), h("div", {}, stepper, judged, aside)),
  );
  show(steps.findIndex(({ decision }) => decision));
}
