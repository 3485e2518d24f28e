// Stepping through judged hands: those of a match, or of an uploaded file.

import { get, post, query } from "./api.js";
import { chart } from "./chart.js";
import { button, choice, h, put, redraw } from "./dom.js";
import { recentMatches } from "./lobby.js";
import { setRules } from "./rules.js";
import { table } from "./table.js";
import { formatter, mistakes, options, totals } from "./verdicts.js";

export async function chooseReview({ main, signal }) {
  const { games, limits } = await get("games", {}, signal);
  const most = `${limits.hands} hands and ${limits.bytes / 1e6} MB`;
  const upload = async ({ target }) => {
    const [file] = target.files;
    if (file.size > limits.bytes) throw new Error(`A file may have at most ${most}.`);
    location.hash = `#/review/upload/${(await post("uploads", file, signal)).id}`;
  };
  const form = h(
    "section.panel.hero",
    {},
    h("h1", {}, "What was each move worth?"),
    h("p", {}, `Review one of your matches, or a file of records of up to ${most}.`),
    h(
      "label.field",
      {},
      h("span", {}, "A file of records"),
      h("input", { type: "file", onchange: upload }),
    ),
  );
  put(main, h("div.narrow", {}, form, recentMatches("#/review/table")));
  setRules(await get("game", { game: games[0].key }, signal));
}

// Every step of every hand, with the reviewed side's prospects there.
function flatten({ hands, episode }) {
  let banked = 0;
  return hands.flatMap((each, hand) => {
    const base = episode === "match" ? 0 : banked;
    let value = each.before;
    banked += each.after;
    return each.steps.map((step, move) => {
      value = each.steps[move - 1]?.decision?.options.find(({ played }) => played).value ?? value;
      value = step.frame.outcome ? each.after : (step.decision?.options[0].value ?? value);
      return {
        ...step,
        hand,
        value: base + value,
        first: move === 0,
        mistake: step.decision?.mistake,
      };
    });
  });
}

export async function review({ main, signal, values }, source, id) {
  const asked = Object.fromEntries(values);
  const change = (name) => (value) => {
    location.hash = `#/review/${source}/${id}?${query({ ...asked, [name]: value })}`;
  };
  const found = await get(`${source}s/${id}/review`, asked, signal);
  const steps = flatten(found);
  const format = formatter(found.episode);
  const reach = Math.max(1, ...steps.map(({ value }) => Math.abs(value)));
  const scale = found.episode === "match" ? [0, 0.5, 1] : [-reach, 0, reach];
  const course = found.episode === "match" ? "The chance of winning" : "Points won so far";
  const [felt, graph, stepper] = [h("div"), h("div"), h("div.row.stepper")];
  const judged = h("div.judged", { "aria-live": "polite" });
  let at = 0;

  function show(index) {
    at = Math.min(Math.max(index, 0), steps.length - 1);
    const { frame, decision, hand, value } = steps[at];
    const next = steps.findIndex((step, later) => later > at && step.mistake);
    const go = (label, to, disabled) =>
      button("", label, () => show(to), { disabled, "data-focus": label });
    put(felt, table(frame, found));
    put(
      graph,
      h("h2", {}, `${course}: ${format.value(value)}`),
      chart(steps, scale, at, show, course),
    );
    put(
      judged,
      h("h2", {}, `Hand ${hand + 1} of ${found.hands.length}`),
      h("p", {}, frame.lines.join(" ")),
      options(decision, found.judge, format),
    );
    redraw(stepper, go("← Back", at - 1), go("Next →", at + 1), go("Next mistake", next, next < 0));
  }

  const pressed = ({ key, target }) => {
    const step = { ArrowLeft: -1, ArrowRight: 1 }[key];
    if (step && !target.closest("select, dialog")) show(at + step);
  };
  addEventListener("keydown", pressed, { signal });
  setRules(found.game);
  const ofFile = source === "upload" && [
    choice("Side", ["0", "1", "a", "b"], asked.side, change("side")),
    choice(
      "Played for",
      [
        ["match", "the match"],
        ["hand", "points"],
      ],
      found.episode,
      change("episode"),
    ),
  ];
  const aside = h(
    "aside.panel",
    {},
    stepper,
    judged,
    graph,
    totals(found.hands, format),
    h("h2", {}, "Mistakes"),
    mistakes(steps, format, show),
    h("div.row", {}, choice("Judge", found.game.policies, found.judge, change("judge")), ofFile),
    h("p.faint", {}, found.basis),
    found.judge !== "equilibrium" &&
      found.game.policies.includes("equilibrium") &&
      h("p.faint", {}, "The judge equilibrium is exact. It first solves each score, once."),
    source === "table" && h("a", { href: `#/play/${id}` }, "Back to the table"),
  );
  put(main, h("div.split.wide", {}, felt, aside));
  show(steps.findIndex(({ decision }) => decision));
}
