// Cards as pictures, with their names for screen readers.

import { h } from "./dom.js";

const SPANISH = { o: "coins", c: "cups", e: "swords", b: "batons" };
const FRENCH = { d: "diamonds", s: "spades", h: "hearts", c: "clubs" };
const RANKS = { A: "ace", T: "10", J: "jack", Q: "queen", K: "king" };
const COURT = { S: "sota", C: "cavall", R: "rei" };

export function cardName(name, game) {
  if (!name) return "a hidden card";
  const suits = [...game.suits].every((suit) => suit in SPANISH) ? SPANISH : FRENCH;
  const [rank, suit] = name;
  return `${RANKS[rank] ?? COURT[rank] ?? rank} of ${suits[suit] ?? suit}`;
}

export function card(name, game, { trump, down, fresh } = {}) {
  const classes = [trump && "trump", down && name && "down", fresh && "fresh"].filter(Boolean);
  return h(["img.card", ...classes].join("."), {
    src: `cards/${game.suits}/${name ?? "back"}.png`,
    alt: cardName(name, game) + (down ? ", face down" : trump ? ", a trump" : ""),
    draggable: "false",
  });
}
