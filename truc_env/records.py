"""Reading records: one hand on each line of JSON. docs/reference/formats.md has the format."""

import functools
import json
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from truc_env.errors import TrucError, check_int, check_list, check_version, quoted
from truc_env.rules import Rules
from truc_env.rules.actions import seat_name
from truc_env.rules.options import preset
from truc_env.system.files import MAX_LINE, RECORD_KEYS, PathLike, open_text, os_errors
from truc_env.tables.game import Game
from truc_env.tables.tables import check_episode
from truc_env.views.hand import RECORD_VERSION

__all__ = ["Replay", "replay"]


@dataclass(frozen=True)
class Replay:
    """A record that was played through. `error` is None if it agrees with the rules."""

    line: int
    error: str | None
    text: str

    def games(self) -> Iterator[Game]:
        """The game before the first move, and after each. It is one object, played on."""
        return steps(parse(self.text))


def replay(path: PathLike) -> Iterator[Replay]:
    """Check a file's records one by one, in flat memory. Each result has its `line`, and an `error`
    that is None if the hand agrees with the rules."""
    for number, text in lines(path):
        yield check(number, text)


def lines(path: PathLike) -> Iterator[tuple[int, str]]:
    """The lines that are not blank, with their numbers."""
    with open_text(path) as file, os_errors("read", path):
        for number, text in enumerate(iter(lambda: file.readline(MAX_LINE + 1), ""), 1):
            if len(text) > MAX_LINE:
                raise TrucError(f"{path}: line {number} is longer than {MAX_LINE:,} characters.")
            if text := text.strip().strip("\ufeff\x1a"):  # files that were joined keep their BOMs
                yield number, text


def check(number: int, text: str) -> Replay:
    try:
        for _ in steps(parse(text)):
            pass
    except TrucError as error:
        return Replay(number, str(error), text)
    return Replay(number, None, text)


def parse(text: str) -> dict[str, Any]:
    try:
        record = json.loads(text)
    except (ValueError, RecursionError) as error:
        cause = f"{error.msg} at column {error.colno}" if hasattr(error, "colno") else error  # type: ignore[union-attr]
        raise TrucError(f"this is not a whole record in JSON: {cause}.") from None
    if not isinstance(record, dict):
        raise TrucError("a record is a JSON object, and each has a line of its own.")
    record = {key.strip().lower(): value for key, value in record.items()}
    check_version("record", record.get("version", 1), RECORD_VERSION)
    if missing := [key for key in RECORD_KEYS if record.get(key) is None]:
        raise TrucError(f'the record has no "{missing[0]}".')
    if record.get("episode") is not None:
        record["episode"] = check_episode(record["episode"])
    return record


def rules_of(record: dict[str, Any]) -> Rules:
    return _rules(json.dumps([record["rules"], record.get("options") or {}]))


def points_of(record: dict[str, Any]) -> list[int]:
    return [check_int("points", each, 0) for each in check_list("points", record["points"], 2)]


@functools.lru_cache(maxsize=256)
def _rules(described: str) -> Rules:
    name, options = json.loads(described)
    if not isinstance(options, dict):
        raise TrucError(f'"options" must be an object, not {quoted(options)}.')
    return Rules.load(preset(name), **options)


def steps(record: dict[str, Any]) -> Iterator[Game]:
    rules = rules_of(record)
    if rules.trumps == "turned" and record.get("turned") is None:
        raise TrucError('the record has no "turned", and these rules turn a card.')
    setup = {key: record.get(key) for key in ("score", "dealer", "hands", "turned", "caught")}
    if setup["caught"] is None and rules.catch < 1:
        setup["caught"] = []
    game = Game(rules, "hand", 0, **setup)
    game._episode = record.get("episode")  # it stops after this hand, even in a match
    before = game.score
    yield game
    for number, entry in enumerate(check_list("moves", record["moves"]), 1):
        try:
            _play(game, entry)
        except TrucError as error:
            raise TrucError(f"move {number}, {quoted(entry)}: {error}") from None
        yield game
    if game.seat is not None:
        raise TrucError(f"the moves end, but the hand does not: {seat_name(game.seat)} is to move.")
    stated = points_of(record)
    points = [now - then for now, then in zip(game.score, before, strict=True)]
    if stated != points:
        raise TrucError(f"the record has the points {stated}, but the rules give {points}.")


def _play(game: Game, entry: Any) -> None:
    seat, move = check_list("a move", entry, 2)
    if not isinstance(move, str):
        raise TrucError("a move is a seat and then a card or a call, as text.")
    if game.seat is None:
        raise TrucError("the hand is already over.")
    if check_int("the seat", seat, 0, game.rules.players - 1) != game.seat:
        raise TrucError(f"it is {seat_name(game.seat)}'s move, not {seat_name(seat)}'s.")
    game.play(move)
