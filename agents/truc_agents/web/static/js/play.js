// A match. The server answers at once, and its frames are shown at a pace that can be followed.

import { clearNotice, get, post, showError } from "./api.js";
import { callButtons, cardButtons, listenForKeys } from "./controls.js";
import { button, choice, h, put, redraw, sleep, toggle } from "./dom.js";
import { setRules } from "./rules.js";
import { keep, noteMatch, recall } from "./saved.js";
import { table } from "./table.js";

const PACES = { slow: 1500, normal: 800, instant: 0 }; // milliseconds for a move
const HAND_OVER = 3; // times as long

export async function play({ main, signal }, id) {
  const path = `tables/${id}`;
  const hints = () => recall("hints", false);
  let state = await get(path, { hints: hints() }, signal);
  const setting = { game: state.game, names: state.names };
  const title = `${state.game.name}, against ${state.opponent}`;
  const [felt, calls, settings] = [h("div"), h("div.calls"), h("div.settings")];
  const log = h("ol.log", { role: "log", "aria-label": "The moves", tabindex: 0 });
  let frame;
  let busy = false;

  function ending() {
    const verdict = ["You win the match!", "You lose the match."][state.winner] ?? "Nobody wins.";
    return [
      h("strong.verdict", { role: "status" }, verdict),
      state.hands > 0 && h("a.button.primary", { href: `#/review/table/${id}` }, "Review"),
      h("a.button", { href: "#/play" }, "New match"),
    ];
  }

  function draw() {
    const onmove = busy || state.over ? null : move;
    const hint = onmove && state.hint;
    put(felt, table(frame, setting, cardButtons(frame, setting.game, hint, onmove)));
    put(calls, onmove ? callButtons(frame, hint, onmove) : !busy && ending());
    const setHints = (on) => {
      keep("hints", on);
      if (!busy) return act(() => null);
    };
    redraw(
      settings,
      toggle("Hints", hints(), setHints),
      choice("Pace", Object.keys(PACES), recall("pace", "normal"), (pace) => keep("pace", pace)),
      state.hands > 0 && h("a", { href: `#/review/table/${id}` }, "Review the hands so far"),
      state.over
        ? h("a", { href: `api/${path}/records`, download: true }, "Download the records")
        : button("quiet", "Resign", resign, { disabled: busy }),
    );
  }

  function note(each) {
    log.append(...each.lines.map((line) => h(`li.${each.events.length ? "" : "deal"}`, {}, line)));
    log.scrollTop = log.scrollHeight;
    frame = each;
  }

  async function act(request) {
    if (busy) return;
    const keyboard = document.activeElement?.matches(".felt :focus-visible, .calls :focus-visible");
    const since = state.version;
    busy = true;
    clearNotice();
    draw();
    try {
      const answer = await Promise.resolve(request()).catch((error) => {
        if (error.status !== 409) throw error;
        showError(error); // another tab has moved, so catch up with it
      });
      const next = answer ?? (await get(path, { since, hints: hints() }, signal));
      for (const [number, each] of next.frames.entries()) {
        const pace = PACES[recall("pace", "normal")];
        if (number > 0) await sleep(frame.outcome ? HAND_OVER * pace : pace);
        signal.throwIfAborted();
        note(each);
        draw();
      }
      state = next;
    } finally {
      busy = false;
      draw();
    }
    if (keyboard) main.querySelector(".own :enabled, .calls button, .calls a")?.focus();
  }

  function move(name) {
    const made = { move: name, version: state.version };
    return act(() => post(`${path}/moves?hints=${hints()}`, made, signal));
  }

  function resign() {
    if (confirm("Resign this match?"))
      return act(() => post(`${path}/resign`, {}).then(() => null));
  }

  setRules(setting.game);
  noteMatch(id, title);
  listenForKeys(main, signal);
  const aside = h("aside.panel", {}, h("h1", {}, title), log, settings);
  put(main, h("div.split", {}, h("div", {}, felt, calls), aside));
  state.frames.forEach(note);
  draw();
}
