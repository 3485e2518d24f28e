// What this browser remembers: its settings, and which matches are its own.

import { h, link } from "./dom.js";

export function recall(key, otherwise) {
  return JSON.parse(localStorage.getItem(`truc.${key}`)) ?? otherwise;
}

export function keep(key, value) {
  localStorage.setItem(`truc.${key}`, JSON.stringify(value));
}

// A match keeps its place in the list, and the date on which it was first seen.
export function noteMatch(id, details) {
  const matches = recall("matches", []);
  const known = matches.find((match) => match.id === id);
  if (known) Object.assign(known, details);
  else matches.unshift({ id, date: Date.now(), ...details });
  keep("matches", matches);
}

export function matchList(prefix, wanted = () => true) {
  const when = { dateStyle: "medium", timeStyle: "short" };
  const rows = recall("matches", [])
    .filter(wanted)
    .map(({ id, title, standing, date }) =>
      h(
        "li",
        {},
        link("", title, `${prefix}/${id}`),
        h("span", {}, standing),
        h("small", {}, date && new Date(date).toLocaleString(undefined, when)),
      ),
    );
  const list = h("ul.matches", {}, rows);
  return rows.length > 0 && h("section.panel", {}, h("h2", {}, "Your matches"), list);
}
