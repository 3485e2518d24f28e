"""The decisions in a file of records."""

from collections.abc import Hashable, Mapping
from pathlib import Path
from typing import Any

import numpy as np

from truc_agents.analysis.bluffs.decisions import Sample, joined, take_apart
from truc_agents.analysis.replaying import of_one_game
from truc_agents.policies.strength import open_results
from truc_env.engine.state import Array
from truc_env.errors import TrucError, check_int
from truc_env.files import os_errors
from truc_env.machine import memory
from truc_env.rules import Rules, RulesLike

_CHUNK = 20_000  # hands taken apart at a time
_MEMORY_A_BYTE = 12  # of the file, at the peak


def recorded(
    path: Path,
    rules: RulesLike | None,
    options: Mapping[str, Any],
    seat: int | None,
    threshold: float,
) -> Sample:
    """The decisions of one seat, or of all. `rules` and `options` pick one game of several."""
    with os_errors("read", path):
        needed = _MEMORY_A_BYTE * path.stat().st_size
    if needed > memory():
        raise TrucError(
            f"{path} needs about {needed / 1e9:,.1f} GB to measure, and there are "
            f"{memory() / 1e9:.1f}. Split it into smaller files."
        )
    samples, groups = [], _Groups()
    chunk: list[tuple[str, Array, int]] = []
    for _, text, record, game in of_one_game(path, rules, options):
        if len(chunk) == _CHUNK:
            samples.append(_sample(game.rules, chunk, seat, threshold))
            chunk = []
        if seat is not None:
            seat = check_int("seat", seat, 0, game.rules.players - 1)
        chunk.append((text, game._tables.state, groups.of(record)))
    return joined([*samples, _sample(game.rules, chunk, seat, threshold)])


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


def _sample(
    rules: Rules, chunk: list[tuple[str, Array, int]], seat: int | None, threshold: float
) -> Sample:
    lines, tables, groups = zip(*chunk, strict=True)
    hands = np.concatenate(tables)
    counted = np.tile([seat in (None, n) for n in range(rules.players)], (len(hands), 1))
    states, columns = take_apart(rules, hands, counted, threshold, raises_only=False)
    columns["group"] = np.array(groups)[columns["hand"]]
    bluffs = np.flatnonzero(columns["bluff"])
    result = open_results(rules, states, bluffs)[:, -1]
    result[columns["answering"][bluffs]] = 0  # the other way out of a raise is a fold
    columns["points_without"][bluffs] = columns["stake"][bluffs] * (2 * result - 1)
    return Sample(rules, np.array(lines, object), columns)
