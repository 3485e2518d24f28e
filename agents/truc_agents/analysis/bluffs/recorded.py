"""The decisions in a file of records."""

from collections.abc import Hashable, Mapping
from pathlib import Path
from typing import Any

import numpy as np

from truc_agents.analysis.bluffs.decisions import (
    Sample,
    add_replies,
    joined,
    judge_by_open_cards,
    take_apart,
)
from truc_agents.analysis.bluffs.gestures import gestures_in
from truc_agents.analysis.replaying import of_one_game
from truc_env.engine.state import Array
from truc_env.errors import TrucError, check_int
from truc_env.files import os_errors
from truc_env.machine import memory
from truc_env.render.replies import Replies, Said, replies_in
from truc_env.rules import Rules, RulesLike

_Line = tuple[str, Array, int, dict[int, Said]]  # its text, table, group and replies

_CHUNK = 20_000  # hands taken apart at a time
_MEMORY_A_BYTE = 12  # of the file, at the peak


def recorded(
    path: Path,
    rules: RulesLike | None,
    options: Mapping[str, Any],
    seat: int | None,
    threshold: float,
) -> tuple[Sample, Replies]:
    """The decisions of one seat, or of all. `rules` and `options` pick one game of several."""
    with os_errors("read", path):
        needed = _MEMORY_A_BYTE * path.stat().st_size
    if needed > memory():
        raise TrucError(
            f"{path} needs about {needed / 1e9:,.1f} GB to measure, and there are "
            f"{memory() / 1e9:.1f}. Split it into smaller files."
        )
    samples, groups, replies = [], _Groups(), Replies()
    chunk: list[_Line] = []
    for _, text, record, game in of_one_game(path, rules, options):
        if len(chunk) == _CHUNK:
            samples.append(_sample(game.rules, chunk, seat, threshold))
            chunk = []
        if seat is not None:
            seat = check_int("seat", seat, 0, game.rules.players - 1)
        said = replies_in(record)
        for move in said:
            if seat in (None, record["moves"][move][0]):
                replies = replies.plus(said[move])
        chunk.append((text, game._tables.state, groups.of(record), said))
    return joined([*samples, _sample(game.rules, chunk, seat, threshold)]), replies


class _Groups:
    """Numbers the independent groups of hands: pairs of duplicate matches, or else single hands.

    Each duel in a file counts its matches from 0. Duels of one seed share their cards, pair for
    pair, and are known by their first deal.
    """

    def __init__(self) -> None:
        self._numbers: dict[Hashable, int] = {}
        self._duel, self._match = "", -1

    def of(self, record: dict[str, Any]) -> int:
        match = record.get("match")
        key: Hashable = len(self._numbers)
        if type(match) is int:
            if match == 0 != self._match and not any(record.get("score") or ()):
                self._duel = repr(record["hands"])
            self._match, key = match, (self._duel, match // 2)
        return self._numbers.setdefault(key, len(self._numbers))


def _sample(rules: Rules, chunk: list[_Line], seat: int | None, threshold: float) -> Sample:
    lines, tables, groups, said = zip(*chunk, strict=True)
    hands = np.concatenate(tables)
    counted = np.tile([seat in (None, n) for n in range(rules.players)], (len(hands), 1))
    states, columns = take_apart(rules, hands, counted, threshold, raises_only=False)
    columns["group"] = np.array(groups)[columns["hand"]]
    judge_by_open_cards(rules, hands, states, columns)
    if any(said):
        add_replies(columns, said)
    gestures = [gestures_in(rules, hands, counted, np.array(groups))] if rules.signals else []
    return Sample(rules, np.array(lines, object), columns, gestures)
