"""The replies to one prompt, their counts, and how records keep them."""

import json
import operator
from collections.abc import Mapping
from dataclasses import astuple, dataclass, field, replace
from typing import Any

from truc_env.render.prompts import TRIES, Prompt
from truc_env.render.reading import Unreadable

MOST_DEFAULTED = 0.05  # of an agent's decisions, for a result to be its own
_KEPT = 12_000  # characters of JSON for a reply, so that the longest hand fits a line of records


@dataclass(frozen=True)
class Reply:
    """`reasoning` is what a server gives apart from the text. Tokens are 0 where not known."""

    text: str
    reasoning: str = ""
    cut_off: bool = False  # by the limit on its tokens
    prompt_tokens: int = 0
    reply_tokens: int = 0


# In a record, each of these is a list with an entry for each try.
_KEYS = "texts", "reasoning", "cut_off", "prompt_tokens", "reply_tokens"


@dataclass
class Said:
    """What a seat replied at one move. With `defaulted`, none of it named a legal move."""

    replies: list[Reply] = field(default_factory=list)
    defaulted: bool = False

    @property
    def texts(self) -> list[str]:
        return [reply.text for reply in self.replies]


class Exchange(Said):
    """Ask `question` and `hear` the reply, until there is an `action`."""

    def __init__(self, prompt: Prompt, tries: int = TRIES) -> None:
        super().__init__()
        self.prompt, self.question, self._tries = prompt, prompt.text, tries
        self.action: int | None = None

    def hear(self, reply: Reply) -> Unreadable | None:
        text = _shortened(reply.text, _KEPT // 2 if reply.reasoning else _KEPT)
        reasoning = _shortened(reply.reasoning, _KEPT + 2 - len(json.dumps(text)))
        self.replies.append(replace(reply, text=text, reasoning=reasoning))
        try:
            self.action = self.prompt.read(reply.text, reply.cut_off)
        except Unreadable as fault:
            self.question = self.prompt.again(fault)
            if len(self.replies) == self._tries:
                self.action, self.defaulted = self.prompt.default, True
            return fault
        return None


@dataclass(frozen=True)
class Replies:
    """Of so many `decisions` in text: the whole replies that named no legal move, the decisions at
    which the default move was played instead, the replies that were cut off, and all the tokens."""

    decisions: int = 0
    unreadable: int = 0
    defaulted: int = 0
    cut_off: int = 0
    prompt_tokens: int = 0
    reply_tokens: int = 0

    def __add__(self, other: "Replies") -> "Replies":
        return Replies(*map(operator.add, astuple(self), astuple(other)))

    def plus(self, said: Said) -> "Replies":
        failed = said.replies if said.defaulted else said.replies[:-1]
        return self + Replies(
            decisions=1,
            unreadable=sum(not reply.cut_off for reply in failed),
            defaulted=said.defaulted,
            cut_off=sum(reply.cut_off for reply in said.replies),
            prompt_tokens=sum(reply.prompt_tokens for reply in said.replies),
            reply_tokens=sum(reply.reply_tokens for reply in said.replies),
        )

    @property
    def are_own(self) -> bool:
        """Whether the agent made enough of its moves for their result to be called its own."""
        return self.defaulted <= MOST_DEFAULTED * self.decisions

    def refusal(self, name: str) -> str:
        advice = (
            f"The token limit cut off {self.cut_off:,} replies: raise it with ,tokens=N."
            if self.cut_off > self.unreadable
            else "A reply must end with one move in square brackets."
        )
        return (
            f"{name} named no legal move at {self.defaulted:,} of its {self.decisions:,} "
            f"decisions. That is over {MOST_DEFAULTED:.0%}, so any figure would be the default "
            f"move's, and none is given. {advice}"
        )


def _shortened(reply: str, most: int) -> str:
    """Its beginning and its end, where the move is."""
    half, kept = most // 2, reply
    while len(json.dumps(kept)) > most:
        half = half * 9 // 10
        kept = f"{reply[:half]} (...) {reply[-half:]}"
    return kept


def with_replies(record: dict[str, Any], said: Mapping[int, Said]) -> dict[str, Any]:
    """A record, with what was said at each of these moves."""
    entries = []
    for move, each in said.items():
        columns = zip(_KEYS, zip(*map(astuple, each.replies), strict=True), strict=True)
        kept = {key: list(column) for key, column in columns if key == "texts" or any(column)}
        entries.append({"move": move, **kept, "defaulted": each.defaulted})
    return record | {"replies": entries} if entries else record


def replies_in(record: Mapping[str, Any]) -> dict[int, Said]:
    """By move. Another program may have its own `replies`, which are ignored like any other key."""
    said, entries = {}, record.get("replies")
    for entry in entries if isinstance(entries, list) else ():
        match entry:
            case {"move": int(move), "texts": [_, *_] as texts} if 0 <= move < len(record["moves"]):
                blanks = zip(_KEYS[1:], astuple(Reply(""))[1:], strict=True)
                columns = [_column(entry.get(key), blank, len(texts)) for key, blank in blanks]
                replies = list(map(Reply, map(str, texts), *columns))
                said[move] = Said(replies, entry.get("defaulted") is True)
    return said


def _column(stored: Any, blank: Any, length: int) -> list[Any]:
    fits = isinstance(stored, list) and list(map(type, stored)) == [type(blank)] * length
    return stored if fits else [blank] * length
