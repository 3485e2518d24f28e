"""A strategy written out for every information set, and the folder format that stores it.

docs/formats.md describes the files. The public moves of a view lead through a tree to a node.
The node has a slot for each option, and each slot a share for each private state.
"""

import functools
import json
import math
import threading
import zlib
from pathlib import Path
from typing import Any

import numpy as np

from truc_agents.policies.checkpoint import Damaged
from truc_env.engine.jit import compiled, compiled_with, signed
from truc_env.engine.moves import advance, is_face_down, on_brink
from truc_env.engine.state import (
    FIRST_CARD,
    NONE,
    TABLE,
    Array,
    Ruleset,
    View,
    action_count,
    kind_count,
    ruleset,
)
from truc_env.engine.views import next_move, rewind
from truc_env.errors import TrucError, check_version, whole
from truc_env.files import explained, write_atomically
from truc_env.rules import HAND, Rules, from_table
from truc_env.tables import checked_score
from truc_env.views import Views

VERSION = 1
MANIFEST = "solution.json"
MAX_NODES = 200_000_000
_MAX_MANIFEST = 20_000_000  # bytes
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


@compiled_with(boundscheck=True)  # the arrays come from a file
def _look_up(
    ruleset: Array,
    views: Array,
    rows: Array,
    tree: Array,
    starts: Array,
    shares: Array,
    unit: int,
    table: Array,
) -> None:
    rules, scratch = ruleset[0], np.zeros(1, TABLE)[0]
    for row in rows:
        view, node = views[row], 0
        rewind(rules, view, scratch)
        while node != NONE:
            action = next_move(rules, view, scratch)
            if action == NONE:
                break
            advance(rules, scratch, action)
            label = rules.actions if is_face_down(rules, action) else action
            end, node = node + tree[node].size, node + 1
            while node < end and tree[node].label != label:
                node += tree[node].size
            node = node if node < end else NONE
        if node == NONE:  # a last card with nothing to decide
            table[row, FIRST_CARD + view.hand[0]] = 1
            continue
        second = view.played[1, 0] if view.face_down[1, 0] else NONE
        third = view.played[2, 0] if view.face_down[2, 0] else NONE
        branch, below = tree[node], 0
        at = starts[node] + state_index(rules.kinds, view.hand, second, third)
        for slot in range(signed(branch.width)):
            upto = unit if slot == branch.width - 1 else signed(shares[at + slot * branch.states])
            table[row, slot_action(rules, view, signed(branch.calls), slot)] += (
                upto - below
            ) / unit
            below = upto


def variety(rules: Rules, score: Score) -> int:
    """Which tree a hand has. The score matters only by who is on the brink."""
    leader, dealer = (on_brink(ruleset(rules)[0], points) for points in score)
    return leader + 2 * dealer


def _tree_file(folder: Path, number: int) -> Path:
    return folder / f"tree-{number}.zlib"


def _strategy_file(folder: Path, score: Score) -> Path:
    return folder / f"score-{score[0]}-{score[1]}.zlib"


def files_of(folder: Path, rules: Rules, score: Score) -> tuple[Path, Path]:
    """A score's tree and its strategy."""
    return _tree_file(folder, variety(rules, score)), _strategy_file(folder, score)


def write_strategy(
    folder: Path, rules: Rules, score: Score, branches: Array, shares: Array
) -> dict[str, Any]:
    """Store one score's strategy, and give its entry for the manifest."""
    tree_file, strategy_file = files_of(folder, rules, score)
    if not tree_file.exists():
        write_atomically(tree_file, zlib.compress(branches.tobytes()))
    data = shares.astype(shares.dtype.newbyteorder("<")).tobytes()
    write_atomically(strategy_file, zlib.compress(data))
    return {"score": list(score), "nodes": len(branches), "bytes": shares.itemsize}


def write_manifest(folder: Path, rules: Rules, fields: dict[str, Any]) -> None:
    manifest = {"version": VERSION, "rules": rules.options(), **fields}
    write_atomically(folder / MANIFEST, json.dumps(manifest, indent=1).encode())


