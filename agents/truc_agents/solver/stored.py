"""The format of a solution's folder, and the agent that plays it. See docs/reference/formats.md.

The public moves of a view lead through a tree to a node. The node has a slot for each action, and
each slot has a *share* for each private state: its cumulative probability, as a whole number.
"""

import json
import zlib
from abc import ABC, abstractmethod
from collections.abc import Iterable
from pathlib import Path
from typing import Any, Literal

import numpy as np
from pydantic import BaseModel, Field, ValidationError

from truc_agents.work.folders import Damaged
from truc_env.engine.jit import compiled
from truc_env.engine.moves import on_brink
from truc_env.engine.state import Array, Ruleset, View, ruleset
from truc_env.errors import TrucError, check_version
from truc_env.rules import Rules
from truc_env.rules.constants import FIRST_CARD, HAND, NONE
from truc_env.rules.options import from_table
from truc_env.system.files import os_errors, write_atomically
from truc_env.tables.tables import check_score

VERSION = 3
MANIFEST = "solution.json"
SOLUTION, RESPONSE = "solution", "best response"  # a manifest's `kind`
MAX_NODES = 200_000_000
_MAX_MANIFEST = 20_000_000  # bytes
_CHECKSUM = "crc32"
_LEVEL = 4  # of zlib: higher ones take longer than they are worth
# Release 0.1.0 wrote these keys and no checksum. Any other may be the checksum's, damaged.
_FIRST_KEYS = {"version", "rules", "kind", "episode", "tolerance", "finished", "strategies"}
_FIRST_KEYS |= {"value", "exploitability"}
# A decision, in preorder. `size` counts it and all below it, and `calls` has a bit for each call.
BRANCH = np.dtype(
    [("size", "<u4"), ("states", "<u2"), ("label", "u1"), ("calls", "u1"), ("width", "u1")]
)

Score = tuple[int, int]  # the leader's, the dealer's


@compiled
def state_index(kinds: int, hand: Array, first_hidden: int, second_hidden: int) -> int:
    """A private state's number: its held kinds as a combination, then its face-down ones."""
    index, states = 0, 1
    for place in range(HAND):
        if hand[place] != NONE:
            ways = 1
            for step in range(place + 1):
                ways = ways * (hand[place] + step) // (step + 1)
            index += ways
            states = states * (kinds + place) // (place + 1)
    for kind in (first_hidden, second_hidden):
        if kind != NONE:
            index += states * kind
            states *= kinds
    return index


@compiled
def state_of(rules: Ruleset, view: View) -> int:
    """The number of the viewer's own private state."""
    second = view.played[1, 0] if view.face_down[1, 0] else NONE
    third = view.played[2, 0] if view.face_down[2, 0] else NONE
    return state_index(rules.kinds, view.hand, second, third)


@compiled
def slot_action(rules: Ruleset, view: View, calls: int, slot: int) -> int:
    """The action in a node's slot: the calls on offer, the held cards, and those face down."""
    for call in range(FIRST_CARD):
        if calls >> call & 1:
            if slot == 0:
                return call
            slot -= 1
    held = HAND - view.trick
    if slot < held:
        return FIRST_CARD + view.hand[slot]
    return FIRST_CARD + rules.kinds + view.hand[slot - held]


def tree_id(rules: Rules, score: Score) -> int:
    """Which tree a hand has. The score matters only by who is on the brink."""
    leader, dealer = (on_brink(ruleset(rules)[0], points) for points in score)
    return leader + 2 * dealer


def tree_path(folder: Path, number: int) -> Path:
    return folder / f"tree-{number}.zlib"


def strategy_path(folder: Path, score: Score) -> Path:
    return folder / f"score-{score[0]}-{score[1]}.zlib"


def files_of(folder: Path, rules: Rules, score: Score) -> tuple[Path, Path]:
    """A score's tree and its strategy."""
    return tree_path(folder, tree_id(rules, score)), strategy_path(folder, score)


