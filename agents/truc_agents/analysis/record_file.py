"""The hands of one game in a file of records: their episode, and which depend on each other."""

import json
import zlib
from collections import Counter
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any, NamedTuple

from truc_agents.analysis.intervals import COHORTS
from truc_agents.work.wording import EPISODES
from truc_env import records
from truc_env.errors import TrucError, check_int
from truc_env.rules import Rules, RulesLike
from truc_env.system.files import PathLike, user_path
from truc_env.tables.game import Game
from truc_env.tables.tables import check_episode, check_score

Record = dict[str, Any]
Score = tuple[int, int]
_START = (0, 0)


class Line(NamedTuple):
    """A hand that was played through. Hands of different `group`s are independent, unless an agent
    with a memory played them in the same `cohort`."""

    number: int
    text: str
    record: Record
    game: Game
    group: int
    cohort: int | None


class RecordFile:
    """Iterating gives each Line of the game that is asked for, or of the file's only one.

    `episode` is the one that the records state. For those that state none, it is the one that was
    given, or else the one that their scores show, or else None.
    """

    def __init__(
        self,
        path: PathLike,
        rules: RulesLike | None = None,
        episode: str | None = None,
        options: Mapping[str, Any] | None = None,
    ) -> None:
        self.path, self._options = user_path(path), options or {}
        self._wanted = None if rules is None else Rules.load(rules, **self._options)
        self._given = None if episode is None else check_episode(episode)
        # A pipe can be read only once.
        self._piped = None if self.path.is_file() else list(records.lines(self.path))
        self._fits: dict[tuple[Rules, str | None], bool] = {}
        self.hands = 0
        unstated = Counter[tuple[Score, Score]]()
        for number, _, record in self._records():
            if not self.hands:
                self.rules = records.rules_of(record)
            if (other := records.rules_of(record)) != self.rules:
                raise TrucError(
                    f"{self.path} holds records of {self.rules.name}, and from line {number} of "
                    f"{other.name}. Pick one game with --rules."
                )
            self.hands += 1
            if record.get("episode") is None:
                with self._naming(number):
                    unstated[_scores(record, self.rules)] += 1
        if not self._fits:
            raise TrucError(f"{self.path} holds no records.")
        if not self.hands:
            held = (r.name + (f" in {EPISODES[e]}" if e else "") for r, e in list(self._fits)[:5])
            raise TrucError(
                f"{self.path} holds no records of the rules and episode that you named, only of "
                f"{', '.join(held)}."
            )
        found = {episode for (_, episode), fits in self._fits.items() if fits and episode}
        if unstated and (shown := self._given or _episode_shown(unstated, self.rules)):
            found.add(shown)
        if len(found) > 1:
            raise TrucError(f"{self.path} holds matches and single hands. Pick one with --episode.")
        self.episode = None if unstated and not shown else found.pop()

    def known_episode(self) -> str:
        if self.episode is None:
            raise TrucError(
                f"{self.path} does not say whether its hands are of matches or single hands, and "
                "their scores do not show it. If all are of one kind, name it with --episode."
            )
        return self.episode

    def __iter__(self) -> Iterator[Line]:
        before, after, group = _START, _START, None
        for number, text, record in self._records():
            with self._naming(number):
                *_, game = records.steps(record)
                if (cohort := record.get("cohort")) is not None:
                    cohort = check_int("cohort", cohort, 0, COHORTS - 1)
            start, end = _scores(record, self.rules)
            in_one_match = start == after != _START or end == before != _START
            if type(record.get("match")) is int:
                group = _hashed(record.get("seed"), record["match"] // 2)
            elif group is None or self.episode == "hand" or not in_one_match:
                group = _hashed(sorted(map(sorted, game.hand.dealt)))
            before, after = start, end
            yield Line(number, text, record, game, group, cohort)

    def _records(self) -> Iterator[tuple[int, str, Record]]:
        for number, text in records.lines(self.path) if self._piped is None else self._piped:
            with self._naming(number):
                record = records.parse(text)
                rules, episode = game = records.rules_of(record), record.get("episode")
            if game not in self._fits:
                wanted = self._wanted or Rules.load(rules, **self._options)
                self._fits[game] = rules == wanted and episode in (None, self._given or episode)
            if self._fits[game]:
                yield number, text, record

    @contextmanager
    def _naming(self, number: int) -> Iterator[None]:
        try:
            yield
        except TrucError as error:
            raise TrucError(f"{self.path}: line {number}: {error}") from None


def _hashed(*key: object) -> int:
    """Two keys may share a number. That joins independent groups, and biases no interval."""
    return zlib.crc32(json.dumps(key).encode())


def _scores(record: Record, rules: Rules) -> tuple[Score, Score]:
    """Before the hand and after it."""
    start = _START if record.get("score") is None else check_score(rules, record["score"])
    points = records.points_of(record)
    return start, (start[0] + points[0], start[1] + points[1])


def _episode_shown(hands: Counter[tuple[Score, Score]], rules: Rules) -> str | None:
    """In matches each score is one that a hand left, and a first hand has a second. Single hands
    are all at 0-0. Anything else may be a mixture."""
    starts, ends, seconds = Counter[Score](), Counter[Score](), Counter[Score]()
    for (start, end), count in hands.items():
        ends[end] += count
        if start != _START:
            starts[start] += count
        elif end != _START and max(end) < rules.target:
            seconds[end] += count
    if not starts:
        return "hand" if seconds else None
    return "match" if seconds <= starts <= ends else None
