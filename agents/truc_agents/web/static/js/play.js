// A match. The server answers at once, and its frames are shown at a pace that can be followed.

import { clearNotice, get, post, showError } from "./api.js";
import { callButtons, cardButtons, listenForKeys } from "./controls.js";
import { button, choice, h, link, once, put, sleep, toggle } from "./dom.js";
import { setRules } from "./rules.js";
import { keep, noteMatch, recall } from "./saved.js";
import { table } from "./table.js";

const PACES = { slow: 1500, normal: 800, instant: 0 }; // milliseconds for a move
const SLIP = 400; // milliseconds after a move, in which a second tap or key is a slip

export async function play({ main, signal }, id) {
  const path = `tables/${id}`;
  const first = await get(path, {}, signal);
  const { game, adviser } = first;
  const title = `${game.name}, against ${first.opponent}`;
  const [felt, calls, links] = [h("div"), h("div.calls"), h("div.row")];
  const status = h("p.status", { role: "status" });
  const log = h("ol.log", { role: "log", "aria-label": "The moves", tabindex: 0 });
  const desk = h("div.desk", {}, felt, status, calls);
  const pace = () => PACES[recall("pace", "normal")];
  let [state, [frame], busy] = [first, first.frames, false];

  function standing() {
    const verdict = state.resigned ? "resigned" : (["won", "lost"][state.winner] ?? "drew");
    const score = frame.standing.join("–");
    return state.over ? `You ${verdict} the match at ${score}` : `In play at ${score}`;
  }

  function draw() {
    const moves = busy ? [] : state.moves;
    const ended = !busy && state.over;
    const review = (classes, text) =>
      state.hands > 0 && link(classes, text, `#/review/table/${id}`);
    put(felt, table(frame, first, cardButtons(frame, game, moves, move)));
    put(status, ended ? `${standing()}.` : (!busy && frame.question) || frame.lines[0]);
    put(calls, callButtons(moves, move));
    if (ended)
      put(calls, review("button.primary", "Review"), link("button", "New match", "#/play"));
    put(
      links,
      review("", "Review the hands so far"),
      state.over
        ? state.hands > 0 && link("", "Download the records", `api/${path}/records`)
        : button("quiet", "Resign", resign, { disabled: busy }),
    );
    noteMatch(id, { title, standing: standing(), hands: state.hands });
  }

  function note({ lines, phase }) {
    log.append(...lines.map((line) => h(`li.${phase}`, {}, line)));
    log.scrollTop = log.scrollHeight;
  }

  // A hand's result stays until it has been read.
  function nextHand() {
    return new Promise((done) => {
      put(calls, button("primary", "Next hand", once(done), { "aria-keyshortcuts": "n" }));
    });
  }

  async function act(request) {
    if (busy) return;
    const keyboard = document.activeElement?.matches(".desk :focus-visible");
    let steady = sleep(SLIP);
    busy = true;
    clearNotice();
    draw();
    try {
      const answer = await request().catch((error) => {
        if (error.status !== 409) throw error;
        showError(error); // another tab has moved, so catch up with it
      });
      const next = answer ?? (await get(path, { since: state.version }, signal));
      for (const [number, each] of next.frames.entries()) {
        if (frame.outcome && pace()) {
          await steady.then(nextHand);
          steady = sleep(SLIP);
        } else if (number > 0) await sleep(pace());
        signal.throwIfAborted();
        frame = each;
        note(each);
        draw();
      }
      state = next;
      await steady;
    } finally {
      busy = false;
      draw();
    }
    if (keyboard) desk.querySelector(":enabled, a")?.focus();
  }

  function move({ move: name, kind, effect }) {
    if (kind === "concede" && !confirm(`Nobody has raised. Fold anyway, and ${effect}?`)) return;
    return act(() => post(`${path}/moves`, { move: name, version: state.version }, signal));
  }

  function resign() {
    if (confirm("Resign this match?")) act(() => post(`${path}/resign`, {}).then(() => null));
  }

  function showHints(on) {
    keep("hints", on);
    desk.classList.toggle("hinted", on);
  }

  const settings = h(
    "div.row",
    {},
    choice("Pace", Object.keys(PACES), recall("pace", "normal"), (name) => keep("pace", name)),
    toggle(`Hints: how often ${adviser} makes each move`, recall("hints", false), showHints),
  );
  setRules(game);
  showHints(recall("hints", false));
  listenForKeys(main, signal);
  const aside = h("aside.panel", {}, h("h1", {}, title), log, settings, links);
  put(main, h("div.split", {}, desk, aside));
  [...first.log, frame].forEach(note);
  draw();
}
