"""An agent that is given prompts, and replies with its moves."""

import copy
import math
import threading
import zlib
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import asdict, dataclass, field
from typing import Any, Protocol

import numpy as np

from truc_agents.work.wording import one_line
from truc_env.adapters.text import check_reply, prompts
from truc_env.agents.player import Player
from truc_env.agents.sharing import ChatHistory
from truc_env.engine.state import Array
from truc_env.errors import TrucError, check_int
from truc_env.render.prompts import TRIES
from truc_env.render.replies import MOST_DEFAULTED, Exchange, Replies, Reply
from truc_env.system.machine import parallel_map
from truc_env.tables.tables import check_episode
from truc_env.views import Views

MAX_CONCURRENCY = 64
Heard = Callable[[int, Reply], None]  # a question's index, and the reply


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

    reply: Callable[[str, int], Reply]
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
    """What all the copies of an agent have replied."""

    name: str
    replies: Replies = field(default_factory=Replies)
    failed: str = ""  # the last reply that led to a default move

    def refusal(self) -> TrucError:
        return TrucError(
            f'{self.replies.refusal(self.name)} One was: "{one_line(self.failed, 100)}"'
        )


class Speaker:
    """A Player with no memory. `identity` is its name without the settings that change no reply.

    It is told the episode at which it is seated. With `fixed` it refuses any but its own.
    """

    per_table = True

    def __init__(
        self,
        voice: Voice,
        episode: str,
        identity: str = "",
        fixed: bool = False,
        history: ChatHistory | None = None,
    ) -> None:
        self._voice, self._episode, self.identity, self._fixed = voice, episode, identity, fixed
        self._tally, self._asked, self._history = _Tally(identity or "the text agent"), 0, history

    def __deepcopy__(self, memo: dict[int, Any]) -> "Speaker":
        return copy.copy(self)

    def rests_on(self) -> object:
        return self.identity, self._voice

    def for_episode(self, episode: str) -> "Speaker":
        if episode == self._episode:
            return self
        if self._fixed:
            raise TrucError(
                f'this text agent was made with episode "{self._episode}", and would play '
                f'"{episode}" here. Make it with no episode, and it is told the one that it plays.'
            )
        told = copy.copy(self)
        told._episode = episode
        return told

    @property
    def replies(self) -> Replies:
        """The counts so far, of all its copies."""
        return self._tally.replies

    def decide(self, views: Views, tables: Array, seat: int) -> Array:
        self._asked += 1
        keys = [f"{table} {seat} {self._asked}" for table in tables]
        said = self.answer(views, keys, alone=views.rules.players == 2)
        return np.eye(views.mask.shape[1])[np.array([each.action for each in said])]

    def hand_ended(self, views: Views, tables: Array, seat: int, points: Array) -> None:
        """A prompt tells only the hand in play."""

    def match_ended(self, views: Views, tables: Array, seat: int, results: Array) -> None:
        """There is nothing to forget."""

    def answer(
        self,
        views: Views,
        keys: Sequence[str],
        notes: Notes | None = None,
        seed: str = "",
        judged: bool = True,
        alone: bool = False,
        tries: int = TRIES,
    ) -> list[Exchange]:
        """`keys` name the decisions in the notes, and with `seed` they seed the replies.

        If its play is to be `judged`, it stops once the default moves are plainly too many.
        Unless it is `alone` at its deals, it may keep no history.
        """
        exchanges, tally = [], self._tally
        for first in range(0, len(views), MAX_CONCURRENCY):
            part = slice(first, first + MAX_CONCURRENCY)
            asked = [Exchange(each, tries) for each in prompts(views[part], self._episode)]
            pending = list(zip(keys[part], asked, strict=True))
            while pending := [(key, each) for key, each in pending if each.action is None]:
                self._ask(
                    {f"{k} try {len(each.replies)}": each for k, each in pending}, notes, seed
                )
            if self._history is not None and not alone:
                self._history.check(each.prompt.text for each in asked)
            for each in asked:
                tally.replies = tally.replies.plus(each)
                tally.failed = each.texts[-1] if each.defaulted else tally.failed
            allowed = MOST_DEFAULTED * tally.replies.decisions
            if judged and tally.replies.defaulted > allowed + 5 * math.sqrt(allowed) + 2:
                raise tally.refusal()  # five standard deviations above what is allowed
            exchanges += asked
        return exchanges

    def _ask(self, exchanges: dict[str, Exchange], notes: Notes | None, seed: str) -> None:
        new, lock = [], threading.Lock()
        for key, exchange in exchanges.items():
            known = None if notes is None else notes.get(key)
            if isinstance(known, str | dict):  # older folders have only the text
                exchange.hear(Reply(known) if isinstance(known, str) else Reply(**known))
            else:
                new.append(key)

        def heard(index: int, reply: Reply) -> None:
            with lock:
                if notes is not None:
                    notes.keep({new[index]: asdict(reply)})
                exchanges[new[index]].hear(reply)

        questions = [exchanges[key].question for key in new]
        seeds = [zlib.crc32(f"{seed} {k}{exchanges[k].question}".encode()) >> 1 for k in new]
        if new:
            self._voice.speak(questions, seeds, heard)


def text_agent(
    function: Callable[[str], str], episode: str | None = None, *, concurrency: int = 1
) -> Player:
    """An agent from `function(prompt)`, which gives a reply, as a TextArena agent does.

    Its prompts tell the game at which it is seated. With an `episode` it plays no other.
    `concurrency` threads call the function at once.

    >>> quitter = text_agent(lambda prompt: "I give up. [fold]")
    """
    threads = check_int("concurrency", concurrency, 1, MAX_CONCURRENCY)
    voice = Calls(lambda question, seed: check_reply(function(question)), threads)
    told = "match" if episode is None else check_episode(episode)
    return Speaker(voice, told, fixed=episode is not None, history=ChatHistory(function))


@contextmanager
def counting(names: Sequence[str], agents: Sequence[object]) -> Iterator[dict[str, Replies]]:
    """Around the play that a figure rests on, which is refused if too much of it is default moves.

    Gives a dict that ends up with the counts of each text agent's replies.
    """
    tallies = {n: a._tally for n, a in zip(names, agents, strict=True) if isinstance(a, Speaker)}
    for name, tally in tallies.items():
        tally.name, tally.replies = name, Replies()
    counts: dict[str, Replies] = {}
    yield counts
    for name, tally in tallies.items():
        if not tally.replies.are_own:
            raise tally.refusal()
        counts[name] = tally.replies