def read_manifest(folder: Path) -> tuple[Rules, dict[str, Any]]:
    path = folder / MANIFEST
    with explained("read", path), path.open("rb") as file:
        text = file.read(_MAX_MANIFEST)
    try:
        manifest = json.loads(text)
        check_version("solution", manifest["version"], VERSION)
        rules = from_table(manifest["rules"])
        for entry in manifest["strategies"]:
            entry["score"] = checked_score(rules, entry["score"])
            whole("a tree's count of nodes", entry["nodes"], 1, MAX_NODES)
            whole("the bytes of a share", entry["bytes"], 1, 2)
        manifest["finished"] = bool(manifest["finished"])
    except TrucError as error:
        raise TrucError(f"{path}: {error}") from None
    except (ValueError, KeyError, TypeError, RecursionError) as error:
        raise Damaged(f"{path} is cut off, or does not describe a solution ({error!r}).") from None
    return rules, manifest


def _unpack(path: Path, dtype: Any, count: int) -> Array:
    size = count * np.dtype(dtype).itemsize
    with explained("read", path):
        packed = path.read_bytes()
    stream = zlib.decompressobj()
    try:
        data = stream.decompress(packed, size + 1)
    except zlib.error:
        data = b""
    if len(data) != size or not stream.eof:
        raise Damaged(f"{path} is cut off or damaged.")
    return np.frombuffer(data, dtype)


class TabularPolicy:
    """A solution folder as an agent. Each score's strategy is read when play first gets there.

    At a score that the folder lacks it plays the nearest one that has the same tree.
    """

    thread_safe = True

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.rules, self.manifest = read_manifest(folder)
        if not self.manifest["finished"]:
            raise TrucError(f"{folder} is unfinished. Run the command that began it again.")
        self._entries = {entry["score"]: entry for entry in self.manifest["strategies"]}
        self._lock = threading.Lock()
        self._tree = functools.cache(self._read_tree)
        self._strategy = functools.cache(self._read_strategy)

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self.folder,)

    def probabilities(self, views: Views) -> Array:
        table = np.zeros((len(views), action_count(self.rules)), np.float32)
        ours, theirs = views.score.T
        keys = np.where(views.leader == 0, ours * 256 + theirs, theirs * 256 + ours)
        order = np.argsort(keys, kind="stable")
        for rows in np.split(order, np.flatnonzero(np.diff(keys[order])) + 1) if len(views) else ():
            with self._lock:
                strategy = self._strategy(divmod(int(keys[rows[0]]), 256))
            try:
                _look_up(ruleset(self.rules), views.records, rows, *strategy, table)
            except IndexError:
                raise Damaged(f"the files in {self.folder} do not fit its rules.") from None
        return table

    def forget(self) -> None:
        """Free the strategies that are in memory."""
        self._strategy.cache_clear()

    def _read_tree(self, number: int, nodes: int) -> tuple[Array, Array]:
        path = _tree_file(self.folder, number)
        tree = _unpack(path, BRANCH, nodes)
        if not (tree["size"].all() and tree["width"].all()):
            raise Damaged(f"{path} is not a tree.")
        if tree["states"][0] != math.comb(kind_count(self.rules) + HAND - 1, HAND):
            raise Damaged(f"the files in {self.folder} do not fit its rules.")
        lengths = (tree["width"].astype(np.int64) - 1) * tree["states"]
        return tree, np.concatenate([[0], np.cumsum(lengths)])

    def _read_strategy(self, score: Score) -> tuple[Array, Array, Array, int]:
        number = variety(self.rules, score)
        if score not in self._entries:
            alike = [other for other in self._entries if variety(self.rules, other) == number]
            if not alike:
                raise TrucError(f"{self.folder} has no strategy for a hand at the score {score}.")
            return self._strategy(min(alike, key=lambda s: abs(np.subtract(s, score)).sum()))
        entry = self._entries[score]
        tree, starts = self._tree(number, entry["nodes"])
        shares = _unpack(_strategy_file(self.folder, score), f"<u{entry['bytes']}", starts[-1])
        return tree, starts, shares, 256 ** entry["bytes"] - 1
