"""An agent that is given prompts, and replies with its moves."""

import copy
import logging
import threading
import zlib
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import astuple, dataclass, field
from typing import Any, Protocol

import numpy as np

from truc_env.engine.state import Array
from truc_env.errors import TrucError, check_int, quoted
from truc_env.machine import parallel_map
from truc_env.player import Player
from truc_env.policy import Policy
from truc_env.render.prompts import Prompt, prompt
from truc_env.render.replies import Exchange, Replies
from truc_env.tables.imagining import imagined
from truc_env.tables.tables import check_episode
from truc_env.views import Views
from truc_env.views.seat import seat_view

MAX_CONCURRENCY = 64
Heard = Callable[[int, str], None]  # a question's index, and the reply

log = logging.getLogger(__name__)


class Voice(Protocol):
    def speak(self, questions: Sequence[str], seeds: Sequence[int], heard: Heard) -> None:
        """Hand over each reply as soon as it is there."""


class Notes(Protocol):
    """Answers that were given before, by the key of their question."""

    def get(self, key: str) -> Any: ...

    def keep(self, answers: Mapping[str, Any]) -> None: ...


@dataclass(frozen=True)
class Calls:
    """A voice that takes one question at a time, and is asked several at once."""

    reply: Callable[[str, int], str]
    concurrency: int

    def rests_on(self) -> object:
        return self.reply

    def speak(self, questions: Sequence[str], seeds: Sequence[int], heard: Heard) -> None:
        errors: list[Exception] = []

        def call(index: int) -> None:
            try:
                if not errors:
                    heard(index, self.reply(questions[index], seeds[index]))
            except Exception as error:  # the calls that are under way still get to be heard
                errors.append(error)

        for _ in parallel_map(call, range(len(questions)), self.concurrency):
            pass
        if errors:
            raise errors[0]


@dataclass
class _Tally:
    replies: Replies = field(default_factory=Replies)


class Speaker:
    """A Player with no memory. `scoring` is the same model as a Policy, where there is one, and
    `identity` its name without the settings that change no reply."""

    def __init__(
        self, voice: Voice, episode: str, identity: str = "", scoring: Policy | None = None
    ) -> None:
        self._voice, self._episode = voice, episode
        self.identity, self.scoring = identity, scoring
        self._tally, self._asked = _Tally(), 0

    def __deepcopy__(self, memo: dict[int, Any]) -> "Speaker":
        return copy.copy(self)

    def rests_on(self) -> object:
        return self.identity or self._voice, self.scoring

    @property
    def replies(self) -> Replies:
        """The counts so far, of all its copies."""
        return self._tally.replies

    def decide(self, views: Views, tables: Array, seat: int) -> Array:
        self._asked += 1
        said = self.answer(views, [f"{table} {seat} {self._asked}" for table in tables], None)
        return np.eye(views.mask.shape[1])[np.array([each.action for each in said])]

    def hand_ended(self, views: Views, tables: Array, seat: int, points: Array) -> None:
        """A prompt tells only the hand in play."""

    def match_ended(self, views: Views, tables: Array, seat: int, results: Array) -> None:
        """There is nothing to forget."""

    def answer(self, views: Views, keys: Sequence[str], notes: Notes | None) -> list[Exchange]:
        """`keys` name the decisions, in the notes and as seeds."""
        exchanges = [Exchange(each) for each in prompts(views, self._episode)]
        pending = list(zip(keys, exchanges, strict=True))
        while pending := [(key, each) for key, each in pending if each.action is None]:
            self._ask({f"{key} try {len(each.texts)}": each for key, each in pending}, notes)
        for each in exchanges:
            if each.defaulted and not self.replies.defaulted:
                log.warning("a default move is played, after the reply %s", quoted(each.texts[-1]))
            self._tally.replies = self.replies.plus(each)
        return exchanges

    def _ask(self, exchanges: dict[str, Exchange], notes: Notes | None) -> None:
        new, lock = [], threading.Lock()
        for key, exchange in exchanges.items():
            if notes is not None and isinstance(known := notes.get(key), str):
                exchange.hear(known)
            else:
                new.append(key)

        def heard(index: int, reply: str) -> None:
            with lock:
                if notes is not None:
                    notes.keep({new[index]: reply})
                exchanges[new[index]].hear(reply)

        questions = [exchanges[key].question for key in new]
        seeds = [zlib.crc32(f"{k}{q}".encode()) >> 1 for k, q in zip(new, questions, strict=True)]
        if new:
            self._voice.speak(questions, seeds, heard)


def prompts(views: Views, episode: str) -> list[Prompt]:
    seen = (seat_view(imagined(views, row), 0) for row in range(len(views)))
    return [prompt(view, views.rules, episode) for view in seen]


def text_agent(
    function: Callable[[str], str], episode: str = "match", *, concurrency: int = 1
) -> Player:
    """An agent from `function(prompt)`, which gives a reply, as a TextArena agent does.

    `episode` is what the prompts say is played. `concurrency` threads call the function at once.

    >>> quitter = text_agent(lambda prompt: "I give up. [fold]")
    """

    def reply(question: str, seed: int) -> str:
        text = function(question)
        if not isinstance(text, str):
            raise TrucError(f"a text agent must reply with a string, not {quoted(text)}.")
        return text

    voice = Calls(reply, check_int("concurrency", concurrency, 1, MAX_CONCURRENCY))
    return Speaker(voice, check_episode(episode))


@contextmanager
def counting(names: Sequence[str], agents: Sequence[object]) -> Iterator[dict[str, Replies]]:
    """Gives a dict that ends up with the counts of each text agent's replies in this block."""
    speakers = {n: a for n, a in zip(names, agents, strict=True) if isinstance(a, Speaker)}
    before = {name: astuple(each.replies) for name, each in speakers.items()}
    counts: dict[str, Replies] = {}
    yield counts
    for name, each in speakers.items():
        counts[name] = Replies(*np.subtract(astuple(each.replies), before[name]).tolist())
