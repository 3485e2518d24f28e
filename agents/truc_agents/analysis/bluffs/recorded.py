"""The decisions in a file of records."""

import numpy as np

from truc_agents.analysis.bluffs.decisions import (
    Sample,
    add_replies,
    joined,
    judge_by_open_cards,
    take_apart,
)
from truc_agents.analysis.bluffs.gestures import gestures_in
from truc_agents.analysis.record_file import RecordFile
from truc_env.engine.state import Array
from truc_env.errors import TrucError, check_int
from truc_env.render.replies import Replies, Said, replies_in
from truc_env.rules import Rules
from truc_env.system.files import os_errors
from truc_env.system.machine import memory

_Line = tuple[str, Array, int, dict[int, Said]]  # its text, table, group and replies

_CHUNK = 20_000  # hands taken apart at a time
_MEMORY_A_BYTE = 12  # of the file, at the peak


def recorded(file: RecordFile, seat: int | None, threshold: float) -> tuple[Sample, Replies]:
    """The decisions of one seat, or of all."""
    path, rules = file.path, file.rules
    seat = None if seat is None else check_int("seat", seat, 0, rules.players - 1)
    with os_errors("read", path):
        needed = _MEMORY_A_BYTE * path.stat().st_size
    if needed > memory():
        raise TrucError(
            f"{path} needs about {needed / 1e9:,.1f} GB to measure, and there are "
            f"{memory() / 1e9:.1f}. Split it into smaller files."
        )
    samples, groups, replies = [], dict[int, int](), Replies()
    chunk: list[_Line] = []
    for _, text, record, game, group, cohort in file:
        if len(chunk) == _CHUNK:
            samples.append(_sample(rules, chunk, seat, threshold))
            chunk = []
        said = replies_in(record)
        for move in said:
            if seat in (None, record["moves"][move][0]):
                replies = replies.plus(said[move])
        number = groups.setdefault(group if cohort is None else cohort, len(groups))
        chunk.append((text, game._tables.state, number, said))
    return joined([*samples, _sample(rules, chunk, seat, threshold)]), replies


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
