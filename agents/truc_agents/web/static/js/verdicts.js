// The words and figures of a review: its verdict, one decision's options, and the totals.

import { card, moveName } from "./cards.js";
import { button, h, percent, sentence } from "./dom.js";

// A figure has a `value`, and if it is an estimate the `margin` of its interval.
export function formatter(episode) {
  const plain = (value) => (episode === "match" ? percent(value, 1) : value.toFixed(2));
  const signed = (value) => (value < 0 ? "−" : "+") + plain(Math.abs(value));
  const value = episode === "match" ? plain : signed;
  const figure = ({ value: amount, margin }, show = value) =>
    h("span.figure", {}, show(amount), margin && h("small", {}, ` ±${plain(margin)}`));
  return {
    value,
    figure,
    change: (each) => figure(each, signed),
    cost: (each) => [
      figure(each, (cost) => plain(Math.max(cost, 0))),
      episode === "hand" && " points",
    ],
    unit: episode === "match" ? "Chance of winning" : "Points",
  };
}

const worstFirst = (steps) =>
  [...steps.entries()]
    .filter(([, step]) => step.mistake)
    .sort(([, one], [, other]) => other.decision.cost.value - one.decision.cost.value);

export function verdict(found, steps, format) {
  const { result, luck, play, loss } = found;
  const who = new Map(found.players).get(found.player);
  const [lost, sign] = [result.value < 0, Math.sign(result.value)];
  const close = Math.abs(luck.value - play.value) <= luck.margin + play.margin;
  const cause = sign * play.value > sign * luck.value ? "play" : "the luck of the cards";
  const why = close ? "by luck and play alike" : `mostly by ${cause}`;
  const even = Math.abs(result.value) <= result.margin + 1e-6;
  const ground = even ? "broke even" : `${lost ? "lost" : "gained"} ground ${why}`;
  let said = `${who} ${ground}`;
  if (found.one_match && found.over) said = `${who} ${lost ? "lost" : "won"} ${why}`;
  else if (found.resigned) said = `You resigned, and so lost. Until then you ${ground}`;
  else if (found.one_match) said = `The match is not over. So far ${said.replace("You", "you")}`;
  const blamed = lost && !even && !close && cause === "play";
  const own = blamed && loss.value >= -play.value / 2;
  const whose = who === "You" ? "your" : "its";
  if (blamed && !own) said += `, though ${whose} own moves explain little of it`;
  const [, worst] = worstFirst(steps)[0] ?? [];
  if (!worst) return `${said}. No move was a clear mistake.`;
  const slip = `${worst.decision.deed} in hand ${worst.hand + 1}`;
  const lead = own ? `: ${slip}` : `. The worst mistake, ${slip},`;
  return [`${said}${lead} cost `, format.cost(worst.decision.cost), "."];
}

function judgement({ mistake, cost, deed, hint, options }, { judge, adviser, exact }, format) {
  if (mistake) {
    const hinted = ` The hints give it ${percent(hint)}, but they only show what ${adviser} does.`;
    const said = [`${sentence(deed)} was ${mistake}. It cost `, format.cost(cost), "."];
    return h("p.mistake", {}, said, hint >= 0.1 && hinted);
  }
  const [likeliest] = options.toSorted((one, other) => other.probability - one.probability);
  const slight = `its cost is slight, or ${exact ? `${judge} mixes it in` : "unsure"}`;
  const spared = `no mistake: ${likeliest.played ? `it is ${judge}'s likeliest move` : slight}`;
  return h("p.sound", {}, `${sentence(deed)} was ${cost.value > 0 ? spared : "the best move"}.`);
}

export function options({ decision, frame }, found, format) {
  const rows = decision.options.map((option) => {
    const { worth, cost, probability, played } = option;
    const cells = [
      format.figure(worth),
      cost.value > 0 ? format.change({ ...cost, value: -cost.value }) : "best",
      percent(probability),
    ];
    const name = h("th", { scope: "row" }, moveName(option, found.game, played && "(played)"));
    return h(
      `tr.${played ? "played" : ""}`,
      {},
      name,
      cells.map((cell) => h("td", {}, cell)),
    );
  });
  const mover = `Move of ${found.names[frame.to_move]}`.replace("Move of You", "Your move");
  const titles = [mover, format.unit, "Against the best", `${found.judge} plays it`];
  const head = titles.map((text) => h("th", { scope: "col" }, text));
  return [
    judgement(decision, found, format),
    h("table.options", {}, h("tr", {}, head), rows),
    decision.reply && h("blockquote", {}, decision.reply),
  ];
}

export function totals(found, format) {
  const { before, after, one_match: match, resigned } = found;
  const last = after.at(-1);
  const unit =
    found.episode === "match" ? "The hands of one win add up to about +50%" : "In points";
  const rows = [
    match && ["At the start", "The chance before any card was dealt", format.figure(before[0])],
    ["Luck", "What the deals were worth", format.change(found.luck)],
    ["Play", "What the moves of all seats made of the cards", format.change(found.play)],
    resigned && [
      "Resigning",
      "The chance that was left",
      format.change({ ...last, value: -last.value }),
    ],
    match
      ? ["At the end", "The sum of the rows above", format.figure(resigned ? { value: 0 } : last)]
      : ["In all", unit, format.change(found.result)],
    ["Own loss", "What the reviewed moves gave up, against the best ones", format.cost(found.loss)],
  ];
  const drawn = rows.filter(Boolean).map(([name, meaning, figure]) => {
    const title = h("th", { scope: "row" }, name, " ", h("small.meaning", {}, meaning));
    return h("tr", {}, title, h("td", {}, figure));
  });
  return h("table.sums", {}, drawn);
}

export function mistakes(steps, game, format, onpick) {
  const listed = worstFirst(steps).map(([index, { hand, decision, frame }]) => {
    const held = frame.hands[frame.to_move].map((name) => card(name, game));
    const text = h(
      "span",
      {},
      `Hand ${hand + 1}: ${decision.mistake}, `,
      format.cost(decision.cost),
    );
    return h(
      "li",
      {},
      button("link", [held, text], () => onpick(index)),
    );
  });
  return listed.length ? h("ul.mistakes", {}, listed) : h("p.faint", {}, "None was found.");
}
