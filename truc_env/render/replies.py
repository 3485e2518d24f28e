"""The replies to one prompt, and how records keep them."""

import json
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from truc_env.errors import TrucError, check_int, check_list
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
    said = {}
    for entry in check_list("replies", record.get("replies") or []):
        texts = entry.get("texts") if isinstance(entry, dict) else None
        if not texts or not all(isinstance(text, str) for text in check_list("texts", texts)):
            raise TrucError('each of the replies needs a "move" and a list of "texts".')
        move = check_int("a reply's move", entry.get("move"), 0, len(record["moves"]) - 1)
        said[move] = Said(texts, bool(entry.get("defaulted")))
    return said
