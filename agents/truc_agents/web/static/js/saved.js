// What this browser remembers: its settings, and which matches are its own.

export function recall(key, otherwise) {
  return JSON.parse(localStorage.getItem(`truc.${key}`)) ?? otherwise;
}

export function keep(key, value) {
  localStorage.setItem(`truc.${key}`, JSON.stringify(value));
}

export function noteMatch(id, title) {
  const others = recall("matches", []).filter((match) => match.id !== id);
  keep("matches", [{ id, title }, ...others].slice(0, 8));
}
