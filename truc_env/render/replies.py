"""The replies to one prompt, and how records keep them."""

import json
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from truc_env.render.prompts import TRIES, Prompt, Unreadable

_KEPT = 12_000  # characters of JSON, so that the longest hand fits a line of records


@dataclass
class Said:
    """What a seat replied at one move. With `defaulted`, none of it named a legal move."""

    texts: list[str] = field(default_factory=list)
    defaulted: bool = False


class Exchange(Said):
    """Ask `question` and `hear` the reply, until there is an `action`."""

    def __init__(self, prompt: Prompt) -> None:
        super().__init__()
        self.prompt, self.question = prompt, prompt.text
        self.action: int | None = None

    def hear(self, reply: str) -> Unreadable | None:
        self.texts.append(_shortened(reply))
        try:
            self.action = self.prompt.read(reply)
        except Unreadable as fault:
            self.question = self.prompt.again(fault)
            if len(self.texts) == TRIES:
                self.action, self.defaulted = self.prompt.default, True
            return fault
        return None


@dataclass(frozen=True)
class Replies:
    """Of so many `decisions` in text: the replies that named no legal move, and the decisions at
    which the default move was played instead."""

    decisions: int = 0
    unreadable: int = 0
    defaulted: int = 0

    def plus(self, said: Said) -> "Replies":
        unreadable = self.unreadable + len(said.texts) - (not said.defaulted)
        return Replies(self.decisions + 1, unreadable, self.defaulted + said.defaulted)


def _shortened(reply: str) -> str:
    """Its beginning and its end, where the move is."""
    half, kept = _KEPT // 2, reply
    while len(json.dumps(kept)) > _KEPT:
        half = half * 9 // 10
        kept = f"{reply[:half]} (...) {reply[-half:]}"
    return kept


def with_replies(record: dict[str, Any], said: Mapping[int, Said]) -> dict[str, Any]:
    """A record, with what was said at each of these moves."""
    entries = [{"move": n, "texts": s.texts, "defaulted": s.defaulted} for n, s in said.items()]
    return record | {"replies": entries} if entries else record


def replies_in(record: Mapping[str, Any]) -> dict[int, Said]:
    """By move. Another program may have its own `replies`, which are ignored like any other key."""
    said, entries = {}, record.get("replies")
    for entry in entries if isinstance(entries, list) else ():
        match entry:
            case {"move": int(move), "texts": [_, *_] as texts} if 0 <= move < len(record["moves"]):
                said[move] = Said(list(map(str, texts)), entry.get("defaulted") is True)
    return said