def write_strategy(
    folder: Path, rules: Rules, score: Score, branches: Array, shares: Array
) -> dict[str, Any]:
    """Store one score's strategy, and give its entry for the manifest."""
    tree_file, strategy_file = files_of(folder, rules, score)
    if not tree_file.exists():
        write_atomically(tree_file, zlib.compress(branches.data, _LEVEL))
    data = shares.astype(shares.dtype.newbyteorder("<"), copy=False).data
    write_atomically(strategy_file, zlib.compress(data, _LEVEL))
    return {"score": list(score), "nodes": len(branches), "bytes": shares.itemsize}


def write_manifest(folder: Path, rules: Rules, fields: dict[str, Any]) -> None:
    # The oldest version that can hold it.
    version = 3 if rules.players > 2 else 1 if rules.trumps == "none" else 2
    manifest = {"version": version, "rules": rules.options(), **fields}
    manifest[_CHECKSUM] = _checksum(manifest)
    write_atomically(folder / MANIFEST, json.dumps(manifest, indent=1).encode())


def _checksum(manifest: dict[str, Any]) -> int:
    return zlib.crc32(json.dumps(manifest, sort_keys=True).encode())


class _Entry(BaseModel, strict=True):
    """What every release says of a stored strategy."""

    score: list[int]
    nodes: int = Field(ge=1, le=MAX_NODES)
    bytes: Literal[1, 2]  # of a share


class _Manifest(BaseModel, strict=True):
    kind: Literal["solution", "best response"]
    episode: Literal["match", "hand"]
    rules: dict[str, Any]
    finished: bool
    strategies: list[_Entry]


def read_manifest(folder: Path) -> tuple[Rules, dict[str, Any]]:
    path = folder / MANIFEST
    with os_errors("read", path), path.open("rb") as file:
        text = file.read(_MAX_MANIFEST)
    try:
        manifest = json.loads(text)
        _check_intact(manifest)
        rules = from_table(_Manifest.model_validate(manifest).rules)
        for entry in manifest["strategies"]:
            entry["score"] = check_score(rules, entry["score"])
    except TrucError as error:
        raise type(error)(f"{path}: {error}") from None
    except (ValueError, KeyError, TypeError, AttributeError, RecursionError) as error:
        cause = repr(error)
        if isinstance(error, ValidationError):
            first = error.errors()[0]
            cause = f"{'.'.join(map(str, first['loc']))}: {first['msg']}"
        raise Damaged(f"{path} is cut off, or does not describe a solution ({cause}).") from None
    return rules, manifest


def _check_intact(manifest: dict[str, Any]) -> None:
    """Check its version and its checksum, which is taken out of it."""
    checksum = manifest.pop(_CHECKSUM, None)
    if checksum not in (None, _checksum(manifest)):
        if manifest["version"] not in range(1, VERSION + 1):
            raise Damaged("it is damaged, or else in a newer format. Upgrade truc-rl if so.")
        raise Damaged("it is damaged: it does not match its checksum. Make the folder again.")
    check_version("solution", manifest["version"], VERSION)
    if checksum is None and (unknown := manifest.keys() - _FIRST_KEYS):
        raise KeyError(min(unknown))


def read_array(path: Path, dtype: Any, count: int) -> Array:
    size = count * np.dtype(dtype).itemsize
    with os_errors("read", path):
        packed = path.read_bytes()
    stream = zlib.decompressobj()
    try:
        data = stream.decompress(packed, size + 1)
    except zlib.error:
        data = b""
    if len(data) != size or not stream.eof:
        raise Damaged(f"{path} is cut off or damaged.")
    return np.frombuffer(data, dtype)


class Solved(ABC):
    """A stored solution or best response, which is one only for the episode that it solved."""

    @abstractmethod
    def stand_in_note(self, episode: str) -> str | None:
        """A warning if it was solved for the other episode, which is also logged once."""

    @abstractmethod
    def free_strategies(self) -> None:
        """Drop the strategies that were read into memory, if they can be many."""


def warn_of_stand_ins(policies: Iterable[object], episode: str) -> list[str]:
    """Warn of each solution that was solved for the other episode, and give the warnings."""
    notes = (each.stand_in_note(episode) for each in policies if isinstance(each, Solved))
    return list(dict.fromkeys(filter(None, notes)))
